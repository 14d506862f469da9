"""Credit what one test left in a cache or a global to the later tests that use it.

Only the first caller of a cached function runs it, so tracing alone would let every later caller go
unselected when that function, or anything that it calls or reads, changes. A *stateful* function is one that
may keep such state. Whenever one runs, we remember what ran and can be reached from it by name. A test that
later runs the stateful function, hits its cache or mentions what it stores depends on all of that.
"""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field

from pytest_qomino._selection.source.effects import WRAPPER
from pytest_qomino._selection.source.outline import COMPUTED_ATTRIBUTE, Block, Outline

_CONSTRUCTORS = frozenset({"__init__", "__new__", "__post_init__"})
# Qiskit calls these once for each gate or circuit, and keeps the result where we cannot see it.
_BUILT_ONCE = frozenset({"_define", "_build"})
_OPERATOR = "<operator>"


@dataclass(slots=True)
class Usage:
    """What something depends on.

    Attributes:
        blocks: For each function, the mask of its statements that ran; 0 if it only inherited the function.
        inputs: For each input, its value and the functions that read it.
        modules: The paths of the modules that it imported.
        names: What it mentions outside `blocks`.
    """

    blocks: dict[Block, int] = field(default_factory=dict)
    inputs: dict[str, tuple[str, frozenset[Block]]] = field(default_factory=dict)
    modules: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)

    def add(self, other: "Usage") -> None:
        for block, mask in other.blocks.items():
            self.blocks[block] = self.blocks.get(block, 0) | mask
        for key, (value, readers) in other.inputs.items():
            known, others = self.inputs.get(key, (value, readers))
            self.inputs[key] = known, others | readers
        self.modules |= other.modules
        self.names |= other.names


@dataclass(slots=True)
class _Kept:
    """All that may have gone into one stateful function's state, and the names that lead on from it."""

    blocks: set[Block] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    inputs: dict[str, tuple[str, frozenset[Block]]] = field(default_factory=dict)
    modules: set[str] = field(default_factory=set)


class SharedState:
    """What the stateful functions of one process hold."""

    def __init__(self) -> None:
        self._aliases: dict[str, set[str]] = {}
        self._blocks_by_name: dict[str, list[Block]] = {}
        self._blocks_by_root: dict[str, list[Block]] = {}
        self._wrapped_names: set[str] = set()
        self._stateful: set[Block] = set()
        self._stateful_by_name: dict[str, set[Block]] = {}
        self._caches: set[Block] = set()
        self._shared_classes: set[str] = set()
        self._built_once: set[Block] = set()
        self._kept: dict[Block, _Kept] = {}

    def add_file(self, outline: Outline) -> None:
        for name, mentions in outline.aliases.items():
            self._aliases.setdefault(name, set()).update(mentions)
        self._wrapped_names |= outline.wrapped
        for block in outline.blocks.values():
            self._blocks_by_name.setdefault(block.name, []).append(block)
            self._blocks_by_root.setdefault(block.key.partition(".")[0], []).append(block)
            if block.owner and block.name in _BUILT_ONCE:
                self._built_once.add(block)
            if block.wrappers or block.name in self._wrapped_names:
                self._add_wrapped(block)
            elif block.store_mask or block.lazy_mask:
                self._stateful.add(block)
        for name in outline.wrapped:
            for block in self._blocks_by_name.get(name, ()):
                self._add_wrapped(block)

    def add_cache(self, block: Block) -> None:
        """Take note of a function that is known to have a cache around it."""
        self._stateful.add(block)
        self._caches.add(block)

    def learn(self, usage: Usage, *, is_shared: bool, importing: str | None = None) -> None:
        """Remember what the stateful functions may have kept. `importing` names the module that ran them."""
        masks = usage.blocks
        if is_shared:
            self._shared_classes |= self._constructed(masks)
            self._shared_classes |= self._gate_classes(usage.names)
        for block in self._built_once.intersection(masks):
            self.add_cache(block)
        functions = [
            block for block in self._stateful.intersection(masks) if self._has_stored(block, masks[block])
        ]
        if not functions:
            return
        ran: dict[str, list[Block]] = {}
        for block in masks:
            for name in _reached_as(block):
                ran.setdefault(name, []).append(block)
        for function in functions:
            is_new = function not in self._kept
            kept = self._kept.setdefault(function, _Kept())
            if is_new and self._looks_cached(function):
                self._caches.add(function)
            self._follow(function, kept, masks, ran)
            for key, (value, readers) in usage.inputs.items():
                if not readers or not readers.isdisjoint(kept.blocks):
                    kept.inputs.setdefault(key, (value, readers))
            for name in function.stores & self._aliases.keys():
                self._stateful_by_name.setdefault(name, set()).add(function)
                if importing is not None:  # As when a module adds itself to another's registry.
                    kept.modules.add(importing)
            is_lasting = (
                function.store_mask or function in self._caches or function.owner in self._shared_classes
            )
            if is_lasting and not function.name.startswith("test"):
                self._shared_classes |= self._constructed(kept.blocks)

    def inherit(self, usage: Usage) -> None:
        """Add to `usage` what the stateful functions that it uses have kept."""
        if not self._stateful:
            return
        masks = usage.blocks
        private = self._constructed(block for block, mask in masks.items() if mask)
        # A shared gate may reach a test inside any circuit, under no name of its own.
        masks.update({b: 0 for b in self._built_once - masks.keys() if b.owner in self._shared_classes})
        new: Iterable[Block] = list(masks)
        names, used = set(usage.names), set[Block]()
        while new or names:
            names = self._expand(names.union(*(block.names for block in new)))
            functions = self._stateful.intersection(new).union(
                *(self._stateful_by_name[name] for name in self._stateful_by_name.keys() & names)
            )
            found = functions - used
            used |= functions
            for function in found & self._kept.keys():
                if self._may_serve(function, has_run=bool(masks.get(function)), private=private):
                    kept = self._kept[function]
                    found |= kept.blocks
                    usage.modules |= kept.modules
                    usage.inputs = kept.inputs | usage.inputs
            new, names = found - masks.keys(), set()
            masks.update(dict.fromkeys(new, 0))

    def _may_serve(self, function: Block, *, has_run: bool, private: set[str]) -> bool:
        """Return whether a test may have been given what a stateful function made for another.

        `private` holds the classes of which the test made objects itself.
        """
        if function.store_mask or function in self._caches:
            return True
        if function.lazy_mask or any(map(_is_property, function.wrappers)):
            classes = self._expand({function.owner})
            return classes.isdisjoint(private) or not classes.isdisjoint(self._shared_classes)
        return not has_run  # Whatever its decorator is, it may have answered in its place.

    def _has_stored(self, function: Block, mask: int) -> bool:
        if function in self._caches or function in self._stateful_by_name.get(function.name, ()):
            return bool(mask)
        return bool(mask & (function.store_mask | function.lazy_mask))

    def _looks_cached(self, block: Block) -> bool:
        """Judge its decorators by their names and, where they are the project's own, by their code."""
        wrappers = [name for name in block.wrappers if not _is_property(name)]
        code = [inner for name in wrappers for inner in self._blocks_by_root.get(name, ())]
        names = (*wrappers, *(name for inner in code for name in inner.names))
        return (
            block.name in self._wrapped_names
            or any(map(WRAPPER.search, names))
            or any(inner.store_mask or inner.lazy_mask for inner in code)
        )

    def _follow(
        self, function: Block, kept: _Kept, masks: dict[Block, int], ran: dict[str, list[Block]]
    ) -> None:
        """Add to `kept` the functions that ran and can be reached from the stateful function by name."""
        new = {function}
        # With nothing passed in, it can meet only objects that are shared or of classes that it names.
        is_open = function.has_arguments or bool(function.owner and not function.store_mask)
        kept.names.add(_OPERATOR)
        if function.calls_argument:  # The work is then in its callers, perhaps as a lambda.
            new.update(block for block in masks if function.name in block.names)
        while True:
            for block in new - kept.blocks:
                kept.names |= self._expand({*block.names, *block.wrappers, block.owner, block.name} - {""})
                called = {*block.called, block.owner} if block.name in _CONSTRUCTORS else {*block.called}
                kept.names.update(f"{name}()" for name in self._expand(called))
                if COMPUTED_ATTRIBUTE in block.names:
                    kept.names.add(_neighbourhood(block))
            kept.blocks |= new
            new = {
                block
                for name in ran.keys() & kept.names
                for block in ran[name]
                if is_open
                or not block.owner
                or block.owner in kept.names
                or block.owner in self._shared_classes
            }
            if new <= kept.blocks:
                return

    def _constructed(self, blocks: Iterable[Block]) -> set[str]:
        ran = list(blocks)
        classes = self._expand({block.owner for block in ran if block.name in _CONSTRUCTORS})
        return classes | self._gate_classes(name for block in ran for name in block.called)

    def _gate_classes(self, called: Iterable[str]) -> set[str]:
        """Return the classes with a method that is built once. Their constructor may be inherited."""
        owners = {block.owner for block in self._built_once}
        return owners and owners & self._expand(set(called))

    def _expand(self, names: set[str]) -> set[str]:
        """Add to `names` those that their definitions mention, as a table mentions its functions."""
        pending = self._aliases.keys() & names
        while pending:
            new = set().union(*(self._aliases[name] for name in pending)) - names
            names |= new
            pending = self._aliases.keys() & new
        return names

    def _add_wrapped(self, block: Block) -> None:
        """Whoever mentions a wrapped function depends on it, even if it never runs, as under numba."""
        self._stateful.add(block)
        self._stateful_by_name.setdefault(block.name, set()).add(block)


def _is_property(decorator: str) -> bool:
    return "property" in decorator.lower()


def _neighbourhood(block: Block) -> str:
    """Name the functions that a computed attribute may stand for: those of the same class, or module."""
    return f"{block.path}::{block.owner}"


@functools.lru_cache(maxsize=1 << 16)
def _reached_as(block: Block) -> tuple[str, ...]:
    if block.enclosing and not block.owner:
        return (block.enclosing,)
    if block.name in _CONSTRUCTORS:
        return (f"{block.owner}()",)
    if block.name.startswith("__") and block.name.endswith("__"):
        return (_OPERATOR,)
    return block.name, _neighbourhood(block)
