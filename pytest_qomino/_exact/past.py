"""The backward walk behind every light cone. Each caller has its own rule for how the cone widens."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")
Mark = TypeVar("Mark")


def clbit_wire(clbit: int) -> int:
    """Return the wire that stands for a clbit. It is negative, so that no qubit has it."""
    return -1 - clbit


def walk_back(
    items: Sequence[tuple[tuple[int, ...], T]],
    marks: dict[int, Mark],
    rule: Callable[[T, tuple[Mark, ...]], tuple[Mark, ...] | None],
    *,
    unmarked: Mark,
) -> Iterator[tuple[T, tuple[Mark, ...], tuple[Mark, ...]]]:
    """Yield, last first, each item in the past of the marked wires, with their marks before and after it.

    Args:
        items: Each with its wires.
        marks: What matters about each wire at the end. It is updated, to what matters where the walk has got.
        rule: Gets an item on a marked wire and the marks after it. It returns those before it, or None if the
            item cannot be felt.
        unmarked: The mark of a wire that does not matter.
    """
    marked = marks.keys()
    for wires, item in reversed(items):
        if marked.isdisjoint(wires):
            continue
        after = tuple([marks.get(wire, unmarked) for wire in wires])
        before = rule(item, after)
        if before is None:
            continue
        if before != after:
            for wire, mark in zip(wires, before, strict=True):
                if mark == unmarked:
                    marks.pop(wire, None)
                else:
                    marks[wire] = mark
        yield item, before, after
