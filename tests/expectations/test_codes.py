"""`Stabilizers`, `Flows` and `Detectors`."""

import numpy as np
import pytest
import stim
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import PauliProductMeasurement
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Pauli, PauliList
from qiskit.transpiler import CouplingMap
from qiskit_aer.noise import NoiseModel, ReadoutError

from benchmarks.codes import families
from benchmarks.codes.circuits import generated, long_range_cx
from benchmarks.codes.specifications import SPECIFICATIONS, repetition_detectors
from pytest_qomino import Detectors, Flows, PostSelected, Stabilizers, UsageError, check
from pytest_qomino._gate_calls.recording import recording
from tests.twins import parities
from tests.twins.circuits import build
from tests.twins.engines import without_engines

BELL = build(2, ("h", 0), ("cx", 0, 1))


def at_distance(expected, distance, **more):
    return Detectors(expected.detectors, observables=expected.observables, distance=distance, **more)


@pytest.mark.parametrize("kind", parities.KINDS)
@pytest.mark.parametrize(
    "left_out",
    [
        ("Statevector", "MatrixProductState", "LightCone", "FlowsByMatrices"),
        (
            "StabilizerState",
            "StabilizerStateWithRotations",
            "StabilizerFlows",
            "StabilizerFlowsWithRotations",
        ),
    ],
)
def test_each_kind_agrees_with_density_matrices(kind, left_out, monkeypatch):
    without_engines(monkeypatch, *left_out)
    cases = [parities.KINDS[kind](seed) for seed in range(40)]
    labels = [label for _, _, label in cases]
    assert [check(circuit, expected).outcome for circuit, expected, _ in cases] == labels
    assert min(labels.count("pass"), labels.count("bug")) >= 8


@pytest.mark.parametrize("family", SPECIFICATIONS)
def test_each_family_meets_its_specification(family):
    arguments, expected, _ = SPECIFICATIONS[family]
    verdict = check(getattr(families, family)(*arguments), expected)
    assert (verdict.outcome, verdict.proved) == ("pass", True)


def test_every_form_of_a_stabilizer_has_qubit_0_where_its_library_has():
    circuit = build(3, ("x", 0), ("h", 2))
    for pauli in ("-XIZ", "-Z0*X2", " - X2 * Z0", Pauli("-XIZ"), stim.PauliString("-Z_X")):
        assert check(circuit, Stabilizers(pauli))
    assert check(circuit, Stabilizers(PauliList(["XII", "IZI"])))
    assert check(circuit, Stabilizers(["-IZ", "X1"]), qubits=[0, 2]).passed
    assert check(circuit, Stabilizers(["ZIX"])).outcome == "bug"


def test_stabilizers_after_post_selection():
    circuit = build(3, ("h", 0), ("cx", 0, 1), ("cx", 0, 2))
    assert check(circuit, PostSelected(Stabilizers(["-Z1", "-Z2"]), given={0: "1"}))
    with pytest.raises(UsageError, match="whose bit is given"):
        check(circuit, PostSelected(Stabilizers(["Z0"]), given={0: "1"}))


@pytest.mark.parametrize(
    ("circuit", "expected", "reason", "clue"),
    [
        (BELL, Stabilizers(["ZZ", "YY"]), "the stabilizer YY has the value -1.", "Only its sign"),
        (
            BELL,
            Stabilizers(["ZI", "IZ"]),
            "is random. In all, 2 of the 2 stabilizers",
            "X on qubit 0, which starts",
        ),
        (build(1, ("ry", 0.2, 0)), Stabilizers("Z"), "has the mean 0.980066578", "ry(0.2) on qubit 0"),
        (BELL, Flows("X0 -> X1"), "the flow X0 -> X1 does not hold", "it is X1 there"),
        (build(1, ("measure", 0, 0), clbits=1), Flows("X0 -> X0"), "does not hold", "measure on qubit 0"),
        (
            build(1, ("x", 0), ("measure", 0, 0), clbits=1),
            Detectors([[0]]),
            "detector 0 (clbit 0) is always odd",
            "sign",
        ),
        (
            build(2, ("reset", 1), ("h", 1), ("measure", [0, 1], [0, 1]), clbits=2),
            Detectors([[0]], observables=[[0, 1]]),
            "observable 0 (clbits 0, 1) is random",
            "instruction 0: reset on qubit 1",
        ),
    ],
)
def test_a_failure_says_what_and_why(circuit, expected, reason, clue):
    verdict = check(circuit, expected)
    assert reason in verdict.reason
    assert clue in verdict.diagnosis[0]
    assert verdict.suspects


def test_flows_of_stim_and_with_chosen_bits():
    circuit = stim.Circuit("H 0\nMPP X0*Y1\nCX rec[-1] 2\nS 2\nMRX 1")
    assert check(circuit, Flows(*circuit.flow_generators()))
    assert check(circuit, Flows("Z0*Y1 -> rec[-2]", "Z0*Y1 -> 1 xor rec[0]"))
    assert check(circuit, Flows("Z0*Y1 -> rec[1]"), clbits=[1, 0])
    assert check(long_range_cx(8), Flows("X0 -> X0*X1", "Y1 -> Z0*Y1"), qubits=[0, 7])
    assert check(long_range_cx(8), Flows("X0 -> X0*X7")).outcome == "bug"


def test_detectors_of_registers_and_clbits():
    circuit = build(2, ("x", 0), ("measure_all",))
    assert check(circuit, Detectors([Detectors.odd(circuit.cregs[0]), [circuit.clbits[1]]]))
    assert check(circuit, Detectors([[0]]), clbits=[1])
    assert check(circuit, Detectors([circuit.cregs[0]])).outcome == "bug"


def test_a_flow_that_breaks_on_one_input_in_a_million_does_not_pass():
    circuit = QuantumCircuit(22, 21)
    circuit.measure(range(21), range(21))
    body = build(1, ("x", 0), clbits=21)
    for clbit in range(21):
        outer = QuantumCircuit(1, 21)
        outer.if_test((outer.clbits[clbit], 1), body, [0], range(21))
        body = outer
    circuit.compose(body, [21], inplace=True)
    with pytest.raises(UsageError, match=r"nearly every input.*not Clifford is instruction 21: if_else"):
        check(circuit, Flows("Z21 -> Z21"))


def test_other_gates_are_followed_or_named():
    circuit = build(40, ("t", range(40)), ("cx", range(39), range(1, 40)))
    assert check(circuit, Flows("Z0*Z1 -> Z1"))
    with pytest.raises(UsageError, match="not Clifford is instruction 0: t on qubit 0"):
        check(circuit, Flows(f"X0 -> {'*'.join(f'X{k}' for k in range(0, 40, 2))}", "X0 -> X0"))
    gates = [("h", 0), ("cx", 0, 1), ("t", 1), ("cx", 0, 1), ("tdg", 0), ("h", 0)]
    memory = build(2, *gates, ("measure", 0, 0), clbits=1)
    assert check(memory, Detectors([], observables=[[0]]))
    with pytest.raises(UsageError, match="instruction 4: tdg on qubit 0 is not Clifford"):
        check(memory, Detectors([], observables=[[0]], distance=1))


@pytest.mark.parametrize("level", [1, 3])
def test_a_routed_code(level):
    circuit, expected = generated("surface_code:rotated_memory_z", 3)
    device = GenericBackendV2(25, coupling_map=CouplingMap.from_grid(5, 5), seed=1)
    routed = transpile(circuit, device, optimization_level=level, seed_transpiler=0)
    assert check(routed, expected)
    assert check(routed, at_distance(expected, 1))
    assert "the distance is" in check(routed, at_distance(expected, 4)).reason


@pytest.mark.parametrize("basis", [["rz", "sx", "x", "cz"], ["rz", "sx", "x", "ecr"]])
@pytest.mark.parametrize(
    ("name", "size", "distance"), [("surface_code:rotated_memory_z", 3, 3), ("color_code:memory_xyz", 5, 3)]
)
def test_a_transpiled_code_keeps_its_distance(name, size, distance, basis):
    circuit, expected = generated(name, size, 2)
    compiled = transpile(circuit, basis_gates=basis, optimization_level=2, seed_transpiler=1)
    outcomes = [check(compiled, at_distance(expected, claim)).outcome for claim in (distance, distance + 1)]
    assert outcomes == ["pass", "bug"]


def test_rotations_that_are_undone_across_a_gate_leave_the_distance():
    circuit = build(
        3, ("rx", 0.3, 1), ("rz", 0.2, 0), ("cx", 0, 1), ("swap", 1, 2), ("rx", -0.3, 2), clbits=3
    )
    circuit.measure(range(3), range(3))
    assert check(circuit, Detectors([[0, 2], [1]], observables=[[0]], distance=1))
    assert "distance is 1" in check(circuit, Detectors([[0, 2], [1]], observables=[[0]], distance=2)).reason


@pytest.mark.parametrize(
    ("name", "size", "distance"),
    [
        ("repetition_code:memory", 7, 7),
        ("surface_code:rotated_memory_x", 5, 5),
        ("surface_code:unrotated_memory_z", 3, 3),
        ("color_code:memory_xyz", 3, 2),
        ("color_code:memory_xyz", 5, 3),
    ],
)
def test_stims_codes_have_stims_distance(name, size, distance):
    code = stim.Circuit.generated(name, distance=size, rounds=3)
    assert check(code, Detectors.from_stim(code, distance=distance)).proved
    verdict = check(code, Detectors.from_stim(code, distance=distance + 1))
    assert verdict.outcome == "bug"
    assert f"{distance}, not {distance + 1}" in verdict.reason
    assert len(verdict.diagnosis) == distance


def test_hook_errors_are_listed_with_their_lines(monkeypatch):
    arguments, expected, _ = SPECIFICATIONS["surface_memory"]
    rows, columns = families.ROWS, families.COLUMNS
    monkeypatch.setattr(families, "ROWS", columns)
    monkeypatch.setattr(families, "COLUMNS", rows)
    with recording(lambda file: "families.py" if file == families.__file__ else None):
        verdict = check(families.surface_memory(*arguments), expected)
    assert "the distance is 3, not 5" in verdict.reason
    assert all("(families.py:" in line for line in verdict.diagnosis)
    assert "cx" in verdict.suspects[0].gate


def test_a_library_instruction_is_one_place_for_faults_and_a_sub_circuit_is_not():
    expected = Detectors([[0], [1, 2]], observables=[[1]], distance=2)
    whole, own = QuantumCircuit(2, 3), QuantumCircuit(2, 3)
    whole.append(PauliProductMeasurement(Pauli("ZZ")), [0, 1], [0])
    own.append(build(2, ("z", 0), ("z", 1)).to_gate(), [0, 1])
    own.measure(0, 0)
    for circuit in (whole, own):
        circuit.measure([0, 1], [1, 2])
    assert "X on qubit 0 and X on qubit 1" in check(whole, expected).diagnosis[0]
    assert check(own, expected)


def test_a_flipped_result_misleads_the_feed_forward():
    circuit = build(4, ("measure", 3, 3), clbits=4)
    with circuit.for_loop(range(3)), circuit.if_test((circuit.clbits[3], 1)):
        circuit.x([0, 1, 2])
    circuit.measure(range(3), range(3))
    assert check(circuit, Detectors([[0, 1], [1, 2], [3]], observables=[[0]], distance=3))
    assert (
        "distance is 1" in check(circuit, Detectors([[0, 1], [1, 2]], observables=[[0]], distance=3)).reason
    )


def misreading(chance):
    model = NoiseModel()
    model.add_all_qubit_readout_error(ReadoutError([[1 - chance, chance], [chance, 1 - chance]]))
    return model


def test_the_device_error_is_that_of_a_majority_vote():
    circuit = build(3, ("x", range(3)), ("measure", range(3), range(3)), clbits=3)
    code = Detectors([[0, 1], [1, 2]], observables=[Detectors.odd([0])])
    verdict = check(circuit, code, backend=misreading(0.1), shots=8000)
    low, high = verdict.device_error_interval
    assert verdict.passed
    assert low < 3 * 0.1**2 * 0.9 + 0.1**3 < high < low + 0.01
    for limit, outcome in ((0.06, "pass"), (0.01, "noise")):
        expected = at_distance(code, 3, max_logical_error=limit)
        assert check(circuit, expected, backend=misreading(0.1)).outcome == outcome


def test_a_longer_repetition_code_does_better_on_a_device():
    errors = [
        check(
            families.repetition_memory(d, 2),
            repetition_detectors(d, 2, is_one=True),
            backend="fake_fez",
            shots=3000,
        )
        for d in (2, 5)
    ]
    assert all(errors)
    assert errors[1].device_error_interval[1] < errors[0].device_error_interval[0]


def test_a_colour_code_is_refused_on_a_device():
    with pytest.raises(
        UsageError, match=r"Matching cannot decode this code: instruction .* flips \d detectors"
    ):
        check(*generated("color_code:memory_xyz", 3, 2), backend="fake_fez")


def test_stabilizers_and_flows_on_a_device():
    measured = build(2, ("h", 0), ("cx", 0, 1), ("measure", 0, 0), ("h", 0), ("measure", 1, 1), clbits=2)
    flows = Flows("1 -> rec[0] xor rec[1]", "1 -> X0*Z1", "1 -> Z1 xor rec[1]", zeros=[0, 1])
    for circuit, expected in (
        (BELL, Stabilizers(["XX", "-YY", "ZZ"])),
        (BELL, Flows("Y0 -> -Y0*X1", "Z0 -> X0*X1", "X0*Y1 -> Y1")),
        (long_range_cx(4), Flows("X0 -> X0*X3", "Z3 -> Z0*Z3", zeros=[1, 2])),
        (measured, flows),
        (measured, Detectors([[0, 1]])),
    ):
        verdict = check(circuit, expected, backend="fake_manila")
        assert verdict.passed
        assert verdict.device_error < 0.3
    assert check(BELL, Stabilizers("ZZ"), backend=misreading(0.5)).outcome == "noise"


def test_counts_alone():
    alone = {"backend": "fake_manila", "exact": False}
    assert check(BELL, Stabilizers(["XX", "ZZ"]), **alone).outcome == "pass"
    assert check(BELL, Stabilizers(["XX", "YY"]), **alone).outcome == "bug"
    assert check(BELL, Flows("Z0 -> X0*X1"), **alone).outcome == "undecided"
    assert check(BELL, Flows("Z0 -> X0"), **alone).outcome == "bug"
    code = Detectors([[0, 1], [1, 2]], observables=[[0]])
    assert check(build(3, ("measure", range(3), range(3)), clbits=3), code, **alone).outcome == "pass"
    wrong = build(3, ("x", 1), ("measure", range(3), range(3)), clbits=3)
    assert check(wrong, code, **alone).outcome == "bug"
    with pytest.raises(UsageError, match="Counts cannot show a distance"):
        check(wrong, at_distance(code, 3), **alone)


ONE_CLBIT = build(1, ("measure", 0, 0), clbits=2)
BAD_INPUTS = [
    (lambda: Stabilizers([]), "no Pauli string"),
    (lambda: Stabilizers(3), "no list"),
    (lambda: Stabilizers([None]), "no Pauli string"),
    (lambda: Stabilizers(["II"]), "identity"),
    (lambda: Stabilizers(["iXX"]), "cannot read 'iXX'"),
    (lambda: Stabilizers([stim.PauliString("iX")]), "cannot read"),
    (lambda: Stabilizers(["X0*Z0"]), "qubit 0 twice"),
    (lambda: Stabilizers(["XX", "Z"]), "lengths"),
    (lambda: check(BELL, Stabilizers(["XXX"])), "3 qubits"),
    (lambda: check(BELL, Stabilizers(["X2"])), "names qubit 2, but the circuit has 2 qubits"),
    (lambda: check(BELL, Stabilizers(["XX", "Z0"])), "XX and Z0, which anticommute"),
    (lambda: Flows(), "no flow"),
    (lambda: Flows(["X0 -> X0"]), "collection"),
    (lambda: Flows("X0"), "one '->'"),
    (lambda: Flows("XX -> ZZ"), "'XX' is no letter"),
    (lambda: Flows("X0 -> X0 xor obs[0]"), "no rec"),
    (lambda: Flows("1 -> 1"), "says nothing"),
    (lambda: check(BELL, Flows("X0 -> X0", zeros=[0])), "in zeros"),
    (lambda: check(BELL, Flows("X0 -> X0", zeros=[5])), "zeros names qubit 5"),
    (lambda: check(BELL, Flows("Z0 -> rec[0]")), "names clbit 0, but the circuit has 0 clbits"),
    (lambda: check(BELL, Flows("Z0 -> Z0"), initial="01"), "chooses the inputs"),
    (lambda: Detectors([]), "no clbit"),
    (lambda: Detectors([0, 1]), "no list of clbits"),
    (lambda: Detectors([[-1]]), "index from 0"),
    (lambda: Detectors([[0.5]]), "index from 0"),
    (lambda: Detectors(stim.Circuit()), "from_stim"),
    (lambda: Detectors([[0]], distance=3), "observables="),
    (lambda: Detectors([[0]], observables=[[1]], distance=0), "distance=0"),
    (lambda: Detectors([[0]], observables=[[1]], max_logical_error=np.nan), "max_logical_error=nan"),
    (lambda: check(ONE_CLBIT, Detectors([[2]])), "names clbit 2"),
    (lambda: check(ONE_CLBIT, Detectors([[0, 1]])), "never writes clbit 1"),
    (lambda: check(ONE_CLBIT, Detectors([[0]]), qubits=[0]), "about clbits"),
]


@pytest.mark.parametrize(("make", "message"), BAD_INPUTS, ids=[message for _, message in BAD_INPUTS])
def test_bad_input(make, message):
    with pytest.raises(UsageError, match=message):
        make()


def test_gates_under_a_condition_that_spread_a_fault_give_no_distance():
    circuit = QuantumCircuit(4, 4)
    circuit.x(3)
    circuit.measure(3, 3)
    with circuit.if_test((circuit.clbits[3], 1)):
        circuit.cx([0, 1, 1, 0], [1, 2, 2, 1])  # The identity, but one fault in it flips two qubits.
    circuit.measure(range(3), range(3))
    with pytest.raises(UsageError, match="does more than Pauli gates"):
        check(circuit, Detectors([[0, 1], [1, 2]], observables=[[0]], distance=3))


@pytest.mark.parametrize(
    ("expected", "message"),
    [
        (Detectors([[0, 0]]), "each of its clbits twice"),
        (Detectors([[0, 1]], observables=[[0, 0]], distance=9), "each of its clbits twice"),
        (Flows("Z1 -> rec[-1]"), r"For the first: rec\[2\]. For the second: rec\[1\]"),
    ],
)
def test_a_parity_that_cannot_fail_or_has_two_readings_is_refused(expected, message):
    circuit = QuantumCircuit(2, 3)
    circuit.measure([0, 1], [0, 1])
    with pytest.raises(UsageError, match=message):
        check(circuit, expected)
