"""The project's files that native code may read, where no read can be seen."""

import os

from pytest_qomino._core.installed import INSTALLED
from pytest_qomino._selection.inputs import LITTER, Inputs, matcher
from pytest_qomino._selection.parts import UNKNOWN

DATA = "data:"
"""Begins their keys in a run's context."""
MAX_FILES = 20_000
TOO_MANY = f"{DATA}*"

_MAX_BYTES_READ = 32 << 20
_NOT_DATA = matcher(
    """*.py *.pyi *.ipynb *.md *.rst *.log *.lock *.sw? *~ README* LICENSE* LICENCE* NOTICE* CHANGE*
    pyproject.toml setup.cfg pytest.ini pytest.toml tox.ini MANIFEST.in requirements*.txt constraints*.txt
    coverage.xml coverage.json .git* .pre-commit-config.yaml .testmondata*""".split()  # noqa: SIM905
)
_TOOLS_FOLDERS = matcher(
    """*.egg-info *.dist-info .github .idea .vscode .tox .nox .hg .svn .ipynb_checkpoints .benchmarks
    _build htmlcov node_modules releasenotes""".split()  # noqa: SIM905
)


def data_files(inputs: Inputs) -> dict[str, str]:
    """Return a value for each file under the rootdir, except source code, prose, packaging and reports."""
    values: dict[str, str] = {}
    visited = {os.path.realpath(inputs.base_temp)} if inputs.base_temp else set()
    for folder, folders, files in os.walk(inputs.root, followlinks=True):
        is_environment = folder != inputs.root and ("pyvenv.cfg" in files or "conda-meta" in folders)
        if is_environment or os.path.realpath(folder) in visited:
            folders.clear()
            continue
        visited.add(os.path.realpath(folder))
        folders[:] = sorted(
            name
            for name in folders
            if not (LITTER.match(name) or _TOOLS_FOLDERS.match(name) or name in INSTALLED)
        )
        prefix = "" if folder == inputs.root else f"{inputs.search.name(folder)}/"
        for name in files:
            if not (LITTER.match(name) or _NOT_DATA.match(name) or inputs.is_ignored(f"file:{prefix}{name}")):
                values[DATA + prefix + name] = _value(inputs, prefix + name)
        if len(values) > MAX_FILES:
            return {TOO_MANY: UNKNOWN}
    return {key: value for key, value in values.items() if value}


def _value(inputs: Inputs, path: str) -> str:
    try:
        status = os.stat(os.path.join(inputs.root, path))
    except OSError:  # A link to nothing.
        return UNKNOWN
    if not status.st_size:  # As is the file to which the shell sends this run's output.
        return ""
    if status.st_size > _MAX_BYTES_READ:
        return f"{status.st_size} bytes at {status.st_mtime_ns}"
    return inputs.value(f"file:{path}")
