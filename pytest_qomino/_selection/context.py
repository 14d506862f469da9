"""What every test of a run depends on: the interpreter, the installed packages and the settings."""

import contextlib
import glob
import os
import platform
import re
import sys
from pathlib import Path
from typing import Any

from pytest_qomino._selection.data_files import data_files
from pytest_qomino._selection.inputs import LITTER, Inputs
from pytest_qomino._selection.native_variables import variables
from pytest_qomino._selection.parts import digest

_USUAL_VARIABLES = """TZ LANG LC_* LD_* DYLD_* PYTHONHASHSEED PYTHONWARNINGS PYTHONUTF8 PYTHONIOENCODING
    PYTHONINTMAXSTRDIGITS QISKIT_* OMP_* MKL_* OPENBLAS_* RAYON_* NPY_* HDF5_* CUDA_* XLA_*""".split()  # noqa: SIM905
"""These count for every test without a search for their names."""
PASSIVE_PACKAGE = "passive:"
"""Begins the key of a package that changes nothing by being installed, unless something looks for it."""
RECORDER = "recorder:"
"""The key of a number that rises when a release watches more than the last, so that old records lapse."""
COLLECTION = "collection:"
"""Begins the keys that can break the collection of a file, but not a test that was collected."""
_HOOK = re.compile(rb"^(?:def +|from .*\b)?(pytest_\w+)", re.MULTILINE)


def run_context(inputs: Inputs, settings: dict[str, Any], watch: tuple[str, ...]) -> dict[str, str]:
    """Return keys and values. Only the versions of Python and of packages are stored as they are."""
    python = f"{sys.implementation.name} {platform.python_version()} on {sys.platform} {platform.machine()}"
    switches = [*["-O"] * sys.flags.optimize, *["-b"] * sys.flags.bytes_warning]
    switches += [f"-W {option}" for option in sys.warnoptions]
    if sys.flags.dev_mode:
        switches.append("-X dev")
    context = {"python:Python": " ".join([python, *switches])}
    context |= {RECORDER: "3"} | _packages(inputs) | _hooks(inputs) | variables(inputs)
    context |= data_files(inputs, repr(settings))
    for name, file in inputs.search.hiding_modules():
        context[f"hiding:{file}"] = name
    for archive in (entry for entry in inputs.search.entries if os.path.isfile(entry)):
        context[f"file:{inputs.search.name(archive)}"] = inputs.value(f"file:{archive}")
    context |= hash_settings(settings, inputs.root)
    for key in (*(f"env:{name}" for name in _USUAL_VARIABLES), *watch):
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


def _packages(inputs: Inputs) -> dict[str, str]:
    """The code of an editable install is traced, so its version counts only for those who ask for it."""
    values = {}
    for name, package in inputs.packages.items():
        if not package.is_editable:
            values[f"package:{name}"] = package.version
            if not package.acts_unasked:
                values[PASSIVE_PACKAGE + name] = ""
        if package.plugins:
            values[f"plugins:{name}"] = package.plugins
    return values
