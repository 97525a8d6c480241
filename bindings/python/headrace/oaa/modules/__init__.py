"""Helpers for fetch modules."""

from typing import TYPE_CHECKING

from headrace.oaa.modules.exceptions import ConfigurationError
from headrace.oaa.modules.lazy_dicts import lazy_dict_table
from headrace.oaa.modules.params_or_env import params_or_env
from headrace.oaa.modules.sqlite_source import spill_dict_table

if TYPE_CHECKING:
    from headrace.oaa.modules.base_url_session import BaseURLSession

__all__ = [
    "BaseURLSession",
    "ConfigurationError",
    "lazy_dict_table",
    "params_or_env",
    "spill_dict_table",
]


def __getattr__(name: str) -> object:
    # `requests` takes long to import, and many integrations never use it.
    if name != "BaseURLSession":
        raise AttributeError(name)
    from headrace.oaa.modules.base_url_session import BaseURLSession

    return BaseURLSession
