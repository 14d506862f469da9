"""What surrounds a check: the run's settings, its hardware allowance, and who hears of the verdict.

The plugin installs a scope for each test. This module is how the two meet without importing each other.
"""

import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from pytest_qomino._core.errors import UsageError, is_whole, shown
from pytest_qomino._core.settings import Settings, overridden

if TYPE_CHECKING:
    from pytest_qomino._core.hardware import HardwareAllowance, Spending
    from pytest_qomino._core.judged import Judged
    from pytest_qomino._core.snapshots import Shelf
    from pytest_qomino._core.turns import Turn


class Scope:
    """The surroundings of a check outside pytest; the plugin has a subclass."""

    hardware: "HardwareAllowance | None" = None
    how_to_allow_hardware = "Do this inside `with pytest_qomino.allow_hardware(max_shots=...):`."
    # In a dry run, this hears the least and the most that a check would spend on a device.
    foresee: "Callable[[str, Spending, Spending], None] | None" = None
    finds_suspects = True
    records_lines = False

    def settings(self, call: Mapping[str, object]) -> Settings:
        """Return the settings of a check whose own, parsed, arguments are `call`."""
        values = overridden(self.inherited(), call)
        if self.foresee is not None:  # The test must go on to its other checks.
            values["on_noise"] = "skip"
        if values.get("seed") == "random":
            values["seed"] = self.random_seed()
        return Settings.from_values(values)

    def inherited(self) -> Mapping[str, Any]:
        """Return the settings that hold where the call names none."""
        return {}

    def random_seed(self) -> int:
        """Return what `seed="random"` stands for: one draw for the whole run, so that shrinking works."""
        return _process_seed()

    def require_hardware(self, device: str) -> None:
        """Raise unless shots may go to a real device, or this is a dry run."""
        if self.hardware is None and self.foresee is None:
            raise UsageError(
                f"{device} is not known to be a local simulator, so it is taken for a real device, where"
                f" shots cost money. {self.how_to_allow_hardware}"
            )

    def turns(self) -> list["Turn"]:
        """Return the turns whose calls of primitives a test sees. The current one comes last."""
        return []

    def shelf(self) -> "Shelf":
        """Return the snapshots of the current test."""
        from pytest_qomino._core.snapshots import shelf_outside_pytest

        return shelf_outside_pytest()

    def reseeded(self, seed: int) -> int:
        """Return the seed that a primitive uses in place of `seed`. Only `--qomino-reseed` changes it."""
        return seed

    def record(self, judged: "Judged") -> None:
        """Hear of a finished check."""

    def say(self, progress: str) -> None:
        """Show how far a long check is."""
        print(f"qomino: {progress}", file=sys.stderr, flush=True)

    def replay(self, judged: "Judged") -> str | None:
        """Return the command that repeats a check."""
        return None

    def excuse(self, judged: "Judged", message: str) -> None:
        """Let a test off whose check met noise, as `on_noise` asks."""
        import unittest

        raise unittest.SkipTest(message)


# A stack rather than a context variable, so that threads started by a test share its scope.
_scopes = [Scope()]


def current_scope() -> Scope:
    """Return the scope in force."""
    return _scopes[-1]


@contextlib.contextmanager
def entered(scope: Scope) -> Iterator[None]:
    """Put `scope` in force."""
    _scopes.append(scope)
    try:
        yield
    finally:
        _scopes.remove(scope)


@contextlib.contextmanager
def allow_hardware(*, max_shots: int) -> Iterator[None]:
    """Outside pytest, let the checks and primitives in this block spend `max_shots` shots on real devices.

    Inside a pytest run only `--qomino-allow-hardware` does that.

    Examples:
        >>> from qiskit.circuit.library import XGate
        >>> from pytest_qomino import allow_hardware, check
        >>> device = "fake_manila"  # Put your provider's backend here.
        >>> with allow_hardware(max_shots=10_000):
        ...     check(XGate(), "1", backend=device).outcome
        'pass'
    """
    if not is_whole(max_shots, least=1):
        raise UsageError(f"max_shots={shown(max_shots)} is not allowed. Give a whole number from 1.")
    if len(_scopes) > 1:
        raise UsageError(
            "allow_hardware() cannot be used inside a pytest run or another allow_hardware() block, because "
            "no call may lift the cap on shots. Under pytest, pass --qomino-allow-hardware."
        )
    from pytest_qomino._core.hardware import HardwareAllowance

    scope = Scope()
    scope.hardware = HardwareAllowance(int(max_shots), "Raise max_shots of allow_hardware().")
    with entered(scope):
        yield


@functools.cache
def _process_seed() -> int:
    return int.from_bytes(os.urandom(4))
