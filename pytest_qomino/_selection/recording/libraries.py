"""What an installed library keeps in its modules and classes, as shared variables.

A library's code is not traced. So whoever names one of its functions or classes reaches the module that
defines it, and in a small library every module.
"""

import functools
import sys
from types import FunctionType, ModuleType
from typing import Any

from pytest_qomino._core.installed import is_installed
from pytest_qomino._selection.recording.callers import RUNNERS
from pytest_qomino._selection.recording.fingerprints import attributes, fingerprint, identity, is_code
from pytest_qomino._selection.recording.variables import Variable, Variables

# What NumPy and SciPy keep are results that are the same whoever asks first. Their settings lie elsewhere.
_NOT_WATCHED = RUNNERS | {"numpy", "scipy", "hypothesis", "pytest_qomino", "qtcs", "isingcore"}
_NUMBERS_FOR_NAMES = frozenset({"instances", "instances_counter"})  # As in Qiskit's "circuit-41".
_MAX_SMALL_LIBRARY = 30  # Modules.
_MAX_PARTS = 200  # Of a value that is looked into after each test. A larger one counts by its length.

_Slot = tuple[str, str]
"""The name of a class, or nothing for the module itself, and of an attribute."""


class Libraries:
    """`by_name` holds the variables that each name in the project's code may reach."""

    def __init__(self, variables: Variables) -> None:
        self._variables = variables
        self._by_module: dict[str, Variable | None] = {}
        self.by_name: dict[str, set[Variable]] = {}

    def on_import(self, name: str, mentions: set[str]) -> None:
        """Take a first look at all that a file of the project can name, now that it has imported a module."""
        package = name.partition(".")[0]
        if package in _NOT_WATCHED or not _is_library(name):
            return
        modules = [each for each in list(sys.modules) if each.startswith(f"{package}.")]
        whole = [package, *modules] if len(modules) < _MAX_SMALL_LIBRARY else []
        pending = list({name, package})
        for module in pending:
            members = attributes(sys.modules.get(module))
            for word in members.keys() & mentions:
                value = members[word]
                if issubclass(type(value), ModuleType):
                    if (inner := attributes(value).get("__name__")) in modules and inner not in pending:
                        pending.append(inner)
                else:
                    found = map(self._variable, {*whole, _home(value) or module})
                    self.by_name.setdefault(word, set()).update(filter(None, found))

    def named(self, names: set[str]) -> set[Variable]:
        return set().union(*(self.by_name[name] for name in self.by_name.keys() & names))

    def _variable(self, module: str) -> Variable | None:
        if module not in self._by_module:
            self._by_module[module] = None
            is_watched = module.partition(".")[0] not in _NOT_WATCHED and _is_library(module)
            if is_watched and (slots := _slots(module)):
                small = [slot for slot in slots if _is_small(_value(module, slot))]
                large = [slot for slot in slots if slot not in small]
                read = functools.partial(_summary, module, small, large)
                variable = self._by_module[module] = Variable(f"the library module {module}", read)
                self._variables.changed([variable])
        return self._by_module[module]


def _is_library(module: str) -> bool:
    members = attributes(sys.modules.get(module))
    return is_installed(str(members.get("__file__") or members.get("__path__")))


def _home(value: Any) -> str:
    """Return the name of the module that defines a function or a class."""
    if type(value) is FunctionType:
        return str(value.__module__)
    return str(attributes(value).get("__module__", ""))


def _slots(module: str) -> list[_Slot]:
    members = dict(attributes(sys.modules[module]))
    owners = {"": members} | {
        name: dict(attributes(value))
        for name, value in members.items()
        if issubclass(type(value), type) and _home(value) == module
    }
    return [
        (owner, name)
        for owner, values in owners.items()
        for name, value in values.items()
        if not str(name).startswith("__") and name not in _NUMBERS_FOR_NAMES and _is_data(value)
    ]


def _is_data(value: Any) -> bool:
    return not (is_code(value) or type(value) is FunctionType or hasattr(type(value), "__get__"))


def _is_small(value: Any) -> bool:
    return _length(value) <= _MAX_PARTS and fingerprint(value, max_objects=_MAX_PARTS).digests is not None


def _length(value: Any) -> int:
    base: Any = next((base for base in (dict, list, set) if issubclass(type(value), base)), None)
    return base.__len__(value) if base else 0


def _value(module: str, slot: _Slot) -> Any:
    owner, name = slot
    members = attributes(sys.modules.get(module))
    return (attributes(members.get(owner)) if owner else members).get(name)


def _summary(module: str, small: list[_Slot], large: list[_Slot]) -> object:
    """Return a string that changes with the content, or a new object if that cannot be looked into."""
    sizes = [(identity(value), _length(value)) for value in (_value(module, slot) for slot in large)]
    digests = fingerprint((sizes, [_value(module, slot) for slot in small])).digests
    return "".join(digests) if digests else object()
