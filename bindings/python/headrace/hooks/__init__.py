"""Code that sees one batch at a time."""

from headrace.hooks.base import ArrowHook, BaseHook, HookPriority, HookStore
from headrace.hooks.sql import SQLExpansionHook

__all__ = ["ArrowHook", "BaseHook", "HookPriority", "HookStore", "SQLExpansionHook"]
