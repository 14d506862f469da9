"""What every test of a run depends on: the interpreter, the installed packages and the settings."""

import contextlib
import glob
import os
import platform
import re
import sys
from pathlib import Path
from typing import Any

from pytest_qomino._selection.inputs import LITTER, Inputs
from pytest_qomino._selection.parts import digest

# Read by the interpreter or by native code, where no read can be seen.
_NATIVE_VARIABLES: tuple[str, ...] = ("TZ", "LANG", "LC_ALL", "PYTHONHASHSEED", "PYTHONWARNINGS", "QISKIT_*")
_NATIVE_VARIABLES += ("PYTHONUTF8", "PYTHONIOENCODING", "PYTHONINTMAXSTRDIGITS")
RECORDER = "recorder:"
"""The key of a number that rises when a release watches more than the last, so that old records lapse."""
COLLECTION = "collection:"
"""Begins the keys that can break the collection of a file, but not a test that was collected."""
_VERSION = re.compile(rb"^Version: *(\S+)", re.MULTILINE)
_HOOK = re.compile(rb"^(?:def +|from .*\b)?(pytest_\w+)", re.MULTILINE)


def run_context(inputs: Inputs, settings: dict[str, Any], watch: tuple[str, ...]) -> dict[str, str]:
    """Return keys and values. Only the versions of Python and of packages are stored as they are."""
    python = f"{sys.implementation.name} {platform.python_version()} on {sys.platform} {platform.machine()}"
    flags = {" -O": sys.flags.optimize, " -b": sys.flags.bytes_warning, " -X dev": sys.flags.dev_mode}
    switches = [*(flag * count for flag, count in flags.items()), *(f" -W {w}" for w in sys.warnoptions)]
    context = {"python:Python": python + "".join(switches)}
    context |= {RECORDER: "2"} | _packages(inputs.root) | _hooks(inputs)
    for name, file in inputs.search.hiding_modules():
        context[f"hiding:{file}"] = name
    for archive in (entry for entry in inputs.search.entries if os.path.isfile(entry)):
        context[f"file:{inputs.search.name(archive)}"] = inputs.value(f"file:{archive}")
    context |= hash_settings(settings, inputs.root)
    for key in (*(f"env:{name}" for name in _NATIVE_VARIABLES), *watch):
        kind, _, pattern = key.partition(":")
        if kind == "env":
            context[key] = inputs.value(key)
            continue
        for path in glob.iglob(pattern, root_dir=inputs.root, recursive=True):
            is_output = Path(path).as_posix() in inputs.outputs
            if not is_output and not any(map(LITTER.match, Path(path).parts)):
                context[f"file:{Path(path).as_posix()}"] = inputs.value(f"file:{path}")
    return context


def hash_settings(settings: dict[str, Any], root: str) -> dict[str, str]:
    return {key: digest(repr(value).replace(root, ".")) for key, value in settings.items()}


def _hooks(inputs: Inputs) -> dict[str, str]:
    """A hook can reach every test, in whichever folder its conftest file lies."""
    hooks = {}
    for file in (Path(file) for file in inputs.search.test_files if file.endswith(os.sep + "conftest.py")):
        with contextlib.suppress(OSError):
            if names := sorted(set(_HOOK.findall(file.read_bytes())) - {b"pytest_qomino"}):
                hooks[f"hooks:{Path(os.path.relpath(file, inputs.root)).as_posix()}"] = digest(
                    b" ".join(names)
                )
    return hooks


def _packages(root: str) -> dict[str, str]:
    """Read versions from the names of metadata folders, which is faster than parsing their content."""
    packages: dict[str, str] = {}
    for folder in (*sys.path, root):
        if not os.path.isdir(folder):
            continue
        for entry in sorted(glob.iglob("*-info", root_dir=folder)):
            if entry.endswith((".dist-info", ".egg-info")):
                name, _, version = entry.rpartition(".")[0].partition("-")
                key = "package:" + re.sub(r"[-_.]+", "-", name).lower()
                if key not in packages:
                    packages[key] = _version(Path(folder, entry), version)
    packages.pop("package:pip", None)
    return packages


def _version(metadata: Path, version: str) -> str:
    """A package can be built again, from other sources, under the same version."""
    if is_egg := metadata.suffix == ".egg-info":
        found = _VERSION.search(_read(metadata / "PKG-INFO"))
        version = found[1].decode(errors="replace") if found else version
    is_in_source_tree = is_egg and not metadata.parent.name.endswith("-packages")
    if is_in_source_tree or re.search(rb'"editable": *true', _read(metadata / "direct_url.json")):
        # Its code is traced like the project's, and its version may name the latest commit.
        version, rows = re.split(r"\.dev|\+", version)[0], []
    else:
        # Scripts, bytecode and most of the metadata depend on the installer.
        theirs = (b"..", metadata.name.encode())
        rows = _read(metadata / "RECORD").splitlines()
        rows = [r for r in rows if not r.startswith(theirs) and b".pyc," not in r]
    rows += _read(metadata / "entry_points.txt").splitlines()
    return f"{version} (build {digest(b' '.join(sorted(rows)))[:8]})" if rows else version


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""
