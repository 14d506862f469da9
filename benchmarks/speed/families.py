"""Each kind of check at any width, with an expectation that needs no wide simulation to be known."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import XXPlusYYGate, efficient_su2
from qiskit.quantum_info import DensityMatrix, SparsePauliOp, StabilizerState

import pytest_qomino as qomino
from benchmarks.speed import circuits
from benchmarks.speed.races import chain

_ALL_ZEROS = math.cos(0.5) ** 2  # The chance of that outcome of `circuits.ladder`.


class Example(NamedTuple):
    """A right circuit, and the other arguments of its check."""

    circuit: QuantumCircuit
    expected: object
    arguments: dict[str, Any] = {}  # noqa: RUF012


def label(width: int) -> Example:
    circuit = circuits.ansatz(width, 0)
    return Example(circuit.compose(circuits.rewritten(circuit.inverse())), "0" * width)


def state_of_a_reference(width: int) -> Example:
    reference = circuits.scrambler(width, 0)
    return Example(circuits.rewritten(reference), reference)


def stabilizer_state(width: int) -> Example:
    circuit = circuits.clifford(width, 0)
    return Example(circuit, StabilizerState(circuit))


def density_matrix(width: int) -> Example:
    expected = DensityMatrix(np.diag([_ALL_ZEROS, 1 - _ALL_ZEROS]))
    return Example(circuits.ladder(width, 0), expected, {"qubits": [width - 1]})


def distribution(width: int) -> Example:
    chances = {"0" * width: _ALL_ZEROS, "1" * width: 1 - _ALL_ZEROS}
    return Example(circuits.ladder(width, 0), qomino.Distribution(chances))


def most_likely(width: int) -> Example:
    return Example(circuits.ladder(width, 0), qomino.MostLikely("0" * width))


def energy(width: int) -> Example:
    """A ring of `rzz` on plus states, in which each X has the mean cos^2."""
    circuit = QuantumCircuit(width)
    circuit.h(range(width))
    for qubit in range(width):
        circuit.rzz(0.7, qubit, (qubit + 1) % width)
    field = SparsePauliOp.from_sparse_list([("X", [qubit], 1) for qubit in range(width)], width)
    each = math.cos(1.4) if width == 2 else math.cos(0.7) ** 2
    return Example(circuit, qomino.Expectation(field, width * each))


def post_selected(width: int) -> Example:
    return Example(circuits.ladder(width, 0), qomino.PostSelected("1" * (width - 1), {0: "1"}))


def unitary(width: int) -> Example:
    reference = circuits.ansatz(width, 0)
    return Example(circuits.rewritten(reference), qomino.Unitary(reference))


def equivalent(width: int) -> Example:
    reference = circuits.scrambler(width, 0)
    return Example(circuits.rewritten(reference), qomino.Equivalent(reference))


def equivalent_measured(width: int) -> Example:
    reference = circuits.ansatz(width, 0).measure_all(inplace=False)
    return Example(circuits.rewritten(reference), qomino.Equivalent(reference))


def equivalent_unbound(width: int) -> Example:
    reference = efficient_su2(width, reps=1)
    return Example(circuits.rewritten(reference), qomino.Equivalent(reference))


def equivalent_unbound_with_an_ancilla(width: int) -> Example:
    """The last qubit holds the parity of each pair while it is turned."""
    angle, ancilla = Parameter("angle"), width - 1
    reference, circuit = QuantumCircuit(ancilla), QuantumCircuit(width)
    for side in (reference, circuit):
        side.rx(angle, range(ancilla))
    for qubit in range(ancilla - 1):
        reference.rzz(angle, qubit, qubit + 1)
        circuit.cx([qubit, qubit + 1], ancilla)
        circuit.rz(angle, ancilla)
        circuit.cx([qubit + 1, qubit], ancilla)
    return Example(circuit, qomino.Equivalent(reference), {"qubits": range(ancilla)})


def truth_table(width: int) -> Example:
    circuit, table = circuits.reversible(width, 0), {}
    for row in range(min(2**width, 64)):
        table[row] = row
        for instruction in circuit.data:
            *controls, target = (circuit.find_bit(qubit).index for qubit in instruction.qubits)
            table[row] ^= all(table[row] >> control & 1 for control in controls) << target
    return Example(circuit, qomino.TruthTable(table))


def block_encoding(width: int) -> Example:
    """Every qubit but the first is an ancilla, and the last of them scales the block."""
    circuit = QuantumCircuit(width)
    circuit.x(0)
    circuit.compose(circuits.ladder(width - 1, 0), range(1, width), inplace=True)
    return Example(circuit, qomino.BlockEncoding([[0, 1], [1, 0]], range(1, width), 1 / math.cos(0.5)))


def evolves(width: int) -> Example:
    time, circuit = Parameter("t"), QuantumCircuit(width)
    for qubit in range(width - 1):
        for add in (circuit.rxx, circuit.ryy, circuit.rzz):
            add(2 * time, qubit, qubit + 1)
    return Example(circuit, qomino.Evolves(chain(width), time))


def conserves(width: int) -> Example:
    circuit = QuantumCircuit(width)
    for qubit in [*range(width - 1)] * 2:
        circuit.append(XXPlusYYGate(0.7), [qubit, qubit + 1])
    number = SparsePauliOp.from_sparse_list([("Z", [qubit], 1) for qubit in range(width)], width)
    return Example(circuit, qomino.Conserves(number))


def stabilizers(width: int) -> Example:
    circuit = circuits.clifford(width, 0)
    return Example(circuit, qomino.Stabilizers(StabilizerState(circuit).clifford.to_labels(mode="S")))


def flows(width: int) -> Example:
    circuit = QuantumCircuit(width)
    circuit.cx(range(width - 1), range(1, width))
    everywhere = "*".join(f"X{qubit}" for qubit in range(width))
    return Example(circuit, qomino.Flows(f"X0 -> {everywhere}", "Z0 -> Z0"))


def detectors(width: int) -> Example:
    circuit = QuantumCircuit(width, width)
    circuit.h(0)
    circuit.cx(range(width - 1), range(1, width))
    circuit.measure(range(width), range(width))
    return Example(circuit, qomino.Detectors([[clbit, clbit + 1] for clbit in range(width - 1)]))


def computes(width: int) -> Example:
    """An incrementer of multi-controlled gates."""
    circuit = QuantumCircuit(width)
    for qubit in reversed(range(1, width)):
        circuit.mcx(list(range(qubit)), qubit)
    circuit.x(0)
    return Example(circuit, qomino.Computes(lambda q: {"q": (q + 1) % 2**width}))


def dynamic(width: int) -> Example:
    """The ladder, of which the first qubit is measured, and then steers all the others back to 0."""
    circuit = QuantumCircuit(width, 1).compose(circuits.ladder(width, 0))
    circuit.measure(0, 0)
    with circuit.if_test((0, 1)):
        circuit.x(range(width))
    return Example(circuit, "0" * width, {"qubits": range(width)})


def resources(width: int) -> Example:
    circuit = circuits.ansatz(width, 0)
    return Example(circuit, qomino.Resources(max_depth=circuit.depth(), max_gates={"h": 0}))


FAMILIES: list[Callable[[int], Example]] = [
    label,
    state_of_a_reference,
    stabilizer_state,
    density_matrix,
    distribution,
    most_likely,
    energy,
    post_selected,
    dynamic,
    unitary,
    equivalent,
    equivalent_measured,
    equivalent_unbound,
    equivalent_unbound_with_an_ancilla,
    truth_table,
    block_encoding,
    evolves,
    conserves,
    stabilizers,
    flows,
    detectors,
    computes,
    resources,
]
