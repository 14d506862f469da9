"""What a `Snapshot` passes, what it fails, and which files it refuses."""

import math

import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Gate, Parameter
from qiskit.circuit.library import QFTGate, efficient_su2

from pytest_qomino import Snapshot, UsageError, check
from tests.snapshots.stored import file_in, stored
from tests.twins.circuits import build, ghz, teleportation

THETA = Parameter("theta")


def test_a_rewrite_passes_with_its_cost_and_a_change_fails_with_suspects(tmp_path):
    snapshot = stored(ghz(3), tmp_path)
    same = check(ghz(3), snapshot)
    assert (same.passed, same.proved, same.cost_change) == (True, True, "")
    dearer = check(ghz(3, ("cz", 0, 2), ("cz", 2, 0)), snapshot)
    assert (dearer.passed, dearer.proved) == (True, True)
    assert dearer.cost_change == "two-qubit gates 2 to 4, gates 3 to 5, depth 3 to 5"
    wrong = check(ghz(3, ("t", 1)), snapshot)
    assert (wrong.outcome, wrong.cost_change) == ("bug", "")
    assert wrong.reason.startswith("the circuit and the snapshot differ")
    assert (wrong.suspects[0].path, wrong.suspects[0].is_repair) == ((3,), True)
    assert "--qomino-update-snapshots" in wrong.notes[-1]


def test_max_growth(tmp_path):
    def pairs(count):
        return build(2, *[("cz", 0, 1)] * count)

    snapshot = stored(pairs(20), tmp_path, max_growth=0.1)
    assert check(pairs(22), snapshot)
    assert check(pairs(2), snapshot)
    grown = check(pairs(24), snapshot)
    assert (grown.outcome, grown.suspects) == ("bug", ())
    assert "max_growth=0.1: two-qubit gates 20 to 24" in grown.reason


@pytest.mark.parametrize(
    "arguments",
    [{"max_growth": -1}, {"max_growth": "10%"}, {"max_growth": math.nan}, {"name": ""}, {"name": 1}],
)
def test_bad_arguments(arguments):
    with pytest.raises(UsageError, match="Snapshot got"):
        Snapshot(**arguments)


def test_forgotten_brackets():
    with pytest.raises(UsageError, match=r"give an instance: Snapshot\("):
        check(ghz(2), Snapshot)


def test_a_wide_circuit_passes_routed_either_way(tmp_path):
    circuit = efficient_su2(40, reps=1, entanglement="circular")
    circuit.assign_parameters([0.1 + index for index in range(160)], inplace=True)
    line = [[wire, wire + 1] for wire in range(44)]
    routed = transpile(circuit, basis_gates=["u", "cx"], coupling_map=line, seed_transpiler=1)
    assert check(routed, stored(circuit, tmp_path / "plain"))
    assert check(circuit, snapshot := stored(routed, tmp_path / "routed"))
    circuit.s(17)
    assert check(circuit, snapshot).outcome == "bug"


def test_a_gate_of_a_library_that_changes_its_meaning_is_noticed(tmp_path):
    def with_definition(definition):
        gate = QFTGate(2)
        gate.definition = definition
        return gate

    snapshot = stored(QFTGate(2), tmp_path)
    assert "qft" not in file_in(tmp_path).read_text()
    assert check(with_definition(QFTGate(2).definition.reverse_bits()), snapshot).outcome == "bug"


def test_conditions_and_phases_count(tmp_path):
    snapshot = stored(teleportation(), tmp_path / "dynamic")
    assert check(teleportation(), snapshot)
    assert check(teleportation(crossed=True), snapshot).outcome == "bug"
    snapshot = stored(QuantumCircuit(1, global_phase=0.3), tmp_path / "phase")
    assert check(QuantumCircuit(1), snapshot)
    assert check(QuantumCircuit(1), snapshot, global_phase="check").outcome == "bug"


@pytest.mark.parametrize("settings", [{}, {"exact": False, "backend": "fake_manila"}])
def test_parameters_are_swept(tmp_path, settings):
    snapshot = stored(build(1, ("rz", 2 * THETA, 0)), tmp_path)
    for same in build(1, ("rz", 2 * THETA, 0)), build(1, ("p", THETA, 0), ("p", THETA, 0)):
        verdict = check(same, snapshot, **settings)
        assert (verdict.passed, verdict.proved, verdict.shots) == (True, False, 0)
    wrong = check(build(1, ("rz", 2 * THETA.abs(), 0)), snapshot, **settings)
    assert (wrong.outcome, wrong.reason[:14]) == ("bug", "with theta = -")


def test_values_that_are_given_are_stored(tmp_path):
    circuit = build(1, ("rz", THETA, 0), ("rx", Parameter("free"), 0))
    snapshot = stored(circuit, tmp_path, parameters={"theta": 0.5})
    assert "rz(0.5) 0\nrx('free') 0" in file_in(tmp_path).read_text()
    assert check(circuit, snapshot, parameters={"theta": 0.5})
    assert not check(circuit, snapshot, parameters={"theta": 0.6})


@pytest.mark.parametrize("unbound", [None, QuantumCircuit(1)])
def test_a_gate_whose_definition_needs_values_is_not_stored_without(tmp_path, unbound):
    class Lazy(Gate):
        def __init__(self, angle):
            super().__init__("lazy", 1, [angle])

        def _define(self):
            self.definition = (
                unbound if self.is_parameterized() else build(1, ("rx", float(self.params[0]), 0))
            )

    with pytest.raises(UsageError, match="cannot be stored with its parameters unbound"):
        stored(Lazy(THETA), tmp_path)
    assert check(Lazy(0.5), stored(Lazy(THETA), tmp_path, parameters={"theta": 0.5}))


def test_initial_and_named_bits_narrow_the_comparison(tmp_path):
    toffoli = build(3, ("ccx", 0, 1, 2))
    snapshot = stored(toffoli, tmp_path / "gates", qubits=[2])
    assert check(build(3, ("ccx", 0, 1, 2), ("x", 0)), snapshot, qubits=[2])
    assert not check(QuantumCircuit(3), snapshot, qubits=[2])
    assert check(QuantumCircuit(3), snapshot, initial="001")
    assert check(toffoli, snapshot, qubits=[2, 0, 1])
    measured = build(2, ("h", 0), ("measure", [0, 1], [0, 1]), clbits=2)
    other = build(2, ("h", 0), ("x", 1), ("measure", [0, 1], [0, 1]), clbits=2)
    snapshot = stored(measured, tmp_path / "measured", clbits=[1, 0])
    assert check(measured, snapshot, clbits=[1, 0])
    assert not check(other, snapshot, clbits=[1, 0])
    crossed = build(2, ("h", 0), ("measure", [0, 1], [1, 0]), clbits=2)
    assert check(crossed, snapshot, clbits=[0, 1])
    assert not check(crossed, snapshot, clbits=[1, 0])
    assert check(other, snapshot, qubits=[0], clbits=[0])


def test_a_wide_circuit_on_one_input(tmp_path):
    circuit = QuantumCircuit(40)
    circuit.h(range(8))
    circuit.mcx(list(range(8)), 9)
    circuit.cx(range(9, 39), range(10, 40))
    snapshot = stored(circuit, tmp_path)
    borrowing = transpile(circuit, basis_gates=["u", "cx"])
    assert check(borrowing, snapshot).outcome == "bug"
    assert check(borrowing, snapshot, initial=0).proved
    circuit.z([3, 3])
    assert check(circuit, snapshot, initial="+" * 40)
    circuit.x(3)
    assert check(circuit, snapshot, initial=0).outcome == "bug"


def test_what_cannot_be_swept_or_matched_is_refused(tmp_path):
    with pytest.raises(UsageError, match="every delay in dt whole"):
        stored(build(1, ("delay", THETA, 0)), tmp_path)
    snapshot = stored(build(1, ("rz", THETA, 0)), tmp_path)
    with pytest.raises(UsageError, match=r"matched by name.*--qomino-update-snapshots"):
        check(build(1, ("rz", Parameter("phi"), 0)), snapshot)


def test_ancillas_may_come_and_go(tmp_path):
    plain = build(2, ("cz", 0, 1))
    with_ancilla = build(3, ("ccx", 1, 2, 0), ("z", 0), ("ccx", 1, 2, 0))
    snapshot = stored(plain, tmp_path / "plain")
    assert check(with_ancilla, snapshot, qubits=[1, 2])
    assert "3 qubits to compare, and the snapshot 2" in check(with_ancilla, snapshot).reason
    snapshot = stored(with_ancilla, tmp_path / "ancilla", qubits=[1, 2])
    assert check(plain, snapshot)
    assert check(QuantumCircuit(2), snapshot).outcome == "bug"


def test_results_in_new_clbits_are_a_change(tmp_path):
    circuit = build(2, ("h", 0), ("measure", [0, 1], [0, 1]), clbits=2)
    snapshot = stored(circuit, tmp_path)
    circuit.measure_all()
    verdict = check(circuit, snapshot)
    assert verdict.outcome == "bug"
    assert verdict.reason.startswith("the circuit writes the clbits [2, 3], which the snapshot lacks")
    assert check(circuit, snapshot, clbits=[0, 1]).proved


def test_what_no_engine_can_compare_passes_only_unchanged(tmp_path):
    def deep(angle):
        layer = [("ry", angle, qubit) for qubit in range(30)]
        circuit = build(30, *(layer + [("cx", q, (q + 7) % 30) for q in range(30)]) * 3, clbits=1)
        circuit.measure(0, 0)
        circuit.reset(0)
        return circuit

    snapshot = stored(deep(0.3), tmp_path)
    assert check(deep(0.3 + 1e-16), snapshot).proved
    with pytest.raises(UsageError, match=r"has changed.*too large.*--qomino-update-snapshots"):
        check(deep(0.4), snapshot)


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.rstrip(),
        lambda data: data.replace(b"\n", b" \n\n").replace(b"  ", b"\t"),
    ],
)
def test_what_git_and_editors_do_is_no_damage(tmp_path, saved):
    snapshot, path = stored(teleportation(), tmp_path), file_in(tmp_path)
    path.write_bytes(saved(path.read_bytes()))
    assert check(teleportation(), snapshot).method == "inspection"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "damaged: it does not start"),
        (lambda data: data[: data.index(b"cx 1")], "damaged: it was cut short"),
        (lambda data: data.replace(b"h 0", b"h 1"), "checksum does not fit"),
        (lambda data: b"<<<<<<< HEAD\n" + data, "merge conflict"),
        (lambda data: data.decode().encode("utf-16"), "not UTF-8"),
        (lambda data: data.replace(b"snapshot 1", b"snapshot 2"), "format 2.*Upgrade"),
    ],
)
def test_a_damaged_file_is_an_error_in_an_update_too(tmp_path, damage, message):
    snapshot, path = stored(ghz(3), tmp_path), file_in(tmp_path)
    path.write_bytes(data := damage(path.read_bytes()))
    with pytest.raises(UsageError, match=message):
        check(ghz(3), snapshot)
    with pytest.raises(UsageError, match=message):
        stored(ghz(3), tmp_path)
    assert path.read_bytes() == data


def test_a_file_of_format_1_is_read(tmp_path):
    snapshot = stored(ghz(1), tmp_path)
    file_in(tmp_path).write_text(FORMAT_1, encoding="utf-8")
    assert check(build(2, ("h", 0), ("cx", 0, 1), ("rz", THETA / 2, 1)), snapshot)


FORMAT_1 = """\
qomino snapshot 1
test 'test_it'
qubits(2)
h 0
cx 0 1
rz('theta' / 2) 1
checksum 1f3a3271f2
"""
