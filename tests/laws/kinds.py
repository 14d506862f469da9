"""The kinds of expectation. A new one joins with one function here, which draws an `Example`.

`qomino.Name` is looked up only inside `ask`, so that a case in a new process loads no other kind.
"""

import atexit
import functools
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from qiskit import QuantumCircuit
from qiskit.converters import circuit_to_dag
from qiskit.quantum_info import (
    Kraus,
    Operator,
    Pauli,
    SparsePauliOp,
    StabilizerState,
    Statevector,
    partial_trace,
    state_fidelity,
)
from qiskit.transpiler import CouplingMap, TransformationPass
from qiskit.transpiler.passes import SabreLayout, Unroll3qOrMore

import pytest_qomino as qomino
from tests.laws import circuits
from tests.laws.changes import CHANGES, random_parameters
from tests.laws.circuits import distance_up_to_phase, matrix_of, measured, random_circuit
from tests.laws.subject import Example
from tests.twins import hamiltonians

# The changes that keep the meaning of a check, by what the check speaks of.
OF_GATES = frozenset(CHANGES) - {"final reset", "clbits shuffled", "keys renamed", "keys reordered"}
OF_CLBITS = OF_GATES | {"final reset", "clbits shuffled", "keys renamed"}
# The transpiler drops a phase before a measurement, and so changes the state there.
OF_MEASURED_QUBITS = OF_GATES - {"transpiled", "routed"} | {"keys renamed", "keys reordered"}


@dataclass(frozen=True)
class Kind:
    draw: Callable
    keeps: frozenset
    reads_only_clbits: bool


KINDS = {}


def kind(name, *, keeps, reads_only_clbits=False):
    """`name` is the public class, and after a comma what sets this entry apart."""

    def register(draw):
        KINDS[name] = Kind(draw, frozenset(keeps), reads_only_clbits)
        return draw

    return register


def _some_qubits(circuit, rng):
    return rng.sample(range(circuit.num_qubits), rng.randint(1, circuit.num_qubits))


@kind("state", keeps=OF_GATES)
def state(rng):
    right = random_circuit(rng)
    initial = "".join(rng.choices("01+-rl", k=right.num_qubits))
    start = Statevector.from_label(initial)
    vector = start.evolve(right)
    sparse = {str(bits): complex(amplitude) for bits, amplitude in vector.to_dict().items()}
    expected = rng.choice((vector, vector.data, sparse))
    return Example(
        right,
        error=lambda circuit: 1 - state_fidelity(start.evolve(circuit), vector),
        ask=lambda places: {"expected": expected, "qubits": places.named, "initial": places.label(initial)},
    )


def _prepared_state(right, expected):
    vector = matrix_of(right)[:, 0]
    return Example(
        right,
        error=lambda circuit: distance_up_to_phase(matrix_of(circuit)[:, 0], vector),
        ask=lambda places: {"expected": expected, "qubits": places.named},
    )


@kind("state, of a circuit", keeps=OF_GATES)
def state_of_a_circuit(rng):
    right = random_circuit(rng)
    return _prepared_state(right, right.copy())


@kind("state, stabilizer", keeps=OF_GATES)
def stabilizer_state(rng):
    right = random_circuit(rng, names=circuits.CLIFFORD)
    return _prepared_state(right, StabilizerState(right))


@kind("state, measured", keeps=OF_MEASURED_QUBITS)
def measured_state(rng):
    gates = random_circuit(rng)
    return _prepared_state(measured(gates, range(gates.num_qubits)), Statevector(gates))


@kind("state, mixed", keeps=OF_GATES)
def mixed_state(rng):
    right = random_circuit(rng)
    dropped = rng.randrange(right.num_qubits)
    kept = [qubit for qubit in range(right.num_qubits) if qubit != dropped]
    matrix = partial_trace(Statevector(right), [dropped])
    return Example(
        right,
        error=lambda circuit: np.linalg.norm(
            partial_trace(Statevector(circuit), [dropped]).data - matrix.data
        ),
        ask=lambda places: {"expected": matrix, "qubits": places.at(kept)},
    )


def _unitary(right, operator, distance=distance_up_to_phase, **settings):
    def ask(places):
        ancillas = places.added if places.has_ancillas else ()
        return dict(
            expected=qomino.Unitary(operator, clean_ancillas=ancillas), qubits=places.named, **settings
        )

    matrix = matrix_of(right)
    return Example(right, error=lambda circuit: distance(matrix_of(circuit), matrix), ask=ask)


@kind("Unitary", keeps=OF_GATES)
def unitary(rng):
    right = random_circuit(rng)
    return _unitary(right, rng.choice((right.copy(), Operator(right), matrix_of(right))))


@kind("Unitary, measured", keeps=OF_MEASURED_QUBITS - {"over ten registers"})
def measured_unitary(rng):
    gates = random_circuit(rng)
    return _unitary(measured(gates, range(gates.num_qubits)), gates)


# Qiskit writes no global phase to OpenQASM.
@kind("Unitary, with its phase", keeps=OF_GATES - {"OpenQASM 2", "OpenQASM 3"})
def unitary_with_its_phase(rng):
    right = random_circuit(rng)
    right.global_phase = circuits.angle(rng)
    operator = rng.choice((right.copy(), Operator(right)))
    return _unitary(right, operator, lambda a, b: np.linalg.norm(a - b, 2), global_phase="check")


def _truth_table(right, ask):
    rows = np.abs(matrix_of(right)).argmax(axis=0)
    table = dict(enumerate(rows.tolist()))
    return Example(
        right,
        error=lambda circuit: 1 - np.abs(matrix_of(circuit)[rows, range(len(rows))]).min() ** 2,
        ask=lambda places: {"expected": ask(table, places)},
    )


@kind("TruthTable", keeps=OF_GATES)
def truth_table(rng):
    def ask(table, places):
        return qomino.TruthTable(table, inputs=places.named, outputs=places.named)

    return _truth_table(random_circuit(rng, rng.randint(2, 3), circuits.CLASSICAL), ask)


@kind("TruthTable, measured", keeps=OF_CLBITS)
def measured_truth_table(rng):
    gates = random_circuit(rng, rng.randint(2, 3), circuits.CLASSICAL)

    def ask(table, places):
        return qomino.TruthTable(
            {row: places.outcome(value) for row, value in table.items()}, inputs=places.named
        )

    return _truth_table(measured(gates, range(gates.num_qubits)), ask)


@kind("Computes", keeps=OF_GATES)
def computes(rng):
    right = random_circuit(rng, rng.randint(2, 3), circuits.CLASSICAL)
    right.cp(circuits.angle(rng), 0, 1)
    matrix = matrix_of(right)
    images = np.abs(matrix).argmax(axis=0).tolist()
    phases = np.angle(matrix[images, range(len(images))]).tolist()

    def ask(places):
        registers = {"x": places.qubits}
        return {
            "expected": qomino.Computes(
                lambda x: {"x": images[x]}, phase=lambda x: phases[x], registers=registers
            )
        }

    return Example(right, error=lambda circuit: distance_up_to_phase(matrix_of(circuit), matrix), ask=ask)


@kind("Distribution", keeps=OF_GATES)
def distribution(rng):
    right = random_circuit(rng)
    qubits = _some_qubits(right, rng)
    chances = Statevector(right).probabilities(qubits)
    return Example(
        right,
        error=lambda circuit: np.abs(Statevector(circuit).probabilities(qubits) - chances).sum() / 2,
        ask=lambda places: {"expected": qomino.Distribution(chances), "qubits": places.at(qubits)},
    )


def _distribution_of_clbits(right):
    chances = circuits.chances_of(right)

    def ask(places):
        outcomes = {places.outcome(value): chance for value, chance in enumerate(chances) if chance > 1e-14}
        return {"expected": qomino.Distribution(outcomes)}

    return Example(
        right, error=lambda circuit: np.abs(circuits.chances_of(circuit) - chances).sum() / 2, ask=ask
    )


@kind("Distribution, measured", keeps=OF_CLBITS, reads_only_clbits=True)
def measured_distribution(rng):
    gates = random_circuit(rng)
    return _distribution_of_clbits(measured(gates, _some_qubits(gates, rng)))


@kind("Distribution, dynamic", keeps=OF_CLBITS - {"OpenQASM 2", "keys renamed"}, reads_only_clbits=True)
def dynamic_distribution(rng):
    return _distribution_of_clbits(circuits.dynamic_circuit(rng))


@kind("MostLikely", keeps=OF_CLBITS, reads_only_clbits=True)
def most_likely(rng):
    gates = random_circuit(rng)
    right = measured(gates, _some_qubits(gates, rng))
    best = int(circuits.chances_of(right).argmax())

    def error(circuit):
        """It is 0 from a lead of 0.2, and passes `WRONG_ERROR` only once another outcome leads."""
        chances = circuits.chances_of(circuit)
        lead = chances[best] - np.delete(chances, best).max()
        return max(0, 0.2 - lead) / 5

    return Example(right, error, ask=lambda places: {"expected": qomino.MostLikely(places.outcome(best))})


@kind("Expectation", keeps=OF_GATES)
def expectation(rng):
    right = random_circuit(rng)
    labels = {"".join(rng.choices("IXYZ", k=right.num_qubits)): circuits.angle(rng) for _ in range(3)}
    observable = SparsePauliOp.from_list(list(labels.items()))
    value = Statevector(right).expectation_value(observable).real
    given = rng.choice((labels, observable))
    return Example(
        right,
        error=lambda circuit: abs(Statevector(circuit).expectation_value(observable).real - value),
        ask=lambda places: {"expected": qomino.Expectation(given, value), "qubits": places.named},
    )


@kind("Equivalent", keeps=OF_GATES)
def equivalent(rng):
    right = random_circuit(rng)
    matrix = matrix_of(right)
    reference = rng.choice((right.copy(), right.copy(), matrix, Kraus([matrix])))
    return Example(
        right,
        error=lambda circuit: distance_up_to_phase(matrix_of(circuit), matrix),
        ask=lambda places: {"expected": qomino.Equivalent(reference), "qubits": places.named},
    )


def _equivalent_with_clbits(right):
    matrices = circuits.choi_matrices(right)
    return Example(
        right,
        error=lambda circuit: np.linalg.norm(circuits.choi_matrices(circuit) - matrices),
        ask=lambda places: {
            "expected": qomino.Equivalent(places.with_all_clbits(right)),
            "qubits": places.named,
        },
    )


@kind("Equivalent, measured", keeps=OF_CLBITS - {"final reset"})
def measured_equivalent(rng):
    gates = random_circuit(rng, rng.randint(2, 3))
    return _equivalent_with_clbits(measured(gates, _some_qubits(gates, rng)))


@kind("Equivalent, dynamic", keeps=OF_CLBITS - {"final reset", "OpenQASM 2", "keys renamed"})
def dynamic_equivalent(rng):
    return _equivalent_with_clbits(circuits.dynamic_circuit(rng))


@kind("Equivalent, unbound", keeps=OF_GATES - {"OpenQASM 2", "parameters"})
def unbound_equivalent(rng):
    right = random_circuit(rng, 2, num_gates=2)
    for parameter in random_parameters(rng):
        rng.choice((right.rx, right.ry, right.rz))(parameter, rng.randrange(2))
        if rng.random() < 0.3:
            right.cx(*rng.sample(range(2), 2))
    values = {parameter: circuits.angle(rng) for parameter in right.parameters}
    matrix = matrix_of(right.assign_parameters(values))
    return Example(
        right,
        error=lambda circuit: distance_up_to_phase(
            matrix_of(circuit.assign_parameters(values, strict=False)), matrix
        ),
        ask=lambda places: {"expected": qomino.Equivalent(right), "qubits": places.named},
    )


@functools.cache
def _scratch():
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    return folder


def _as_snapshot(example):
    """Store the reference of an example of `Equivalent` in a file."""

    def ask(places):
        from tests.snapshots.stored import stored

        arguments = example.ask(places)
        reference = arguments["expected"].reference
        circuit = reference if hasattr(reference, "clbits") else example.circuit
        return arguments | {"expected": stored(circuit, Path(tempfile.mkdtemp(dir=_scratch().name)))}

    return Example(example.circuit, example.error, ask)


@kind("Snapshot", keeps=KINDS["Equivalent"].keeps)
def snapshot(rng):
    return _as_snapshot(equivalent(rng))


@kind("Snapshot, measured", keeps=KINDS["Equivalent, measured"].keeps)
def measured_snapshot(rng):
    return _as_snapshot(measured_equivalent(rng))


@kind("Snapshot, dynamic", keeps=KINDS["Equivalent, dynamic"].keeps)
def dynamic_snapshot(rng):
    return _as_snapshot(dynamic_equivalent(rng))


@kind("Snapshot, unbound", keeps=KINDS["Equivalent, unbound"].keeps)
def unbound_snapshot(rng):
    return _as_snapshot(unbound_equivalent(rng))


class _Becomes(TransformationPass):
    def __init__(self, circuit):
        super().__init__()
        self.circuit = circuit

    def run(self, dag):
        return dag.copy_empty_like().compose(circuit_to_dag(self.circuit), inplace=False)


def _as_transpiles(example):
    """A pass turns the circuit, whatever it is, into the right one. A router then moves that about."""
    right = example.circuit

    def ask(places):
        frame = QuantumCircuit(places.num_qubits, places.num_clbits)
        becomes = _Becomes(frame.compose(right, places.qubits, places.clbits))
        router = SabreLayout(
            CouplingMap.from_line(places.num_qubits + 1), seed=0, swap_trials=1, layout_trials=1
        )
        return {"expected": qomino.Transpiles(right), "passes": [becomes, Unroll3qOrMore(), router]}

    return Example(right, example.error, ask)


# To a pass every wire is an input, whatever the layout says. No device takes part.
_NOT_FOR_PASSES = {
    "clean ancilla",
    "padded with ancillas",
    "transpiled",
    "routed",
    "devices in another order",
}


@kind("Transpiles", keeps=OF_GATES - _NOT_FOR_PASSES)
def transpiles(rng):
    return _as_transpiles(equivalent(rng))


@kind("Transpiles, dynamic", keeps=OF_GATES - _NOT_FOR_PASSES - {"OpenQASM 2", "over ten registers"})
def dynamic_transpiles(rng):
    return _as_transpiles(dynamic_equivalent(rng))


@kind("PostSelected", keeps=OF_GATES)
def post_selected(rng):
    """The highest qubit is the flag, and has its likelier value."""
    right = random_circuit(rng)
    *others, flag = range(right.num_qubits)
    bit = int(Statevector(right).probabilities([flag]).argmax())

    def kept(circuit):
        return Statevector(circuit).data.reshape(2, -1)[bit]

    vector = kept(right)
    chance = np.linalg.norm(vector) ** 2
    is_state = rng.random() < 0.5

    def error(circuit):
        if is_state:
            return distance_up_to_phase(kept(circuit), vector)
        return np.abs(np.abs(kept(circuit)) ** 2 - np.abs(vector) ** 2).sum()

    def ask(places):
        inner = vector / chance**0.5 if is_state else qomino.Distribution(np.abs(vector) ** 2 / chance)
        expected = qomino.PostSelected(
            inner, given={places.qubits[flag]: str(bit)}, probability=min(chance, 1)
        )
        return {"expected": expected, "qubits": places.at(others) if places.added else None}

    return Example(right, error, ask)


@kind("BlockEncoding", keeps=OF_GATES)
def block_encoding(rng):
    """The highest qubit is the ancilla."""
    right = random_circuit(rng)
    size, alpha = 2 ** (right.num_qubits - 1), rng.uniform(1, 3)
    block = matrix_of(right)[:size, :size]

    def error(circuit):
        if np.linalg.norm(block, 2) < 0.3:
            return np.inf
        return distance_up_to_phase(matrix_of(circuit)[:size, :size], block)

    def ask(places):
        return {"expected": qomino.BlockEncoding(alpha * block, [places.qubits[-1], *places.added], alpha)}

    return Example(right, error, ask)


_ADD_OR_REWRITE_GATES = {"clean ancilla", "padded with ancillas", "decomposed", "transpiled", "routed"}
_COMPILE = {"backend with no noise", "realistic noise", "waiting counted", "devices in another order"}


@kind("Resources", keeps=OF_GATES - _ADD_OR_REWRITE_GATES - _COMPILE | {"final reset"})
def resources(rng):
    right = random_circuit(rng, names=("h", "t", "rz", "cx", "cz"))
    limit = right.num_nonlocal_gates()
    return Example(
        right,
        error=lambda circuit: max(0, circuit.num_nonlocal_gates() - limit),
        ask=lambda places: {"expected": qomino.Resources(max_two_qubit_gates=limit)},
    )


def _with_ancillas(places):
    return {"clean_ancillas": places.added if places.has_ancillas else ()}


@kind("Evolves", keeps=OF_GATES)
def evolves(rng):
    """The terms need not commute, so the time is short."""
    hamiltonian, time = hamiltonians.random_sum(rng, rng.randint(2, 4), 3), 0.1
    right = hamiltonians.formula(hamiltonian, time, order=2)

    def error(circuit):
        return max(0, hamiltonians.worst_angle(circuit, hamiltonian, time) - 0.005)

    def ask(places):
        expected = qomino.Evolves(hamiltonian, time, **_with_ancillas(places))
        return {"expected": expected, "qubits": places.named, "min_fidelity": 0.9995}

    return Example(right, error, ask)


@kind("Evolves, to an order", keeps=OF_GATES - {"OpenQASM 2", "parameters"})
def evolves_to_an_order(rng):
    hamiltonian, order = hamiltonians.random_sum(rng, rng.randint(2, 3), 3), rng.choice((1, 2))
    right = hamiltonians.formula(hamiltonian, hamiltonians.TIME, order)

    def error(circuit):
        return round(max(hamiltonians.order_errors(circuit, hamiltonian, order)), 6)

    def ask(places):
        expected = qomino.Evolves(hamiltonian, hamiltonians.TIME, order=order, **_with_ancillas(places))
        return {"expected": expected, "qubits": places.named}

    return Example(right, error, ask)


@kind("Conserves", keeps=OF_GATES)
def conserves(rng):
    right = hamiltonians.random_hopping(rng, rng.randint(2, 4), 5)
    ones = hamiltonians.number(right.num_qubits)
    observables = rng.choice(([ones], [ones, SparsePauliOp("Z" * right.num_qubits)]))

    def ask(places):
        return {"expected": qomino.Conserves(*observables, **_with_ancillas(places)), "qubits": places.named}

    return Example(right, lambda circuit: hamiltonians.commutator_norm(matrix_of(circuit), ones), ask)


def _sparse(label):
    return "*".join(f"{letter}{k}" for k, letter in enumerate(reversed(label)) if letter != "I")


@kind("Stabilizers", keeps=OF_GATES)
def stabilizers(rng):
    """Some of a Clifford state's own."""
    right = random_circuit(rng, names=circuits.CLIFFORD)
    labels = rng.sample(StabilizerState(right).clifford.to_labels(mode="S"), rng.randint(2, right.num_qubits))
    given = [rng.choice((label, label[0] + _sparse(label[1:]))) for label in labels]
    return Example(
        right,
        error=lambda circuit: max(
            1 - Statevector(circuit).expectation_value(Pauli(one)).real for one in labels
        ),
        ask=lambda places: {"expected": qomino.Stabilizers(given), "qubits": places.named},
    )


@kind("Flows", keeps=OF_GATES)
def flows(rng):
    right = random_circuit(rng, names=circuits.CLIFFORD)
    befores = [
        Pauli(rng.choice("XYZ") + "".join(rng.choices("IXYZ", k=right.num_qubits - 1))) for _ in range(3)
    ]
    pairs = [(before, before.evolve(right, frame="s")) for before in befores]
    texts = [
        f"{_sparse(before.to_label())} -> {'-' if after.phase else ''}{_sparse(after.to_label().lstrip('-'))}"
        for before, after in pairs
    ]

    def error(circuit):
        matrix = matrix_of(circuit)
        return max(np.linalg.norm(matrix @ p.to_matrix() - q.to_matrix() @ matrix, 2) for p, q in pairs)

    return Example(right, error, lambda places: {"expected": qomino.Flows(*texts), "qubits": places.named})


@kind("Detectors", keeps=OF_CLBITS, reads_only_clbits=True)
def detectors(rng):
    """Every parity that is certain, after gates that leave some so."""
    gates = random_circuit(rng, names=("h", "x", "x", "s", "cx", "cx", "cx", "cz", "swap"))
    right = measured(gates, range(gates.num_qubits))
    values = np.arange(2**right.num_clbits)

    def odd_chance(circuit, mask):
        return circuits.chances_of(circuit) @ (np.bitwise_count(values & mask) % 2)

    chances = {mask: odd_chance(right, mask) for mask in values[1:].tolist()}
    certain = {mask: round(chance) for mask, chance in chances.items() if abs(chance - 0.5) > 0.4}

    def ask(places):
        parities = []
        for mask, is_odd in certain.items():
            clbits = [place for bit, place in enumerate(places.clbits) if mask >> bit & 1]
            parities.append(qomino.Detectors.odd(clbits) if is_odd else clbits)
        return {"expected": qomino.Detectors(parities)}

    def error(circuit):
        return max((abs(odd_chance(circuit, mask) - odd) for mask, odd in certain.items()), default=np.inf)

    return Example(right, error, ask)
