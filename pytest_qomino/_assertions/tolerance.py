"""Word a comparison: by fidelity, or with `atol` by the largest difference in any amplitude or entry."""

import cmath
import contextlib
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from pytest_qomino._core.errors import LimitError, Unfit
from pytest_qomino._core.message import bitstring
from pytest_qomino._core.settings import Settings
from pytest_qomino._diagnosis.clues import Clue, Explanation
from pytest_qomino._exact.entries import Gap, largest_gap, table_of
from pytest_qomino._exact.simulator import Simulator
from pytest_qomino._oracles.result import Result
from pytest_qomino._questions.agreement import Agreement
from pytest_qomino._questions.states import refuse_mixture


@contextlib.contextmanager
def needing_entries() -> Iterator[None]:
    """Say that `atol` is why a check is too large."""
    try:
        yield
    except (Unfit, LimitError) as cause:
        raise LimitError(
            f"atol compares every amplitude or entry, and there are too many. Use min_fidelity, which needs"
            f" none of them. ({str(cause).rstrip('.')}.)"
        ) from None


def phased_table(states: Sequence[Simulator], wires: Sequence[int], settings: Settings) -> np.ndarray:
    """Return `table_of`, but raise if the global phase is to be checked and there is none."""
    if settings.global_phase == "check":
        refuse_mixture(states)
        states[0].zero_amplitude()
    return table_of(states, wires)


def wrong_global_phase(angle: float, fidelity: float | None) -> Result:
    """Return the failure of a circuit that is otherwise right."""
    reason = f"all is right but the global phase, which is off by {angle:+.6g} rad."
    return Result("bug", reason, fidelity=fidelity)


def agreement_result(found: Agreement, *, right: str, wrong: str, explain: Explanation) -> Result:
    """Return the result of a comparison by fidelity. `right` and `wrong` are reasons, with no full stop."""
    if found.wrong_phase is not None:
        return wrong_global_phase(found.wrong_phase, found.fidelity)
    if not found.holds:
        return Result("bug", f"{wrong}.", fidelity=found.fidelity, notes=found.notes, explain=explain)
    reason = f"{right}, but for tiny rotations." if found.is_forgiven else f"{right}."
    return Result("pass", reason, fidelity=found.fidelity, notes=found.notes)


def within_atol(
    table: np.ndarray,
    expected: np.ndarray,
    settings: Settings,
    name: Callable[[int], str],
    *,
    fidelity: float | None = None,
    explain: Explanation = tuple,
) -> Result:
    """Judge `table` against the flat array `expected`. `name` puts an index into words."""
    is_checked = settings.global_phase == "check"
    gap = largest_gap(table, expected, aligns=not is_checked)
    if is_checked and not settings.is_close(gap.size):
        overlap = complex(expected.conj() @ table[:, 0])
        if settings.is_close(largest_gap(table, expected, aligns=True).size):
            return wrong_global_phase(cmath.phase(overlap), fidelity)
    return gap_result(gap, settings, name(gap.place), fidelity=fidelity, explain=explain)


def gap_result(
    gap: Gap, settings: Settings, name: str, *, fidelity: float | None, explain: Explanation = tuple
) -> Result:
    """Judge the largest difference, which is in `name`. `explain` is asked only about a gross one."""
    if settings.is_close(gap.size):
        reason = f"the largest difference is {gap.size:.2g}, within atol = {settings.atol:g}."
        return Result("pass", reason, fidelity=fidelity)

    def clues() -> Iterator[Clue]:
        yield Clue("entry", expected=_text(gap.expected, gap.size), got=_text(gap.got, gap.size))
        if abs(gap.expected - gap.got) < 0.9 * gap.size:
            yield Clue("entry entangled")
        if fidelity is None or not settings.accepts(fidelity):  # Its hints go by fidelity.
            yield from explain()

    reason = f"{name} is off by {gap.size:.3g}, more than atol = {settings.atol:g}."
    return Result("bug", reason, fidelity=fidelity, explain=clues)


def entry_name(matrix: str, num_inputs: int, num_outputs: int) -> Callable[[int], str]:
    """Return what names a place in a flattened matrix on so many qubits."""

    def name(place: int) -> str:
        row, column = divmod(place, 2**num_inputs)
        return f"the entry <{bitstring(row, num_outputs)}|{matrix}|{bitstring(column, num_inputs)}>"

    return name


def _text(value: complex, size: float) -> str:
    digits = max(4, 2 - int(np.log10(size)))
    real, imaginary = round(value.real, digits) + 0.0, round(value.imag, digits) + 0.0
    return f"{real:+.{digits}f}" + (f"{imaginary:+.{digits}f}j" if imaginary else "")
