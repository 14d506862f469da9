"""Compare two processes on their worst input. They may measure, reset and discard.

The usual average fidelity will not serve: a wrong sign on one basis state of 24 qubits leaves it above
1 - 1e-6. Each process is held as Kraus operators. Two sets of them are the same process if a unitary mixes
one into the other. So find the best such unitary (Uhlmann's theorem), and see what is left. That is a
difference of amplitudes, which rounding does not swamp, and it bounds the error on every input.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.limits import MAX_STATEVECTOR_WIRES
from pytest_qomino._exact.entries import Gap, largest_entry_gap

Action = dict[int, np.ndarray]
"""By the clbits written in mid-circuit: an array over final measurements, outputs, inputs and Kraus index."""

_ROUNDS = 60
_ROUNDING = 1e-12
_MAX_SEARCH_WORK = 2**28


class Worst(NamedTuple):
    """An input and the fidelity on it. `root` has one column, or more if it is entangled with others."""

    root: np.ndarray
    fidelity: float


class BothChances(NamedTuple):
    """The probability, on both sides, of these mid-circuit `clbits` and these `finals`."""

    clbits: int
    finals: int
    expected: float
    actual: float


class Comparison:
    """Two actions on the same `size` inputs."""

    def __init__(self, actual: Action, expected: Action) -> None:
        shape = next(iter(actual.values())).shape[:3]
        self.size = shape[2]
        self._pairs: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        never = np.zeros((*shape, 0))
        for clbits in sorted(actual.keys() | expected.keys()):
            first, second = _narrowest(actual.get(clbits, never)), _narrowest(expected.get(clbits, never))
            count = max(first.shape[3], second.shape[3])
            if max(math.prod(shape) * count, shape[0] * count**2) > 2**MAX_STATEVECTOR_WIRES:
                raise Unfit(f"its Kraus operators have over 2^{MAX_STATEVECTOR_WIRES} entries")
            self._pairs[clbits] = _padded(first, count), _padded(second, count)
        self._isometry = None
        if list(expected) == [0] == list(actual) and shape[0] == 1 == expected[0].shape[3]:
            self._isometry = expected[0][0, :, :, 0]

    @cached_property
    def residues(self) -> list[np.ndarray]:
        """What is left of each actual action, once the expected one is taken out."""
        return list(self._residues(None))

    @cached_property
    def distance(self) -> float:
        """The squared distance, summed over the inputs. No infidelity is larger."""
        return sum(float(np.vdot(residue, residue).real) for residue in self.residues)

    def fidelity(self, root: np.ndarray | None = None) -> float:
        """Return the fidelity of all outputs on the input `root`, or on the only one."""
        overlaps = (_overlap(actual, expected, root) for actual, expected in self._pairs.values())
        return min(1.0, sum(float(np.linalg.svd(one, compute_uv=False).sum()) for one in overlaps) ** 2)

    def worst(self, tolerance: float, simple: Iterable[np.ndarray], *, tries_pairs: bool) -> Worst:
        """Return an input whose infidelity is above `tolerance` if there is one.

        It is a basis state if that will do; else, if it `tries_pairs`, the sum of two; else one of `simple`.
        """
        if self.size == 1:
            return Worst(np.ones((1, 1)), self.fidelity())
        if self.distance <= min(tolerance, _ROUNDING):
            return Worst(sum_of_basis_states([0], self.size), 1 - self.distance / self.size)
        best = None
        for root in self._simple_inputs(simple, tries_pairs):
            best = self._worse(best, root)
            if best.fidelity < 1 - tolerance:
                return best
        assert best is not None
        if self.distance <= tolerance:
            return best
        if self._isometry is not None:
            best, is_the_worst = self._by_eigenvectors(best, tolerance)
            if is_the_worst or best.fidelity < 1 - tolerance:
                return best
        return self._search(best, tolerance)

    def chances(self, root: np.ndarray | None) -> Iterator[BothChances]:
        """Yield the results whose probabilities differ most, for each value of the mid-circuit clbits."""
        for clbits, pair in self._pairs.items():
            actual, expected = ((np.abs(_on(side, root)) ** 2).sum(axis=(1, 2)) for side in pair)
            for finals in np.argsort(-np.abs(actual - expected), kind="stable")[:3].tolist():
                yield BothChances(clbits, finals, float(expected[finals]), float(actual[finals]))

    def choi_gap(self) -> Gap:
        """Return the largest difference in the Choi matrices, which have a block for each value of clbits."""
        gaps = []
        for pair in self._pairs.values():
            actual, expected = (_on(side, None) for side in pair)
            if len(actual) * actual.shape[1] ** 2 > 2**MAX_STATEVECTOR_WIRES:
                raise Unfit(f"its Choi matrix has over 2^{MAX_STATEVECTOR_WIRES} entries")
            gaps.append(largest_entry_gap(actual @ _adjoint(actual), expected @ _adjoint(expected)))
        return max(gaps, key=lambda gap: gap.size)

    def _worse(self, best: Worst | None, root: np.ndarray) -> Worst:
        fidelity = self.fidelity(root)
        if best is None or fidelity < best.fidelity:
            return Worst(root, fidelity)
        return best

    def _simple_inputs(self, simple: Iterable[np.ndarray], tries_pairs: bool) -> Iterator[np.ndarray]:
        if self._isometry is None:
            errors = sum((np.abs(residue) ** 2).sum(axis=(0, 1, 3)) for residue in self.residues)
            yield sum_of_basis_states([_first_largest(errors)], self.size)
        else:
            # For each Kraus operator, the overlap of each basis state's output with what it should be.
            overlaps = np.einsum("oi,oik->ki", self._isometry.conj(), self._pairs[0][0][0])
            yield sum_of_basis_states([_first_largest(-(np.abs(overlaps) ** 2).sum(axis=0))], self.size)
            if tries_pairs:
                first = _first_largest(np.linalg.norm(overlaps - overlaps[:, [0]], axis=0))
                second = _first_largest(np.linalg.norm(overlaps - overlaps[:, [first]], axis=0))
                yield sum_of_basis_states([first, second], self.size)
        yield from simple

    def _by_eigenvectors(self, best: Worst, tolerance: float) -> tuple[Worst, bool]:
        """The fast path for an expected isometry. Also tell whether the input is known to be the worst.

        It is if undoing the isometry leaves a unitary, with eigenvalues within a quarter turn of their mean.
        """
        assert self._isometry is not None
        operators = self._isometry.conj().T @ self._pairs[0][0][0].transpose(2, 0, 1)
        traces = np.einsum("kii->k", operators)
        strongest = int(np.abs(traces).argmax())
        operator = operators[strongest] * np.exp(-1j * np.angle(traces[strongest]))
        vectors, least_cosine = extreme_inputs(operator)
        for vector in vectors:
            best = self._worse(best, vector[:, None])
        leak = self.size - np.vdot(operator, operator).real
        return best, least_cosine > 0 and leak < tolerance / 1000

    def _search(self, best: Worst, tolerance: float) -> Worst:
        """Move the input towards where the error is, by multiplicative weights.

        The root fidelity is convex in the input's density matrix. Each round gives an input, and a bound.
        """
        errors = self._errors(self.residues)
        values, vectors = np.linalg.eigh(errors)
        best = self._worse(best, vectors[:, -1:])
        if best.fidelity < 1 - tolerance or values[-1] <= tolerance:
            return best
        work = self.size**3 + sum(one.size * (self.size + one.shape[3]) for one, _ in self._pairs.values())
        total, mean = np.zeros_like(errors), np.zeros_like(errors)
        for done in range(1, 1 + min(_ROUNDS, max(4, _MAX_SEARCH_WORK // work))):
            values, vectors = np.linalg.eigh(total)
            weights = np.exp((values - values[-1]) / 2)
            root = vectors * weights / np.linalg.norm(weights)
            best = self._worse(best, root)
            errors = self._errors(self._residues(root))
            mean += (errors - mean) / done
            largest, bound = (float(np.linalg.eigvalsh(one)[-1]) for one in (errors, mean))
            if best.fidelity < 1 - tolerance or (1 - min(largest, bound, 2) / 2) ** 2 >= 1 - tolerance:
                return best
            total += errors / largest
        raise Unfit(
            f"its worst fidelity is too near min_fidelity to tell, at {best.fidelity:.9g} or just below"
        )

    def _errors(self, residues: Iterable[np.ndarray]) -> np.ndarray:
        """Return the observable on inputs whose mean is the squared norm of `residues`."""
        errors = np.zeros((self.size, self.size), dtype=complex)
        for residue in residues:
            rows = residue.transpose(0, 1, 3, 2).reshape(-1, self.size)
            errors += rows.conj().T @ rows
        return errors

    def _residues(self, root: np.ndarray | None) -> Iterator[np.ndarray]:
        """Yield the differences, with the operators mixed so as to agree best on the input `root`."""
        for actual, expected in self._pairs.values():
            left, _, right = np.linalg.svd(_overlap(actual, expected, root))
            yield actual - (_on(expected, None) @ (left @ right)).reshape(actual.shape)


def extreme_inputs(matrix: np.ndarray) -> tuple[list[np.ndarray], float]:
    """Return the unit vectors that a matrix near the identity hurts most; and its least real part on any.

    A small unitary error is exp(iH), and hurts most the even mix of H's highest and lowest eigenvectors.
    """
    inputs = []
    for hermitian in ((matrix - matrix.conj().T) / 2j, (matrix + matrix.conj().T) / 2):
        values, vectors = np.linalg.eigh(hermitian)
        mix = vectors[:, 0] + vectors[:, -1]
        inputs += [vectors[:, 0], mix / np.linalg.norm(mix)]
    return inputs, float(values[0])


def random_state(size: int) -> np.ndarray:
    """Return a unit vector, the same at each call, of which every direction has about 1 / `size`."""
    vector = np.random.default_rng(0).normal(size=(size, 2)).view(complex)[:, 0]
    return vector / np.linalg.norm(vector)


def sum_of_basis_states(indices: list[int], size: int) -> np.ndarray:
    """Return it as a normalised column."""
    column = np.zeros((size, 1), dtype=complex)
    column[indices] = 1
    return column / np.linalg.norm(column)


def _first_largest(values: np.ndarray | float) -> int:
    """Rounding must not choose among equals."""
    return int(np.round(values, 12).argmax())


def _overlap(actual: np.ndarray, expected: np.ndarray, root: np.ndarray | None) -> np.ndarray:
    return _adjoint(_on(expected, root)) @ _on(actual, root)


def _on(action: np.ndarray, root: np.ndarray | None) -> np.ndarray:
    """Return the outputs on an input, or on each: for each final measurement, a column for each operator."""
    outputs = action if root is None else root.T @ action
    return outputs.reshape(len(action), outputs.shape[1] * outputs.shape[2], action.shape[3])


def _adjoint(stack: np.ndarray) -> np.ndarray:
    return stack.conj().transpose(0, 2, 1)


def _padded(action: np.ndarray, count: int) -> np.ndarray:
    if action.shape[3] == count:
        return action
    return np.pad(action, [(0, 0), (0, 0), (0, 0), (0, count - action.shape[3])])


def _narrowest(action: np.ndarray) -> np.ndarray:
    """Return the same action with no more Kraus operators than it can need."""
    table = _on(action, None)
    if table.shape[2] <= table.shape[1]:
        return action
    upper = np.asarray(np.linalg.qr(table.transpose(0, 2, 1), mode="r"))
    return upper.transpose(0, 2, 1).reshape(*action.shape[:3], -1)
