"""A fixed amount of work, so that a search finds the same on every machine."""

import contextlib
import time
from collections.abc import Iterator

WORK = 800_000
"""A unit is about a microsecond."""

_EMERGENCY_SECONDS = 3.0  # Of CPU time. For a check that is far slower than its size suggests.


class Spent(Exception):
    """There is no work left for this stage."""


class Budget:
    def __init__(self, work: float = WORK) -> None:
        self.left, self._floor = work, 0.0
        self._deadline = time.thread_time() + _EMERGENCY_SECONDS

    def spend(self, work: float) -> None:
        """Book work before it is done, or raise `Spent`."""
        if self.left - work < self._floor or (work > 200 and time.thread_time() > self._deadline):
            raise Spent
        self.left -= work

    def grant(self, work: float) -> None:
        """Add work that does not count against the budget."""
        self.left += work

    @contextlib.contextmanager
    def stage(self, share: float) -> Iterator[None]:
        """Let the block have this share of what is left, and end it quietly once that is spent."""
        outer = self._floor
        self._floor = self.left - share * (self.left - outer)
        try:
            with contextlib.suppress(Spent):
                yield
        finally:
            self._floor = outer
