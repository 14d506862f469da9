"""The stabilizer simulator, on Stim."""

import copy
import functools
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import stim

from pytest_qomino._core.errors import Unfit
from pytest_qomino._exact.simulator import Simulator
from pytest_qomino._exact.steps import GateSequence

_NOT_CLIFFORD = "it is not made of Clifford gates and stabilizer states alone"


class Stabilizer(Simulator):
    """A tableau and a weight. It knows no global phase."""

    def __init__(self) -> None:
        self._tableau = stim.TableauSimulator(seed=0)
        self._weight = 1.0

    def copy(self) -> Self:
        other = copy.copy(self)
        other._tableau = self._tableau.copy(seed=0)
        return other

    def run(self, sequence: GateSequence) -> None:
        circuit = clifford_circuit(sequence)
        if circuit is None:
            raise Unfit(_NOT_CLIFFORD)
        self._tableau.do_circuit(circuit)

    def prepare(self, vector: np.ndarray, wires: Sequence[int]) -> None:
        self._tableau.do_tableau(_preparation(vector), list(wires))

    def project(self, vector: np.ndarray, wires: Sequence[int]) -> None:
        self._tableau.do_tableau(_preparation(vector).inverse(), list(wires))
        for wire in wires:
            self._weight *= (1 + self._tableau.peek_z(wire)) / 2
            if not self._weight:
                return
            self._tableau.postselect_z(wire, desired_value=False)

    def scale(self, factor: float) -> None:
        self._weight *= factor**2

    def weight(self) -> float:
        return self._weight

    def work(self, gates: int, wires: int, *, is_repeat: bool) -> int:
        return (gates // 200 if is_repeat else gates) + wires  # Nearly all of it is the translation for Stim.

    def zero_amplitude(self) -> complex:
        raise Unfit("a stabilizer simulation knows no global phase")

    def pauli_mean(self, paulis: Mapping[int, str]) -> float:
        observable = stim.PauliString(max(paulis, default=0) + 1)
        for wire, letter in paulis.items():
            observable[wire] = letter
        return self._weight * self._tableau.peek_observable_expectation(observable)


def clifford_circuit(sequence: GateSequence) -> stim.Circuit | None:
    """Return `sequence` for Stim, or None if one of its gates is no Clifford."""
    if "stim" not in sequence.cache:
        sequence.cache["stim"] = None
        lines = []
        for matrix, wires, controls in sequence.gates:
            template = None if controls or len(wires) > 3 else _template(matrix.tobytes(), len(wires))
            if template is None:
                return None
            lines.append(template.format(*wires))
        sequence.cache["stim"] = stim.Circuit("\n".join(lines))
    return sequence.cache["stim"]


def stabilizer_tableau(vector: np.ndarray, tolerance: float = 1e-12) -> stim.Tableau | None:
    """Return a Clifford that prepares `vector` to within an infidelity of `tolerance`, if there is one."""
    sizes = np.abs(vector)
    support = sizes > sizes.max() / 2
    count = int(np.count_nonzero(support))
    if count & (count - 1):
        return None
    # Stim rounds generously, so round here, where the error can be measured.
    quarter_turns = np.round(np.angle(vector / vector[sizes.argmax()]) / (np.pi / 2)).astype(int)
    rounded = support * np.array([1, 1j, -1, -1j])[quarter_turns % 4] / np.sqrt(count)
    if abs(np.vdot(rounded, vector)) ** 2 < 1 - tolerance:
        return None
    try:
        tableau = stim.Tableau.from_state_vector(rounded, endian="little")
    except ValueError:
        return None
    prepared = tableau.to_state_vector(endian="little").astype(complex)
    return tableau if abs(np.vdot(prepared, rounded)) ** 2 > 1 - 1e-5 else None


def _preparation(vector: np.ndarray) -> stim.Tableau:
    tableau = _lone_preparation(*vector.tolist()) if len(vector) == 2 else stabilizer_tableau(vector)
    if tableau is None:
        raise Unfit(_NOT_CLIFFORD)
    return tableau


@functools.lru_cache(maxsize=256)
def _lone_preparation(zero: complex, one: complex) -> stim.Tableau | None:
    return stabilizer_tableau(np.array([zero, one], dtype=complex))


@functools.lru_cache(maxsize=1024)
def _template(entries: bytes, width: int) -> str | None:
    matrix = np.frombuffer(entries, dtype=complex).reshape(2**width, -1)
    try:
        tableau = stim.Tableau.from_unitary_matrix(matrix, endian="little")
    except ValueError:
        return None
    # Stim's matrix has single precision; its entries are 0 or one size times a power of i.
    loose = tableau.to_unitary_matrix(endian="little").astype(complex)
    exact = np.round(loose / loose.flat[np.abs(loose).argmax()])
    exact /= np.linalg.norm(exact[0])
    if np.abs(matrix - exact * np.vdot(exact, matrix) / 2**width).max() > 1e-10:
        return None
    return "\n".join(
        " ".join([instruction.name, *(f"{{{target.value}}}" for target in instruction.targets_copy())])
        for instruction in tableau.to_circuit("elimination")
    )
