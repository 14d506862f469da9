"""What every test of a run depends on: the interpreter, the installed packages and the settings."""

import glob
import json
import os
import platform
import re
import sys
from pathlib import Path
from typing import Any

from pytest_qomino._selection.inputs import LITTER, Inputs
from pytest_qomino._selection.parts import digest

# Read by the interpreter or by native code, where no read can be seen.
_NATIVE_VARIABLES = ("TZ", "LANG", "LC_ALL", "PYTHONHASHSEED", "PYTHONWARNINGS", "QISKIT_*")


def run_context(inputs: Inputs, settings: dict[str, Any], watch: tuple[str, ...]) -> dict[str, str]:
    """Return keys and values. Only the versions of Python and of packages are stored as they are."""
    python = f"{sys.implementation.name} {platform.python_version()} on {sys.platform} {platform.machine()}"
    context = {"python:Python": python + " -O" * sys.flags.optimize}
    context |= _packages(inputs.root)
    for key, value in settings.items():
        context[key] = digest(repr(value).replace(inputs.root, "."))
    for key in (*(f"env:{name}" for name in _NATIVE_VARIABLES), *watch):
        kind, _, pattern = key.partition(":")
        if kind == "env":
            context[key] = inputs.value(key)
            continue
        for path in glob.iglob(pattern, root_dir=inputs.root, recursive=True):
            if not any(map(LITTER.match, Path(path).parts)):
                context[f"file:{Path(path).as_posix()}"] = inputs.value(f"file:{path}")
    return context


def _packages(root: str) -> dict[str, str]:
    """Read versions from the names of metadata folders, which is many times faster than their content."""
    packages: dict[str, str] = {}
    for folder in (*sys.path, root):
        if not os.path.isdir(folder):
            continue
        # In a source tree, an egg-info folder is only what a build left behind.
        suffixes = (".dist-info", ".egg-info") if folder.endswith("-packages") else (".dist-info",)
        for entry in sorted(glob.iglob("*-info", root_dir=folder)):
            if entry.endswith(suffixes):
                name, _, version = entry.rpartition(".")[0].partition("-")
                key = "package:" + re.sub(r"[-_.]+", "-", name).lower()
                packages.setdefault(key, _version(Path(folder, entry), version))
    packages.pop("package:pip", None)
    return packages


def _version(metadata: Path, version: str) -> str:
    """A package installed from a folder or a repository can change while its version does not."""
    try:
        origin = json.loads((metadata / "direct_url.json").read_bytes())
        if origin.get("dir_info", {}).get("editable"):
            # Its code is traced like the project's, and its version may name the latest commit.
            return re.split(r"\.dev|\+", version)[0]
        rows = (metadata / "RECORD").read_text(encoding="utf-8").splitlines()
    except (OSError, ValueError):
        return version
    files = sorted(row for row in rows if not row.startswith(("..", metadata.name)) and ".pyc," not in row)
    return f"{version} (build {digest(' '.join(files))[:8]})"
