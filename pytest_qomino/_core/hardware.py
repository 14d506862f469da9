"""What may be spent on real devices, and what a check would spend."""

import os
from dataclasses import dataclass

from pytest_qomino._core.errors import UsageError


class HardwareAllowance:
    """The shots that a run may still spend on real devices. Its threads and its forks all share them."""

    def __init__(self, max_shots: int, how_to_raise: str) -> None:
        import multiprocessing

        self.max_shots, self.how_to_raise = max_shots, how_to_raise
        # Asking for the default context would stop the project from choosing its own.
        self._used = multiprocessing.get_context("fork" if hasattr(os, "fork") else "spawn").Value("q", 0)

    @property
    def used(self) -> int:
        return int(self._used.value)

    def spend(self, shots: int, device: str) -> None:
        """Book `shots` before they are sent, or refuse them."""
        with self._used.get_lock():
            if self.used + shots > self.max_shots:
                raise UsageError(
                    f"{shots:,} more shots on {device} would pass the cap of {self.max_shots:,} hardware "
                    f"shots, of which {self.used:,} are used. They were not sent. {self.how_to_raise}"
                )
            self._used.value += shots

    def spend_surplus(self, surplus: int, device: str) -> None:
        """Book what a device ran beyond what its options foretold."""
        if surplus > 0:
            room = self.max_shots - self.used
            self.spend(min(surplus, room), device)
            if surplus > room:
                raise UsageError(
                    f"{device} ran {surplus:,} more shots than it was asked for, and so passed the cap of "
                    f"{self.max_shots:,} hardware shots. No more will be sent. Check its options."
                )


@dataclass(frozen=True)
class Spending:
    """What hardware would take. `shots` are those that it executes, twirling and mitigation included."""

    jobs: int = 0
    circuits: int = 0
    shots: int = 0

    def __add__(self, other: "Spending") -> "Spending":
        return Spending(self.jobs + other.jobs, self.circuits + other.circuits, self.shots + other.shots)
