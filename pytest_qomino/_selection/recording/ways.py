"""Walk up from an object that changed to the roots from which a test can reach it."""

from collections.abc import Container
from types import FunctionType
from typing import NamedTuple

from pytest_qomino._selection.recording import objects
from pytest_qomino._selection.recording.nodes import Change, Node


class Root(NamedTuple):
    """A global or class attribute of the module at `path`, or a `node` that pytest or a cache holds."""

    name: str
    path: str = ""
    node: Node | None = None


class Ways(NamedTuple):
    """How one object is held.

    Attributes:
        labels: The names of the attributes and variables on the way to it, the nearest first.
        functions: The names of the functions in whose cache, closure or attributes it lies.
    """

    roots: set[Root]
    labels: list[set[str]]
    functions: set[str]
    nodes: set[Node]

    def extend(self, other: "Ways") -> None:
        self.roots.update(other.roots)
        self.labels.extend(names for names in other.labels if names not in self.labels)
        self.functions.update(other.functions)
        self.nodes.update(other.nodes)


def find_ways(change: Change, held: Container[Node]) -> Ways:
    ways = Ways(set(), [], set(), set())
    level = {(change.node, change.name, False)}
    seen = set(level)
    while level:
        if names := {name for _, name, is_behind_function in level if name and not is_behind_function}:
            ways.labels.append(names)
        above: set[tuple[Node, str, bool]] = set()
        for node, name, is_behind_function in level:
            if is_behind_function and name:  # A decorator's wrapper goes by the name that it is given.
                ways.functions.add(name)
            if is_function := type(node.value) in (FunctionType, objects.CACHE_TYPE):
                ways.functions.add(function_name(node))
            ways.roots.update(roots := _roots(node, name, held))
            if not roots:
                above.update((*parent, is_behind_function or is_function) for parent in node.parents)
        level = above - seen
        seen |= level
    ways.nodes.update(node for node, _, _ in seen)
    return ways


def function_name(node: Node) -> str:
    return str(getattr(node.value, "__name__", "a function"))


def _roots(node: Node, name: str, held: Container[Node]) -> list[Root]:
    if node.path:
        # A library or an operator can call a method that nobody names.
        is_method = node.is_class and objects.is_function_like(node.attributes.get(name))
        names = [name, node.value.__name__] if is_method and not name.startswith("test") else [name]
        return [Root(each, node.path) for each in names]
    is_cache = type(node.value) is objects.CACHE_TYPE and not name  # It counts its hits, so needs no name.
    return [Root("", node=node)] if is_cache or node in held else []
