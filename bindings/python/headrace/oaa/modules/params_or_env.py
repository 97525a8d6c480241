"""Finds a setting wherever a config may keep it."""

import os
from typing import Any


def params_or_env(connection: Any, source: Any, key: str, default: Any = None) -> Any:
    """From the environment, else the connection's `params`, else the source's."""
    places = [os.environ, getattr(connection, "params", None), getattr(source, "params", None)]
    found = (place.get(key) for place in places if place)
    return next((value for value in found if value not in (None, "")), default)
