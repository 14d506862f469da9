"""What something depends on, in terms of the project's functions."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from pytest_qomino._selection.source.outline import CodeBlock


class Read(NamedTuple):
    """The value of an input, and the functions that read it."""

    value: str
    readers: frozenset[CodeBlock] = frozenset()


@dataclass(eq=False, slots=True)
class Usage:
    """What a test, a fixture or an import depends on, or what went into something that they share.

    Attributes:
        blocks: For each function, the mask of its statements that ran; 0 if it is needed for another reason.
        modules: The paths of the modules that it imported.
        listed: Those of them in which it may notice any new function.
        names: What it mentions outside `blocks`.
        parts: The ids of the parts made of all that, kept until it grows.
    """

    blocks: dict[CodeBlock, int] = field(default_factory=dict)
    inputs: dict[str, Read] = field(default_factory=dict)
    modules: set[str] = field(default_factory=set)
    listed: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    parts: list[str] | None = None

    @classmethod
    def union(cls, usages: Iterable["Usage"]) -> "Usage":
        total = cls()
        for usage in usages:
            total.add(usage)
        return total

    def add(self, other: "Usage") -> bool:
        """Return whether it now depends on more. What is passed on needs neither masks nor readers."""
        size = self._size()
        self.blocks.update(other.blocks)
        self.inputs = other.inputs | self.inputs
        self.modules |= other.modules
        self.listed |= other.listed
        self.names |= other.names
        if has_grown := size != self._size():
            self.parts = None
        return has_grown

    def mentions(self) -> set[str]:
        return self.names.union(*(block.names for block in self.blocks))

    def _size(self) -> int:
        return len(self.blocks) + len(self.inputs) + len(self.modules) + len(self.listed) + len(self.names)
