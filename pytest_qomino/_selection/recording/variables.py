"""The values that outlive a test: globals, attributes of classes, and what pytest hands to several tests.

Each is known by its fingerprint. That is taken again only after code that names the variable has run.
"""

import weakref
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from pathlib import PurePath
from types import FunctionType, ModuleType
from typing import Any

from pytest_qomino._selection.recording.fingerprints import (
    ATOMS,
    LABELS,
    Fingerprint,
    attributes,
    fingerprint,
    folder_fingerprint,
    identity,
    is_code,
)
from pytest_qomino._selection.source.outline import CodeBlock, matches

_PYTHONS_OWN = frozenset(
    {"__builtins__", "__spec__", "__loader__", "__warningregistry__", "__slotnames__", "__annotations__"}
    | {"__dataclass_fields__", "__dataclass_params__", "__path__", "_abc_impl", "_value2member_map_"}
    | {"__doc__", "__module__", "__firstlineno__", "__static_attributes__", "__abstractmethods__"}
    | {"__name__", "__file__", "__package__", "__cached__", "tearDown_exceptions", "__slots__"}
)
_MAX_PATH_LENGTH = 4096
_ABSENT = object()
_CLASS_MEMBERS = type.__dict__["__dict__"].__get__  # No metaclass has a say in this.


@dataclass(eq=False, slots=True)
class Variable:
    """One place that holds a value.

    Attributes:
        name: What the history and explanations call it.
        path: The module that a test must import to reach it; empty if there is none.
        own_name: Its name in that module or class.
        seen: Its content at the last look. None for code, which only another value can take the place of.
        is_replaced_code: Whether it held code until the last look, and then something else.
    """

    name: str
    read: Callable[[], Any]
    path: str = ""
    own_name: str = ""
    identity: int = 0
    seen: Fingerprint | None = None
    is_replaced_code: bool = False

    def look(self, is_scratch: Callable[[str], bool]) -> bool:
        """Look again, and return whether it may have changed."""
        value, before = self.read(), self.seen
        is_same_object = identity(value) == self.identity
        has_attributes = type(value) is FunctionType and not LABELS.issuperset(value.__dict__)
        if is_same_object and before is None and not has_attributes:
            return False
        if is_same_object and before is not None and before.digests is None:
            return True
        self.is_replaced_code = bool(self.identity) and before is None and not is_same_object
        self.identity = identity(value)
        if is_code(value):
            self.seen = None
            return not is_same_object
        is_path = (type(value) is str and len(value) <= _MAX_PATH_LENGTH) or issubclass(type(value), PurePath)
        self.seen = (
            folder_fingerprint(str(value)) if is_path and is_scratch(str(value)) else fingerprint(value)
        )
        if before is None or self.seen.digests is None or self.seen.digests != before.digests:
            return True
        return not is_same_object and type(value) not in ATOMS


@dataclass(eq=False, slots=True)
class _Namespace:
    """A module or a class. `prefix` is empty for a module, and for a class its name and a dot."""

    owner: weakref.ref[Any]
    path: str
    prefix: str
    size: int = -1
    variables: dict[str, Variable] = field(default_factory=dict)


class Variables:
    """`is_scratch` tells the temporary folders of this run. Their files are the content of their paths."""

    def __init__(self, is_scratch: Callable[[str], bool]) -> None:
        self._is_scratch = is_scratch
        self._namespaces: dict[str, list[_Namespace]] = {}  # By path.
        self._by_own_name: dict[str, list[_Namespace]] = {}
        self._by_name: dict[str, list[Variable]] = {}
        self._by_place: dict[tuple[str, str, str], list[Variable]] = {}  # By path, class and name.
        self._with_content: set[Variable] = set()

    def add_namespace(self, owner: object, name: str, path: str) -> None:
        """Watch the attributes of a module, a class or another object, which code knows under `name`."""
        prefix = f"{name}." if issubclass(type(owner), type) else ""
        namespace = _Namespace(weakref.ref(owner), path, prefix)
        self._namespaces.setdefault(path, []).append(namespace)
        self._by_own_name.setdefault(name, []).append(namespace)
        self.changed(self._new_in(namespace))

    def add_value(self, name: str, value: object) -> Variable:
        """Watch a value that pytest holds too. Call `remove` before pytest lets go of it."""
        variable = Variable(name, lambda: value)
        self.changed([variable])
        return variable

    def remove(self, variable: Variable) -> None:
        variable.read, variable.identity, variable.seen = lambda: _ABSENT, identity(_ABSENT), None
        self._with_content.discard(variable)

    def named(
        self, names: set[str], blocks: Iterable[CodeBlock], paths: Container[str] | None
    ) -> set[Variable]:
        """Return those in `paths` that have one of the names, or that a block is or may compute."""
        found = {variable for name in self._by_name.keys() & names for variable in self._by_name[name]}
        for block in blocks:
            found.update(self._by_place.get((block.path, block.owner, block.name), ()))
            lists_all = not block.names.isdisjoint({"vars", "__dict__", "getmembers", "globals"})
            if not (block.patterns or lists_all):
                continue
            owners = self._by_own_name.keys() & {block.owner, *block.names}
            namespaces = [namespace for name in owners for namespace in self._by_own_name[name]]
            if not block.names.isdisjoint({"globals", "modules"}):
                namespaces += self._namespaces.get(block.path, ())
            for namespace in namespaces:
                variables = namespace.variables.items()
                found.update(each for name, each in variables if lists_all or matches(name, block.patterns))
        return {each for each in found if paths is None or each.path in paths}

    def new(self, paths: Iterable[str]) -> set[Variable]:
        """Return those that these modules and their classes have gained since the last call."""
        namespaces = (namespace for path in paths for namespace in self._namespaces.get(path, ()))
        return {variable for namespace in namespaces for variable in self._new_in(namespace)}

    def changed(self, variables: Iterable[Variable]) -> dict[Variable, Fingerprint | None]:
        """Return what each held before, for those that changed and for others that hold the same objects."""
        found: dict[Variable, Fingerprint | None] = {}
        looked_at = set(variables)
        self._look(looked_at, found)
        objects = set().union(*(before.objects for before in found.values() if before))
        if objects:
            others = self._with_content - looked_at
            self._look(
                [each for each in others if each.seen and not objects.isdisjoint(each.seen.objects)], found
            )
        return found

    def _look(self, variables: Iterable[Variable], found: dict[Variable, Fingerprint | None]) -> None:
        for variable in variables:
            before = variable.seen
            if variable.look(self._is_scratch):
                found[variable] = before
                if variable.seen and variable.seen.objects:
                    self._with_content.add(variable)

    def _new_in(self, namespace: _Namespace) -> list[Variable]:
        members = _members(namespace)
        if len(members) == namespace.size:
            return []
        namespace.size, new = len(members), []
        for name in members.keys() - namespace.variables.keys() - _PYTHONS_OWN:
            label = f"{namespace.prefix}{name} in {namespace.path}"
            variable = namespace.variables[name] = Variable(
                label, _reader(namespace, name), namespace.path, name
            )
            self._by_name.setdefault(name, []).append(variable)
            self._by_place.setdefault((namespace.path, namespace.prefix[:-1], name), []).append(variable)
            if namespace.prefix and str(name).startswith("__") and not is_code(members[name]):
                # Python calls such a method, though nothing names it.
                self._by_name.setdefault(namespace.prefix.rstrip("."), []).append(variable)
            if issubclass(type(members[name]), ModuleType):
                variable.look(self._is_scratch)  # To bind a module in its package changes nothing.
            new.append(variable)
        return new


def _members(namespace: _Namespace) -> Any:
    owner = namespace.owner()
    return _CLASS_MEMBERS(owner) if namespace.prefix and owner is not None else attributes(owner)


def _reader(namespace: _Namespace, name: str) -> Callable[[], Any]:
    owner, members = namespace.owner, _CLASS_MEMBERS if namespace.prefix else attributes
    return lambda: _ABSENT if (found := owner()) is None else members(found).get(name, _ABSENT)
