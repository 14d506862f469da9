"""`Equivalent`, against the density-matrix twin and Qiskit's channels."""

import ast
import contextlib
import math
import random
import re

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3, transpile
from qiskit.circuit import Gate, Parameter
from qiskit.circuit.library import CXGate, Isometry, efficient_su2
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import (
    PTM,
    Chi,
    Choi,
    Kraus,
    Operator,
    Statevector,
    Stinespring,
    SuperOp,
    random_unitary,
)
from qiskit_aer.noise import amplitude_damping_error

from pytest_qomino import Equivalent, Unitary, UsageError, check
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.lowering import lower
from pytest_qomino._circuits.program import read_program
from pytest_qomino._core.errors import Unfit
from pytest_qomino._engines.deferral import Deferral
from pytest_qomino._engines.parities import Parities
from pytest_qomino._questions import contract
from pytest_qomino._questions.agreement import Tolerance
from pytest_qomino._questions.processes import Process, SameProcess
from tests.twins.circuits import build, chain, ghz, teleportation
from tests.twins.engines import without_engines
from tests.twins.twin import Generator

LINE = GenericBackendV2(5, coupling_map=[[q, q + 1] for q in range(4)], control_flow=True, seed=1)
ALONE = {"backend": "fake_manila", "exact": False}
THETA, PHI = Parameter("theta"), Parameter("phi")


def damping(chance):
    return build(2, ("cry", 2 * np.arcsin(chance**0.5), 0, 1), ("cx", 1, 0))


def kraus_damping(chance):
    return Kraus([np.diag([1, (1 - chance) ** 0.5]), np.array([[0, chance**0.5], [0, 0]])])


def generated(seed, fault_at=None):
    """Return a random dynamic circuit, and its Choi matrix for each value of the clbits, from the twin."""
    generator = Generator(choose := random.Random(seed))
    size, maps = 2**generator.width, []
    for position in range(4):
        if position == fault_at:
            gate, qubit = build(1, ("xzs"[seed % 3], 0)).data[0].operation, seed % generator.width
            generator.circuit.append(gate, [qubit])
            maps.append(generator.channel([gate.to_matrix()], [qubit]))
        maps.append(generator.block(choose.randint(1, 2), depth=1))
    generator.circuit.id(range(generator.width))  # So that no measurement is a final one.
    circuit = lower(Binding(generator.parameters).bind(generator.circuit, ""))
    if size > 4:
        return circuit, None
    choi = np.zeros((8, size * size, size, size), dtype=complex)
    for index, unit in enumerate(np.eye(size * size)):
        state = {0: unit.reshape(size, size)}
        for step in maps:
            state = step(state)
        for clbits, density in state.items():
            choi[clbits, index] = density
    return circuit, choi


def test_verdicts_and_entries_agree_with_the_twin(monkeypatch):
    outcomes = []
    for seed in range(36):
        (reference, due), (circuit, own) = generated(seed), generated(seed, seed // 3 % 4)
        if due is None:
            continue
        size = np.abs(own - due).max()
        monkeypatch.setattr(contract, "PROOF_ALLOWANCE", 1e9 if seed % 2 else -1e9)
        outcomes.append(check(circuit, Equivalent(reference)).outcome)
        assert outcomes[-1] == ("bug" if size > 1e-3 else "pass" if size < 1e-9 else outcomes[-1]), seed
        if size > 1e-3 and reference.count_ops().keys() & {"measure", "reset"}:
            assert [bool(check(circuit, Equivalent(reference), atol=size * f)) for f in (0.99, 1.01)] == [
                False,
                True,
            ]
    assert min(outcomes.count("pass"), outcomes.count("bug")) >= 3


@pytest.mark.parametrize("seed", range(8))
def test_a_transpiled_dynamic_circuit_is_equivalent_either_way_round(seed):
    generator = Generator(random.Random(seed))
    generator.kinds = lambda depth: (
        ["gate"] * 4 + ["measure", "measure", "reset"] + ["if_test", "switch"] * (not depth)
    )
    generator.block(8)
    routed = transpile(generator.circuit, LINE, optimization_level=seed % 4, seed_transpiler=seed)
    assert check(routed, Equivalent(generator.circuit))
    assert check(generator.circuit, Equivalent(routed))


@pytest.mark.parametrize("form", [Kraus, Choi, SuperOp, Chi, PTM, Stinespring])
def test_every_form_of_channel(form):
    dilation = random_unitary(8, seed=3)
    channel = form(Kraus([dilation.data[:4, :4], dilation.data[4:, :4]]))
    circuit = build(3, ("unitary", dilation, [2, 0, 1]))
    assert check(circuit, Equivalent(channel), qubits=[2, 0], atol=1e-10)
    assert check(circuit, Equivalent(channel), qubits=[2, 0])
    assert not check(circuit, Equivalent(channel), qubits=[0, 2])


def test_the_fidelity_is_that_of_the_worst_input():
    for chance, outcome in [(0.9e-6, "pass"), (1.1e-6, "bug")]:  # Only |1> decays.
        verdict = check(build(1), Equivalent(kraus_damping(chance)))
        assert verdict.outcome == outcome
    assert "|1>" in verdict.reason
    # A phase on one of 32 basis states, where a channel is expected: the average would hide it.
    for infidelity, outcome in [(0.8e-6, "pass"), (1.2e-6, "bug")]:
        marked = build(5, ("mcp", 2 * infidelity**0.5, [0, 1, 2, 3], 4))
        assert check(marked, Equivalent(Kraus([np.eye(32)]))).outcome == outcome
    assert check(damping(0.3), Equivalent(amplitude_damping_error(0.3)), qubits=[0])
    assert check(build(2, ("swap", 0, 1)), Equivalent(Kraus([np.eye(4)[::2], np.eye(4)[1::2]])))


def test_an_isometry_has_its_input_on_the_first_qubits():
    matrix = random_unitary(8, seed=1).data[:, :2]
    circuit = QuantumCircuit(3).compose(Isometry(matrix, 0, 0))
    assert check(circuit, Equivalent(matrix), atol=1e-10, global_phase="check")
    assert check(circuit, Equivalent(matrix), global_phase="check")
    assert check(circuit.reverse_bits(), Equivalent(1j * matrix), qubits=[2, 1, 0])
    assert "global phase" in check(circuit, Equivalent(1j * matrix), global_phase="check").reason
    assert "|00+>" in check(circuit, Equivalent(matrix * [1, -1])).reason
    assert check(circuit, Equivalent(matrix[:, :1]))


def test_measurements_count_and_phases_before_them_do_not():
    measured = ghz(2, ("measure_all",))
    assert check(ghz(2, ("t", 0), ("cz", 0, 1), ("measure_all",)), Equivalent(measured))
    assert "only the reference ends in measurements" in str(check(ghz(2), Equivalent(measured)))
    assert "ends in measurements" not in str(
        check(ghz(2, ("measure_all",), ("h", [0, 1])), Equivalent(measured))
    )
    assert "only the circuit ends in measurements" in str(check(measured, Equivalent(ghz(2))))
    swapped = build(2, ("swap", 0, 1), ("measure", [0, 1], [0, 1]), clbits=2)
    assert check(build(2, ("measure", [0, 1], [1, 0]), clbits=2), Equivalent(swapped))
    straight = check(build(2, ("measure", [0, 1], [0, 1]), clbits=2), Equivalent(swapped))
    assert re.search(r"(01|10)  expected 1.000000, got 0.000000", str(straight))
    reading = build(1, ("measure", 0, 0), clbits=1)
    assert "difference is in the qubits" in str(
        check(reading.compose(build(1, ("x", 0))), Equivalent(reading))
    )


def test_qubits_and_initial_narrow_the_comparison():
    moved = teleportation()
    moved.swap(0, 2)
    assert check(moved, Equivalent(QuantumCircuit(1)), qubits=[0])
    assert not check(teleportation(crossed=True), Equivalent(teleportation()))
    assert check(ghz(2, ("h", 1)), Equivalent(ghz(2)), qubits=[0])
    assert check(ghz(2, ("h", 1)), Equivalent(Operator(ghz(2))), qubits=[0])
    assert not check(ghz(2, ("h", 1)), Equivalent(Operator(ghz(2))), qubits=[1])
    fresh = build(2, ("reset", 0), ("cx", 1, 0))
    assert [
        bool(check(build(2, ("cx", 1, 0)), Equivalent(fresh), initial=i)) for i in ("+0", "0+", None)
    ] == [True, False, False]
    assert check(build(2, ("cx", 1, 0)), Equivalent(CXGate()), qubits=[1, 0], initial="10")


def test_unbound_parameters_stand_for_all_values():
    ansatz = efficient_su2(3, reps=1)
    verdict = check(transpile(ansatz, LINE, seed_transpiler=0), Equivalent(ansatz))
    assert verdict.passed
    assert "33 random and 11 special" in verdict.notes[0]
    assert "chance of 0.0001" in verdict.notes[0]
    reference = build(1, ("rx", THETA, 0), ("rz", PHI, 0))
    wrong = build(1, ("rx", abs(THETA), 0), ("rz", PHI, 0))
    verdict = check(wrong, Equivalent(reference))
    values = ast.literal_eval(re.search(r"parameters=(\{.*\})", str(verdict))[1])
    assert values["theta"] < 0
    assert f"with phi = {values['phi']}" in verdict.reason
    assert check(wrong, Unitary(reference), parameters=values).fidelity == verdict.fidelity
    assert check(wrong, Equivalent(reference), parameters={"theta": 1})
    assert check(build(1, ("rz", THETA, 0), ("rz", -THETA, 0)), Equivalent(build(1)))


class Shortcut(Gate):
    """RX, but for a wrong special case."""

    def __init__(self, angle):
        super().__init__("shortcut", 1, [angle])

    def _define(self):
        (angle,) = self.params
        self.definition = build(1, ("z", 0) if angle == np.pi else ("rx", angle, 0))


def test_counts_alone_never_pass_for_all_values():
    turn = build(1, ("rx", THETA, 0))
    assert check(turn, Equivalent(turn), **ALONE).outcome == "undecided"
    assert check(turn.compose(build(1, ("x", 0))), Equivalent(turn), **ALONE).outcome == "bug"


def test_special_values_are_tried_and_impossible_ones_are_not_counted():
    assert "theta = 3.14159" in check(Shortcut(THETA), Equivalent(build(1, ("rx", THETA, 0)))).reason
    root = build(1, ("rx", (THETA - 0.2).log() + (1 - THETA).log(), 0))
    verdict = check(root, Equivalent(root))
    assert verdict.passed
    assert 5 < int(re.search(r"(\d+) random", verdict.notes[0])[1]) < 33


@pytest.mark.parametrize("angle", [lambda x: x.arccos(), lambda x: (x + 1).log() * (1 - x) ** 0.5])
def test_angles_with_a_narrow_domain_are_tried_all_over_it(angle):
    a, b = Parameter("a"), Parameter("b")
    right = build(1, ("ry", angle(a), 0), ("ry", angle(b), 0))
    assert check(build(1, ("ry", angle(abs(a)), 0), ("ry", angle(b), 0)), Equivalent(right)).outcome == "bug"
    swapped = build(1, ("ry", angle(b), 0), ("ry", angle(a), 0))
    assert "took 33 random" in str(check(swapped, Equivalent(right)))


def test_a_vector_of_parameters_keeps_its_names_through_openqasm():
    ansatz = efficient_su2(2, reps=1)
    assert check(qasm3.dumps(ansatz), Equivalent(ansatz))
    for values in ({"θ": range(8)}, {f"_θ_{index}_": index for index in range(8)}):
        assert check(qasm3.dumps(ansatz), ansatz.assign_parameters(range(8)), parameters=values)


def test_a_measurement_whose_result_is_dropped_still_counts():
    dephase = Equivalent("qubit q; measure q;")
    assert check("qubit q; z q; measure q;", dephase)
    assert check("qubit q; x q; measure q;", dephase).outcome == "bug"
    assert check("qubit q;", dephase).outcome == "bug"


def test_the_bits_of_a_references_subroutine_are_not_compared():
    reference = "def read(qubit a) -> bit { return measure a; } qubit q; bit c = read(q);"
    circuit = "qubit q; bit[2] c; c[0] = measure q; x q; c[1] = measure q; x q;"
    assert check(circuit, Equivalent(reference))


def test_wide_circuits_with_and_without_measurements(monkeypatch):
    assert check(ghz(30, ("t", 3), ("measure_all",)), Equivalent(ghz(30, ("measure_all",))))
    without_engines(monkeypatch, "PauliRotations", "StabilizerProcessWithRotations")
    device = GenericBackendV2(32, coupling_map=[[q, q + 1] for q in range(31)], seed=1)
    wide = QuantumCircuit(30, 30).compose(chain(30, 1))
    assert check(transpile(wide, device, seed_transpiler=0), Equivalent(wide))
    wide.measure(range(30), range(30))
    assert check(transpile(wide, device, seed_transpiler=0), Equivalent(wide))
    flipped = check(build(30, ("x", 3), clbits=30).compose(wide), Equivalent(wide))
    assert "clbit 3 should have the mean 0.9211, and has -0.9211" in flipped.diagnosis[0]
    with pytest.raises(UsageError, match="Before their final measurements they differ"):
        check(ghz(30, ("t", 3), ("measure_all",)), Equivalent(ghz(30, ("measure_all",))))
    dynamic = QuantumCircuit(12, 2).compose(chain(12, 1))
    right, wrong = (dynamic.compose(teleportation(crossed=crossed), [3, 7, 11]) for crossed in (False, True))
    assert [check(one, Equivalent(right)).outcome for one in (right, wrong)] == ["pass", "bug"]


def test_wide_dynamic_circuits_are_proved_or_told_apart():
    device = GenericBackendV2(32, coupling_map=[[q, q + 1] for q in range(31)], control_flow=True, seed=1)
    right, wrong = (
        QuantumCircuit(30, 2).compose(chain(30, 1)).compose(teleportation(crossed=crossed), [3, 5, 6])
        for crossed in (False, True)
    )
    for circuit in (right, wrong):
        circuit.reset(3)
    outcomes = [
        check(transpile(c, device, seed_transpiler=0), Equivalent(right)).outcome for c in (right, wrong)
    ]
    assert outcomes == ["pass", "bug"]


def test_the_ways_for_wide_circuits_never_contradict_the_matrices():
    proved = told = 0
    for seed in range(24):
        generator = Generator(random.Random(seed))
        generator.kinds = lambda depth: ["gate"] + ["measure", "reset", "if_test", "switch"] * (not depth)
        generator.block(7)
        generator.circuit.id(range(generator.width))
        pair = [generator.circuit.copy_empty_like(), generator.circuit]
        pair[0].data = [one for index, one in enumerate(pair[1].data) if index != seed % 7]
        own, due = (read_program(circuit, Binding(), "") for circuit in pair)
        verdict = check(pair[0], Equivalent(pair[1]))
        clbits = sorted(due.written and due.written | own.written)
        sides = (Process.of(one, one.inputs, one.outputs, clbits, []) for one in (own, due))
        question = SameProcess(*sides, Tolerance(1e-6))
        with contextlib.suppress(Unfit):
            proved += Deferral().answer(question, math.inf).value.holds
            assert verdict.passed, seed
        with contextlib.suppress(Unfit):
            told += not Parities().answer(question, math.inf).value.holds
            assert not verdict.passed, seed
    assert min(proved, told) >= 3


def test_counts_show_a_channel_an_isometry_and_clbits():
    verdict = check(damping(0.5), Equivalent(kraus_damping(0.5)), qubits=[0], backend="fake_manila")
    assert verdict.passed
    assert 0 < verdict.device_error < 0.25
    assert check(teleportation(), Equivalent(teleportation()), backend="fake_manila")
    outcomes = [
        check(damping(p), Equivalent(kraus_damping(0.5)), qubits=[0], **ALONE).outcome for p in (0.5, 0.9)
    ]
    assert outcomes == ["pass", "bug"]
    copy = Equivalent(np.eye(4)[:, [0, 3]])
    assert [check(build(2, ("cx", 0, 1), (gate, 1)), copy, **ALONE).outcome for gate in ("id", "z")] == [
        "pass",
        "bug",
    ]
    reading = build(1, ("h", 0), ("measure", 0, 0), clbits=1)
    assert check(reading.compose(build(1, ("id", 0))), Equivalent(reading), **ALONE)
    assert check(reading, Equivalent(reading.compose(build(1, ("id", 0)))), **ALONE)
    assert check(reading, Equivalent(reading.compose(build(1, ("x", 0)))), **ALONE).outcome == "bug"
    assert check(reading, Equivalent(build(1, ("h", 0))), **ALONE).outcome == "bug"
    assert check(build(1, ("h", 0)), Equivalent(reading), **ALONE).outcome == "bug"


@pytest.mark.parametrize(
    ("reference", "arguments", "message"),
    [
        (ghz(3), {}, "acts on 3 qubits"),
        (ghz(1), {}, "qubits="),
        (ghz(1), {"qubits": [0], "initial": 0}, "Leave initial out"),
        (ghz(1), {"qubits": [0], "global_phase": "check", "atol": 1e-8}, "no global phase"),
        (np.eye(4)[:2], {}, "transpose"),
        (np.ones((4, 2)), {}, "not an isometry"),
        (np.eye(3), {}, "powers of 2"),
        ([1, 0, 0, 0], {}, "shape"),
        (Statevector([1, 0, 0, 0]), {}, "no wrapper"),
        (Kraus([np.eye(4) / 2]), {}, "preserve the trace"),
        (Choi(np.eye(4)[[0, 2, 1, 3]]), {"qubits": [0]}, "completely positive"),
        (Kraus([np.full((4, 4), np.nan)]), {}, "NaN"),
        (build(2, ("rx", PHI, 0)), {}, "matched by name"),
    ],
)
def test_bad_input(reference, arguments, message):
    with pytest.raises(UsageError, match=message):
        check(build(2, ("rx", THETA, 0)), Equivalent(reference), **arguments)
