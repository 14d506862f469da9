"""Watch the objects that outlive a test, and tell which of them have changed.

They are found from roots: the project's modules and classes, wide fixtures and parameters. The garbage
collector lists what they refer to, so comparing all of them takes one pass in C.
"""

import gc
from collections.abc import Container, Iterable
from types import CodeType, FunctionType
from typing import Any

from pytest_qomino._selection.recording import nodes, objects
from pytest_qomino._selection.recording.nodes import Batch, Change, Node
from pytest_qomino._selection.recording.objects import Kind, identity

_NODES_PER_BATCH = 128
_MAX_NODES = 200_000
_MAX_LIBRARY_DEPTH = 4
_NAMESPACE = Kind(False, True, False, False, None)


class Heap:
    """`project` gives the path for the name of each module of the project, and grows as they are imported.

    Attributes:
        test_paths: The files of tests. Their own names are compared only when some of their code has run.
        linked: The objects that were known and can now be reached in a new way, with their new holders.
        classes: The names of the classes, and their bases, of which it has seen an object.
        hidden: Each object of a library's that can be called in place of a function of the project.
    """

    def __init__(self, project: dict[str, str], filenames: Container[str]) -> None:
        self.test_paths: set[str] = set()
        self.linked: dict[Node, list[Change]] = {}
        self.classes: set[str] = set()
        self.hidden: list[tuple[Node, CodeType]] = []
        self._project, self._filenames = project, filenames
        self._nodes: dict[int, Node] = {}
        self._kinds: dict[type, Kind | None] = {}
        self._batches = [Batch()]
        self._test_batches: dict[str, Batch] = {}
        self._stale: set[Batch] = set()
        self._summarised: set[Node] = set()
        self._caches: dict[Node, int] = {}

    def add_module(self, namespace: dict[str, Any], path: str) -> None:
        if identity(namespace) not in self._nodes:
            self._scan([self._add(Node(namespace, _NAMESPACE, 0, path))])

    def hold(self, value: object, *, is_library: bool = False) -> Node | None:
        """Make a root of an object that pytest keeps. Return None if it can keep nothing."""
        if identity(value) not in self._nodes and not self._kind(value):
            return None
        root = Node((value,), Kind(False, False, True, True, None), int(is_library))
        self._scan([root])
        return root

    def pass_over(self, cls: type) -> None:
        """Do not look inside the objects of this class."""
        self._kinds[cls] = None

    def release(self, root: Node) -> None:
        self._unlink(root, set(root.children))
        root.value, root.items = None, []
        self._renew_batches()

    def check(self, paths_that_ran: Iterable[str]) -> tuple[list[Change], set[Node]]:
        """Return what has changed since the last call, and the ``functools`` caches that were hit."""
        suspects = [node for node in self._summarised if node.summary != nodes.summary(node)]
        for batch in (*self._batches, *filter(None, map(self._test_batches.get, paths_that_ran))):
            if not nodes.are_same(gc.get_referents(*batch.holders), batch.referents):
                suspects += (
                    n for n in batch.nodes if not nodes.are_same(gc.get_referents(*n.holders), n.referents)
                )
        suspects = list(dict.fromkeys(suspects))
        changes = [Change(node, name) for node in suspects for name in nodes.differences(node)]
        hits = set()
        for node, num_hits in self._caches.items():
            if (now := node.value.cache_info().hits) != num_hits:
                self._caches[node] = now
                hits.add(node)
        self._scan(suspects, notes_gains=True)
        return changes, hits

    def _scan(self, pending: list[Node], *, notes_gains: bool = False) -> None:
        """Read these nodes again, and every object that is new below them."""
        lost, gains = [], dict[Node, set[str]]()
        for node in pending:
            nodes.read(node)
            if node in gains:
                gains[node].update(node.attributes, [""] * (node.kind.has_items and not node.kind.is_fixed))
            children = set()
            for name, value in nodes.edges(node):
                child = self._nodes.get(identity(value))
                if child is None and (child := self._new_node(value, node)) is not None:
                    pending.append(child)
                    if notes_gains and not child.depth:
                        gains[child] = gains[node] if node in gains else nodes.gains(node, name)
                elif child is not None and (node, name) not in child.parents and not child.path:
                    self.linked.setdefault(child, []).append(Change(node, name))
                if child is not None and (child.is_class or not child.path):
                    child.parents.add((node, name))
                    children.add((child, name))
            lost.append((node, node.children - children))
            node.children |= children
            if node.kind.summary or (not node.holders and not node.kind.is_fixed):
                self._summarised.add(node)
            if node.batch is not None:
                self._stale.add(node.batch)
            if node.kind.is_library and callable(node.value):
                self._note_hidden_functions(node)
        for node, children in lost:
            self._unlink(node, children)
        self._renew_batches()

    def _new_node(self, value: Any, parent: Node) -> Node | None:
        if len(self._nodes) >= _MAX_NODES:
            return None
        if issubclass(type(value), type):
            module = objects.namespace(value).get("__module__")
            path = self._project.get(module) if isinstance(module, str) else None
            return self._add(Node(value, _NAMESPACE, 0, path)) if path else None
        if (kind := self._kind(value)) is None or (parent.path in self.test_paths and _is_bare_test(value)):
            return None
        is_ours = not kind.is_library and kind.has_dict
        depth = 0 if is_ours else parent.depth + bool(parent.depth or kind.is_library)
        if objects.is_circuit(parent.kind) or objects.is_circuit(kind):
            depth = min(depth, 1)  # Gates of the project can lie at any depth.
        if depth > _MAX_LIBRARY_DEPTH:
            return None
        node = self._add(Node(value, kind, depth))
        if type(value) is objects.CACHE_TYPE:
            self._caches[node] = value.cache_info().hits
        return node

    def _kind(self, value: Any) -> Kind | None:
        cls = type(value)
        if cls is FunctionType:
            return _NAMESPACE if value.__closure__ or value.__module__ in self._project else None
        if cls not in self._kinds:
            self._kinds[cls] = objects.kind_of(cls, self._project)
            self.classes.update(base.__name__ for base in cls.__mro__)
        if cls is tuple and not gc.is_tracked(value) and all(map(nodes.is_atom, value)):
            return None
        return self._kinds[cls]

    def _add(self, node: Node) -> Node:
        if len(self._batches[-1].nodes) >= _NODES_PER_BATCH:
            self._batches.append(Batch())
        is_among_tests = node.path in self.test_paths
        node.batch = (
            self._test_batches.setdefault(node.path, Batch()) if is_among_tests else self._batches[-1]
        )
        node.batch.nodes.append(node)
        self._nodes[identity(node.value)] = node
        return node

    def _unlink(self, parent: Node, children: set[tuple[Node, str]]) -> None:
        """Let go of what nothing else that we know holds."""
        pending = [(parent, child, name) for child, name in children]
        for holder, node, name in pending:
            holder.children.discard((node, name))
            node.parents.discard((holder, name))
            for lost in nodes.unreachable(node):
                pending += [(lost, *edge) for edge in lost.children]
                self._forget(lost)

    def _forget(self, node: Node) -> None:
        assert node.batch is not None
        self._stale.add(node.batch)
        del self._nodes[identity(node.value)]
        self._summarised.discard(node)
        self._caches.pop(node, None)
        node.batch = node.value = None
        node.attributes, node.items, node.holders, node.referents = {}, [], [], []

    def _renew_batches(self) -> None:
        for batch in self._stale:
            batch.nodes = [node for node in batch.nodes if node.batch is batch]
            batch.holders = [holder for node in batch.nodes for holder in node.holders]
            batch.referents = [referent for node in batch.nodes for referent in node.referents]
            if not batch.nodes and batch in self._batches[:-1]:
                self._batches.remove(batch)
        self._stale.clear()

    def _note_hidden_functions(self, node: Node) -> None:
        for value in (*node.attributes.values(), *node.items):
            if type(value) is FunctionType and value.__code__.co_filename in self._filenames:
                self.hidden.append((node, value.__code__))


def _is_bare_test(value: object) -> bool:
    """Most functions of a large suite are such. Their parameters are watched while they run."""
    if type(value) is not FunctionType or not value.__name__.startswith("test"):
        return False
    return not (
        value.__closure__ or value.__defaults__ or value.__kwdefaults__ or vars(value).keys() - {"pytestmark"}
    )
