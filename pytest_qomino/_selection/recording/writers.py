"""Of all that ran while a shared object changed, find what went into the change.

A tracer tells which functions ran, but not which called which. So this starts from those that name the
object, and follows names among the functions that ran.
"""

from collections.abc import Container, Iterable

from pytest_qomino._selection.recording.nodes import Change
from pytest_qomino._selection.recording.usage import Usage
from pytest_qomino._selection.recording.ways import Ways
from pytest_qomino._selection.source.outline import Block, matches
from pytest_qomino._selection.source.syntax import ANY_NAME

CONSTRUCTORS = frozenset({"__init__", "__new__", "__post_init__"})
_PLAIN_VALUES = (str, int, float, bool, type(None))


class Writers:
    """`usage` is what ran. `aliases` gives, for a global or a class, the names in its definition."""

    def __init__(self, usage: Usage, aliases: dict[str, set[str]], test_paths: Container[str]) -> None:
        self._usage, self._aliases, self._test_paths = usage, aliases, test_paths
        self._by_name: dict[str, list[Block]] = {}
        for block in usage.blocks:
            is_inner = block.enclosing and not block.owner
            name = block.enclosing if is_inner else block.owner if block.name in CONSTRUCTORS else block.name
            self._by_name.setdefault(name, []).append(block)
        self._unnamed: list[Block] | None = None
        self._followed: dict[frozenset[Block], Usage] = {}

    def of(self, change: Change, ways: Ways) -> Usage | None:
        node, name = change
        writers = self._assigners(change)
        for names in ways.labels:
            writers = writers or self._naming(names)
        writers |= {block for function in ways.functions for block in self._functions(function)}
        if writers and (gained := (node.gained or {}).get(name)):
            writers |= self._fillers(gained, gained.union(ways.functions, *ways.labels))
        if not writers and not node.depth:
            if not node.path:  # The project's own data, which the test changed itself or handed on.
                return self._usage
            blocks = self._usage.blocks
            writers = {b for b in blocks if b.patterns or b.names & {"setattr", "globals", "vars"}}
        if not writers:  # A library's object may keep what it found when a test asked it.
            askers = {b for b in self._usage.blocks if any(b.names & names for names in ways.labels)}
            inputs = {key: read for key, read in self._usage.inputs.items() if read[1] & askers}
            return Usage(inputs=inputs) if inputs else None
        if name and type(node.attributes.get(name)) in _PLAIN_VALUES and all(map(self._is_test, writers)):
            return self._only(writers)
        return self.follow(writers)

    def follow(self, writers: Iterable[Block]) -> Usage:
        """Return these functions, those that ran and may have been called by them, and what they all read."""
        if (start := frozenset(writers)) not in self._followed:
            found = self._callees(start)
            servants = {block for block in start if block.serves_caller or block.calls_argument}
            while servants:
                callers = {b for b in self._usage.blocks if any(self._serves(s, b) for s in servants)} - found
                more = self._callees(callers) - found
                found |= more
                # A caller that calls nothing else only passed the value on.
                servants = {b for b in callers if b.has_arguments} if more == callers else set()
            self._followed[start] = self._only(found)
        return self._followed[start]

    def named(self) -> set[str]:
        return self._expand(self._usage.mentions())

    def _assigners(self, change: Change) -> set[Block]:
        node, name = change
        blocks = [b for b in self._usage.blocks if node.path or b.name not in CONSTRUCTORS]
        if name and (found := {b for b in blocks if name in b.assigned or b.name == name}):
            return found
        if node.path or node.depth or not node.kind.has_dict or node.value is None:
            return set()
        # As when a base class in a library keeps what a method of the project's returns.
        classes = {cls.__name__ for cls in type(node.value).__mro__}
        return {block for block in blocks if block.owner in classes}

    def _fillers(self, gained: set[str], ways: set[str]) -> set[Block]:
        """An object may be filled after it is stored, and is first seen when that is done."""
        return {
            b
            for b in self._usage.blocks
            if b.name not in CONSTRUCTORS and not self._is_test(b)
            if b.name in gained or b.assigned & gained or ("" in gained and b.fills and b.names & ways)
        }

    def _naming(self, names: set[str]) -> set[Block]:
        return {b for b in self._usage.blocks if not names.isdisjoint(b.names) and not self._is_test(b)}

    def _functions(self, name: str) -> list[Block]:
        return [
            block for block in self._by_name.get(name, ()) if block.name == name and not self._is_test(block)
        ]

    def _serves(self, servant: Block, caller: Block) -> bool:
        name = servant.owner if servant.name in CONSTRUCTORS else servant.name
        if not servant.calls_argument and caller.path in self._test_paths:
            return False
        if name.startswith("__"):  # Such as __setitem__.
            return servant.owner in self._expand(set(caller.names)) or bool(caller.owner)
        return name in caller.names

    def _callees(self, start: Iterable[Block]) -> set[Block]:
        found, new, names = set[Block](), set(start), set[str]()
        # With nothing passed in, they can meet only objects of the classes that they name.
        is_open = any(block.has_arguments or block.owner or block.enclosing for block in new)
        while new:
            found |= new
            names = self._expand(names.union(*({*b.names, b.name, b.owner} for b in new)) - {""})
            patterns = {pattern for block in new for pattern in block.patterns}
            names.update(name for name in self._by_name if patterns and matches(name, patterns))
            new = {block for name in self._by_name.keys() & names for block in self._by_name[name]}
            new.update(b for b in self._called_from_elsewhere() if is_open or not b.owner or b.owner in names)
            new = {block for block in new - found if not self._is_test(block)}
        return found

    def _called_from_elsewhere(self) -> list[Block]:
        """Return the functions that ran though nothing names them: operators, and callbacks."""
        if self._unnamed is None:
            named = self.named()
            patterns = self._usage.patterns() - {ANY_NAME}
            unnamed = (name for name in self._by_name.keys() - named if not matches(name, patterns))
            blocks = (block for name in unnamed for block in self._by_name[name])
            # A class that computes any name is taken to have called its own methods.
            dispatchers = {b.owner for b in self._usage.blocks if b.owner and ANY_NAME in b.patterns}
            blocks = (b for b in blocks if b.owner not in dispatchers or b.name.startswith("__"))
            self._unnamed = [b for b in blocks if not self._is_run_by_pytest(b)]
        return self._unnamed

    def _only(self, blocks: set[Block]) -> Usage:
        usage = self._usage
        inputs = {
            key: read for key, read in usage.inputs.items() if not read[1] or not read[1].isdisjoint(blocks)
        }
        return Usage(dict.fromkeys(blocks, 0), inputs, {*usage.modules}, {*usage.listed}, {*usage.names})

    def _is_run_by_pytest(self, block: Block) -> bool:
        is_among_tests = block.path in self._test_paths or block.path.endswith("conftest.py")
        return is_among_tests and not block.name.startswith("_")

    def _is_test(self, block: Block) -> bool:
        return block.name.startswith("test") and block.path in self._test_paths

    def _expand(self, names: set[str]) -> set[str]:
        """Add to `names` those that their definitions mention, as a table mentions its functions."""
        pending = self._aliases.keys() & names
        while pending:
            new = set().union(*(self._aliases[name] for name in pending)) - names
            names |= new
            pending = self._aliases.keys() & new
        return names
