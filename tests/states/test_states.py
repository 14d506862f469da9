"""Every form of a state, and every way to get one wrong."""

import cmath

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit import Gate, Parameter, ParameterVector
from qiskit.circuit.library import CXGate, HGate
from qiskit.quantum_info import DensityMatrix, StabilizerState, Statevector, random_clifford
from qiskit_aer.noise import NoiseModel

from pytest_qomino import Equivalent, UsageError, check, qomino_assert
from tests.twins.circuits import BELL, HALF, build, ghz, teleportation
from tests.twins.fakes import fake_backend

ONE_AND_BELL = ghz(2).tensor(build(1, ("x", 0)))  # Qubit 0 is 1; qubits 1 and 2 are a Bell pair.
FORMS = [
    [0, HALF, 0, 0, 0, 0, 0, HALF],
    np.array([[0, 0.707, 0, 0, 0, 0, 0, 0.707]]).T,
    Statevector(ONE_AND_BELL),
    StabilizerState(ONE_AND_BELL),
    build(3, ("h", 2), ("cx", 2, 1), ("x", 0)),
    'OPENQASM 2.0; include "qelib1.inc"; qreg q[3]; x q[0]; h q[1]; cx q[1],q[2];',
    {"001": HALF, "111": HALF},
    {"00 1": 0.707j, "11 1": 0.707j},
    {(1, 2): BELL, 0: "1"},
    {(2, 1): ghz(2), (0,): 1},
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "settings", [{}, {"backend": "fake_cairo"}, {"backend": "fake_cairo", "exact": False}]
)
def test_each_form_serves_as_expected_and_as_initial(form, settings):
    assert check(ONE_AND_BELL, form, **settings)
    assert check(ONE_AND_BELL.inverse(), "000", initial=form, **settings)
    assert check(ONE_AND_BELL.compose(build(3, ("z", 1))), form, **settings).outcome == "bug"


def test_qubit_0_is_the_rightmost_bit_in_labels_indices_tuples_and_qubits():
    circuit = build(4, ("x", 0), ("h", 2), ("h", 3), ("s", 3))
    assert check(circuit, "r+01")
    assert not check(circuit, "l+01")
    assert check(circuit, 1, qubits=[0, 1])
    assert check(circuit, 2, qubits=[1, 0])
    assert check(circuit, {(2, 0): "1+", (1, 3): "r0"})
    assert check(circuit, {3: "r", 0: "1"}, qubits=[3, 0])
    assert check(CXGate(), "11", initial=1)


def test_qubits_that_are_entangled_with_the_rest_lose():
    assert check(ghz(3), BELL, qubits=[0, 1]).fidelity == pytest.approx(0.5)


def test_min_fidelity_is_the_threshold():
    turned = build(1, ("ry", 0.01, 0))
    assert check(turned, "0").fidelity == pytest.approx(np.cos(0.005) ** 2)
    assert [bool(check(turned, "0", min_fidelity=f)) for f in (None, 0.9999, 0.99998)] == [False, True, False]
    assert check(ghz(5), ghz(5), min_fidelity=1)


@pytest.mark.parametrize("width", [2, 30])
def test_the_global_phase_counts_only_when_asked(width):
    circuit = ghz(width)
    circuit.global_phase = 0.3
    plain = {"0" * width: HALF, "1" * width: HALF}
    assert check(circuit, plain)
    verdict = check(circuit, plain, global_phase="check")
    assert (verdict.outcome, "off by +0.3 rad" in verdict.reason) == ("bug", True)
    assert check(
        circuit, {bits: value * cmath.exp(0.3j) for bits, value in plain.items()}, global_phase="check"
    )


def test_the_wiring_of_final_measurements_is_read():
    straight, crossed = (build(2, ("x", 0), ("measure", [0, 1], to), clbits=2) for to in ([0, 1], [1, 0]))
    for settings in ({}, {"backend": "fake_cairo", "exact": False}):
        assert check(straight, "01", **settings)
        assert check(crossed, "01", **settings).outcome == "bug"
    assert check(crossed, "01", qubits=[0, 1])
    assert not check(crossed, straight)
    assert check(build(3, ("x", 2), ("h", 0), ("measure", [1, 2], [0, 1]), clbits=2), "10")
    with_spare_register = build(2, ("h", 0), ("cx", 0, 1), ("measure_all",), clbits=2)
    assert check(with_spare_register, BELL)


def test_registers_and_qubit_objects_name_qubits():
    first, second = QuantumRegister(1), QuantumRegister(2)
    circuit = QuantumCircuit(first, second, ClassicalRegister(1))
    circuit.x(second[1])
    assert check(circuit, "10", qubits=second)
    assert check(circuit, {first[0]: "0", second: "10"})


def test_parameters_bind_by_name_object_vector_or_order_in_references_too():
    angle, vector = Parameter("angle"), ParameterVector("v", 2)
    circuit = build(1, ("ry", angle, 0), ("ry", vector[0] + vector[1], 0))
    for values in ({"angle": 1, "v": [2, np.pi - 3]}, {angle: np.pi, vector: np.zeros(2)}, [np.pi, 1, -1]):
        assert check(circuit, "1", parameters=values)
    assert check(
        build(1, ("rx", angle, 0)),
        build(1, ("h", 0), ("rz", Parameter("angle"), 0), ("h", 0)),
        parameters={"angle": 1},
    )
    assert circuit.num_parameters == 3


@pytest.mark.parametrize("level", [0, 2])
def test_a_transpiled_circuit_is_read_through_its_layout(level):
    circuit = build(
        4, ("cx", 0, 1), ("cx", 0, 2), ("cx", 0, 3), ("swap", 1, 3), ("ccx", 1, 2, 3), ("measure_all",)
    )
    transpiled = transpile(
        circuit, fake_backend("fake_auckland"), optimization_level=level, seed_transpiler=1
    )
    assert transpiled.num_qubits == 27
    for settings in (
        {},
        {"backend": "fake_auckland"},
        {"backend": "fake_almaden"},
        {"backend": "fake_cairo", "exact": False},
    ):
        assert check(transpiled, "0111", initial="0001", **settings)
        assert check(transpiled, "01", initial="0001", qubits=[0, 3], **settings)
        assert not check(transpiled, "1110", initial="0001", **settings)
    assert check(
        ghz(3), transpile(ghz(3), fake_backend("fake_auckland"), initial_layout=[0, 4, 2], seed_transpiler=1)
    )


def test_teleportation_is_judged_over_all_its_branches():
    arguments = {"initial": {0: [0.6, 0.8], (1, 2): "00"}, "qubits": [2]}
    assert check(teleportation(), [0.6, 0.8], **arguments)
    assert check(teleportation(crossed=True), [0.6, 0.8], **arguments).fidelity == pytest.approx(0.5)


def test_a_state_that_qiskit_prepares_wrongly_is_still_undone_rightly():
    circuit = ghz(6, ("ry", 0.01, range(6)))
    assert check(circuit, Statevector(circuit).data, backend="ideal", exact=False)


def test_wide_circuits_need_no_wide_vector():
    clifford = random_clifford(40, seed=1)
    circuit = clifford.to_circuit()
    assert check(circuit, StabilizerState(clifford))
    assert not check(build(40, ("h", 7)).compose(circuit), circuit)
    rotated = build(60, *[("ry", qubit / 10, qubit) for qubit in range(60)])
    parties = {qubit: [np.cos(qubit / 20), np.sin(qubit / 20)] for qubit in range(60)}
    assert check(rotated, parties, backend="fake_fez")
    assert "Wrong: qubit 41 " in str(check(rotated, parties | {41: "0"}))
    assert check(ghz(100, ("t", 50)), {"0" * 100: HALF, "1" * 100: HALF * 1j**0.5})
    assert check(ghz(16), ghz(16), backend="fake_cairo")
    assert check(ghz(30, ("x", 9)), ghz(30), exact=False).outcome == "bug"


def entangled_beyond_all_limits():
    random = np.random.default_rng(0)
    circuit = QuantumCircuit(30)
    for _ in range(12):
        for first, second in random.permutation(30).reshape(-1, 2).tolist():
            circuit.ry(random.random(), first)
            circuit.cx(first, second)
    return circuit


ENDLESS = QuantumCircuit(1, 1)
with ENDLESS.while_loop((0, 0)):
    ENDLESS.measure(0, 0)
OPAQUE = QuantumCircuit(1)
OPAQUE.append(Gate("oracle", 1, []), [0])
BAD_INPUTS = [
    (ghz(2), "0", {}, "a state of 1 qubit, but the circuit has 2"),
    (ghz(2), [1, 0, 0], {}, "3 amplitudes"),
    (ghz(2), [1, 0, 0, 1], {}, "norm 1.414"),
    (ghz(2), [0, 0, 0, 0], {}, "norm 0"),
    (ghz(2), [0.5, 0, 0, 0.5], {}, "Distribution"),
    (ghz(2), {"00": 0.5, "11": 0.5}, {}, "Distribution"),
    (ghz(2), {"00": 0.995, "11": 0.005}, {}, "Distribution"),
    (ghz(2), {"00": 512, "11": 512}, {}, "Distribution"),
    (ghz(2), [np.nan, 0, 0, 1], {}, "nan"),
    (ghz(2), True, {}, "boolean"),
    (HGate(), [True, False], {}, "booleans"),
    (HGate(), ["1", "0"], {}, "other than numbers"),
    (ghz(2), 4, {}, "Give 0 to 3"),
    (ghz(2), -1, {}, "Give 0 to 3"),
    (ghz(2), 0.5, {}, "not a state"),
    (ghz(2), None, {}, "not a state"),
    (ghz(2), "0x", {}, "not a label"),
    (ghz(2), {}, {}, "bitstrings"),
    (ghz(2), {"0": 1, "11": 0}, {}, "one length"),
    (ghz(2), {"00": 1, 1: "0"}, {}, "mixes"),
    (ghz(2), {0: HALF, 3: HALF}, {}, "could be amplitudes"),
    (ghz(2), {0: "0"}, {}, "does not name qubit 1"),
    (ghz(2), {(0, 1): BELL, 1: "0"}, {}, "qubit 1 twice"),
    (ghz(2), {0: BELL, 1: "0"}, {}, "its key names 1"),
    (ghz(3), {0: "0"}, {"qubits": [2]}, "which qubits= leaves out"),
    (ghz(2), np.eye(4), {}, "Unitary"),
    (ghz(2), CXGate(), {}, "Unitary"),
    (ghz(2), BELL, {"initial": DensityMatrix(BELL)}, "to_statevector"),
    (ghz(2), ghz(2, ("reset", 0)), {}, "need not prepare one state"),
    (ghz(2), BELL, {"qubits": [0, 0]}, "twice"),
    (ghz(2), BELL, {"qubits": [0, 2]}, "qubits 0 to 1"),
    (ghz(2), BELL, {"qubits": {0, 1}}, "in a list"),
    (ghz(2), BELL, {"qubits": []}, "empty"),
    (ghz(2), BELL, {"initial": "0"}, "describes all qubits"),
    (ghz(2), BELL, {"initial": {0: "1"}}, "does not name qubit 1"),
    (build(2, ("measure", 0, 0), clbits=2), "00", {}, "measuring only 1"),
    (build(1, ("ry", Parameter("t"), 0)), "0", {}, r"unbound parameters: \['t'\]"),
    (build(1, ("ry", Parameter("t"), 0)), "0", {"parameters": {"t": np.nan}}, "finite"),
    (build(1, ("ry", Parameter("t"), 0)), "0", {"parameters": {"t": 0, "tt": 0}}, "Did you mean 't'"),
    (build(1, ("ry", float("nan"), 0)), "0", {}, "angle nan"),
    (ENDLESS, "1", {"backend": NoiseModel()}, "A loop still runs, with probability 1"),
    (ENDLESS, Equivalent(ENDLESS.compose(build(1, ("z", 0)))), {}, "still runs, with probability 0.5,"),
    (OPAQUE, "0", {}, "'oracle' has neither"),
    (ghz, "0", {}, "Call it"),
    (QuantumCircuit(), "0", {}, "the circuit has 0"),
    (ghz(6), ghz(6), {"backend": "fake_manila"}, "has 5. Use a device that can run it, such as fake_perth"),
    (teleportation(), "0", {"qubits": [2], "backend": "fake_almaden"}, "cannot run 'if_else'.*fake_manila"),
    (ghz(2), BELL, {"backend": "fake_kyoto"}, "working links of fake_kyoto join at most 1"),
    (ghz(2), BELL, {"backend": "fake_ciaro"}, "Did you mean 'fake_cairo'"),
    (ghz(2), BELL, {"backend": "FakeAlmadenV2"}, "Did you mean 'fake_almaden'"),
    (ghz(2), BELL, {"backend": 3}, "backend=3"),
    (ghz(2), BELL, {"gamma": 1}, "gamma=1"),
    (ghz(2), BELL, {"delta": 0}, "delta=0"),
    (ghz(2), BELL, {"delta": np.nan}, "delta=nan"),
    (ghz(2), BELL, {"shots": 1.5}, "shots=1.5"),
    (ghz(2), BELL, {"shots": True}, "shots=True"),
    (ghz(2), BELL, {"shot": 5}, "Did you mean 'shots'"),
    (ghz(2), BELL, {"global_phase": "check", "exact": False}, "Counts cannot show"),
    (ghz(2), StabilizerState(ghz(2)), {"global_phase": "check"}, "no global phase"),
    (ghz(2), "0", {"global_phase": "check", "qubits": [0]}, "no global phase"),
    (entangled_beyond_all_limits(), 0, {}, "at most 24 qubits.*bond limit of 64"),
    (entangled_beyond_all_limits(), 0, {"backend": "fake_fez"}, "Shots of this .* cannot be simulated"),
]


@pytest.mark.parametrize(
    ("circuit", "expected", "arguments", "message"), BAD_INPUTS, ids=[row[3] for row in BAD_INPUTS]
)
def test_bad_input_is_a_usage_error_and_never_a_verdict(circuit, expected, arguments, message):
    with pytest.raises(UsageError, match=message):
        qomino_assert(circuit, expected, **arguments)
