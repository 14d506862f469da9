"""Pass what one test left behind on to the later tests that can reach it.

Only the first caller of a cached function runs it, so tracing alone would let every later caller go
unselected when that function, or anything that it calls or reads, changes.
"""

from collections.abc import Collection, Container, Iterable
from types import ModuleType

from pytest_qomino._selection.recording.heap import Heap
from pytest_qomino._selection.recording.nodes import Change, Node
from pytest_qomino._selection.recording.usage import Usage
from pytest_qomino._selection.recording.ways import Root, Ways, find_ways, function_name
from pytest_qomino._selection.recording.writers import CONSTRUCTORS, Writers
from pytest_qomino._selection.source.outline import Block, matches

_ALL_NAMES = frozenset({"globals", "vars", "__dict__", "getmembers"})


class SharedState:
    """What went into the objects that outlived the test, fixture or import that changed them.

    Attributes:
        held: What the objects that pytest holds are called in an explanation.
    """

    def __init__(self, heap: Heap, test_paths: Container[str], aliases: dict[str, set[str]]) -> None:
        self.held: dict[Node, str] = {}
        self._heap, self._test_paths, self._aliases = heap, test_paths, aliases
        self._left: dict[Change, Usage] = {}
        self._by_root: dict[Root, Usage] = {}
        self._by_name: dict[str, list[Root]] = {}
        self._ways: dict[Change, Ways] = {}
        self._leads: dict[Block, set[str]] = {}  # Of the names in each function, those that lead to state.
        self._num_names = 0
        self._on_ways: set[Node] = set()
        self._unseen: dict[str, Usage] = {}
        self._definitions: dict[str, Usage] = {}
        self._compiled: dict[str, set[Block]] = {}
        self._compiled_usage: dict[Block, Usage] = {}

    @property
    def is_empty(self) -> bool:
        return not (self._left or self._compiled or self._definitions)

    @property
    def has_compiled(self) -> bool:
        return bool(self._compiled)

    @property
    def gates(self) -> Collection[str]:
        """The classes of the gates whose definitions have been built."""
        return self._definitions.keys()

    def holds_state(self, node: Node) -> bool:
        return Root("", node=node) in self._by_root

    def add_compiled(self, block: Block, node: Node | None = None) -> None:
        """Take note of a function that something else, such as numba, may run in Python's place."""
        roots = self._find_ways(Change(node, "")).roots if node else ()
        for name in {block.name, *(root.name for root in roots)} - {""}:
            self._compiled.setdefault(name, set()).add(block)
        self._compiled_usage.setdefault(block, Usage({block: 0}))

    def add_definition(self, gate: str, usage: Usage) -> None:
        self._definitions.setdefault(gate, Usage()).add(usage)

    def inherit(
        self, usage: Usage, nodes: Iterable[Node], gates: Iterable[str], modules: Container[str] | None
    ) -> dict[str, Usage]:
        """Return what went into the state that `usage` can reach, by a description of the way.

        It reaches `nodes`, the definitions of `gates`, and what it names in `modules`, or in any if None.
        """
        found = {
            f"the definition of a shared {g}": self._definitions[g] for g in self._definitions.keys() & gates
        }
        self._follow_new_links()
        if not (self._by_root or self._compiled):
            return found
        names = {*usage.names}
        if len(self._by_name) + len(self._compiled) != self._num_names:
            self._num_names, self._leads = len(self._by_name) + len(self._compiled), {}
        for block in usage.blocks.keys() - self._leads.keys():
            mentions = {*block.names, block.owner, block.name} - {""}
            known = (self._by_name.keys(), self._compiled.keys(), _ALL_NAMES)
            self._leads[block] = {name for each in known for name in mentions & each} | block.patterns
        names.update(*filter(None, map(self._leads.__getitem__, usage.blocks)))
        patterns = {name for name in names if "*" in name} | ({"*"} if names & _ALL_NAMES else set())
        if patterns:
            names.update(name for name in (*self._by_name, *self._compiled) if matches(name, patterns))
        roots = [root for name in self._by_name.keys() & names for root in self._by_name[name]]
        for root in (*roots, *(Root("", node=node) for node in nodes)):
            if root in self._by_root and (modules is None or not root.path or root.path in modules):
                found[self._describe(root)] = self._by_root[root]
        seen: set[Block] = set()
        while blocks := {b for name in self._compiled.keys() & names for b in self._compiled[name]} - seen:
            seen |= blocks
            for block in (block for block in blocks if modules is None or block.path in modules):
                found[f"{block.key} in {block.path}, which a library wraps"] = self._compiled_usage[block]
                names |= block.names
        return found

    def learn(self, usage: Usage, changes: list[Change], *, importing: str | None = None) -> None:
        """Remember what went into these changes. `importing` names the module whose import made them."""
        compiled = [
            block for block in self._compiled_usage.keys() & usage.blocks.keys() if usage.blocks[block]
        ]
        changes = [change for change in changes if _is_state(change)]
        is_stale = False
        writers = Writers(usage, self._aliases, self._test_paths) if changes or compiled else None
        for block in compiled:
            assert writers is not None
            self._compiled_usage[block].add(writers.follow([block]))
        for change in changes:
            assert writers is not None
            ways = self._find_ways(change)
            made = writers.of(change, ways) if ways.roots else None
            if importing and any(root.path for root in ways.roots):  # As when it adds itself to a registry.
                made = Usage(dict(made.blocks) if made else {}, modules={importing})
            if change.name and change in self._left:
                del self._left[change]
                is_stale = True
            if made and self._left.setdefault(change, Usage()).add(made) and not is_stale:
                self._index(change)
        if is_stale:
            self._index_all()

    def through_unseen_objects(self, usage: Usage) -> dict[str, Usage]:
        """Exchange what may lie in objects that the test did not make, and that only a library holds."""
        methods = [
            b for b, mask in usage.blocks.items() if mask and b.owner and b.path not in self._test_paths
        ]
        made = {block.owner for block in methods if block.name in CONSTRUCTORS}
        classes = (
            {b.owner for b in methods if b.assigned or b.owner in self._unseen} - made - self._heap.classes
        )
        if not classes:
            return {}
        writers, found = Writers(usage, self._aliases, self._test_paths), {}
        for cls in classes - usage.mentions():
            left = self._unseen.setdefault(cls, Usage())
            found[f"an object of {cls} that a library holds"] = left
            left.add(writers.follow(block for block in methods if block.owner == cls and block.assigned))
        return found

    def _follow_new_links(self) -> None:
        linked, self._heap.linked = self._heap.linked, {}
        for node in self._on_ways.intersection(linked):
            for more in (find_ways(holder, self.held) for holder in linked[node]):
                self._on_ways |= more.nodes
                for change, ways in self._ways.items():
                    if node in ways.nodes:
                        new = more.roots - ways.roots
                        ways.extend(more)
                        if change in self._left:
                            self._index(change, new)

    def _index(self, change: Change, roots: set[Root] | None = None) -> None:
        for root in self._find_ways(change).roots if roots is None else roots:
            if root not in self._by_root:
                self._by_root[root] = Usage()
                self._by_name.setdefault(root.name, []).extend([root] if root.name else [])
            self._by_root[root].add(self._left[change])

    def _index_all(self) -> None:
        self._left = {change: usage for change, usage in self._left.items() if change.node.batch is not None}
        # The test that is being recorded may have used a fixture that has been torn down since.
        before, self._by_name, self._num_names = self._by_root, {}, -1
        self._by_root = {root: usage for root, usage in before.items() if root.node}
        for change in self._left:
            self._index(change)
        for root, usage in self._by_root.items():
            if (old := before.get(root)) and old.is_same(usage):
                usage.parts = old.parts

    def _find_ways(self, change: Change) -> Ways:
        if change not in self._ways:
            self._ways[change] = find_ways(change, self.held)
            self._on_ways |= self._ways[change].nodes
        return self._ways[change]

    def _describe(self, root: Root) -> str:
        if root.node is None:
            return f"what an earlier test or import left in {root.name} in {root.path}"
        held = self.held.get(root.node)
        return f"what an earlier test left in {held}" if held else f"the cache of {function_name(root.node)}"


def _is_state(change: Change) -> bool:
    """Leave out what Python itself notes in modules and classes."""
    node, name = change
    is_note = name.startswith("__") and name.endswith("__")
    return not (node.path and (is_note or type(node.attributes.get(name)) is ModuleType))
