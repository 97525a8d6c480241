"""The commands that fetch nothing: lifecycle management and preflight checks."""

import json
import sys
from collections.abc import Callable
from typing import Any

from headrace._native import ConfigError, PipelineError
from headrace.oaa import _events
from headrace.oaa._registry import OAAHookEvent, registry
from headrace.oaa.settings import config

#: The keys of each command's JSON: those that it needs, and those that it may have.
_REQUESTS = {
    OAAHookEvent.LCM_CREATE_USER: (["user"], ["action"]),
    OAAHookEvent.LCM_MODIFY_USER: (["user"], ["action"]),
    OAAHookEvent.LCM_WRITE_BACK_EMAIL: (["entity_id", "email"], ["attributes"]),
}


def _request(event: OAAHookEvent) -> dict[str, Any]:
    if event not in _REQUESTS:
        return {}
    needed, optional = _REQUESTS[event]
    try:
        request = json.load(sys.stdin)
    except ValueError as error:
        raise PipelineError(f"the standard input is not JSON: {error}") from None
    if not isinstance(request, dict) or any(key not in request for key in needed):
        raise PipelineError(f"the standard input must be an object with `{'`, `'.join(needed)}`")
    return {key: request.get(key) for key in needed + optional}


def manage_lifecycle(command: str, answer: Callable[[object], None]) -> None:
    event = OAAHookEvent(command.upper())
    try:
        keywords = {"config": config, "sources": config.sources, "provider": None}
        results = _events.fire(event, keywords | _request(event))
        if not results and event is not OAAHookEvent.LCM_GET_METADATA:
            raise PipelineError(f"no module has a hook for {event.value}, so nothing was done")
    except Exception as error:
        answer({"success": False, "error": str(error)})
        raise
    if event is OAAHookEvent.LCM_GET_METADATA:
        answer(next(iter(results), None) or {})
    elif event is OAAHookEvent.LCM_WRITE_BACK_EMAIL:
        answer({"success": bool(results[0])})
    else:
        answer({"success": True, "results": results})


def check(runner: object) -> None:
    problems: list[str] = []
    for each in registry.preflights:
        keywords = {"config": config} if each.needs_config else {}
        with _events.blaming(f"the preflight check `{each.name}`"):
            found = each(runner, preflight_conditions=problems, **keywords) or []
        found = [found] if isinstance(found, str) else found
        problems.extend([problem for problem in found if problem not in problems])
    if problems:
        raise ConfigError("\n".join(["the preflight checks found:", *(f"- {p}" for p in problems)]))
