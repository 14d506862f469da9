"""`Distribution`."""

import math
import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pytest_qomino._assertions.case import Case
from pytest_qomino._assertions.outcomes import OutcomeAssertion, read_outcomes
from pytest_qomino._assertions.tolerance import gap_result
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import read_program
from pytest_qomino._circuits.sources import as_circuit, is_circuit, read_reference
from pytest_qomino._core.arguments import DistributionLike
from pytest_qomino._core.errors import LimitError, UsageError, shown
from pytest_qomino._core.message import bitstring
from pytest_qomino._core.settings import Settings
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._exact.chances import Chances, as_outcomes
from pytest_qomino._exact.entries import Gap
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._exact.simulator import NEGLIGIBLE
from pytest_qomino._oracles.choosing import oracle_for
from pytest_qomino._oracles.distribution import DistributionRule
from pytest_qomino._oracles.result import Result
from pytest_qomino._questions.planner import ask
from pytest_qomino._questions.states import Probabilities

_REVERSED_BYTES = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)])


@dataclass(frozen=True)
class Distribution:
    """The circuit's outcomes have these probabilities. Outcomes that are left out have none.

    Attributes:
        probabilities: By bitstring, as in Qiskit's counts, or by integer; or an array of all 2^n. They sum to
            within 1% of 1. Or a reference circuit, which stands for its own outcomes when it starts in zeros.

    Examples:
        >>> from qiskit import QuantumCircuit
        >>> from pytest_qomino import Distribution, check
        >>> bell = QuantumCircuit(2)
        >>> _ = bell.h(0), bell.cx(0, 1)
        >>> check(bell, Distribution({"00": 0.5, "11": 0.5})).outcome
        'pass'
        >>> check({"00": 2030, "11": 1970}, Distribution(bell)).outcome
        'pass'
    """

    probabilities: DistributionLike

    def __post_init__(self) -> None:
        if not is_circuit(self.probabilities):
            _as_typed(self.probabilities)


def read_distribution(expected: Distribution) -> tuple[Chances, int | None]:
    """Return the normalised probabilities, and the outcomes' width if they state one."""
    typed, width = _as_typed(expected.probabilities)
    return _normalised(typed), width


def _normalised(typed: Chances) -> Chances:
    return Chances(typed.outcomes, typed.probabilities / typed.probabilities.sum())


def _of_reference(given: object, case: Case) -> tuple[Chances, int]:
    """Return the outcomes of a reference circuit, read as those of the circuit under test are."""
    role = "The circuit in Distribution"
    program = read_reference(given, case.binding, role)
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


def _as_typed(given: object) -> tuple[Chances, int | None]:
    if isinstance(given, Mapping):
        outcomes, width = read_outcomes(given, "Distribution")
        typed = Chances(as_outcomes(outcomes), _probabilities(list(given.values()), given, least=0.0))
    else:
        typed, width = _from_array(given)
    total = typed.probabilities.sum()
    if abs(total - 1) > 0.01 + 1e-12:
        raise UsageError(
            f"The probabilities in Distribution sum to {total:.6g}, not 1. Name every outcome that can come, "
            "and divide counts by their total."
        )
    return typed, width


def _from_array(given: object) -> tuple[Chances, int]:
    if isinstance(given, np.ndarray) and given.dtype.kind in "fiu":
        values = np.asarray(given)
    else:
        values = np.asarray(given if isinstance(given, (list, tuple, np.ndarray)) else [], dtype=object)
    if values.ndim != 1 or len(values) < 2 or len(values) & (len(values) - 1):
        hint = " Of a state, give its probabilities()." if hasattr(given, "probabilities") else ""
        raise UsageError(
            f"Distribution got {shown(given)}. Give a dict, as in {{'00': 0.5, '11': 0.5}}, an array of 2^n"
            f" probabilities, or a circuit.{hint}"
        )
    # What rounding leaves of 0 would make an impossible outcome a possible one.
    chances = _probabilities(values, range(len(values)), least=-1e-15)
    (outcomes,) = (chances >= NEGLIGIBLE).nonzero()
    return Chances(outcomes, chances[outcomes]), len(values).bit_length() - 1


def _probabilities(values: Sequence[Any] | np.ndarray, keys: Iterable[object], *, least: float) -> np.ndarray:
    """Return `values` as floats, or raise with the key of the first that is no probability."""
    is_typed = isinstance(values, np.ndarray) and values.dtype != object
    if is_typed or all(map(_is_real, set(map(type, values)))):
        chances = np.asarray(values, dtype=float)
    else:
        chances = np.array([float(value) if _is_real(type(value)) else math.nan for value in values])
    is_allowed = (chances >= least) & (chances < math.inf)
    if not is_allowed.all():
        place = int(is_allowed.argmin())
        key, value = list(keys)[place], chances.item(place) if is_typed else values[place]
        raise UsageError(f"The probability of {key!r} is {shown(value)}. Give a real number from 0 to 1.")
    return chances


def _is_real(kind: type) -> bool:
    return kind is not bool and issubclass(kind, numbers.Real)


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
            self._typed, self._width = _as_typed(expected.probabilities)
            self._named = _normalised(self._typed)

    @classmethod
    def on_counts(cls, expected: Distribution, counts: object, settings: Settings) -> Result:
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

    def worded(self, actual: Chances) -> Result:
        fidelity = _fidelity(self._named, actual)
        if self.settings.atol is not None:
            typed = self._typed.of(actual.outcomes)
            place = int(np.abs(actual.probabilities - typed).argmax())
            worst = int(actual.outcomes[place])
            expected = typed.item(place)
            got = actual.probabilities.item(place)
            name = f"the probability of {bitstring(worst, self._readout.width)}"
            gap = Gap(abs(got - expected), worst, expected, got)
            return gap_result(gap, self.settings, name, fidelity=fidelity, explain=self._explain)
        if self.settings.accepts(fidelity):
            return Result("pass", "the outcomes have the expected probabilities.", fidelity=fidelity)
        reason = "the outcomes do not have the expected probabilities."
        return Result("bug", reason, fidelity=fidelity, explain=self._explain)

    def _explain(self) -> Iterator[Clue]:
        width = self._readout.width
        named = as_outcomes(self._named, width)
        backwards = Chances(_reversed(named, width), self._named.probabilities)
        both = np.concatenate([named, backwards.outcomes[~np.isin(backwards.outcomes, named)]])
        actual = ask(self._probabilities(both, 0.05)).value
        outcomes, got = actual.outcomes, actual.probabilities
        expected = self._named.of(outcomes)
        rows = [
            (bitstring(int(outcomes[i]), width), expected.item(i), got.item(i))
            for i in _worst(actual, expected)
        ]
        yield Clue("probabilities", rows=rows)
        if self.settings.accepts(_fidelity(backwards, actual)):
            yield Clue("reversed", what="the probabilities are right")
        elif any(np.abs(got.round(digits) - expected).max() < 1e-9 for digits in range(2, 7)):
            yield Clue("rounded", what="expected probabilities")


def _reversed(outcomes: np.ndarray, width: int) -> np.ndarray:
    """Return each outcome with its bits in the opposite order, a byte at a time."""
    backwards = np.zeros_like(outcomes)
    for start in range(0, width, 8):
        num_bits = min(8, width - start)
        table = (_REVERSED_BYTES >> (8 - num_bits)).astype(outcomes.dtype)
        backwards <<= num_bits
        backwards |= table[(outcomes >> start & 255).astype(np.uint8)]
    return backwards


def _worst(actual: Chances, expected: np.ndarray) -> Iterator[int]:
    """Yield the places of the three largest gaps. Of equal ones, the lowest outcome comes first."""
    gaps = np.abs(actual.probabilities - expected).round(9)
    for _ in range(3):
        if largest := gaps.max():
            (places,) = (gaps == largest).nonzero()
            place = int(places[actual.outcomes[places].argmin()])
            gaps[place] = 0
            yield place


def _fidelity(expected: Chances, actual: Chances) -> float:
    return min(1.0, float(np.sqrt(expected.probabilities * actual.of(expected.outcomes)).sum()) ** 2)
