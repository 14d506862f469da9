"""A state with few amplitudes, on any number of wires."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from pytest_qomino._core.errors import Unfit
from pytest_qomino._exact.simulator import Simulator, pauli_sequence
from pytest_qomino._exact.steps import Gate, GateSequence

_MAX_AMPLITUDES = 128
_ROUNDING = 1e-14  # Of an amplitude, in a state of norm 1.


class Sparse(Simulator):
    """The amplitudes that are not 0, by basis state. Wire k is bit k. Too many raise `Unfit`."""

    def __init__(self) -> None:
        self._amplitudes: dict[int, complex] = {0: 1}

    def copy(self) -> Self:
        twin = type(self)()
        twin._amplitudes = dict(self._amplitudes)
        return twin

    def run(self, sequence: GateSequence) -> None:
        translated = sequence.cache.setdefault("sparse", {})
        rounding = _ROUNDING * math.sqrt(self.weight())
        for index, gate in enumerate(sequence.gates):
            if index not in translated:
                translated[index] = SparseGate(gate)
            after = translated[index].applied_to(self._amplitudes)
            self._amplitudes = {basis: value for basis, value in after.items() if abs(value) > rounding}
            if len(self._amplitudes) > _MAX_AMPLITUDES:
                raise Unfit
        self._multiply(sequence.factor)

    def prepare(self, vector: np.ndarray, wires: Sequence[int]) -> None:
        if np.count_nonzero(vector) * len(self._amplitudes) > _MAX_AMPLITUDES:
            raise Unfit
        self._amplitudes = {
            basis | _spread(index, wires): amplitude * complex(vector[index])
            for index in np.flatnonzero(vector).tolist()
            for basis, amplitude in self._amplitudes.items()
        }

    def project(self, vector: np.ndarray, wires: Sequence[int]) -> None:
        others = ~_spread(-1, wires)
        after: dict[int, complex] = defaultdict(complex)
        for basis, amplitude in self._amplitudes.items():
            if entry := complex(vector[_gathered(basis, wires)]):
                after[basis & others] += entry.conjugate() * amplitude
        self._amplitudes = dict(after)

    def scale(self, factor: float) -> None:
        self._multiply(factor)

    def weight(self) -> float:
        return math.fsum(abs(amplitude) ** 2 for amplitude in self._amplitudes.values())

    def zero_amplitude(self) -> complex:
        return complex(self._amplitudes.get(0, 0))

    def pauli_mean(self, paulis: Mapping[int, str]) -> float:
        turned = self.copy()
        turned.run(pauli_sequence(paulis))
        return math.fsum(
            (amplitude.conjugate() * turned._amplitudes.get(basis, 0)).real
            for basis, amplitude in self._amplitudes.items()
        )

    def _multiply(self, factor: complex) -> None:
        self._amplitudes = {basis: factor * amplitude for basis, amplitude in self._amplitudes.items()}


class SparseGate:
    """A gate that acts on amplitudes by basis state. It works out each column when it is first needed."""

    def __init__(self, gate: Gate) -> None:
        self._gate, self._controls = gate, _spread(-1, gate.controls)
        self._mask = self._controls | _spread(-1, gate.wires)
        self._columns: dict[int, list[tuple[int, complex]]] = {}

    def applied_to(self, amplitudes: Mapping[int, complex]) -> dict[int, complex]:
        after: dict[int, complex] = defaultdict(complex)
        for basis, amplitude in amplitudes.items():
            bits = basis & self._mask
            if bits not in self._columns:
                self._columns[bits] = self._column(bits)
            for flips, entry in self._columns[bits]:
                after[basis ^ flips] += entry * amplitude
        return after

    def _column(self, bits: int) -> list[tuple[int, complex]]:
        """Return the wires that may flip from these bits, and the amplitude of each choice."""
        if bits & self._controls != self._controls:
            return [(0, 1)]
        wires = self._gate.wires
        start = _gathered(bits, wires)
        column = self._gate.matrix[:, start].tolist()
        return [(_spread(start ^ end, wires), entry) for end, entry in enumerate(column) if entry]


def _spread(index: int, wires: Sequence[int]) -> int:
    """Return the basis state with the bits of `index` on `wires`. With -1, all are set."""
    return sum((index >> place & 1) << wire for place, wire in enumerate(wires))


def _gathered(basis: int, wires: Sequence[int]) -> int:
    return sum((basis >> wire & 1) << place for place, wire in enumerate(wires))
