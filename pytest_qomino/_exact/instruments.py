"""Compare two processes that may measure, reset and discard: what they leave in qubits and in clbits.

Each is held as Kraus operators. Two sets of them are the same process if a unitary mixes one into the other.
So find the best such unitary (Uhlmann's theorem), and see what is left. That is a difference of amplitudes,
which rounding does not swamp, and it bounds the error on every input.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pytest_qomino._exact.dense import MAX_WIRES
from pytest_qomino._exact.entries import Gap, largest_entry_gap
from pytest_qomino._exact.simulator import Unfit

Action = dict[int, np.ndarray]
"""By the clbits written in mid-circuit: an array over final measurements, outputs, inputs and Kraus index."""

_ROUNDS = 60
_MAX_SEARCH_WORK = 2**28


class Worst(NamedTuple):
    """An input and the fidelity on it. `root` has one column, or more if it is entangled with others."""

    root: np.ndarray
    fidelity: float


class Instruments:
    """Two actions on the same `size` inputs."""

    def __init__(self, own: Action, reference: Action) -> None:
        shape = next(iter(own.values())).shape[:3]
        self.size = shape[2]
        self._pairs: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        for clbits in sorted(own.keys() | reference.keys()):
            sides = [_narrowest(side.get(clbits, np.zeros((*shape, 0)))) for side in (own, reference)]
            count = max(side.shape[3] for side in sides)
            if max(np.prod(shape) * count, shape[0] * count**2) > 2**MAX_WIRES:
                raise Unfit(f"its Kraus operators have over 2^{MAX_WIRES} entries")
            first, second = (np.pad(side, [(0, 0)] * 3 + [(0, count - side.shape[3])]) for side in sides)
            self._pairs[clbits] = first, second

    def distance(self) -> float:
        """Return the squared distance, summed over the inputs. No infidelity is larger."""
        return sum(float(np.vdot(rest, rest).real) for rest in self._residues(None))

    def fidelity(self, root: np.ndarray) -> float:
        """Return the fidelity of all outputs on the input `root`."""
        overlaps = (self._overlap(first, second, root) for first, second in self._pairs.values())
        return min(1.0, sum(float(np.linalg.svd(one, compute_uv=False).sum()) for one in overlaps) ** 2)

    def worst(self, tolerance: float, simple: Iterator[np.ndarray]) -> Worst:
        """Return an input whose infidelity is above `tolerance` if there is one, `simple` if possible."""
        unit = np.eye(self.size, dtype=complex)
        if self.size == 1:
            return Worst(unit, self.fidelity(unit))
        if (distance := self.distance()) <= tolerance:
            return Worst(unit[:, :1], 1 - distance / self.size)
        errors = self._errors(None)
        values, vectors = np.linalg.eigh(errors)
        basis = unit[:, [int(np.round(errors.diagonal().real, 12).argmax())]]
        found = []
        for root in [basis, *(vector[:, None] for vector in simple), vectors[:, -1:]]:
            found.append(Worst(root, self.fidelity(root)))
            if found[-1].fidelity < 1 - tolerance:
                return found[-1]
        best = min(found, key=lambda one: one.fidelity)
        return best if values[-1] <= tolerance else self._search(errors, best, tolerance)

    def chances(self, root: np.ndarray) -> Iterator[tuple[int, int, float, float]]:
        """Yield both kinds of clbits, with their probability in the reference and in the circuit."""
        for clbits, pair in self._pairs.items():
            own, due = ((np.abs(_on(side, root)) ** 2).sum(axis=(1, 2)) for side in pair)
            for final in np.argsort(-np.abs(own - due), kind="stable")[:3].tolist():
                yield clbits, final, float(due[final]), float(own[final])

    def choi_gap(self) -> Gap:
        """Return the largest difference in the Choi matrices, which have a block for each value of clbits."""
        gaps = []
        for pair in self._pairs.values():
            own, due = (_on(side, None) for side in pair)
            if len(own) * own.shape[1] ** 2 > 2**MAX_WIRES:
                raise Unfit(f"its Choi matrix has over 2^{MAX_WIRES} entries")
            gaps.append(largest_entry_gap(own @ _adjoint(own), due @ _adjoint(due)))
        return max(gaps, key=lambda gap: gap.size)

    def _search(self, errors: np.ndarray, best: Worst, tolerance: float) -> Worst:
        """Move the input towards where the error is, by multiplicative weights.

        The root fidelity is convex in the input's density matrix. Each round gives an input, and a bound.
        """
        work = self.size**3 + sum(own.size * (self.size + own.shape[3]) for own, _ in self._pairs.values())
        total, mean = np.zeros_like(errors), np.zeros_like(errors)
        for done in range(1, 1 + min(_ROUNDS, max(4, _MAX_SEARCH_WORK // work))):
            values, vectors = np.linalg.eigh(total)
            weights = np.exp((values - values[-1]) / 2)
            root = vectors * weights / np.linalg.norm(weights)
            best = min(best, Worst(root, self.fidelity(root)), key=lambda one: one.fidelity)
            errors = self._errors(root)
            mean += (errors - mean) / done
            largest, bound = (float(np.linalg.eigvalsh(one)[-1]) for one in (errors, mean))
            if best.fidelity < 1 - tolerance or (1 - min(largest, bound, 2) / 2) ** 2 >= 1 - tolerance:
                return best
            total += errors / largest
        raise Unfit(
            f"its worst fidelity is too near min_fidelity to tell, at {best.fidelity:.9g} or just below"
        )

    def _errors(self, root: np.ndarray | None) -> np.ndarray:
        """Return the observable on inputs whose mean is the squared distance, once aligned for `root`."""
        rows = (rest.transpose(0, 1, 3, 2).reshape(-1, self.size) for rest in self._residues(root))
        return sum((one.conj().T @ one for one in rows), np.zeros((self.size,) * 2, dtype=complex))

    def _residues(self, root: np.ndarray | None) -> Iterator[np.ndarray]:
        for own, due in self._pairs.values():
            left, _, right = np.linalg.svd(self._overlap(own, due, root))
            yield own - (_on(due, None) @ (left @ right)).reshape(own.shape)

    @staticmethod
    def _overlap(own: np.ndarray, due: np.ndarray, root: np.ndarray | None) -> np.ndarray:
        return _adjoint(_on(due, root)) @ _on(own, root)


def _on(action: np.ndarray, root: np.ndarray | None) -> np.ndarray:
    """Return the outputs on an input, or on each: for each final measurement, a column for each operator."""
    outputs = action if root is None else root.T @ action
    return outputs.reshape(len(action), outputs.shape[1] * outputs.shape[2], action.shape[3])


def _adjoint(stack: np.ndarray) -> np.ndarray:
    return stack.conj().transpose(0, 2, 1)


def _narrowest(action: np.ndarray) -> np.ndarray:
    """Return the same action with no more Kraus operators than it can need."""
    table = _on(action, None)
    if table.shape[2] <= table.shape[1]:
        return action
    upper = np.asarray(np.linalg.qr(table.transpose(0, 2, 1), mode="r"))
    return upper.transpose(0, 2, 1).reshape(*action.shape[:3], -1)
