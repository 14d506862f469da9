"""`Expectation`."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Operator, SparseObservable, SparsePauliOp

from pytest_qomino._core.errors import LimitError, UsageError, shown
from pytest_qomino._core.message import plural
from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.experiment import Experiment
from pytest_qomino._exact.mixture import Branch
from pytest_qomino._expectations.claim import Claim, ExactResult, Subject
from pytest_qomino._oracles.bench import Bench, Finding
from pytest_qomino._oracles.mean import Term, mean_plan

MAX_TERMS = 20_000
_RELATIVE_ROUNDING = 1e-6
_MAX_COEFFICIENT = 1e100  # Sums and squares must stay finite.


@dataclass(frozen=True, eq=False)
class Expectation:
    """The observable has the mean `value` in the circuit's final state.

    Attributes:
        observable: A Pauli label such as "ZZI" (qubit 0 rightmost), a dict of labels and coefficients, a
            `Pauli`, a `SparsePauliOp`, a `SparseObservable`, or a Hermitian matrix.
        value: The mean.
        atol: How far off the mean may be. By default only rounding is forgiven without noise, and counts
            must agree to a tenth of the observable's scale, beyond what noise explains.
    """

    observable: Any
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


class ExpectationClaim(Claim):
    """The mean is within `atol` of the value."""

    def __init__(self, subject: Subject, expected: Expectation) -> None:
        self._subject, self._expected = subject, expected
        observable = _observable(expected.observable)
        wires = _wires(subject, observable.num_qubits)
        terms = [
            (dict(zip((wires[place] for place in places), letters, strict=True)), float(coefficient.real))
            for letters, places, coefficient in observable.to_sparse_list()
        ]
        self._offset = sum(coefficient for paulis, coefficient in terms if not paulis)
        self._terms = [(paulis, coefficient) for paulis, coefficient in terms if paulis]
        self._wires = sorted({wire for paulis, _ in self._terms for wire in paulis})
        if not self._terms:
            raise UsageError(
                "The observable is a multiple of the identity, so its mean says nothing. Add a Pauli term."
            )

    def exact(self, settings: Settings) -> ExactResult:
        def mean(branches: list[Branch]) -> float:
            return sum(
                c * branch.state.pauli_mean(paulis) for paulis, c in self._terms for branch in branches
            )

        value, scale = self._expected.value, sum(abs(coefficient) for _, coefficient in self._terms)
        actual = self._offset + self._subject.simulate(mean, self._wires)
        atol = _RELATIVE_ROUNDING * scale if self._expected.atol is None else self._expected.atol
        if abs(actual - value) <= atol + 1e-12 * (scale + abs(value)):
            return ExactResult(passed=True, reason=f"the observable has the mean {round(actual, 12):.8g}.")
        hints = []
        if any(round(actual, digits) == value for digits in range(2, 7)) and round(value, 1) != value:
            hints.append("Hint: the expected value is the right one, rounded. Give more digits, or atol.")
        reason = f"the observable has the mean {round(actual, 12) + 0.0:.8g}, not {value:.8g} +/- {atol:.3g}."
        return ExactResult(passed=False, reason=reason, explain=lambda: hints)

    def noisy(self, bench: Bench) -> Finding:
        subject, place = self._subject, {wire: index for index, wire in enumerate(self._wires)}
        experiment = Experiment.around(
            subject.program, subject.preparation(bench.settings), None, self._wires
        )
        terms = [
            Term({place[wire]: letter for wire, letter in paulis.items()}, c) for paulis, c in self._terms
        ]
        plan = mean_plan(
            bench, bench.compile(experiment), terms, self._offset, self._expected.value, self._expected.atol
        )
        return bench.carry_out([plan])[0]


def _observable(given: Any) -> SparsePauliOp:
    if isinstance(given, SparseObservable):  # Each projector doubles its term.
        _refuse_many_terms(sum(2 ** sum(c not in "XYZ" for c in term[0]) for term in given.to_sparse_list()))
    try:
        if isinstance(given, SparseObservable):
            observable = SparsePauliOp.from_sparse_observable(given)
        elif isinstance(given, Mapping):
            observable = SparsePauliOp.from_list(given.items())
        elif (
            isinstance(given, Operator)
            or np.asarray(given if isinstance(given, (list, np.ndarray)) else "").dtype.kind in "ifc"
        ):
            # Qiskit drops entries that are tiny or NaN, so it gets the matrix scaled, and the NaN is kept.
            size = float(np.abs(Operator(given).data).max())
            scaled = Operator(given) / size if 0 < size < math.inf else Operator(np.eye(2))
            observable = SparsePauliOp.from_operator(scaled, atol=1e-14, rtol=0)
            observable.coeffs *= size if math.isfinite(size) else math.nan
        elif isinstance(given, list) and given and isinstance(given[0], tuple):
            observable = SparsePauliOp.from_list(given)
        else:
            observable = SparsePauliOp(given)
        coefficients = np.array(observable.coeffs, dtype=complex)
    except (QiskitError, TypeError, ValueError):
        raise UsageError(
            f"Expectation got the observable {shown(given)}. Give a label in the letters I X Y Z, a dict of "
            "labels and numbers, a Pauli, a SparsePauliOp without parameters, or a Hermitian matrix."
        ) from None
    if not (np.abs(coefficients) < _MAX_COEFFICIENT).all():
        raise UsageError(
            f"The observable has a coefficient that is NaN, infinite or past {_MAX_COEFFICIENT:g}. Give"
            " finite ones, in larger units."
        )
    observable = observable.simplify(atol=1e-14 * np.abs(coefficients).max(), rtol=0)
    if np.abs(observable.coeffs.imag).max() > 1e-9 * np.abs(observable.coeffs).max():
        raise UsageError(
            f"The observable {shown(given)} is not Hermitian. Give its Pauli terms real coefficients."
        )
    _refuse_many_terms(len(observable))
    return observable


def _refuse_many_terms(count: int) -> None:
    if count > MAX_TERMS:
        raise LimitError(
            f"The observable has {count:,} Pauli terms; the limit is {MAX_TERMS:,}. Check its parts one by"
            " one. For a projector, expect its state or a Distribution instead."
        )


def _wires(subject: Subject, width: int) -> list[int]:
    program = subject.program
    if subject.qubits is None and width == program.source.num_qubits != program.num_qubits:
        return list(range(width))  # The observable has been through apply_layout().
    wires = [program.outputs[qubit] for qubit in subject.qubits or range(program.num_qubits)]
    measured = list(program.final_measurements.values())
    if subject.qubits is None and width == len(measured):
        return measured
    if subject.qubits is None and width == program.source.num_qubits and wires != list(range(width)):
        raise UsageError(
            "The circuit is transpiled and as wide as before, so the observable may or may not have been"
            f" through apply_layout(). Give it as it was before, with qubits=range({width})."
        )
    if width != len(wires):
        raise UsageError(
            f"The observable acts on {plural(width, 'qubit')}, but is measured on {len(wires)}. Pad it with"
            " I, or say where it acts with qubits=[...]."
        )
    return wires
