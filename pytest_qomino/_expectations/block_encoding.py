"""`BlockEncoding`."""

import cmath
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pytest_qomino._assertions.assertion import Assertion
from pytest_qomino._assertions.selected_case import SelectedCase
from pytest_qomino._assertions.tolerance import entry_name, phased_table, within_atol, wrong_global_phase
from pytest_qomino._circuits.sources import is_circuit, is_gate, read_reference
from pytest_qomino._circuits.wiring import never_measures
from pytest_qomino._core.arguments import CircuitLike, MatrixLike, QubitsLike
from pytest_qomino._core.bits import reversed_bits
from pytest_qomino._core.errors import UsageError, is_real, shown
from pytest_qomino._core.message import bitstring, plural
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._exact.dense import column_wires
from pytest_qomino._exact.entries import aligned, error_matrix
from pytest_qomino._exact.mixture import Branch
from pytest_qomino._exact.simulator import BASIS_VECTORS
from pytest_qomino._oracles.post_selection import judge_selected
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._oracles.several import LabelledResult, judge_trials
from pytest_qomino._questions.processes import Outputs, Process
from pytest_qomino._states.matrices import read_matrix
from pytest_qomino._states.reading import NORM_TOLERANCE
from pytest_qomino._states.state import Placed, State

_SHOTS_TO_SEE = 400  # An input's output is judged if its budget should keep this many.


@dataclass(frozen=True, eq=False)
class BlockEncoding:
    """With the `ancillas` in 0 before and after, the circuit is `matrix / alpha`.

    Attributes:
        matrix: An array, an `Operator`, a `SparsePauliOp` or a circuit. It acts on the check's `qubits`, by
            default all but the ancillas. With fewer columns than rows, its input is on the first of them,
            and the others start in 0. So one column is the amplitudes that are kept, not normalised.
        ancillas: Indices, `Qubit`s or registers.
        alpha: The factor by which the matrix is scaled down.

    Examples:
        >>> from qiskit import QuantumCircuit
        >>> from pytest_qomino import BlockEncoding, check
        >>> average = QuantumCircuit(2)
        >>> _ = average.h(1), average.cx(1, 0), average.h(1)
        >>> check(average, BlockEncoding([[1, 1], [1, 1]], ancillas=[1], alpha=2)).outcome
        'pass'
    """

    matrix: MatrixLike | CircuitLike
    ancillas: QubitsLike
    alpha: float = 1

    def __post_init__(self) -> None:
        if not is_real(self.alpha) or self.alpha <= 0:
            raise UsageError(
                f"BlockEncoding got alpha={shown(self.alpha)}. Give a finite real number above 0."
            )


class BlockEncodingAssertion(Assertion, kind=BlockEncoding):
    """The error on the worst input, over the norm of the block, is at most sqrt(1 - `min_fidelity`).

    For a unitary that is what `Unitary` asks. It is relative, since a large alpha makes any block small.
    """

    def read(self, expected: BlockEncoding) -> None:
        self._refuse_initial(expected)
        program, self._alpha = self.case.program, float(expected.alpha)
        self._ancillas = program.qubits(expected.ancillas, "ancillas")
        if not self._ancillas:
            raise UsageError("BlockEncoding has no ancillas. Name them, or use Unitary(matrix).")
        others = [qubit for qubit in range(program.num_qubits) if qubit not in self._ancillas]
        self._qubits = list(self.case.qubits or others)
        if sorted(self._qubits) != others:
            raise UsageError(
                f"qubits={self._qubits} and ancillas={list(self._ancillas)} must together name each of the"
                f" circuit's {plural(program.num_qubits, 'qubit')} once. Correct them, or leave qubits out."
            )
        self._block = self._read_matrix(expected.matrix) / self._alpha
        rows, columns = self._block.shape
        self._inputs = self._qubits[: columns.bit_length() - 1]
        if rows != 2 ** len(others) or columns != 2 ** len(self._inputs) or not others:
            raise UsageError(
                f"The matrix has the shape {self._block.shape}, but the circuit has"
                f" {plural(len(others), 'qubit')} beside its ancillas. Name every ancilla, and pad the matrix"
                " with zeros to 2^n rows and 2^k columns, where k is at most n."
            )
        self._norm = float(np.linalg.norm(self._block, 2))
        if self._norm > 1 + NORM_TOLERANCE:
            raise UsageError(
                f"matrix / alpha has the norm {self._norm:.6g}, and no block of a circuit has one above 1."
                f" Give the circuit's alpha, which is at least {self._norm * self._alpha:.6g}."
            )

    def _read_matrix(self, given: object) -> np.ndarray:
        if is_circuit(given) or is_gate(given):
            role = "The circuit in BlockEncoding"
            program = read_reference(given, self.case.binding, role)
            if not never_measures(program) or program.is_transpiled:
                raise UsageError(f"{role} measures, resets, branches or has a layout. Give its matrix.")
            given = program.body
        way_out = (
            "Test a smaller case. If the block is a unitary and alpha is 1, use"
            " Unitary(circuit, clean_ancillas=...), which takes any width."
        )
        return read_matrix(given, "BlockEncoding", if_too_large=way_out)

    def place(self) -> None:
        ends = self.case.described.ends(self._ancillas)
        self._ends = [ends[qubit] for qubit in self._qubits]

    def question(self) -> Outputs:
        program = self.case.program
        starts = [program.inputs[qubit] for qubit in self._inputs]
        return Outputs(Process(self.case.steps, starts, self._ends, program=program))

    def worded(self, branches: list[Branch]) -> Result:
        table, settings, width = self._table(branches), self.settings, len(self._qubits)
        error = self._error(table, self._block, aligns=settings.global_phase == "ignore")
        fidelity = max(0.0, 1 - error**2)
        if settings.atol is not None:
            name = entry_name("block", len(self._inputs), width)
            return within_atol(
                table,
                self._block.ravel(),
                settings,
                name,
                fidelity=fidelity,
                explain=lambda: self._hints(table),
            )
        if settings.accepts(fidelity):
            return Result("pass", "with the ancillas in 0, the circuit is matrix / alpha.", fidelity=fidelity)
        if self._fits(table, self._block):
            angle = cmath.phase(self._block.ravel().conj() @ table[:, 0])
            return wrong_global_phase(angle, None)
        reason = f"with the ancillas in 0, the circuit is not matrix / alpha: it is off by {error:.2%}."
        return Result("bug", reason, fidelity=fidelity, explain=lambda: self._explain(table))

    def noisy(self, runner: Runner) -> Result:
        """Test each basis state, which fixes its column up to a phase; and its sum with the strongest one."""
        block, size = self._block, int(self._block.shape[1])
        strongest = int(np.round(np.linalg.norm(block, axis=0), 9).argmax())
        is_seen = []

        def trial(index: int, num_checks: int) -> LabelledResult:
            vector = np.eye(1, size, column := index % size, dtype=complex)[0]
            label = f"|{bitstring(column, len(self._qubits))}>"
            if index >= size:  # With this phase the two columns add up, so that any other phase loses shots.
                column += column >= strongest
                overlap = np.vdot(block[:, column], block[:, strongest])
                vector = np.eye(1, size, strongest, dtype=complex)[0] / 2**0.5
                phase = cmath.phase(overlap) if abs(overlap) > 1e-12 else 0.0
                vector[column] = cmath.exp(1j * phase) / 2**0.5
                label = "a sum of " + " and ".join(
                    f"|{bitstring(one, len(self._qubits))}>" for one in sorted([column, strongest])
                )
            result, has_output = self._on_input(runner, vector, num_checks)
            is_seen.append(has_output)
            return LabelledResult(f"on {label}", result)

        result = judge_trials(runner, 2 * size - 1, trial, "input")
        if result.passed and not any(is_seen) and self._norm:
            reason = "so few shots have the ancillas in 0 that no output could be judged."
            return replace(result, decision="inconclusive", reason=reason)
        if not result.passed or all(is_seen):
            return result
        note = f"On {is_seen.count(False)} inputs few shots are kept, so only their share was judged."
        return result.with_notes(note)

    def _on_input(self, runner: Runner, vector: np.ndarray, num_checks: int) -> tuple[Result, bool]:
        program, image = self.case.program, self._block @ vector
        vector = np.pad(vector, (0, len(image) - len(vector)))
        zeros = State.basis(0, len(self._ancillas)).parties_at(self._ancillas)
        initial = State(program.num_qubits, (*State.from_vector(vector).parties_at(self._qubits), *zeros))
        case = SelectedCase.of(replace(self.case, initial=initial), dict.fromkeys(self._ancillas, 0))
        chance = min(1.0, float(np.vdot(image, image).real))

        def judge(selecting: Runner) -> Result:
            wires = self._ends
            expected = Placed(State.from_vector(image / np.linalg.norm(image)), wires)
            oracle = case.oracle(selecting, case.mirror(expected, self._qubits, initial), num_checks)
            return oracle.judged(selecting)

        is_seen = chance * runner.budget >= min(_SHOTS_TO_SEE, runner.budget / 4)
        result = judge_selected(runner, case.acceptance(), 0, chance, judge if is_seen else None, num_checks)
        return result, is_seen

    def _table(self, branches: list[Branch]) -> np.ndarray:
        """Return the block, flattened, with a column for each branch."""
        program = self.case.program
        for branch in branches:
            for qubit in self._ancillas:
                branch.state.project(BASIS_VECTORS[0], (program.outputs[qubit],))
        states = [branch.state for branch in branches]
        kept = [state for state in states if state.weight() > 1e-26] or states[:1]
        return phased_table(kept, [*column_wires(self._block), *self._ends], self.settings)

    def _error(self, table: np.ndarray, block: np.ndarray, *, aligns: bool = True) -> float:
        difference = error_matrix(table, block.ravel(), block.shape[1], aligns=aligns)
        return float(np.linalg.norm(difference, 2)) / (self._norm or 1.0)

    def _fits(self, table: np.ndarray, block: np.ndarray) -> bool:
        columns = np.linalg.norm(error_matrix(table, block.ravel(), block.shape[1]), axis=0)
        least_error = columns.max() / (self._norm or 1.0)  # It mostly spares us the singular values.
        accepts = self.settings.accepts
        return accepts(1 - least_error**2) and accepts(1 - self._error(table, block) ** 2)

    def _explain(self, table: np.ndarray) -> Iterator[Clue]:
        expected, width = self._block.ravel(), len(self._qubits)
        got, name = table @ aligned(table, expected).conj(), entry_name("block", len(self._inputs), width)
        places = np.argsort(-np.round(np.abs(got - expected), 9), kind="stable")[:3].tolist()
        rows = [
            (name(p).split()[-1], expected[p], got[p]) for p in places if abs(got[p] - expected[p]) > 1e-9
        ]
        yield Clue("entries", rows=rows) if rows else Clue("mixed")
        yield from self._hints(table)

    def _hints(self, table: np.ndarray) -> Iterator[Clue]:
        block, norm = self._block, float(np.linalg.norm(table))
        backwards = [[reversed_bits(i, size.bit_length() - 1) for i in range(size)] for size in block.shape]
        scale = float(np.linalg.norm(block)) / norm if norm > 1e-12 else 0.0
        if scale and self._fits(table * scale, block):
            yield Clue("alpha", alpha=self._alpha * scale)
        elif self._fits(table, block[np.ix_(*backwards)]):
            yield Clue("reversed", what="the block is right")
        elif self._fits(table, block.conj()):
            yield Clue("conjugate", what="the block is", expected="matrix / alpha")
        elif len(block) == block.shape[1] and (
            self._fits(table, block.T) or self._fits(table, block.conj().T)
        ):
            yield Clue("transposed")
