"""The state of one watched object, and how it is read and compared."""

import contextlib
import gc
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import is_
from types import CellType, FunctionType
from typing import Any, NamedTuple

from pytest_qomino._selection.recording import objects
from pytest_qomino._selection.recording.objects import Kind

_MAX_ITEMS_ENTERED = 2000
_ATOMS = frozenset({str, int, float, complex, bool, bytes, type(None)})
_PYTHONS_OWN = frozenset({"__builtins__", "__spec__", "__loader__", "__warningregistry__", "__slotnames__"})
_ABSENT = object()


class _Sample:
    def __init__(self) -> None:
        self.value = _ABSENT


def _has_inline_values() -> bool:
    """On Python 3.13, the garbage collector lists an object's attributes under it, not under its dict."""
    sample = _Sample()
    return _ABSENT not in gc.get_referents(vars(sample))


_HAS_INLINE_VALUES = _has_inline_values()


@dataclass(eq=False, slots=True, repr=False)
class Node:
    """One object, as it was last seen.

    Attributes:
        path: The file of a module or a class of the project, whose attributes are roots.
        depth: How many steps lead to it from the first object of a library's on the way; 0 without one.
        holders: The objects whose referents make up its state.
        parents: Each node that holds it, with the attribute's name or, for an item, an empty one.
        gained: For each attribute, or for its items, the attributes of the objects that were new below it.
            An empty name among them stands for a container that can be filled.
    """

    value: Any
    kind: Kind
    depth: int
    path: str = ""
    attributes: dict[str, Any] = field(default_factory=dict)
    items: list[Any] = field(default_factory=list)
    holders: list[Any] = field(default_factory=list)
    referents: list[Any] = field(default_factory=list)
    summary: object = None
    parents: set[tuple["Node", str]] = field(default_factory=set)
    children: set[tuple["Node", str]] = field(default_factory=set)
    batch: "Batch | None" = None
    gained: dict[str, set[str]] | None = None

    @property
    def is_class(self) -> bool:
        return bool(self.path) and type(self.value) is not dict


class Change(NamedTuple):
    """The attribute `name` of an object was set or, if that is empty, its items changed."""

    node: Node
    name: str


class Batch:
    """Nodes that are compared together."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.holders: list[Any] = []
        self.referents: list[Any] = []


def unreachable(node: Node) -> set[Node]:
    """Return the node and all that holds it, as in a circle, if no root is among those."""
    found, pending = {node}, [node]
    while pending:
        if (inner := pending.pop()).path or inner.batch is None:
            return set()
        new = {parent for parent, _ in inner.parents if parent.value is not None} - found
        found |= new
        pending += new
    return found


def _state(node: Node) -> tuple[dict[str, Any], list[Any], list[Any]]:
    """Return its attributes, its items and the objects that hold them."""
    value, kind = node.value, node.kind
    attributes = (
        value if node.path and not node.is_class else objects.namespace(value) if kind.has_dict else {}
    )
    holders: list[Any] = [attributes] if kind.has_dict else []
    attributes, items = dict(attributes), []
    if type(value) is FunctionType:
        items = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
        if cells := value.__closure__:
            holders += cells
            attributes.update(_closure(value.__code__.co_freevars, cells))
    elif kind.has_items and objects.size(value) <= objects.MAX_ENTRIES:
        items = [item for item in gc.get_referents(value) if not holders or item is not holders[0]]
        holders += [] if kind.is_fixed else [value]
    elif _HAS_INLINE_VALUES and kind.has_dict and not (node.path or kind.has_items):
        holders.append(value)
    return attributes, items, holders


def are_same(first: list[Any], second: list[Any]) -> bool:
    return len(first) == len(second) and all(map(is_, first, second))


def read(node: Node) -> None:
    node.attributes, node.items, node.holders = _state(node)
    node.referents, node.summary = gc.get_referents(*node.holders), summary(node)


def summary(node: Node) -> object:
    return (
        node.kind.summary(node.value)
        if node.kind.summary
        else None
        if node.holders
        else objects.size(node.value)
    )


def differences(node: Node) -> list[str]:
    (attributes, items, _), old = _state(node), node.attributes
    names = [name for name, value in attributes.items() if old.get(name, _ABSENT) is not value]
    names += old.keys() - attributes.keys() if len(old) + len(names) > len(attributes) else ()
    is_same = are_same(items, node.items)
    return [str(name) for name in names] + [""] * (not is_same or node.summary != summary(node))


def edges(node: Node) -> Iterator[tuple[str, Any]]:
    for name, value in node.attributes.items():
        if type(value) not in _ATOMS and not (node.path and name in _PYTHONS_OWN):
            yield name, value
    for value in objects.gates_in(node.value) if objects.is_circuit(node.kind) else ():
        yield "", value
    for value in node.items if len(node.items) <= _MAX_ITEMS_ENTERED else ():
        # An instance refers to its class, but that gives nobody the class's attributes.
        if type(value) not in _ATOMS and value is not type(node.value):
            yield "", value


def gains(node: Node, name: str) -> set[str]:
    node.gained = node.gained or {}
    return node.gained.setdefault(name, set())


def is_atom(value: object) -> bool:
    return type(value) in _ATOMS


def _closure(names: tuple[str, ...], cells: tuple[CellType, ...]) -> Iterator[tuple[str, Any]]:
    for name, cell in zip(names, cells, strict=True):
        with contextlib.suppress(ValueError):  # Not bound yet.
            yield name, cell.cell_contents
