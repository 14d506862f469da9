"""The environment variables that native code may read, where no read can be seen.

Such code must get the name from somewhere: from its own file, or from the project's source or data.
"""

import mmap
import sys
from collections.abc import Iterable

from pytest_qomino._selection.inputs import MACHINE_VARIABLES, Inputs, matcher
from pytest_qomino._selection.unmocked import io, os, re

VARIABLE = "variable:"
"""Begins their keys in a run's context."""
LOADED = "loaded:"
"""Begins the key of the input that notes a file of native code. `ANY_FILE` stands for those not known."""
ANY_FILE = "*"

# The search path is watched module by module, and secrets are for remote services.
_LEFT_OUT = matcher(
    """PYTHONPATH PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONPYCACHEPREFIX PYTHONSTARTUP
    *TOKEN *SECRET* *PASSWORD*""".split()  # noqa: SIM905
)
_NUM_DIGITS = 5  # Enough to tell a change, and too few to give a value away.
_PREFIXES = {"<environment>": sys.prefix, "<python>": sys.base_prefix}
_EXECUTABLE_FILE = re.compile(rb" r-xp \S+ \S+ \d+ +(/.*)")
_SIZE_OF_LIBRARIES = re.compile(rb"VmLib:\s*(\d+)")
_WORD_SIZE = 8  # A compiler may split a string into pieces of this size.


def variables(inputs: Inputs) -> dict[str, str]:
    return {
        VARIABLE + name: value[:_NUM_DIGITS]
        for name, value in inputs.environment.items()
        if not (MACHINE_VARIABLES.match(name) or _LEFT_OUT.match(name))
    }


def loaded_files() -> set[str]:
    """Return the files of native code in this process. Only Linux lists them in a form that can be read."""
    try:
        with io.FileIO("/proc/self/maps") as maps:
            return set(map(os.fsdecode, _EXECUTABLE_FILE.findall(maps.readall())))
    except OSError:
        return {ANY_FILE}


def loaded_size() -> int | None:
    """Return the size of those files, which is much quicker to read than their list."""
    try:
        with io.FileIO("/proc/self/status") as status:
            found = _SIZE_OF_LIBRARIES.search(status.readall())
    except OSError:
        return None
    return int(found[1]) if found else None


def stored_name(path: str, inputs: Inputs) -> str:
    """Return a name for a loaded file that is the same in every checkout and every environment."""
    for label, folder in (*_PREFIXES.items(), (".", inputs.root)):
        if path.startswith(folder + os.sep):
            return label + path.removeprefix(folder)
    return path


def holds_name(files: Iterable[str], variable: str, root: str, *, whole: bool) -> bool:
    """Tell whether any of these stored files holds the variable's name or, unless `whole`, its start."""
    word = os.fsencode(variable)
    pattern = re.compile(_alone(word) if whole else _start_of(word))
    for name in files:
        if name == ANY_FILE:
            return True
        label, _, rest = name.partition(os.sep)
        path = os.path.join(_PREFIXES[label], rest) if label in _PREFIXES else os.path.join(root, name)
        try:
            with io.FileIO(path) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                if pattern.search(content):
                    return True
        except (OSError, ValueError):
            if label not in _PREFIXES:  # An installed file goes with its package, which selects every test.
                return True
    return False


def _alone(name: bytes) -> bytes:
    """Return an expression for the name. A short one, such as MODE, is a part of many others."""
    word = re.escape(name)
    return word if b"_" in name or len(name) >= _WORD_SIZE else rb"%s(?<![A-Z_]%s)(?![A-Z_])" % (word, word)


def _start_of(name: bytes) -> bytes:
    """Return an expression for what a program must hold, even if it puts the name together as it runs."""
    word, underscore, rest = name[:_WORD_SIZE].partition(b"_")
    word, rest = re.escape(word + underscore), re.escape(rest)
    if not underscore and len(name) < _WORD_SIZE:
        return _alone(name)
    if len(word) > len("OMP_"):
        return word
    return rb"%s(?:%s|[\0%%{])" % (word, rest)
