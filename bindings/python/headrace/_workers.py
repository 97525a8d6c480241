"""`workers: N`: one hook in several processes, each with its own instance.

Batches travel as Arrow, so turning them into rows and back is the workers' job too.
"""

import contextlib
import pickle
import queue
import signal
import socket
import subprocess
import sys
from multiprocessing.connection import Connection
from typing import Any

from headrace import _native
from headrace._errors import portable
from headrace._hosting import Runner, instantiate
from headrace._surroundings import Surroundings
from headrace.structs import HookStore

_Recipe = tuple[str, dict[str, Any], Surroundings]


class _Worker:
    def __init__(self, recipe: _Recipe) -> None:
        near, far = socket.socketpair()
        with far:
            command = [sys.executable, "-m", __name__, str(far.fileno())]
            self._process = subprocess.Popen(
                command, pass_fds=[far.fileno()], stdin=subprocess.DEVNULL
            )
        self._line = Connection(near.detach())
        self.ask((sys.path, recipe))

    def ask(self, request: object) -> None:
        # A dead worker shows when its answer is read.
        with contextlib.suppress(OSError):
            self._line.send(request)

    def answer(self) -> Any:
        try:
            result, error = self._line.recv()
        except (EOFError, OSError):
            raise _native.PipelineError(
                f"a worker died with status {self._process.wait()}"
            ) from None
        if error is not None:
            raise error
        return result

    def finish(self) -> BaseException | None:
        """Have its hook torn down, and return what went wrong."""
        try:
            self.ask(None)
            self.answer()
        except BaseException as error:
            return error
        finally:
            self._line.close()
            self._process.wait()
        return None


class Pool:
    def __init__(self, recipe: _Recipe, like: Runner, count: int) -> None:
        self.priority, self.takes_arrow = like.priority, like.takes_arrow
        self.needs_all_rows = like.needs_all_rows
        self._recipe, self._count = recipe, count
        self._workers: list[_Worker] = []
        self._idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()

    def setup(self, store: HookStore) -> None:
        self._workers = [_Worker(self._recipe) for _ in range(self._count)]
        try:
            for worker in self._workers:
                worker.ask(_picklable(store))
            for worker in self._workers:
                worker.answer()
                self._idle.put(worker)
        except BaseException:
            for worker in self._workers:
                worker.finish()
            raise

    def execute(self, batch: bytes, first: int, store: HookStore) -> Any:
        worker = self._idle.get()
        try:
            worker.ask((batch, first, _picklable(store)))
            result, changed = worker.answer()
        finally:
            self._idle.put(worker)
        store.update(changed)
        return result

    def teardown(self, store: HookStore) -> None:
        for error in [worker.finish() for worker in self._workers]:
            if error is not None:
                raise error


def _picklable(store: HookStore) -> HookStore:
    kept = {}
    for name, value in store.items():
        with contextlib.suppress(Exception):
            pickle.dumps(value)
            kept[name] = value
    return kept


def _serve(line: Connection) -> None:
    # Ctrl-C reaches the whole group, and it is for the engine to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.path[:], (name, options, surroundings) = line.recv()
    global_store = line.recv()
    try:
        with surroundings.printing():
            runner = Runner(
                instantiate(name, options, surroundings.folder, "execute"), surroundings
            )
        runner.setup(global_store)
    except BaseException as error:
        return line.send((None, portable(error)))
    line.send((None, None))
    while True:
        request = line.recv()
        try:
            if request is None:
                runner.teardown(global_store)
                answer: object = None
            else:
                answer = _native.run_batch(runner, *request), _picklable(request[2])
            line.send((answer, None))
        except BaseException as error:
            line.send((None, portable(error)))
        if request is None:
            return


if __name__ == "__main__":
    with contextlib.suppress(EOFError, OSError):
        _serve(Connection(int(sys.argv[1])))
