"""`Distribution`."""

import heapq
import math
import numbers
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pytest_qomino._assertions.case import Case
from pytest_qomino._assertions.outcomes import OutcomeAssertion, read_outcomes, reversed_bits
from pytest_qomino._assertions.tolerance import gap_result
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import read_program
from pytest_qomino._circuits.sources import as_circuit, is_circuit
from pytest_qomino._core.arguments import DistributionLike
from pytest_qomino._core.errors import LimitError, UsageError, shown
from pytest_qomino._core.message import bitstring
from pytest_qomino._core.settings import Settings
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._exact.entries import Gap
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._exact.simulator import NEGLIGIBLE
from pytest_qomino._oracles.choosing import oracle_for
from pytest_qomino._oracles.distribution import DistributionRule
from pytest_qomino._oracles.result import Result
from pytest_qomino._questions.planner import ask
from pytest_qomino._questions.states import Probabilities


@dataclass(frozen=True)
class Distribution:
    """The circuit's outcomes have these probabilities. Outcomes that are left out have none.

    Attributes:
        probabilities: By bitstring, as in Qiskit's counts, or by integer; or an array of all 2^n. They sum to
            within 1% of 1. Or a reference circuit, which stands for its own outcomes when it starts in zeros.
    """

    probabilities: DistributionLike

    def __post_init__(self) -> None:
        if not is_circuit(self.probabilities):
            read_distribution(self)


def read_distribution(expected: Distribution) -> tuple[dict[int, float], int | None]:
    """Return the normalised probabilities, and the outcomes' width if they state one."""
    typed, width = _as_typed(expected.probabilities)
    total = math.fsum(typed.values())
    return {outcome: chance / total for outcome, chance in typed.items()}, width


def _from_array(given: Any) -> tuple[dict[int, Any], int]:
    is_array = isinstance(given, (list, tuple, np.ndarray))
    values = np.asarray(given if is_array else [], dtype=object)
    if values.ndim != 1 or len(values) < 2 or len(values) & (len(values) - 1):
        hint = " Of a state, give its probabilities()." if hasattr(given, "probabilities") else ""
        raise UsageError(
            f"Distribution got {shown(given)}. Give a dict, as in {{'00': 0.5, '11': 0.5}}, an array of 2^n"
            f" probabilities, or a circuit.{hint}"
        )
    # What rounding leaves of 0 would make an impossible outcome a possible one.
    kept = {i: p for i, p in enumerate(values) if not (isinstance(p, float) and -1e-15 < p < NEGLIGIBLE)}
    return kept, len(values).bit_length() - 1


def _of_reference(given: Any, case: Case) -> tuple[dict[int, float], int]:
    """Return the outcomes of a reference circuit, read as those of the circuit under test are."""
    role = "The circuit in Distribution"
    program = read_program(as_circuit(given, role), case.binding, role)
    program.refuse_two_meanings(role)
    is_alike = program.num_qubits == case.program.num_qubits
    reference = replace(case.plain, program=program, initial=None, qubits=None, clbits=None)
    is_wider = reference.described.outcome(None).width > case.described.width
    if is_wider and is_alike and case.given:
        raise UsageError(f"{role} has the given qubits too. Give a circuit of the others alone.")
    if is_wider and is_alike and case.qubits is not None:
        reference = replace(reference, qubits=case.qubits)
    if is_wider and program.declared_clbits == case.program.declared_clbits and case.clbits is not None:
        reference = replace(reference, clbits=case.clbits)
    readout = reference.described.outcome(None)
    try:
        chances = ask(Probabilities(reference.run, readout, None)).value
    except LimitError as limit:
        raise LimitError(f"{role} is too large. {limit}") from None
    return chances, readout.width


def _as_typed(given: Any) -> tuple[dict[int, float], int | None]:
    if isinstance(given, Mapping):
        outcomes, width = read_outcomes(given, "Distribution")
    else:
        given, width = _from_array(given)
        outcomes = list(given)
    for key, chance in given.items():
        if (
            isinstance(chance, bool)
            or not isinstance(chance, numbers.Real)
            or not 0 <= float(chance) < math.inf
        ):
            raise UsageError(
                f"The probability of {key!r} is {shown(chance)}. Give a real number from 0 to 1."
            )
    total = math.fsum(given.values())
    if abs(total - 1) > 0.01 + 1e-12:
        raise UsageError(
            f"The probabilities in Distribution sum to {total:.6g}, not 1. Name every outcome that can come, "
            "and divide counts by their total."
        )
    return dict(zip(outcomes, map(float, given.values()), strict=True)), width


class DistributionAssertion(OutcomeAssertion, kind=Distribution):
    """The classical fidelity (sum of sqrt(p q))^2 is at least `min_fidelity`."""

    idle_settings = ("oracle", "gamma", "global_phase")
    outcomes = staticmethod(read_distribution)

    @staticmethod
    def rule(named: Mapping[int, float], readout: Readout, settings: Settings) -> DistributionRule:
        return DistributionRule(named, readout, settings)

    def read(self, expected: Distribution) -> None:
        if is_circuit(expected.probabilities):
            self._named, self._width = _of_reference(expected.probabilities, self.case)
            self._typed = self._named
        else:
            super().read(expected)
            self._typed = _as_typed(expected.probabilities)[0]

    @classmethod
    def on_counts(cls, expected: Distribution, counts: Any, settings: Settings) -> Result:
        if is_circuit(given := expected.probabilities):
            role, binding = "The circuit in Distribution", Binding()
            case = Case(
                program=read_program(as_circuit(given, role), binding, role),
                binding=binding,
                initial=None,
                qubits=None,
                settings=settings,
                device=None,
                oracle=oracle_for(settings),
            )
            chances, width = _of_reference(given, case)
            expected = Distribution({bitstring(outcome, width): p for outcome, p in chances.items()})
        return super().on_counts(expected, counts, settings)

    def question(self) -> Probabilities:
        atol = self.settings.atol
        return self._probabilities(self._named, None if atol is None else atol + 1e-13)

    def worded(self, actual: dict[int, float]) -> Result:
        fidelity = _fidelity(self._named, actual)
        if self.settings.atol is not None:
            worst = max(actual, key=lambda outcome: abs(actual[outcome] - self._typed.get(outcome, 0.0)))
            expected = self._typed.get(worst, 0.0)
            name = f"the probability of {bitstring(worst, self._readout.width)}"
            gap = Gap(abs(actual[worst] - expected), worst, expected, actual[worst])
            return gap_result(gap, self.settings, name, fidelity=fidelity, explain=self._explain)
        if self.settings.accepts(fidelity):
            return Result("pass", "the outcomes have the expected probabilities.", fidelity=fidelity)
        reason = "the outcomes do not have the expected probabilities."
        return Result("bug", reason, fidelity=fidelity, explain=self._explain)

    def _explain(self) -> Iterator[Clue]:
        expected, width = defaultdict(float, self._named), self._readout.width
        backwards = {reversed_bits(outcome, width): chance for outcome, chance in expected.items()}
        actual = ask(self._probabilities(expected.keys() | backwards.keys(), 0.05)).value
        gaps = {outcome: round(abs(actual[outcome] - expected[outcome]), 9) for outcome in sorted(actual)}
        worst = [outcome for outcome in heapq.nlargest(3, gaps, key=gaps.__getitem__) if gaps[outcome]]
        yield Clue("probabilities", rows=[(bitstring(o, width), expected[o], actual[o]) for o in worst])
        if self.settings.accepts(_fidelity(backwards, actual)):
            yield Clue("reversed", what="the probabilities are right")
        elif any(all(abs(round(p, d) - expected[o]) < 1e-9 for o, p in actual.items()) for d in range(2, 7)):
            yield Clue("rounded", what="expected probabilities")


def _fidelity(expected: Mapping[int, float], actual: Mapping[int, float]) -> float:
    return min(
        1.0, math.fsum(math.sqrt(chance * actual[outcome]) for outcome, chance in expected.items()) ** 2
    )
