"""`Expectation`."""

import math
import numbers
from dataclasses import KW_ONLY, dataclass

import numpy as np

from pytest_qomino._assertions.assertion import Assertion
from pytest_qomino._assertions.observables import letters_by_place, read_observable
from pytest_qomino._assertions.outcomes import read_counts
from pytest_qomino._core.arguments import ObservableLike
from pytest_qomino._core.errors import UsageError, shown
from pytest_qomino._core.message import plural
from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.estimators import EstimatorDevice
from pytest_qomino._devices.providers.estimates import Estimate
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._oracles.estimate import EstimatorRule, GivenCounts, GivenMean
from pytest_qomino._oracles.mean import Goal, MeanRule
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._oracles.sample import Sample
from pytest_qomino._oracles.terms import Term
from pytest_qomino._questions.states import Means

_RELATIVE_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Expectation:
    """The observable has the mean `value` in the circuit's final state.

    Attributes:
        observable: A Pauli label such as "ZZI" (qubit 0 rightmost), a dict of labels and coefficients, a
            `Pauli`, a `SparsePauliOp`, a `SparseObservable`, or a Hermitian matrix.
        value: The mean.
        atol: How far off the mean may be. By default only rounding is forgiven without noise, and counts
            must agree to a tenth of the observable's scale, beyond what noise explains.

    Examples:
        >>> from qiskit import QuantumCircuit
        >>> from pytest_qomino import Expectation, check
        >>> bell = QuantumCircuit(2)
        >>> _ = bell.h(0), bell.cx(0, 1)
        >>> check(bell, Expectation({"ZZ": 1, "XX": 0.5}, 1.5)).outcome
        'pass'
    """

    observable: ObservableLike
    value: float
    _: KW_ONLY
    atol: float | None = None

    def __post_init__(self) -> None:
        value = np.asarray(self.value)
        if (
            value.size != 1
            or value.dtype.kind not in "iufc"
            or not np.isfinite(value)
            or abs(value.imag) > 1e-9
        ):
            raise UsageError(f"Expectation got the value {shown(self.value)}. Give a finite real number.")
        object.__setattr__(self, "value", float(value.real.item()))
        if self.atol is not None and not (
            isinstance(self.atol, numbers.Real) and 0 <= float(self.atol) < math.inf
        ):
            raise UsageError(f"Expectation got atol={shown(self.atol)}. Give a finite number from 0.")


class ExpectationAssertion(Assertion, kind=Expectation):
    """The mean is within `atol` of the value."""

    idle_settings = ("oracle", "gamma", "min_fidelity", "atol", "global_phase")
    can_be_selected = True

    def read(self, expected: Expectation) -> None:
        self._goal, self._width = _goal_of(expected)

    def place(self) -> None:
        def placed(wires: list[int]) -> set[object]:
            moved = (term.moved(wires) for term in self._goal.terms)
            return {(frozenset(term.paulis.items()), term.coefficient) for term in moved}

        wires = self.case.described.observed_wires(self._width, placed)
        self._terms = self._goal.terms
        if wires != list(range(len(wires))):
            self._terms = [term.moved(wires) for term in self._terms]
        self._wires = sorted(set[int]().union(*[term.paulis for term in self._terms]))

    def question(self) -> Means:
        return Means(self.case.run, [term.paulis for term in self._terms])

    def worded(self, means: list[float]) -> Result:
        coefficients, value = [term.coefficient for term in self._terms], self._goal.value
        actual, scale = self._goal.offset + float(np.dot(coefficients, means)), sum(map(abs, coefficients))
        atol = _RELATIVE_ROUNDING * scale if self._goal.atol is None else self._goal.atol
        reason = f"the observable has the mean {round(actual, 12) + 0.0:.8g}"
        if abs(actual - value) <= atol + 1e-12 * (scale + abs(value)):
            return Result("pass", f"{reason}.")
        clues = []
        if round(value, 1) != value and any(round(actual, digits) == value for digits in range(2, 7)):
            clues.append(Clue("rounded mean"))
        return Result("bug", f"{reason}, not {value:.8g} +/- {atol:.3g}.", explain=clues.copy)

    def noisy(self, runner: Runner) -> Result:
        place = {wire: index for index, wire in enumerate(self._wires)}
        goal = self._goal._replace(terms=[term.moved(place) for term in self._terms])
        experiment, device = self.case.experiment(self._wires), runner.device
        rule: Sample
        if isinstance(device, EstimatorDevice):
            rule = EstimatorRule(runner, experiment, goal, device)
        else:
            rule = MeanRule(runner, experiment, goal)
        return rule.judged(runner)

    @classmethod
    def on_counts(cls, expected: Expectation, counts: object, settings: Settings) -> Result:
        (goal, width), (counts, stated) = _goal_of(expected), read_counts(counts)
        if any(letter != "Z" for paulis, _ in goal.terms for letter in paulis.values()):
            raise UsageError(
                f"The observable {shown(expected.observable)} has X or Y, of which counts along Z say"
                " nothing. Give the circuit, or the mean and its standard error."
            )
        if (stated or width) != width or max(counts) >> width:
            raise UsageError(
                f"The observable acts on {plural(width, 'qubit')}, but the counts have"
                f" {plural(stated or max(counts).bit_length(), 'bit')}. Pad it with I, or choose bits of"
                " the counts with clbits=[...]."
            )
        return GivenCounts(counts, goal, settings).at_once()

    @classmethod
    def on_estimate(cls, expected: Expectation, estimate: Estimate, settings: Settings) -> Result:
        return GivenMean(estimate, _goal_of(expected)[0], settings).at_once()


def _goal_of(expected: Expectation) -> tuple[Goal, int]:
    """Return what is expected, and the observable's width."""
    observable = read_observable(expected.observable, "Expectation")
    terms = list(map(Term, letters_by_place(observable), observable.coeffs.real.tolist()))
    offset = sum(term.coefficient for term in terms if not term.paulis)
    if not (terms := [term for term in terms if term.paulis]):
        raise UsageError(
            "The observable is a multiple of the identity, so its mean says nothing. Add a Pauli term."
        )
    return Goal(terms, offset, expected.value, expected.atol), observable.num_qubits
