"""What a default `transpile` changes: it drops tiny rotations, and borrows qubits as zeros."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import HalfAdderGate, MCMTGate, MCXGate, ZGate
from qiskit.quantum_info import Operator
from qiskit.synthesis import synth_qft_full
from qiskit.transpiler import CouplingMap

from pytest_qomino import Equivalent, Unitary, UsageError, check
from pytest_qomino._equivalence.tiny_rotations import shortened
from pytest_qomino._exact.dense import matrix_of
from pytest_qomino._exact.steps import as_one_sequence, steps_of


def compiled(source, **options):
    line = CouplingMap.from_line(source.num_qubits + 1)
    return transpile(source, basis_gates=["rz", "sx", "cz"], coupling_map=line, seed_transpiler=1, **options)


def outcome(*arguments, **settings):
    try:
        return check(*arguments, **settings).outcome
    except UsageError:
        return "refused"


def ladder(rounds, angle):
    """Rotations by `angle` on qubits 0 and 1 that add up, and that no transpiler can merge."""
    circuit = QuantumCircuit(3)
    circuit.h([0, 1])
    for _ in range(rounds):
        if angle:
            circuit.rzz(angle, 0, 1)
        circuit.cx(1, 2)
        circuit.rx(0.3, 2)
        circuit.cx(0, 2)
        circuit.ry(0.4, 2)
        circuit.rx(1e-3, 0)
        circuit.rx(1e-3, 1)
    return circuit


def test_a_fourier_transform_is_its_default_transpilation():
    source = synth_qft_full(40)
    circuit = compiled(source)
    verdict = check(circuit, Equivalent(source))
    assert verdict.passed
    assert "but for tiny rotations" in verdict.reason
    assert "0.01 is forgiven" in verdict.notes[0]
    assert outcome(circuit, Equivalent(source), min_fidelity=1 - 1e-6) != "pass"
    circuit.rz(0.003, circuit.layout.final_index_layout()[5])
    assert outcome(circuit, Equivalent(source)) != "pass"


@pytest.mark.parametrize("kind", [Equivalent, Unitary, lambda reference: reference])
def test_missing_rotations_are_forgiven_on_few_qubits_too(kind):
    source, lacking = ladder(80, 6e-5), ladder(80, 0)
    assert check(lacking, kind(source)).passed
    assert check(lacking, kind(source), min_fidelity=1 - 1e-6).outcome == "bug"
    assert check(lacking, kind(source), atol=1e-4).outcome == "bug"


def test_missing_rotations_are_forgiven_before_measurements():
    source, lacking = ladder(120, 7e-5), ladder(120, 0)
    for circuit in (source, lacking):
        circuit.h([0, 1])
        circuit.measure_all()
    assert check(lacking, Equivalent(source)).passed
    assert check(lacking, Equivalent(source), min_fidelity=1 - 1e-6).outcome == "bug"


@pytest.mark.parametrize(
    ("circuit", "reference"),
    [
        pytest.param((80, 6e-5), (80, 0), id="extra"),
        pytest.param((80, -6e-5), (80, 6e-5), id="reversed"),
        pytest.param((30, 0), (30, 2e-4), id="not tiny"),
        pytest.param((500, 0), (500, 7e-5), id="past the total"),
    ],
)
def test_nothing_else_is_forgiven(circuit, reference):
    assert check(ladder(*circuit), Equivalent(ladder(*reference))).outcome == "bug"


def test_a_matrix_has_no_rotations_to_forgive():
    assert check(ladder(80, 0), Unitary(np.array(Operator(ladder(80, 6e-5))))).outcome == "bug"


def borrowing(gate, width):
    circuit = QuantumCircuit(width)
    circuit.append(gate, range(gate.num_qubits))
    circuit.h(range(width))
    for qubit in range(width - 1):
        circuit.cx(qubit, qubit + 1)
    return circuit


@pytest.mark.parametrize(
    ("gate", "width"),
    [
        (MCXGate(3), 5),
        (MCXGate(3), 70),
        (MCXGate(24), 50),
        (MCMTGate(ZGate(), 3, 2), 8),
        (HalfAdderGate(9), 30),
    ],
)
@pytest.mark.parametrize("kind", [Equivalent, Unitary])
def test_borrowed_zeros_are_named_with_advice_that_works(kind, gate, width):
    source = borrowing(gate, width)
    verdict = check(compiled(source), kind(source))
    assert verdict.outcome == "bug"
    assert f"{gate.num_qubits}" in verdict.reason
    assert "qubits_initially_zero=False" in verdict.reason
    assert not verdict.suspects
    assert check(compiled(source, qubits_initially_zero=False), kind(source))


def test_a_second_fault_is_not_put_down_to_borrowed_zeros():
    source = borrowing(MCXGate(3), 5)
    circuit = compiled(source)
    circuit.rz(0.2, circuit.layout.final_index_layout()[0])
    verdict = check(circuit, Equivalent(source))
    assert verdict.outcome == "bug"
    assert "qubits_initially_zero" not in str(verdict)


def test_missing_rotations_on_one_qubit_are_forgiven():
    def circuit(angle):
        made = QuantumCircuit(2)
        for _ in range(40):
            made.rz(angle, 0)
            made.cx(0, 1)
        return made

    assert check(circuit(0), Equivalent(circuit(1e-4))).passed
    assert check(circuit(2e-4), Equivalent(circuit(1e-4))).outcome == "bug"


def test_shortened_gates_are_within_the_missing_angle_of_the_whole():
    rng = np.random.default_rng(5)
    circuit = QuantumCircuit(4)
    for _ in range(30):
        first, second = rng.permutation(4)[:2].tolist()
        getattr(circuit, rng.choice(["cp", "crx", "rzx", "ryy"]))(rng.choice([5e-5, 0.4]), first, second)
        circuit.rx(rng.choice([1e-4, 1.0]), first)
        if rng.random() < 0.3:
            circuit.swap(first, second)
    whole = as_one_sequence(steps_of(circuit))
    forms = list(shortened(whole))
    assert len(forms) == 2
    for form in forms:
        gap = np.linalg.norm(matrix_of(form.sequence, range(4)) - matrix_of(whole, range(4)), 2)
        assert form.missing / 30 < gap <= form.missing
