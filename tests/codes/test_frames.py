"""Circuits whose pairs of qubits were synthesized anew, in turned frames, against their sources."""

import itertools
import random

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import CZGate, UnitaryGate
from qiskit.quantum_info import Operator, Pauli, Statevector, random_clifford, random_unitary
from qiskit.synthesis import TwoQubitBasisDecomposer
from qiskit.transpiler import CouplingMap

from pytest_qomino import Detectors, UsageError, check
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import read_program
from pytest_qomino._codes.faults import FaultModel
from pytest_qomino._codes.frames import without_frames
from pytest_qomino._diagnosis.locations import Locations
from pytest_qomino._exact.clifford.gates import inverse_tableau
from pytest_qomino._exact.clifford.notation import Flow

WIDTH = 4


def there_and_back(seed):
    """Return Cliffords on pairs that do nothing in all; and the same as CZs and arbitrary turns."""
    rng = random.Random(seed)
    gates = []
    while len(gates) < 4:
        gate = random_clifford(2, seed=rng.getrandbits(30)).to_operator()
        if TwoQubitBasisDecomposer(CZGate()).num_basis_gates(gate.data):
            gates.append((gate, rng.sample(range(WIDTH), 2)))
    gates += [(gate.adjoint(), pair) for gate, pair in reversed(gates)]
    plain, turned = QuantumCircuit(WIDTH, WIDTH), QuantumCircuit(WIDTH, WIDTH)
    frames = [Operator(np.eye(2))] * WIDTH
    for gate, (low, high) in gates:
        plain.unitary(gate, [low, high])
        before = frames[high].tensor(frames[low])
        frames[low], frames[high] = (random_unitary(2, seed=rng.getrandbits(30)) for _ in range(2))
        whole = frames[high].tensor(frames[low]) @ gate @ before.adjoint()
        turned.compose(TwoQubitBasisDecomposer(CZGate())(whole.data), [low, high], inplace=True)
    for qubit, frame in enumerate(frames):
        turned.unitary(frame.adjoint(), [qubit])
    return plain, turned


def locations_of(circuit):
    locations = Locations(read_program(circuit, Binding(), "It"), Binding(), with_finals=True)
    return without_frames(locations.all)


def product_of(locations):
    circuit = QuantumCircuit(WIDTH)
    for location in locations:
        for gate in location.steps:
            circuit.append(UnitaryGate(gate.matrix), gate.wires)
    return Operator(circuit)


@pytest.mark.parametrize("seed", range(8))
def test_the_steps_are_cliffords_with_the_same_product_and_the_same_faults(seed):
    plain, turned = there_and_back(seed)
    locations = locations_of(turned)
    assert all(inverse_tableau(gate) is not None for one in locations for gate in one.steps)
    assert product_of(locations).equiv(Operator(turned))
    symptoms = []
    for circuit in (plain, turned):
        circuit.measure(range(WIDTH), range(WIDTH))
        clbits = [Flow({}, {}, [clbit]) for clbit in range(WIDTH)]
        symptoms.append(set(FaultModel.of(locations_of(circuit), clbits[1:], clbits[:1]).rates))
    assert symptoms[0] == symptoms[1]


@pytest.mark.parametrize("seed", range(4))
def test_a_rotation_that_nothing_undoes_is_not_taken_out(seed):
    turned = there_and_back(seed)[1]
    turned.rxx(0.3, 0, 1)
    turned.cx(1, 2)
    assert product_of(locations_of(turned)).equiv(Operator(turned))
    turned.measure(range(WIDTH), range(WIDTH))
    assert check(turned, Detectors([], observables=[[0]], distance=1)).outcome == "bug"
    with pytest.raises(UsageError, match="is not Clifford"):
        check(turned, Detectors([], observables=[[0]], distance=1), min_fidelity=0.9)


def outcomes_of_one_fault(circuit):
    """Return each outcome that one Pauli after one gate can give, or one flipped result."""
    steps = [(one, [circuit.find_bit(qubit).index for qubit in one.qubits]) for one in circuit.data]
    clbits = {on[0]: circuit.find_bit(one.clbits[0]).index for one, on in steps if one.name == "measure"}
    gates = [(one.operation, on) for one, on in steps if one.name not in ("measure", "barrier")]
    outcomes, so_far = {1 << clbit for clbit in range(WIDTH)}, Operator(np.eye(2**WIDTH))
    whole = so_far
    for gate, wires in gates:
        whole = whole.compose(gate, wires)
    for gate, wires in gates:
        so_far = so_far.compose(gate, wires)
        state, rest = Statevector(so_far.data[:, 0]), whole.data @ so_far.data.conj().T
        for letters in itertools.product("IXYZ", repeat=len(wires)):
            end = rest @ state.evolve(Pauli("".join(letters)), wires).data
            for index in np.flatnonzero(abs(end) > 1e-6):
                outcomes.add(sum((index >> wire & 1) << clbit for wire, clbit in clbits.items()))
    return outcomes


@pytest.mark.parametrize("seed", range(6))
def test_a_routed_circuit_has_the_distance_that_its_own_gates_give(seed):
    rng, half = random.Random(seed), QuantumCircuit(WIDTH)
    for _ in range(3):
        first, second = rng.sample(range(WIDTH), 2)
        rng.choice([half.h, half.s, half.sx])(first)
        rng.choice([half.cx, half.cz, half.iswap])(first, second)
    circuit = half.copy()
    circuit.barrier()
    circuit.compose(half.inverse(), inplace=True)
    circuit.measure_all()
    routed = transpile(
        circuit,
        coupling_map=CouplingMap.from_line(WIDTH),
        basis_gates=["cz", "rz", "sx", "x"],
        optimization_level=3,
        seed_transpiler=seed,
    )
    reached = outcomes_of_one_fault(routed)
    for outcome in range(1, 2**WIDTH):  # The only one that flips the observable and no detector.
        ones = [clbit for clbit in range(WIDTH) if outcome >> clbit & 1]
        detectors = [*itertools.pairwise(ones), *([clbit] for clbit in range(WIDTH) if clbit not in ones)]
        verdict = check(routed, Detectors(detectors, observables=[ones[:1]], distance=2))
        assert verdict.outcome == ("bug" if outcome in reached else "pass")
