"""A *turn* is one test, one example of Hypothesis in it, one shared fixture's set-up, or one file's import.

The calls of primitives are numbered and recorded by turn, so that no test depends on those before it.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pytest_qomino._core.examples import current_example


@dataclass(eq=False)
class Turn:
    """One turn. Its `name` is the same in every run, and goes into its seeds.

    Attributes:
        outer: The test, if this is one of its examples.
        is_shared: It is a fixture's or a file's.
        numbers: Of its calls.
        kept: What each primitive keeps for it.
        is_rehearsed: A dry run gave it noiseless results in the place of a real device's.
    """

    name: str
    outer: "Turn | None" = None
    is_shared: bool = False
    numbers: Iterator[int] = field(default_factory=itertools.count)
    kept: dict[object, Any] = field(default_factory=dict)
    has_drawn_shots: bool = False
    is_rehearsed: bool = False
    _example: "tuple[object, Turn] | None" = None

    @property
    def is_a_test(self) -> bool:
        return self.outer is None and not self.is_shared

    def note_shots(self) -> None:
        (self.outer or self).has_drawn_shots = True

    def note_rehearsal(self) -> None:
        (self.outer or self).is_rehearsed = True

    def with_example(self) -> list["Turn"]:
        """Return this turn, and that of its latest example. Each example starts from the same seed."""
        example = current_example()
        if example is not None and (self._example is None or self._example[0] is not example):
            self._example = example, Turn(f"{self.name} example", outer=self)
        return [self] if self._example is None else [self, self._example[1]]
