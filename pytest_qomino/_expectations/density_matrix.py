"""Qiskit's `DensityMatrix` as the expected state."""

from collections.abc import Iterator

import numpy as np
from qiskit.quantum_info import DensityMatrix

from pytest_qomino._assertions.assertion import Assertion
from pytest_qomino._assertions.tolerance import entry_name, gap_result
from pytest_qomino._core.bits import reversed_bits
from pytest_qomino._core.errors import LimitError, UsageError
from pytest_qomino._core.limits import MAX_DENSITY_QUBITS
from pytest_qomino._core.message import bitstring
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._exact.entries import factor_of, largest_entry_gap, mixed_fidelity
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._oracles.choosing import judge_inputs
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._oracles.several import LabelledResult, judge_trials
from pytest_qomino._oracles.tomography import chances_along, judge_distribution, turn_to, word_of
from pytest_qomino._questions.states import ReducedState
from pytest_qomino._states.reading import NORM_TOLERANCE
from pytest_qomino._states.state import Placed, State


class DensityMatrixAssertion(Assertion, kind=DensityMatrix):
    """Uhlmann's fidelity with the state of the described qubits is at least `min_fidelity`."""

    idle_settings = ("oracle", "global_phase")
    can_be_selected = True

    def read(self, expected: DensityMatrix) -> None:
        self._typed = _checked(expected)
        self._width = len(self._typed).bit_length() - 1
        factor = factor_of((self._typed + self._typed.conj().T) / 2)
        self._factor = factor / np.linalg.norm(factor)

    def place(self) -> None:
        self._wires = self.case.described_wires(self._width)

    def question(self) -> ReducedState:
        return ReducedState(self.case.run, self._wires)

    def worded(self, table: np.ndarray) -> Result:
        fidelity = mixed_fidelity(self._factor, table)
        if self.settings.atol is not None:
            gap = largest_entry_gap(table @ table.conj().T, self._typed)
            name = entry_name("rho", self._width, self._width)(gap.place)
            return gap_result(gap, self.settings, name, fidelity=fidelity, explain=lambda: self._hints(table))
        if self.settings.accepts(fidelity):
            return Result("pass", "the circuit prepares the expected density matrix.", fidelity=fidelity)
        reason = "the circuit does not prepare the expected density matrix."
        return Result("bug", reason, fidelity=fidelity, explain=lambda: self._explain(table))

    def noisy(self, runner: Runner) -> Result:
        case, width = self.case, self._width
        if self._factor.shape[1] == 1:
            expected = Placed(State.from_vector(self._factor[:, 0]), self._wires)
            mirror = case.mirror(expected, case.program.qubits_ending_on(self._wires), case.initial)
            return judge_inputs(runner, case.oracle, 1, lambda _: mirror)

        def trial(index: int, num_checks: int) -> LabelledResult:
            axes = word_of(index, "ZXY", width)
            experiment = case.around(case.preparation(case.initial), turn_to(axes), self._wires)
            chances, readout = chances_along(self._factor, axes), Readout.of_wires(self._wires)
            result = judge_distribution(runner, experiment, readout, chances.tolist(), num_checks)
            return LabelledResult(f"measured along {axes}", result)

        return judge_trials(runner, 3**width, trial, "measurement setting")

    def _explain(self, table: np.ndarray) -> Iterator[Clue]:
        got, width = table @ table.conj().T, self._width
        sizes = np.round(np.abs(np.triu(got - self._typed)), 9)
        rows = [
            (
                f"<{bitstring(row, width)}|rho|{bitstring(column, width)}>",
                self._typed[row, column],
                got[row, column],
            )
            for row, column in (divmod(int(p), len(got)) for p in np.argsort(-sizes, None, "stable")[:3])
            if sizes[row, column]
        ]
        yield Clue("entries", rows=rows)
        yield from self._hints(table)

    def _hints(self, table: np.ndarray) -> Iterator[Clue]:
        backwards = [reversed_bits(row, self._width) for row in range(len(table))]
        if self.settings.accepts(mixed_fidelity(self._factor, table[backwards])):
            yield Clue("reversed", what="the state is right")
        elif self.settings.accepts(mixed_fidelity(self._factor, table.conj())):
            yield Clue("conjugate", what="the state is", expected="the expected one")


def _checked(given: DensityMatrix) -> np.ndarray:
    if set(given.dims()) != {2}:
        raise UsageError(f"The DensityMatrix has the dimensions {given.dims()}. Give a state of qubits.")
    if given.num_qubits > MAX_DENSITY_QUBITS:
        raise LimitError(
            f"The DensityMatrix has {given.num_qubits} qubits; the limit is {MAX_DENSITY_QUBITS}."
            " Describe fewer with qubits=[...], or give a pure state as a Statevector."
        )
    matrix = np.array(given.data, dtype=complex)
    if not np.isfinite(matrix).all():
        raise UsageError("The DensityMatrix holds NaN or infinity. Give finite entries.")
    if np.abs(matrix - matrix.conj().T).max() > NORM_TOLERANCE * np.abs(matrix).max():
        raise UsageError("The DensityMatrix is not Hermitian, so it is no state. Check its entries.")
    if abs((trace := matrix.trace().real) - 1) > NORM_TOLERANCE:
        raise UsageError(f"The DensityMatrix has the trace {trace:.4g}, not 1. Divide it by its trace.")
    values = np.linalg.eigvalsh(matrix)
    if values[values < 0].sum() < -NORM_TOLERANCE:
        raise UsageError(
            f"The DensityMatrix has the eigenvalue {values[0]:.4g}, so it is no state. Check its entries."
        )
    return matrix
