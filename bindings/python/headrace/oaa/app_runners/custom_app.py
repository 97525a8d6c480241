"""The `runner` that push hooks and preflight checks get."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

from headrace.oaa.oaa_utils import get_oaa_client
from headrace.oaa.settings import config


class CustomAppRunner:
    """A view of the run that is going on. To start one, call `headrace.run`."""

    def __init__(self, provider: Any, flags: Collection[str]) -> None:
        self.config, self.sources, self.provider = config, config.sources, provider
        self.no_push, self.dry_run = "no_push" in flags, "dry_run" in flags
        self.print_json, self.save_json = "print_json" in flags, "save_json" in flags
        self.priority_push = "priority_push" in flags

    @cached_property
    def veza_con(self) -> Any:
        """An `oaaclient` client, or `None` with `--no-push`."""
        return None if self.no_push else get_oaa_client(self)
