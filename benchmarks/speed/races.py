"""Each kind of check, beside the few lines of Qiskit or Aer that a user would write in its place.

What is expected is worked out before the clock starts, for both sides. A peer gets a simulator that is
already made, and no call of `transpile` unless Aer lacks a gate. Where there are several, the fastest counts.
"""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.linalg
from qiskit import QuantumCircuit, qasm2, qasm3, qpy, transpile
from qiskit.circuit.library import PauliEvolutionGate, XXPlusYYGate, efficient_su2
from qiskit.converters import circuit_to_dag, dag_to_circuit
from qiskit.quantum_info import (
    Clifford,
    DensityMatrix,
    Operator,
    PauliList,
    SparsePauliOp,
    StabilizerState,
    Statevector,
    partial_trace,
    random_pauli_list,
    state_fidelity,
)
from qiskit.synthesis import adder_ripple_c04
from qiskit_aer import AerSimulator

import pytest_qomino as qomino
from benchmarks.speed import circuits

Family = Callable[[int, int], QuantumCircuit]
Peer = Callable[[Any], object]

AER = AerSimulator(method="statevector", max_parallel_threads=1)
AER_UNITARY = AerSimulator(method="unitary", max_parallel_threads=1)
AER_MPS = AerSimulator(method="matrix_product_state", max_parallel_threads=1)
AER_STABILIZER = AerSimulator(method="stabilizer", max_parallel_threads=1)
_AER_GATES = {*AER.operation_names, "save_statevector"}
_MAX_QISKIT_QUBITS = 16  # Past this, `Statevector` is far behind Aer, and only costs time.


@dataclass(frozen=True)
class Race:
    """A right circuit and the other arguments of its check. Each peer tells whether a circuit is right."""

    circuit: Any
    expected: Callable[[], object]
    peers: dict[str, Peer]
    arguments: dict[str, Any] = field(default_factory=dict)

    def check(self, circuit: Any) -> bool:
        return qomino.check(circuit, self.expected(), **self.arguments).passed


def _on_aer(circuit: QuantumCircuit, save: Callable[[QuantumCircuit], object], simulator: Any = AER) -> Any:
    if circuit.count_ops().keys() <= _AER_GATES:
        circuit = circuit.copy()
    else:
        circuit = transpile(circuit, simulator, optimization_level=0)
    save(circuit)
    return next(iter(simulator.run(circuit, shots=1).result().data().values()))


def _aer_state(circuit: QuantumCircuit) -> Statevector:
    return _on_aer(circuit, lambda own: own.save_statevector())


def _from_the_state(width: int, is_right: Callable[[Statevector], object]) -> dict[str, Peer]:
    peers: dict[str, Peer] = {"Aer": lambda circuit: is_right(_aer_state(circuit))}
    if width <= _MAX_QISKIT_QUBITS:
        peers["Statevector"] = lambda circuit: is_right(Statevector(circuit))
    return peers


def _from_the_matrix(is_right: Callable[[Operator], object]) -> dict[str, Peer]:
    return {
        "Operator": lambda circuit: is_right(Operator(circuit)),
        "Aer": lambda circuit: is_right(_on_aer(circuit, lambda own: own.save_unitary(), AER_UNITARY)),
    }


def state(family: Family, width: int, seed: int) -> Race:
    circuit = family(width, seed)
    vector = _aer_state(circuit).data
    return Race(circuit, lambda: vector, _from_the_state(width, lambda got: _is_near(got.data, vector)))


def _is_near(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(abs(np.vdot(first, second)) > 1 - 1e-9)


def state_of_a_reference(family: Family, width: int, seed: int) -> Race:
    reference = family(width, seed)
    peers: dict[str, Peer] = {"Aer": lambda own: _is_near(_aer_state(own).data, _aer_state(reference).data)}
    if width <= _MAX_QISKIT_QUBITS:
        peers["Statevector"] = lambda own: _is_near(Statevector(own).data, Statevector(reference).data)
    return Race(circuits.rewritten(reference), lambda: reference, peers)


def stabilizer_state(family: Family, width: int, seed: int) -> Race:
    circuit = family(width, seed)
    expected = StabilizerState(circuit)
    # Equal tableaus would be quicker to test, but a state has many.
    return Race(circuit, lambda: expected, {"StabilizerState": lambda c: StabilizerState(c).equiv(expected)})


def density_matrix(family: Family, width: int, seed: int) -> Race:
    circuit, kept = family(width, seed), list(range(width // 2))
    others = list(range(len(kept), width))
    expected = partial_trace(Statevector(circuit), others)
    peers = _from_the_state(width, lambda got: partial_trace(got, others) == expected)
    return Race(circuit, lambda: expected, peers, {"qubits": kept})


def distribution(family: Family, width: int, seed: int) -> Race:
    circuit = family(width, seed)
    chances = _aer_state(circuit).probabilities()
    peers = _from_the_state(width, lambda got: np.allclose(got.probabilities(), chances))
    return Race(circuit, lambda: qomino.Distribution(chances), peers)


def distribution_by_bitstring(family: Family, width: int, seed: int) -> Race:
    circuit = family(width, seed)
    chances = {str(key): float(value) for key, value in _aer_state(circuit).probabilities_dict().items()}

    def is_right(got: Statevector) -> bool:
        actual = got.probabilities()
        return all(abs(actual[int(key, 2)] - chance) < 1e-9 for key, chance in chances.items())

    return Race(circuit, lambda: qomino.Distribution(chances), _from_the_state(width, is_right))


def most_likely(family: Family, width: int, seed: int) -> Race:
    circuit = family(width, seed)
    best = int(_aer_state(circuit).probabilities().argmax())
    peers = _from_the_state(width, lambda got: got.probabilities().argmax() == best)
    return Race(circuit, lambda: qomino.MostLikely(best), peers)


def _mean(circuit: QuantumCircuit, observable: SparsePauliOp, simulators: Sequence[Any]) -> Race:
    def on(simulator: Any, own: QuantumCircuit) -> float:
        return float(_on_aer(own, lambda c: c.save_expectation_value(observable, c.qubits), simulator))

    value = on(simulators[0], circuit)
    peers: dict[str, Peer] = {
        f"Aer, {one.options.method}": lambda own, one=one: abs(on(one, own) - value) < 1e-6  # type: ignore[misc]
        for one in simulators
    }
    if circuit.num_qubits <= _MAX_QISKIT_QUBITS:
        peers["Statevector"] = lambda own: abs(Statevector(own).expectation_value(observable) - value) < 1e-6
    return Race(circuit, lambda: qomino.Expectation(observable, value), peers)


def mean_of_many_terms(family: Family, width: int, seed: int) -> Race:
    paulis = random_pauli_list(width, 4 * width**2, seed=seed, phase=False)
    observable = SparsePauliOp(paulis, np.random.default_rng(seed).normal(size=len(paulis)))
    return _mean(family(width, seed), observable, [AER])


def chain(width: int) -> SparsePauliOp:
    """Return the Heisenberg chain."""
    terms = [(2 * letter, [qubit, qubit + 1], 1.0) for letter in "XYZ" for qubit in range(width - 1)]
    return SparsePauliOp.from_sparse_list(terms, width)


def energy_of_a_chain(family: Family, width: int, seed: int) -> Race:
    simulators = [AER] if width <= 20 else []
    if family is circuits.ansatz:
        simulators.append(AER_MPS)
    return _mean(family(width, seed), chain(width), simulators)


def post_selected(family: Family, width: int, seed: int) -> Race:
    circuit = family(width, seed)

    def kept(whole: Statevector) -> np.ndarray:
        return whole.data[::2] / np.linalg.norm(whole.data[::2])

    vector = kept(_aer_state(circuit))
    peers = _from_the_state(width, lambda got: _is_near(kept(got), vector))
    return Race(circuit, lambda: qomino.PostSelected(vector, {0: "0"}), peers)


def unitary(family: Family, width: int, seed: int) -> Race:
    circuit = family(width, seed)
    matrix = Operator(circuit)
    return Race(circuit, lambda: qomino.Unitary(matrix), _from_the_matrix(matrix.equiv))


def equivalent(family: Family, width: int, seed: int) -> Race:
    reference = family(width, seed)
    identity = Operator(np.eye(2**width))
    peers = {
        name: lambda own, peer=peer: peer(own.compose(reference.inverse()))
        for name, peer in _from_the_matrix(identity.equiv).items()
    }
    peers["Operator"] = lambda own: Operator(own).equiv(reference)
    return Race(circuits.rewritten(reference), lambda: qomino.Equivalent(reference), dict(peers))


def equivalent_cliffords(family: Family, width: int, seed: int) -> Race:
    reference = family(width, seed)
    circuit = transpile(reference, basis_gates=["h", "s", "cx"], optimization_level=0)
    peers: dict[str, Peer] = {"Clifford": lambda own: Clifford(own) == Clifford(reference)}
    return Race(circuit, lambda: qomino.Equivalent(reference), peers)


def equivalent_unbound(family: Family, width: int, seed: int) -> Race:
    """The peer tries as many sets of values as the check does."""
    reference = efficient_su2(width, reps=2)
    values = np.random.default_rng(seed).uniform(-6, 6, (44, reference.num_parameters))

    def peer(own: QuantumCircuit) -> bool:
        pairs = ((own.assign_parameters(row), reference.assign_parameters(row)) for row in values)
        return all(Operator(first).equiv(second) for first, second in pairs)

    return Race(circuits.rewritten(reference), lambda: qomino.Equivalent(reference), {"Operator": peer})


def block_encoding(family: Family, width: int, seed: int) -> Race:
    circuit, size = family(width, seed), 2 ** (width - 1)
    block = Operator(circuit).data[:size, :size]
    peers = _from_the_matrix(lambda got: np.allclose(got.data[:size, :size], block))
    return Race(circuit, lambda: qomino.BlockEncoding(block, [width - 1]), peers)


def truth_table(family: Family, width: int, seed: int) -> Race:
    circuit = family(width, seed)
    table = dict(enumerate(np.abs(Operator(circuit).data).argmax(axis=0).tolist()))
    peers = _from_the_matrix(lambda got: np.allclose(abs(got.data[list(table.values()), list(table)]), 1))
    return Race(circuit, lambda: qomino.TruthTable(table), peers)


def evolves(family: Family, width: int, seed: int) -> Race:
    hamiltonian, time = chain(width), 0.01
    circuit = QuantumCircuit(width)
    circuit.append(PauliEvolutionGate(hamiltonian, time), circuit.qubits)

    def is_right(got: Operator) -> bool:
        return bool(np.allclose(got.data, scipy.linalg.expm(-1j * time * hamiltonian.to_matrix()), atol=0.01))

    peers = _from_the_matrix(is_right)
    return Race(
        circuit.decompose(), lambda: qomino.Evolves(hamiltonian, time), peers, {"min_fidelity": 0.999}
    )


def conserves(family: Family, width: int, seed: int) -> Race:
    rng, circuit = np.random.default_rng(seed), QuantumCircuit(width)
    for qubit in [*range(width - 1)] * 3:
        circuit.append(XXPlusYYGate(rng.uniform(0, 3)), [qubit, qubit + 1])
        circuit.rzz(rng.uniform(0, 3), qubit, qubit + 1)
    number = SparsePauliOp.from_sparse_list([("Z", [qubit], 1) for qubit in range(width)], width)
    matrix = number.to_matrix()
    peers = _from_the_matrix(lambda got: np.allclose(got.data @ matrix, matrix @ got.data))
    return Race(circuit, lambda: qomino.Conserves(number), peers)


def computes(family: Family, width: int, seed: int) -> Race:
    """An adder of two registers and a carry. The peers read every sum off its matrix."""
    bits = (width - 1) // 2
    circuit, size = adder_ripple_c04(bits, "fixed"), 2**bits
    inputs = np.arange(size**2)
    outputs = inputs % size + (inputs % size + inputs // size) % size * size
    peers = _from_the_matrix(lambda got: np.allclose(got.data[outputs, inputs], 1))
    return Race(circuit.decompose(), lambda: qomino.Computes(lambda a, b: {"b": (a + b) % size}), peers)


def stabilizers(family: Family, width: int, seed: int) -> Race:
    circuit = family(width, seed)
    labels = Clifford(circuit).to_labels(mode="S")
    paulis = PauliList(labels)

    def peer(own: QuantumCircuit) -> bool:
        got = StabilizerState(own)
        return all(got.expectation_value(pauli) == 1 for pauli in paulis)

    return Race(circuit, lambda: qomino.Stabilizers(labels), {"StabilizerState": peer})


def flows(family: Family, width: int, seed: int) -> Race:
    circuit = family(width, seed)
    before = PauliList.from_symplectic(np.eye(width, dtype=bool), np.zeros((width, width), dtype=bool))
    after, texts = before.evolve(circuit, frame="s"), []
    for qubit, label in enumerate(after.to_labels()):
        letters = enumerate(reversed(label.lstrip("-")))
        sign = "-" if label.startswith("-") else ""
        texts.append(f"Z{qubit} -> {sign}" + "*".join(f"{one}{at}" for at, one in letters if one != "I"))
    peers: dict[str, Peer] = {"PauliList.evolve": lambda own: before.evolve(own, frame="s") == after}
    return Race(circuit, lambda: qomino.Flows(*texts), peers)


def detectors(family: Family, width: int, seed: int) -> Race:
    """Neighbours agree in a GHZ state. In 64 shots, Aer all but surely shows a random one."""
    circuit = QuantumCircuit(width, width)
    circuit.h(0)
    circuit.cx(range(width - 1), range(1, width))
    circuit.measure(range(width), range(width))
    pairs = [[clbit, clbit + 1] for clbit in range(width - 1)]

    def peer(own: QuantumCircuit) -> bool:
        return all(len(set(bits)) == 1 for bits in AER_STABILIZER.run(own, shots=64).result().get_counts())

    return Race(circuit, lambda: qomino.Detectors(pairs), {"Aer": peer})


def resources(family: Family, width: int, seed: int) -> Race:
    """The one check here that does not simulate."""
    circuit = family(width, seed)
    depth, count = circuit.depth(), circuit.num_nonlocal_gates()
    hadamards = circuit.count_ops().get("h", 0)

    def peer(own: QuantumCircuit) -> bool:
        counts = own.count_ops()
        return own.depth() <= depth and own.num_nonlocal_gates() <= count and counts.get("h", 0) <= hadamards

    def expected() -> object:
        return qomino.Resources(max_depth=depth, max_two_qubit_gates=count, max_gates={"h": hadamards})

    return Race(circuit, expected, {"depth, count_ops": peer})


def teleported(family: Family, width: int, seed: int) -> Race:
    """Aer follows one branch a shot, so it takes 64 shots to meet all four with little doubt."""
    circuit = QuantumCircuit(width + 2, 2).compose(family(width, seed), range(width))
    expected, kept = Statevector(family(width, seed)), [width + 1, *range(1, width)]
    circuit.h(width)
    circuit.cx([width, 0], [width + 1, width])
    circuit.h(0)
    circuit.measure([0, width], [0, 1])
    with circuit.if_test((1, 1)):
        circuit.x(width + 1)
    with circuit.if_test((0, 1)):
        circuit.z(width + 1)

    def peer(own: QuantumCircuit) -> bool:
        own = own.copy()
        own.save_density_matrix(kept)
        got = DensityMatrix(AER.run(own, shots=64).result().data()["density_matrix"])
        return bool(state_fidelity(got, expected, validate=False) > 1 - 1e-9)

    return Race(circuit, lambda: expected, {"Aer": peer}, {"qubits": kept})


def _qpy_bytes(circuit: QuantumCircuit) -> bytes:
    file = io.BytesIO()
    qpy.dump(circuit, file)
    return file.getvalue()


def _boxed(circuit: QuantumCircuit) -> QuantumCircuit:
    outer = QuantumCircuit(circuit.num_qubits)
    outer.append(circuit.to_gate(), outer.qubits)
    return outer


def _measured(circuit: QuantumCircuit) -> QuantumCircuit:
    return circuit.measure_all(inplace=False)


FORMS: dict[str, tuple[Callable[[QuantumCircuit], Any], Callable[[Any], QuantumCircuit]]] = {
    "measured": (_measured, lambda circuit: circuit.remove_final_measurements(inplace=False)),
    "a custom gate": (_boxed, lambda circuit: circuit),
    "DAGCircuit": (circuit_to_dag, dag_to_circuit),
    "OpenQASM 2": (qasm2.dumps, QuantumCircuit.from_qasm_str),
    "OpenQASM 3": (qasm3.dumps, qasm3.loads),
    "QPY": (_qpy_bytes, lambda data: qpy.load(io.BytesIO(data))[0]),
}
"""How a circuit is put into each form, and how a peer gets it back."""


def in_framework(framework: str, width: int, seed: int) -> Race:
    """Return the race for the state of `ansatz` in another framework, whose simulator is the peer."""
    original = circuits.ansatz(width, seed)
    gates = [
        (one.name, one.params, [original.find_bit(q).index for q in one.qubits]) for one in original.data
    ]
    vector = _aer_state(original).data
    big_endian = Statevector(vector).reverse_qargs().data
    if framework == "Cirq":
        import cirq

        line = cirq.LineQubit.range(width)
        makers: dict[str, Any] = {"ry": cirq.ry, "rz": cirq.rz, "cx": lambda: cirq.CNOT}
        circuit: Any = cirq.Circuit(
            makers[name](*angles)(*[line[q] for q in on]) for name, angles, on in gates
        )
        state_of: Peer = cirq.Circuit.final_state_vector
    elif framework == "PennyLane":
        import pennylane as qml

        makers, device = {"ry": qml.RY, "rz": qml.RZ, "cx": qml.CNOT}, qml.device("default.qubit", width)
        circuit = qml.tape.QuantumScript(
            [makers[name](*angles, on) for name, angles, on in gates], [qml.state()]
        )
        state_of = lambda own: qml.execute([own], device)[0]  # noqa: E731
    else:
        from pytket import Circuit
        from pytket.qasm import circuit_from_qasm_str

        circuit, state_of = circuit_from_qasm_str(qasm2.dumps(original)), Circuit.get_statevector
    return Race(
        circuit, lambda: vector, {framework: lambda own: _is_near(np.array(state_of(own)), big_endian)}
    )


FRAMEWORKS = ("Cirq", "PennyLane", "pytket")


def in_form(race: Race, form: str) -> Race:
    """Return the same race with the circuit in another form."""
    write, read = FORMS[form]
    peers = {name: lambda given, peer=peer: peer(read(given)) for name, peer in race.peers.items()}
    return Race(write(race.circuit), race.expected, dict(peers), race.arguments)
