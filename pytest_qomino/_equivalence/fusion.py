"""Multiply out each stretch of gates on one pair of wires."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from qiskit import QuantumCircuit

from pytest_qomino._circuits.gates import IDENTITY, STANDARD_GATES, exchanged, matrix_key
from pytest_qomino._circuits.lowering import lower
from pytest_qomino._equivalence.rotations import kron
from pytest_qomino._exact.steps import Gate, only_gates, steps_of

_DECIMALS = 14


@dataclass(eq=False, slots=True)
class Stretch:
    """`matrix` on `wires`, which are in falling order of bits, where all `controls` are 1.

    It stands for the gates with the indices `gates`, and for the one-qubit gates `leads` before them on
    each wire.
    """

    matrix: np.ndarray
    wires: tuple[int, ...]
    controls: tuple[int, ...]
    gates: list[int]
    leads: tuple[list[int], ...]


def fuse(gates: Sequence[Gate], *, splits_toffolis: bool = True) -> list[Stretch]:
    """Return stretches whose product is that of `gates`."""
    stretches: list[Stretch] = []
    last: dict[int, Stretch] = {}
    turns: dict[int, np.ndarray] = {}
    leads: dict[int, list[int]] = {}

    def flush(wire: int) -> None:
        if wire in turns:
            stretches.append(Stretch(turns.pop(wire), (wire,), (), leads.pop(wire), ([],)))

    for index, (matrix, wires, controls) in _small_gates(gates) if splits_toffolis else enumerate(gates):
        if controls or len(wires) > 2:
            for wire in wires + controls:
                flush(wire)
                last.pop(wire, None)
            stretches.append(Stretch(matrix, wires[::-1], controls, [index], ()))
        elif len(wires) == 1:
            if (wire := wires[0]) in turns:
                turns[wire] = matrix.dot(turns[wire])
                leads[wire].append(index)
            else:
                turns[wire], leads[wire] = matrix, [index]
        else:
            low, high = wires
            if low in turns or high in turns:
                matrix = matrix.dot(kron(turns.pop(high, IDENTITY), turns.pop(low, IDENTITY)))
            before = leads.pop(high, []), leads.pop(low, [])
            stretch = last.get(low)
            if stretch is not None and stretch is last.get(high):
                matrix = matrix if stretch.wires[0] == high else exchanged(matrix)
                stretch.matrix = matrix.dot(stretch.matrix)
                stretch.gates += [*before[0], *before[1], index]
            else:
                last[low] = last[high] = Stretch(matrix, (high, low), (), [index], before)
                stretches.append(last[low])
    for wire in list(turns):
        flush(wire)
    return stretches


def _small_gates(gates: Sequence[Gate]) -> Iterator[tuple[int, Gate]]:
    """Yield each gate with its index, and a Toffoli or the like as a transpiler takes it apart."""
    for index, gate in enumerate(gates):
        parts = _definitions().get(matrix_key(gate.matrix, _DECIMALS)) if 2 < len(gate.wires) < 5 else None
        if parts is None or gate.controls:
            yield index, gate
        else:
            for matrix, places, _ in parts:
                yield index, Gate(matrix, tuple([gate.wires[place] for place in places]))


@functools.cache
def _definitions() -> dict[bytes, list[Gate]]:
    """The standard gates on three or four qubits, by their matrices, as gates on one or two."""
    definitions = {}
    for standard in STANDARD_GATES.values():
        if standard.num_qubits > 2:
            definitions[matrix_key(standard.to_matrix(), _DECIMALS)] = _gates_of(standard.definition)
    return definitions


def _gates_of(definition: QuantumCircuit) -> list[Gate]:
    circuit = lower(definition)
    while wide := {instruction.name for instruction in circuit.data if len(instruction.qubits) > 2}:
        circuit = circuit.decompose(list(wide))
    sequence = only_gates(steps_of(circuit))
    return [Gate(sequence.factor * IDENTITY, (0,)), *sequence.gates]
