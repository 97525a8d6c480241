"""`headrace bundle`: an integration with its requirements, ready to deploy."""

import subprocess
import sys
import tempfile
import zipfile
from os import PathLike
from pathlib import Path
from shutil import copytree

from headrace._native import ConfigError, PipelineError

_COMPILED = (".so", ".pyd", ".dylib")


def bundle(folder: PathLike[str], wants_zip: bool, output: PathLike[str] | None) -> None:
    root = Path(folder).resolve()
    if not any(root.glob("*.y*ml")):
        raise ConfigError(f"{root} has no config; name an integration's folder")
    if (root / "requirements.txt").exists():
        _install(root / "requirements.txt", root / "modules")
    if wants_zip or output:
        target = Path(output or f"{root.name}.zip").resolve()
        _pack(root, target)
        print(target, flush=True)


def _install(requirements: Path, modules: Path) -> None:
    with tempfile.TemporaryDirectory() as trial:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--target", trial]
        if subprocess.run([*pip, "-r", requirements], stdout=sys.stderr).returncode:
            raise PipelineError(f"pip cannot install {requirements}")
        compiled = [path for path in Path(trial).rglob("*") if path.suffix in _COMPILED]
        if compiled:
            found = compiled[0].relative_to(trial)
            raise PipelineError(f"{found} is compiled for this machine; install it where it runs")
        copytree(trial, modules, dirs_exist_ok=True)


def _pack(root: Path, target: Path) -> None:
    """Hidden files stay out: `.env` has secrets."""
    files = [path for path in sorted(root.rglob("*")) if path.is_file() and path != target]
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in files:
            name = path.relative_to(root)
            if not any(part.startswith(".") or part == "__pycache__" for part in name.parts):
                archive.write(path, name)
