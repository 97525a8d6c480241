"""Imports an integration's modules, with `oaa` standing for this package."""

import contextlib
import importlib
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from headrace._native import ConfigError

_OWN = "headrace."


def _within(package: str) -> list[str]:
    return [name for name in sys.modules if f"{name}.".startswith(f"{package}.")]


class _Alias:
    """A finder and a loader that make `oaa.x` the very module `headrace.oaa.x`."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "oaa":
            return None
        if find_spec(_OWN + name) is None:
            raise ModuleNotFoundError(f"headrace has no `{name}`", name=name)
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        importlib.import_module(_OWN + module.__name__)
        self.publish()

    @staticmethod
    def publish() -> None:
        # All at once, or importing a module would hide its package's function of the same name.
        for name in _within(f"{_OWN}oaa"):
            sys.modules[name.removeprefix(_OWN)] = sys.modules[name]


@contextlib.contextmanager
def importable(folder: Path) -> Iterator[None]:
    """Afterwards the folder's modules are forgotten, so that another run registers them anew."""
    installed = {name: sys.modules.pop(name) for name in _within("oaa")}
    alias, before = _Alias(), set(sys.modules)
    alias.publish()
    sys.meta_path.insert(0, alias)
    sys.path.append(str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.meta_path.remove(alias)
        with contextlib.suppress(ValueError):
            sys.path.remove(str(folder))
        tops = {name.partition(".")[0] for name in sys.modules.keys() - before}
        for top in ["oaa", *(top for top in tops if _comes_from(top, folder))]:
            for name in _within(top):
                del sys.modules[name]
        sys.modules.update(installed)


def _comes_from(top: str, folder: Path) -> bool:
    module = vars(sys.modules[top]) if sys.modules.get(top) else {}
    places = module.get("__path__") or [module.get("__file__") or ""]
    return any(Path(place).parent == folder for place in places)


def load(name: str, folder: Path) -> ModuleType:
    top = name.partition(".")[0]
    try:
        own = PathFinder.find_spec(top, [str(folder)])
        found = sys.modules[top].__spec__ if top in sys.modules else find_spec(top)
        if own and own.origin and found and found.origin != own.origin:
            raise ConfigError(f"`{own.origin}` has the name of Python's own `{top}`; rename it")
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise ConfigError(f"no module `{name}` in {folder} or on Python's path") from None
