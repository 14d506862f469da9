"""What an installed library keeps in its modules and classes, as shared variables.

A library's code is not traced. So whoever names one of its functions or classes reaches the module that
defines it. Whoever names what was imported from a small library reaches all its modules.
"""

import functools
import sys
from collections.abc import Sequence
from types import FunctionType, ModuleType
from typing import Any

from pytest_qomino._core.installed import is_installed
from pytest_qomino._selection.recording.callers import RUNNERS
from pytest_qomino._selection.recording.fingerprints import attributes, fingerprint, identity, is_code
from pytest_qomino._selection.recording.variables import Variable, Variables
from pytest_qomino._selection.unmocked import gc

# What NumPy and SciPy keep are results that are the same whoever asks first. Their settings lie elsewhere.
_NOT_WATCHED = RUNNERS | {"numpy", "scipy", "hypothesis", "pytest_qomino", "qtcs", "isingcore"}
_NUMBERS_FOR_NAMES = frozenset({"instances", "instances_counter"})  # As in Qiskit's "circuit-41".
_MAX_SMALL_LIBRARY = 30  # Modules.
_MAX_ENTRIES = 10_000
# This much of a module's data is looked into after each test.
_fingerprint = functools.partial(fingerprint, max_objects=50, max_bytes=4096)

_Slot = tuple[str, str]
"""The name of a class, or nothing for the module itself, and of an attribute."""


class Libraries:
    """`by_name` holds the variables that each name in the project's code may reach."""

    def __init__(self, variables: Variables) -> None:
        self._variables = variables
        self._by_module: dict[str, Variable | None] = {}
        self._imports: set[object] = set()
        self.by_name: dict[str, set[Variable]] = {}

    def on_import(self, name: str, taken: Sequence[str], mentions: set[str]) -> None:
        """Take a first look at all that a file `mentions`, now that it has imported a module.

        `taken` holds the names after ``import`` in a statement that begins with ``from``.
        """
        package = name.partition(".")[0]
        key = name, tuple(taken), identity(mentions), len(sys.modules)
        if package in _NOT_WATCHED or key in self._imports or not _is_library(name):
            return
        self._imports.add(key)
        modules = [each for each in list(sys.modules) if each.startswith(f"{package}.")]
        if len(modules) < _MAX_SMALL_LIBRARY:
            for word in taken or [package]:
                self._add(word, [package, *modules])
        pending = list({name, package})
        for module in pending:
            members = attributes(sys.modules.get(module))
            for word in members.keys() & mentions:
                value = members[word]
                if issubclass(type(value), ModuleType):
                    if (inner := attributes(value).get("__name__")) in modules and inner not in pending:
                        pending.append(inner)
                else:
                    self._add(word, [_home(value) or module])

    def named(self, names: set[str]) -> set[Variable]:
        return set().union(*(self.by_name[name] for name in self.by_name.keys() & names))

    def _add(self, name: str, modules: list[str]) -> None:
        for variable in filter(None, map(self._variable, modules)):
            self.by_name.setdefault(name, set()).add(variable)

    def _variable(self, module: str) -> Variable | None:
        if module not in self._by_module:
            self._by_module[module] = None
            is_watched = module.partition(".")[0] not in _NOT_WATCHED and _is_library(module)
            if is_watched and (slots := _slots(module)):
                read = _Content(module, slots).digest
                variable = self._by_module[module] = Variable(f"the library module {module}", read)
                self._variables.changed([variable])
        return self._by_module[module]


class _Content:
    """The data of one module. Of a value that is large or opaque, or becomes so, only the surface counts."""

    def __init__(self, module: str, slots: list[_Slot]) -> None:
        self._module, self._small, self._large = module, slots, list[_Slot]()

    def digest(self) -> str:
        members = attributes(sys.modules.get(self._module))
        values = {slot: _value(members, slot) for slot in self._small}
        digests = _fingerprint([*values.values()]).digests
        if digests is None:
            self._small, digests = [], frozenset()
            for slot, value in values.items():
                kept = [*(values[other] for other in self._small), value]
                found = _fingerprint(kept).digests
                (self._small if found else self._large).append(slot)
                digests = found or digests
        return f"{digests} {[_surface(_value(members, slot)) for slot in self._large]}"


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


def _value(members: dict[str, Any], slot: _Slot) -> Any:
    owner, name = slot
    return (attributes(members.get(owner)) if owner else members).get(name)


def _surface(value: Any) -> tuple[int, int]:
    """Sum up which object this is, and what it and the containers among its attributes hold."""
    members = [value, *attributes(value).values()]
    containers = [each for each in members if issubclass(type(each), (dict, list, set))]
    held = gc.get_referents(*containers)
    return len(held), hash(tuple(map(identity, members + held[-_MAX_ENTRIES:])))
