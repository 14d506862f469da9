"""The project's files that native code may read, where no read can be seen."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pytest_qomino._core.installed import INSTALLED
from pytest_qomino._selection.inputs import LITTER, MACHINE_VARIABLES, Inputs, matcher
from pytest_qomino._selection.parts import UNKNOWN

DATA = "data:"
"""Begins their keys in a run's context."""
MAX_FILES = 20_000
TOO_MANY = f"{DATA}*"

_MAX_BYTES_READ, _MAX_BYTES_SPLIT = 32 << 20, 64 << 10
_MAX_LINKS = 4
_NOT_DATA = matcher(
    """*.py *.pyi *.ipynb *.md *.rst *.log *.lock *.sw? *~ README* LICENSE* LICENCE* NOTICE* CHANGE*
    pyproject.toml setup.cfg pytest.ini pytest.toml tox.ini MANIFEST.in requirements*.txt constraints*.txt
    coverage.xml coverage.json .git* .pre-commit-config.yaml .testmondata*""".split()  # noqa: SIM905
)
_TOOLS_FOLDERS = matcher(
    """*.egg-info *.dist-info .github .idea .vscode .tox .nox .hg .svn .ipynb_checkpoints .benchmarks
    _build htmlcov node_modules releasenotes""".split()  # noqa: SIM905
)
_SYSTEM_FOLDERS = frozenset({"/dev", "/proc", "/sys", "/run", "/etc", "/var/log"})
_SYSTEM_FOLDERS |= {"/bin", "/lib", "/usr/bin", "/usr/lib", "/usr/lib64"}
# What stands between quotes, slashes and the fields of a format, and so may be a step of a path.
_STEP = re.compile(r"""["'/\\}*]([\w.+ -]+)(?=["'/\\])""")
_WORD = re.compile(r"[\w.+-]+")
_AFTER_SLASH = re.compile(rb"/([\w.+-]{3,})")


def data_files(inputs: Inputs, settings: str) -> dict[str, str]:
    """Return a value for each file under the rootdir, except source code, prose, packaging and reports.

    A file outside the rootdir counts if the project's strings, data and `settings` can spell its path.
    """
    visited = {os.path.realpath(inputs.base_temp)} if inputs.base_temp else set()
    files: list[str] = []
    words = inputs.words = set(_WORD.findall(settings))
    for folder, _, names in _walk(inputs.root, visited):
        prefix = "" if folder == inputs.root else f"{inputs.search.name(folder)}/"
        for name in names:
            if name.endswith(".py"):
                words.update(_STEP.findall(_read(os.path.join(folder, name)).decode(errors="replace")))
            elif _is_data(inputs, prefix + name):
                files.append(prefix + name)
            elif name.endswith((".toml", ".cfg", ".ini")):
                words |= _words_in(os.path.join(folder, name))
        if len(files) > MAX_FILES:
            return {TOO_MANY: UNKNOWN}
    new = set(files)
    for _ in range(_MAX_LINKS):  # A file outside may hold the path of another.
        words.update(*(_words_in(os.path.join(inputs.root, path)) for path in new))
        outside = map(inputs.search.name, _spelled_files(inputs.root, words, set(visited)))
        if not (new := {path for path in outside if _is_data(inputs, path)}.difference(files)):
            break
        files += new
    values = {DATA + path: _value(inputs, path) for path in files}
    return {key: value for key, value in values.items() if value}


def _words_in(path: str) -> set[str]:
    """In a large or binary file, only what follows a slash can be told from numbers and noise."""
    content = _read(path)
    if len(content) > _MAX_BYTES_SPLIT or b"\0" in content:
        return {word.decode(errors="replace") for word in set(_AFTER_SLASH.findall(content))}
    text = content.decode(errors="replace")
    return {*_WORD.findall(text), *_STEP.findall("/".join([*text.splitlines(), ""]))}


def _read(path: str) -> bytes:
    with contextlib.suppress(OSError):
        if os.path.isfile(path) and os.path.getsize(path) <= _MAX_BYTES_READ:
            return Path(path).read_bytes()
    return b""


def _spelled_files(root: str, steps: set[str], visited: set[str]) -> Iterator[str]:
    """Follow `steps` from the rootdir's parents, the home, and the environment variables among them."""
    common = [*map(str, Path(root).parents), os.path.expanduser("~"), tempfile.gettempdir()]
    variables = sorted(name for name in steps.intersection(os.environ) if not MACHINE_VARIABLES.match(name))
    given = [os.path.abspath(os.environ[name]) for name in variables if os.sep in os.environ[name]]
    yield from filter(os.path.isfile, given)
    # As in f"{name}.h5". Where all sorts of files lie, only a whole name with a suffix counts.
    endings = tuple(
        step for step in steps if step.startswith((".", "_", "-")) and os.path.splitext(f"a{step}")[1][1:]
    )
    for start in (*common, *given):
        for folder, folders, names in _walk(start, visited):
            folders[:] = [name for name in folders if name in steps]
            if folder in common:
                found = [name for name in names if "." in name and name in steps]
            else:
                found = [name for name in names if name in steps or name.endswith(endings)]
            yield from (os.path.join(folder, name) for name in found)


def _walk(start: str, visited: set[str]) -> Iterator[tuple[str, list[str], list[str]]]:
    """Like ``os.walk``, but through links, and past environments and the folders of tools."""
    for folder, folders, files in os.walk(start, followlinks=True):
        real = os.path.realpath(folder)
        is_environment = folder != start and ("pyvenv.cfg" in files or "conda-meta" in folders)
        if is_environment or real in visited or real in _SYSTEM_FOLDERS:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(
            name
            for name in folders
            if not (LITTER.match(name) or _TOOLS_FOLDERS.match(name) or name in INSTALLED)
        )
        yield folder, folders, files


def _is_data(inputs: Inputs, path: str) -> bool:
    name = path.rpartition("/")[2]
    return not (LITTER.match(name) or _NOT_DATA.match(name) or inputs.is_ignored(f"file:{path}"))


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
