"""Find the input on which a circuit, followed by the inverse of what it should do, is least the identity.

The usual average fidelity will not serve: a wrong sign on one basis state of 24 qubits leaves it above
1 - 1e-6. So the measure here is the fidelity on the worst input.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pytest_qomino._core.errors import LimitError, UsageError
from pytest_qomino._exact.dense import MAX_WIRES, Dense
from pytest_qomino._exact.mixture import MAX_DENSE_WORK, exactly, run
from pytest_qomino._exact.simulator import BASIS_VECTORS, Simulator, Unfit
from pytest_qomino._exact.stabilizer import Stabilizer
from pytest_qomino._exact.steps import Step, count_gates, touched_wires

MAX_RANDOM_INPUT_WIRES = 22
_CHEAP_WIRES = 14
_PLUS = np.array([1, 1], dtype=complex) / 2**0.5
_BELL = np.array([1, 0, 0, 1], dtype=complex) / 2**0.5
_LETTERS = {"0": BASIS_VECTORS[0], "1": BASIS_VECTORS[1], "+": _PLUS}


class Input(NamedTuple):
    """An input, as amplitudes under labels, and the fidelity on it."""

    terms: dict[str, complex]
    fidelity: float


class Comparison:
    """`steps` should carry any state from `starts` to `ends`, and return the `clean` wires to 0."""

    def __init__(
        self, steps: Sequence[Step], starts: Sequence[int], ends: Sequence[int], clean: Sequence[int]
    ) -> None:
        self._steps, self._starts, self._ends, self._clean = steps, starts, ends, clean
        self._width = len(starts)
        self._wires = touched_wires(steps).union(starts, ends, clean)

    def worst_input(self, tolerance: float) -> Input:
        """Return an input whose infidelity is above `tolerance` if there is one, simple if possible."""
        count, gates = len(self._wires), count_gates(self._steps)
        causes = []
        ways = (
            [self._by_matrix]
            if count + self._width <= _CHEAP_WIRES
            else [self._by_stabilizers, self._by_random_input, self._by_matrix]
        )
        for way in ways:
            try:
                return way(tolerance)
            except Unfit as cause:
                causes.append(str(cause))
        raise LimitError(
            f"This unitary, {gates:,} gates on {count} qubits, is too large to compare exactly:"
            f" {'; '.join(causes)}."
        )

    def overlap(self) -> complex:
        """Return the factor that zeros gain: the global phase, if all else is right."""

        def amplitude(simulator: Simulator) -> complex:
            branches = run(self._steps, simulator)
            if len(branches) > 1:
                raise UsageError(
                    "A circuit that measures at random has no global phase. Use global_phase='ignore'."
                )
            return branches[0].state.zero_amplitude()

        return exactly(amplitude, self._steps, self._wires)

    def _after(self, start: Simulator) -> list[Simulator]:
        states = [branch.state for branch in run(self._steps, start)]
        for state, wire in itertools.product(states, self._clean):
            state.project(BASIS_VECTORS[0], (wire,))
        return states

    def _columns(self, start: Dense, wires: Sequence[int]) -> np.ndarray:
        """Return as columns what becomes of `start` on `wires`, in each branch and each state of the rest."""
        table = np.hstack([state.rows(wires) for state in self._after(start)])
        return table[:, np.linalg.norm(table, axis=0) > 1e-13]

    def _by_stabilizers(self, tolerance: float) -> Input:
        """A Clifford that is not the identity spoils Bell pairs with other qubits, and one of few inputs."""
        copies = [max(self._wires) + 1 + index for index in range(self._width)]
        start = Stabilizer()
        for wire, copy in zip(self._starts, copies, strict=True):
            start.prepare(_BELL, (wire, copy))
        states = self._after(start)
        for state, (wire, copy) in itertools.product(states, zip(self._ends, copies, strict=True)):
            state.project(_BELL, (wire, copy))
        if sum(state.weight() for state in states) > 1 - 1e-12:
            return Input({"0" * self._width: 1}, 1.0)
        lone = (
            ("0" * place + letter).ljust(self._width, "0") for letter in "1+" for place in range(self._width)
        )
        for label in ["0" * self._width, "+" * self._width, *lone]:
            start = Stabilizer()
            for wire, letter in zip(self._starts, reversed(label), strict=True):
                start.prepare(_LETTERS[letter], (wire,))
            states = self._after(start)
            for state, (wire, letter) in itertools.product(
                states, zip(self._ends, reversed(label), strict=True)
            ):
                state.project(_LETTERS[letter], (wire,))
            if (fidelity := sum(state.weight() for state in states)) < 1 - tolerance:
                return Input({label: 1}, fidelity)
        raise Unfit("no simple input tells the two apart")

    def _by_random_input(self, tolerance: float) -> Input:
        """What is left of a random input, once it is itself taken out, bounds the error on every input."""
        self._refuse_past(len(self._wires), MAX_RANDOM_INPUT_WIRES, "one statevector")
        size = 2**self._width
        vector = np.random.default_rng(0).normal(size=(size, 2)).view(complex)[:, 0]
        vector /= np.linalg.norm(vector)
        columns = self._columns(Dense.from_vector(vector, self._starts), self._ends)
        residues = (np.abs(columns - np.outer(vector, vector.conj() @ columns)) ** 2).sum(axis=1)
        # The worst input has about 1 / size of a random one, and under a millionth of that once in a million.
        if (residues.sum() + self._leak(vector)) * size * 1e6 <= tolerance:
            return Input({"0" * self._width: 1}, 1 - float(residues.sum()))
        high, low = int(residues.argmax()), int((residues / np.abs(vector) ** 2).argmin())
        for candidate in [*self._simple_inputs(high, low), vector]:
            columns = self._columns(Dense.from_vector(candidate, self._starts), self._ends)
            if (fidelity := float(np.linalg.norm(candidate.conj() @ columns)) ** 2) < 1 - tolerance:
                return self._input(candidate, fidelity)
        raise Unfit("the two are too close to tell apart by a few inputs")

    def _leak(self, vector: np.ndarray) -> float:
        """Return the chance that a clean wire ends in 1, free of the rounding in 1 - weight."""
        if not self._clean:
            return 0.0
        states = [branch.state for branch in run(self._steps, Dense.from_vector(vector, self._starts))]
        return sum(float(np.linalg.norm(state.rows(self._clean)[1:])) ** 2 for state in states)

    def _by_matrix(self, tolerance: float) -> Input:
        self._refuse_past(len(self._wires) + self._width, MAX_WIRES - 2, "its matrix, as a statevector,")
        size, copies = 2**self._width, [-1 - index for index in range(self._width)]
        start = Dense.from_vector(np.eye(size, dtype=complex) / size**0.5, [*copies, *self._starts])
        kraus = self._columns(start, [*copies, *self._ends]).T.reshape(-1, size, size) * size**0.5
        diagonals = np.einsum("kii->ki", kraus)
        on_basis = (np.abs(diagonals) ** 2).sum(axis=0)
        first = int(np.round(on_basis, 10).argmin())
        if on_basis[first] < 1 - tolerance:
            return self._input(next(self._simple_inputs(first, first)), float(on_basis[first]))

        def fidelity(vector: np.ndarray) -> float:
            return min(1.0, float(np.linalg.norm(kraus @ vector @ vector.conj())) ** 2)

        far = int(np.round(np.linalg.norm(diagonals - diagonals[:, :1], axis=0), 10).argmax())
        other = int(np.round(np.linalg.norm(diagonals - diagonals[:, far : far + 1], axis=0), 10).argmax())
        worst = min(self._simple_inputs(far, other), key=fidelity)
        means = diagonals.mean(axis=1)
        errors = kraus - means[:, None, None] * np.eye(size)
        leaks = (
            np.eye(size) - np.einsum("kij,kil->jl", kraus.conj(), kraus, optimize=True)
            if self._clean
            else None
        )
        bound = np.linalg.norm(errors) ** 2 + (0 if leaks is None else np.trace(leaks).real)
        if fidelity(worst) >= 1 - tolerance and bound > tolerance:
            worst = min([worst, *_extreme_inputs(errors, means, leaks)], key=fidelity)
        return self._input(worst, fidelity(worst))

    def _refuse_past(self, wires: int, limit: int, what: str) -> None:
        if wires > limit or count_gates(self._steps) << wires > MAX_DENSE_WORK:
            raise Unfit(
                f"{what} may have {limit} qubits, and gates times amplitudes may reach"
                f" 2^{MAX_DENSE_WORK.bit_length() - 1}"
            )

    def _simple_inputs(self, first: int, second: int) -> Iterator[np.ndarray]:
        for indices in ([first], [first, second]):
            vector = np.zeros(2**self._width, dtype=complex)
            vector[indices] = 1
            yield vector / np.linalg.norm(vector)

    def _input(self, vector: np.ndarray, fidelity: float) -> Input:
        largest = np.flatnonzero(np.abs(vector) > np.abs(vector).max() / 100)[:64]
        return Input(
            {format(index, f"0{self._width}b"): complex(vector[index]) for index in largest}, fidelity
        )


def _extreme_inputs(errors: np.ndarray, means: np.ndarray, leaks: np.ndarray | None) -> Iterator[np.ndarray]:
    """Yield the inputs that a small error hurts most.

    A small unitary error is exp(iH), and hurts most the even mix of H's highest and lowest eigenvectors.
    """
    for index in np.argsort(-np.linalg.norm(errors, axis=(1, 2)))[:4]:
        error = errors[index] * np.exp(-1j * np.angle(means[index]))
        for hermitian in ((error - error.conj().T) / 2j, (error + error.conj().T) / 2):
            vectors = np.linalg.eigh(hermitian)[1]
            yield from (vectors[:, 0], (vectors[:, 0] + vectors[:, -1]) / 2**0.5)
    if leaks is not None:
        yield np.linalg.eigh(leaks)[1][:, -1]
