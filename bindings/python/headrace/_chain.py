"""What one run of a pipe does with each batch. The engine calls this."""

import threading
from collections.abc import Callable
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from headrace import _native
from headrace._errors import add_note, require
from headrace.executors import MultiThreadExecutor
from headrace.hooks.base import ArrowHook, HookPriority
from headrace.structs import EntryStatus, HookStore

if TYPE_CHECKING:
    from headrace.pipe import Pipe

Entries = list[Any]


def priority_of(hook: object) -> int:
    return int(getattr(hook, "priority", HookPriority.NORMAL))


def call(hook: object, method: str, *arguments: object) -> Any:
    """Call one of a hook's methods, and name the hook in any exception."""
    try:
        return getattr(hook, method)(*arguments)
    except BaseException as error:
        add_note(error, f"in `{method}` of the hook `{type(hook).__name__}`")
        raise


def checked(hook: object, entries: object) -> Entries:
    if not isinstance(entries, list):
        name, found = type(hook).__name__, type(entries).__name__
        raise TypeError(f"the hook `{name}` must return the list of entries, not {found}")
    return entries


class Chain:
    def __init__(self, pipe: "Pipe") -> None:
        self._pipe = pipe
        outputs = [a for a in (pipe.output_adapter, pipe.error_output_adapter) if a is not None]
        before: list[Any] = [
            *pipe._input().get_hooks(),
            *sorted(pipe.pre_validation_hooks, key=priority_of),
        ]
        after: list[Any] = [hook for adapter in outputs for hook in adapter.get_hooks()]
        after += sorted(pipe.post_validation_hooks, key=priority_of)
        self._hooks = list({id(hook): hook for hook in before + after}.values())
        if any(isinstance(hook, ArrowHook) for hook in self._hooks):
            require("pyarrow", "arrow")
        model = pipe.schema_model
        steps = [*before, *([self] if model else []), *after]
        leading = list(takewhile(lambda step: isinstance(step, ArrowHook), steps))
        self._steps = steps[len(leading) :]
        self.arrow_hooks = [self._bound(hook) for hook in leading]
        self.takes_rows = bool(self._steps)
        self.fields = list(model.model_fields) if model and hasattr(model, "model_fields") else None
        self.batch_size = pipe.executor.get_batch_size()
        is_parallel = isinstance(pipe.executor, MultiThreadExecutor)
        self.threads = pipe.executor.get_concurrency() if is_parallel else None
        # Set once the input and the outputs are open, or the run has ended.
        self.has_opened = threading.Event()
        self.good = self.failed = self._batches = 0
        self._counting = threading.Lock()
        self._store: HookStore = {}
        self._set_up: list[object] = []
        self._caller_is_done = threading.Event()
        self._setup_error: BaseException | None = None

    @staticmethod
    def _bound(hook: object) -> Callable[[Any, HookStore], Any]:
        return lambda batch, store: call(hook, "execute", batch, store)

    def _setup(self) -> None:
        if self._pipe.schema_model and not hasattr(self._pipe.schema_model, "model_validate"):
            raise TypeError("`schema_model` must be a pydantic model")
        for hook in self._hooks:
            call(hook, "setup", self._store)
            self._set_up.append(hook)

    def opened(self) -> None:
        self.has_opened.set()
        if self.threads is None:
            return self._setup()
        self._caller_is_done.wait()
        if self._setup_error:
            raise self._setup_error

    def on_caller(self, is_running: bool) -> None:
        """With several threads, hooks are set up on the one that started the pipe."""
        try:
            if is_running and self.threads is not None:
                self._setup()
        except BaseException as error:
            self._setup_error = error
        finally:
            self._caller_is_done.set()

    def teardown(self) -> None:
        errors = []
        while self._set_up:
            try:
                call(self._set_up.pop(0), "teardown", self._store)
            except BaseException as error:
                errors.append(error)
        for later in errors[1:]:
            self._pipe.logger.warning("another teardown failed too: %r", later)
        if errors:
            raise errors[0]

    def writer_of_unread(self) -> _native.Writer:
        """A second way into an error output that takes objects. The first opens and commits it."""
        return _native.Writer.objects(_WriteOnly(self._pipe.error_output_adapter))

    def process(self, entries: Entries, store: HookStore) -> Entries:
        with self._pipe.telemetry.trace_batch(len(entries)):
            for step in self._steps:
                if step is self:
                    self._validate(entries)
                elif isinstance(step, ArrowHook):
                    entries = self._through_arrow(step, entries, store)
                else:
                    entries = checked(step, call(step, "execute", entries, store))
        return entries

    def _validate(self, entries: Entries) -> None:
        from pydantic import ValidationError

        model: Any = self._pipe.schema_model
        validate, failed, validated = (
            model.model_validate,
            EntryStatus.FAILED,
            EntryStatus.VALIDATED,
        )
        for index, entry in enumerate(entries):
            if entry["status"] is failed:
                continue
            try:
                entry["validated_data"] = validate(entry["raw_data"]).model_dump()
                entry["status"] = validated
            except ValidationError as refusal:
                entry["status"] = failed
                entry.setdefault("errors", []).extend(
                    {"msg": error["msg"], "type": "validation_error", "loc": (index, *error["loc"])}
                    for error in refusal.errors()
                )

    @staticmethod
    def _through_arrow(hook: ArrowHook, entries: Entries, store: HookStore) -> Entries:
        """An Arrow hook among row hooks sees the rows that have not failed."""
        good = [entry for entry in entries if entry["status"] is not EntryStatus.FAILED]
        if not good:
            return entries
        keys = [
            "validated_data" if e["status"] is EntryStatus.VALIDATED else "raw_data" for e in good
        ]
        batch = _native.rows_to_arrow([entry[key] for entry, key in zip(good, keys, strict=True)])
        rows = _native.rows_of_arrow(call(hook, "execute", batch, store))
        if len(rows) == len(good):
            for entry, key, row in zip(good, keys, rows, strict=True):
                entry[key] = row
            return entries
        blank = {"id": None, "position": None, "status": EntryStatus.PENDING}
        made: Entries = [{**blank, "raw_data": row, "errors": [], "metadata": {}} for row in rows]
        return made + [entry for entry in entries if entry["status"] is EntryStatus.FAILED]

    def count(self, good: int, failed: int) -> None:
        if not self.takes_rows and good:
            with self._pipe.telemetry.trace_batch(good):
                pass
        with self._counting:
            self.good += good
            self.failed += failed
            self._batches += 1
            if self._batches % max(self._pipe.report_update_interval, 1) == 0:
                self.update_report()

    def update_report(self) -> None:
        report = self._pipe.report
        report.success_count, report.error_count = self.good, self.failed
        report.total_processed = self.good + self.failed
        report.ram_bytes = _native.resident_bytes()


class _WriteOnly:
    streams = True

    def __init__(self, adapter: Any) -> None:
        self.write = adapter.write
        self.open = self.commit = self.abort = lambda: None
