"""Qiskit's library meets its mathematical definitions, and fails them with a gate dropped.

The definitions are written in NumPy. Whether a dropped gate matters is reckoned from Qiskit's `Operator`,
which shares no code with the oracle's simulators.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pytest
from qiskit import QuantumCircuit, synthesis, transpile
from qiskit.circuit import library
from qiskit.quantum_info import Operator, SparsePauliOp
from scipy.linalg import expm

from pytest_qomino import Distribution, MostLikely, TruthTable, Unitary, check

BASIS = ["x", "z", "h", "sx", "sxdg", "rx", "ry", "rz", "p", "u", "cx", "cz", "cp", "swap", "rzz", "ccx"]
PAULIS = {"I": np.eye(2), "X": [[0, 1], [1, 0]], "Y": [[0, -1j], [1j, 0]], "Z": [[1, 0], [0, -1]]}


@dataclass
class Definition:
    """What the oracle is told, and the same claim about the first `num_inputs` columns of the matrix."""

    expected: object
    num_inputs: int
    holds: Callable[[np.ndarray], bool]


def is_zero(error):
    assert not 1e-9 < error < 1e-4, "Too near the oracle's tolerance for this reckoning to decide."
    return error <= 1e-9


def same_up_to_phase(columns, matrix):
    return is_zero(1 - abs(np.vdot(matrix, columns[: len(matrix)]) / matrix.shape[1]) ** 2)


def chances(columns, num_bits):
    """Return the probabilities of the lowest `num_bits` bits, for each input."""
    return (abs(columns) ** 2).reshape(-1, 2**num_bits, columns.shape[1]).sum(axis=0)


def state(amplitudes):
    return Definition(amplitudes, 1, lambda columns: same_up_to_phase(columns, amplitudes[:, None]))


def unitary(matrix, clean_ancillas=()):
    expected = Unitary(matrix, clean_ancillas=clean_ancillas)
    return Definition(expected, len(matrix), lambda columns: same_up_to_phase(columns, matrix))


def permutation(function, num_bits, clean_ancillas=()):
    return unitary(np.eye(2**num_bits)[:, [function(value) for value in range(2**num_bits)]], clean_ancillas)


def table(function, num_input_bits, num_output_bits):
    rows = range(2**num_input_bits)

    def holds(columns):
        return is_zero(1 - chances(columns, num_output_bits)[[function(row) for row in rows], rows].min())

    expected = TruthTable(function, inputs=range(num_input_bits), outputs=range(num_output_bits))
    return Definition(expected, len(rows), holds)


def distribution(probabilities, num_bits):
    def holds(columns):
        return is_zero(1 - np.sqrt(chances(columns, num_bits)[:, 0] * probabilities).sum() ** 2)

    expected = {f"{value:0{num_bits}b}": chance for value, chance in enumerate(probabilities)}
    return Definition(Distribution(expected), 1, holds)


def most_likely(value, num_bits):
    def holds(columns):
        found = chances(columns, num_bits)[:, 0]
        return not is_zero(found[value] - np.delete(found, value).max())

    return Definition(MostLikely(f"{value:0{num_bits}b}"), 1, holds)


def fourier(num_qubits):
    indices = np.arange(2**num_qubits)
    return np.exp(2j * np.pi * np.outer(indices, indices) / len(indices)) / np.sqrt(len(indices))


# Two numbers of two bits each, a and b, are the lowest four bits of the input.
def modular_sum(value):
    return value & 3 | ((value & 3) + (value >> 2)) % 4 << 2


def sum_with_carry_out(value):
    return value & 3 | (value & 3) + (value >> 2) << 2


def sum_with_carry_in(value):
    """The lowest bit is the carry in, and a and b follow."""
    return value & 7 | (value & 1) + (value >> 1 & 3) + (value >> 3) << 3


def product(value):
    return value | (value & 3) * (value >> 2) % 4 << 4


def product_of_bits(value):
    return value | (value == 3) << 2


def at_least_five(value):
    return value ^ (value % 8 >= 5) << 3


def measured(circuit, num_bits):
    result = QuantumCircuit(circuit.num_qubits, num_bits).compose(circuit)
    result.measure(range(num_bits), range(num_bits))
    return result


def grover_round():
    """Mark 110."""
    oracle = QuantumCircuit(3)
    oracle.x(0)
    oracle.ccz(0, 1, 2)
    oracle.x(0)
    return library.grover_operator(oracle)


def grover_matrix():
    return (np.full((8, 8), 2 / 8) - np.eye(8)) @ np.diag([-1 if value == 6 else 1 for value in range(8)])


def grover_search():
    circuit = QuantumCircuit(3)
    circuit.h(range(3))
    return circuit.compose(grover_round().power(2))


def grover_state():
    angle = 5 * np.arcsin(8**-0.5)
    return np.where(np.arange(8) == 6, np.sin(angle), np.cos(angle) / np.sqrt(7))


def estimation(phase):
    """Measure `phase`, in turns, to three bits. Qiskit leaves the highest bit on qubit 0."""
    turn = QuantumCircuit(1)
    turn.p(2 * np.pi * phase, 0)
    circuit = QuantumCircuit(4)
    circuit.x(3)
    circuit.compose(library.phase_estimation(3, turn), [2, 1, 0, 3], inplace=True)
    return measured(circuit, 3)


def estimates(phase):
    return abs(np.exp(2j * np.pi * np.outer(phase - np.arange(8) / 8, np.arange(8))).mean(axis=1)) ** 2


def amplitudes():
    vector = np.random.default_rng(3).normal(size=(8, 2)) @ [1, 1j]
    return vector / np.linalg.norm(vector)


def evolution(terms, time, **settings):
    return library.PauliEvolutionGate(SparsePauliOp.from_list(terms), time, **settings)


def exponential(terms, time):
    return expm(-1j * time * sum(weight * reduce(np.kron, map(PAULIS.get, label)) for label, weight in terms))


COMMUTING = [("XXI", 0.7), ("YYZ", -0.4), ("ZZI", 1.1)]
CLASHING = [("XY", 0.9), ("IZ", 0.5), ("ZX", -0.6)]
W_STATE = np.array([0, 1, 1, 0, 1, 0, 0, 0]) / np.sqrt(3)

CASES = {
    "QFT": lambda: (library.QFTGate(4), unitary(fourier(4))),
    "inverse QFT": lambda: (library.QFTGate(3).inverse(), unitary(fourier(3).conj())),
    "QFT on a line": lambda: (synthesis.synth_qft_line(3), unitary(fourier(3))),
    "QFT of zeros": lambda: (library.QFTGate(3), state(fourier(3)[:, 0])),
    "modular adder": lambda: (library.ModularAdderGate(2), permutation(modular_sum, 4)),
    "half adder": lambda: (library.HalfAdderGate(2), table(sum_with_carry_out, 4, 5)),
    "full adder": lambda: (library.FullAdderGate(2), table(sum_with_carry_in, 5, 6)),
    "Draper adder": lambda: (synthesis.adder_qft_d00(2, kind="fixed"), permutation(modular_sum, 4)),
    "Cuccaro adder": lambda: (synthesis.adder_ripple_c04(2, kind="fixed"), permutation(modular_sum, 4, [4])),
    "Vedral adder": lambda: (synthesis.adder_ripple_v95(2, kind="half"), table(sum_with_carry_out, 4, 5)),
    "multiplier": lambda: (library.MultiplierGate(1), table(product_of_bits, 2, 4)),
    "QFT multiplier": lambda: (synthesis.multiplier_qft_r17(2, 2), table(product, 4, 6)),
    "cumulative multiplier": lambda: (
        synthesis.multiplier_cumulative_h18(1),
        table(product_of_bits, 2, 4),
    ),
    "comparator": lambda: (library.IntegerComparatorGate(3, 5), permutation(at_least_five, 4)),
    "comparator with ancillas": lambda: (
        synthesis.synth_integer_comparator_2s(3, 5),
        permutation(at_least_five, 4, [4, 5]),
    ),
    "Grover operator": lambda: (grover_round(), unitary(grover_matrix())),
    "Grover state": lambda: (grover_search(), state(grover_state())),
    "Grover answer": lambda: (measured(grover_search(), 3), most_likely(6, 3)),
    "exact phase estimation": lambda: (estimation(3 / 8), distribution(np.eye(8)[3], 3)),
    "inexact phase estimation": lambda: (estimation(0.3), distribution(estimates(0.3), 3)),
    "nearest phase estimate": lambda: (estimation(0.72), most_likely(6, 3)),
    "state preparation": lambda: (library.StatePreparation(amplitudes()), state(amplitudes())),
    "W state preparation": lambda: (library.StatePreparation(W_STATE), state(W_STATE)),
    "uniform superposition": lambda: (
        library.data_preparation.UniformSuperpositionGate(5, 3),
        state((np.arange(8) < 5) / np.sqrt(5)),
    ),
    "commuting Pauli evolution": lambda: (evolution(COMMUTING, 0.8), unitary(exponential(COMMUTING, 0.8))),
    "Trotterised Pauli evolution": lambda: (
        evolution(CLASHING, 0.8, synthesis=synthesis.LieTrotter(reps=2)),
        unitary(
            np.linalg.matrix_power(reduce(np.matmul, [exponential([t], 0.4) for t in CLASHING[::-1]]), 2)
        ),
    ),
}


def unrolled(given):
    circuit = given if isinstance(given, QuantumCircuit) else QuantumCircuit(given.num_qubits).compose(given)
    flat = transpile(circuit, basis_gates=BASIS, optimization_level=0, qubits_initially_zero=False)
    assert flat.layout is None
    return flat


def outputs_without_each_gate(circuit, num_inputs):
    """Yield each gate's position, and the outputs of the circuit without it."""
    gates = [
        (position, Operator(step.operation), [circuit.find_bit(qubit).index for qubit in step.qubits])
        for position, step in enumerate(circuit.data)
        if step.name not in ("measure", "barrier")
    ]
    before = Operator(np.eye(2**circuit.num_qubits))
    after = Operator(circuit.remove_final_measurements(inplace=False))
    for position, gate, qubits in gates:
        after = after.compose(gate.adjoint(), qubits, front=True)
        yield position, after.data @ before.data[:, :num_inputs]
        before = before.compose(gate, qubits)


def judge_drops(name):
    """Return, for each gate's position, whether the definition holds without it and what the oracle says."""
    given, definition = CASES[name]()
    circuit, results = unrolled(given), {}
    for position, outputs in outputs_without_each_gate(circuit, definition.num_inputs):
        mutant = circuit.copy()
        del mutant.data[position]
        results[position] = definition.holds(outputs), check(mutant, definition.expected).outcome
    return results


@pytest.mark.parametrize("name", CASES)
def test_the_library_meets_its_definition(name):
    given, definition = CASES[name]()
    circuit = unrolled(given)
    matrix = Operator(circuit.remove_final_measurements(inplace=False)).data
    assert definition.holds(matrix[:, : definition.num_inputs])
    assert check(given, definition.expected).outcome == "pass"
    assert check(circuit, definition.expected).outcome == "pass"


@pytest.mark.parametrize("name", CASES)
def test_a_dropped_gate_is_a_bug_exactly_where_it_changes_the_result(name):
    results = judge_drops(name)
    assert {position: outcome for position, (_, outcome) in results.items()} == {
        position: "pass" if holds else "bug" for position, (holds, _) in results.items()
    }
    assert not all(holds for holds, _ in results.values())


def test_zeros_show_only_the_hadamards_of_a_qft():
    names = [step.name for step in unrolled(library.QFTGate(3)).data]
    outcomes = [outcome for _, outcome in judge_drops("QFT of zeros").values()]
    assert outcomes == ["bug" if name == "h" else "pass" for name in names]
