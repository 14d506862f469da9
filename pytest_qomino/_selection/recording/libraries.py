"""What an installed library keeps in its modules, classes and functions, as shared variables.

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
from pytest_qomino._selection.recording.fingerprints import (
    ATOMS,
    CACHE_TYPE,
    attributes,
    fingerprint,
    identity,
    is_stateless,
)
from pytest_qomino._selection.recording.variables import Variable, Variables
from pytest_qomino._selection.unmocked import gc

# What NumPy and SciPy keep are results that are the same whoever asks first. Their settings lie elsewhere.
_NOT_WATCHED = RUNNERS | {"numpy", "scipy", "hypothesis", "pytest_qomino", "qtcs", "isingcore"}
_NUMBERS_FOR_NAMES = frozenset({"instances", "instances_counter"})  # As in Qiskit's "circuit-41".
_MAX_SMALL_LIBRARY = 30  # Modules.
_MAX_ENTRIES = 10_000
_CONTAINERS = (dict, list, set)
_CODE = object()
# This much of a module's data is looked into after each test.
_fingerprint = functools.partial(fingerprint, max_objects=50, max_bytes=4096)

_Slot = tuple[str, str]
"""The name of a class or a function, or nothing for the module itself, and of an attribute."""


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
            if module.partition(".")[0] not in _NOT_WATCHED and _is_library(module):
                read = _Content(module).digest
                variable = self._by_module[module] = Variable(f"the library module {module}", read)
                self._variables.changed([variable])
        return self._by_module[module]


class _Content:
    """The data of one module. Of a value that is large or opaque, or becomes so, only the surface counts."""

    def __init__(self, module: str) -> None:
        self._module, self._sizes = module, dict.fromkeys(_owners(module), 0)
        self._small: list[_Slot] = []
        self._large: list[_Slot] = []

    def _find_new_slots(self, module: dict[str, Any]) -> None:
        for owner, size in self._sizes.items():
            if len(members := _members(module, owner)) != size:
                self._sizes[owner], known = len(members), {*self._small, *self._large}
                for name, value in list(members.items()):
                    is_ignored = str(name).startswith("__") or name in _NUMBERS_FOR_NAMES
                    if not is_ignored and (owner, name) not in known and _data(value) is not _CODE:
                        self._small.append((owner, name))

    def digest(self) -> str:
        module = attributes(sys.modules.get(self._module))
        self._find_new_slots(module)
        values = {slot: _value(module, slot) for slot in self._small}
        digests = _fingerprint([*values.values()]).digests
        if digests is None:
            self._small, digests = [], _fingerprint([]).digests
            for slot, value in values.items():
                kept = [*(values[other] for other in self._small), value]
                found = _fingerprint(kept).digests
                (self._small if found else self._large).append(slot)
                digests = found or digests
        return f"{digests} {[_surface(_value(module, slot)) for slot in self._large]}"


def _is_library(module: str) -> bool:
    members = attributes(sys.modules.get(module))
    return is_installed(str(members.get("__file__") or members.get("__path__")))


def _home(value: Any) -> str:
    """Return the name of the module that defines a function or a class."""
    if type(value) is FunctionType:
        return str(value.__module__)
    return str(attributes(value).get("__module__", ""))


def _owners(module: str) -> list[str]:
    """Return the names of the module's own classes and functions, and the empty one for itself."""
    members = attributes(sys.modules.get(module)).items()
    kinds = (type, FunctionType)
    return [
        "",
        *(name for name, each in list(members) if issubclass(type(each), kinds) and _home(each) == module),
    ]


def _members(module: dict[str, Any], owner: str) -> dict[str, Any]:
    return attributes(module.get(owner)) if owner else module


def _value(module: dict[str, Any], slot: _Slot) -> Any:
    owner, name = slot
    return _data(_members(module, owner).get(name))


def _data(value: Any) -> Any:
    """Return a value itself, or what a function keeps between calls. Other code gives `_CODE`."""
    if type(value) in (staticmethod, classmethod):
        value = value.__func__
    if type(value) is CACHE_TYPE:
        return repr(value.cache_info()[1:])  # A hit changes nothing.
    if type(value) is FunctionType:
        defaults = (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
        cells = gc.get_referents(*value.__closure__ or ())
        kept = [each for each in defaults if type(each) in _CONTAINERS]
        kept += (each for each in cells if type(each) is not str and not callable(each))
        return tuple(kept) or _CODE
    return _CODE if is_stateless(type(value)) or hasattr(type(value), "__get__") else value


def _surface(value: Any) -> tuple[int, int]:
    """Sum up which object this is, and what it and the containers among its attributes hold."""
    if type(value) in ATOMS:
        return 0, hash(value)
    members = list(value[:_MAX_ENTRIES]) if type(value) is tuple else [value, *attributes(value).values()]
    containers = [each for each in members if issubclass(type(each), _CONTAINERS)]
    held = gc.get_referents(*containers)
    return len(held), hash(tuple(map(identity, members + held[-_MAX_ENTRIES:])))
