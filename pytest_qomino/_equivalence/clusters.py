"""A simulator for a product of small states, as arithmetic or a Fourier transform makes of a basis state."""

from collections.abc import Collection, Iterable

import numpy as np

from pytest_qomino._core.errors import Unfit
from pytest_qomino._equivalence.blocks import CIRCUIT, DenseBlock, applied, distinct, merged, split
from pytest_qomino._exact.simulator import BASIS_VECTORS
from pytest_qomino._exact.steps import Gate

MAX_CLUSTER_WIRES = 10
_UNENTANGLED = 1e-9


class Clusters:
    """What `gates` make of zeros, within `loss` in norm. Raises `Unfit` if a cluster grows too wide."""

    def __init__(self, gates: Iterable[Gate], wires: Iterable[int]) -> None:
        self._holder = {wire: DenseBlock(BASIS_VECTORS[0][:, None], ((wire,), ())) for wire in wires}
        self.loss = 0.0
        for matrix, targets, controls in gates:
            if (unsure := self._unsure(controls)) is not None:
                self._apply(matrix, unsure, targets[::-1])

    def _unsure(self, controls: tuple[int, ...]) -> tuple[int, ...] | None:
        """Return the controls that are not simply 1, or None if one of them is 0."""
        unsure = []
        for wire in controls:
            block = self._holder[wire]
            zero, one = np.abs(block.matrix[:, 0]) if block.width == 1 else (1.0, 1.0)
            if min(zero, one) > _UNENTANGLED:
                unsure.append(wire)
                continue
            self.loss += 2 * float(min(zero, one))
            if zero > one:
                return None
        return tuple(unsure)

    def _apply(self, matrix: np.ndarray, controls: tuple[int, ...], targets: tuple[int, ...]) -> None:
        blocks = distinct(self._holder[wire] for wire in controls + targets)
        if sum(block.width for block in blocks) > MAX_CLUSTER_WIRES:
            raise Unfit(f"more than {MAX_CLUSTER_WIRES} qubits are entangled")
        if controls:
            whole = np.eye(len(matrix) << len(controls), dtype=complex)
            whole[-len(matrix) :, -len(matrix) :] = matrix
            matrix = whole
        block = applied(merged(blocks), CIRCUIT, matrix, controls + targets)
        pieces, loss = split(block, _UNENTANGLED) if len(matrix) > 2 else ([block], 0.0)
        self._holder.update({wire: piece for piece in pieces for wire in piece.wires[CIRCUIT]})
        self.loss += loss

    def zeros(self, seen: Collection[int]) -> tuple[float, complex]:
        """Return the chance of zeros on the wires `seen`, and the amplitude of zeros on all."""
        chance, amplitude = 1.0, 1 + 0j
        for matrix, (wires, _) in distinct(self._holder.values()):
            tensor = matrix.reshape([2] * len(wires)) / np.linalg.norm(matrix)
            chance *= (
                float(np.linalg.norm(tensor[tuple([0 if w in seen else slice(None) for w in wires])])) ** 2
            )
            amplitude *= complex(tensor.flat[0])
        return chance, amplitude

    def rows(self, wire: int) -> np.ndarray:
        """Return the amplitudes of the wire's cluster, with a row for each value of the wire."""
        matrix, (wires, _) = self._holder[wire]
        return np.moveaxis(matrix.reshape([2] * len(wires)), wires.index(wire), 0).reshape(2, -1)
