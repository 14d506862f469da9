"""Light cones against the whole circuit, exactly and under noise."""

import contextlib
import math
import random
from dataclasses import dataclass

import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import CCZGate
from qiskit.quantum_info import SparsePauliOp, Statevector, random_statevector, random_unitary
from qiskit_aer.noise import NoiseModel, amplitude_damping_error, depolarizing_error

from benchmarks.oracle.local import cubic_graph, kicked_ising, qaoa
from pytest_qomino import Distribution, Expectation, MostLikely, PostSelected, TruthTable, UsageError, check
from pytest_qomino._check import Check
from pytest_qomino._core import progress
from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.scope import Scope, entered
from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.cones import CONE_NOTE
from pytest_qomino._devices.sampling import aer
from pytest_qomino._engines import statevector
from pytest_qomino._engines.light_cone import LightCone
from pytest_qomino._exact.cones import ANY, AXES, Cones
from pytest_qomino._exact.steps import Gate
from pytest_qomino._oracles import runner, terms
from pytest_qomino._questions.runs import AboutTheEnd
from tests.twins.circuits import build, drowned, ghz
from tests.twins.engines import without_engines
from tests.twins.fakes import fake_backend


def awkward_circuit(draw, width):
    """Gates that commute with an axis, carry it or mix it; whole, decomposed and in rotated frames."""
    circuit = QuantumCircuit(width, 2)
    for _ in range(draw.randint(3, 22)):
        (a, b, c, d), angle, clbit = draw.sample(range(width), 4), draw.uniform(-3, 3), draw.randrange(2)
        kind = draw.choice(
            [
                "rzz",
                "rzz",
                "rxx",
                "cx",
                "swap",
                "chain",
                "h",
                "rx",
                "rz",
                "ccz",
                "mcx",
                "unitary",
                "measure",
                "reset",
                "if",
                "tiny",
            ]
        )
        if kind == "if":
            with circuit.if_test((clbit, 1)):
                circuit.cry(angle, a, b)
            continue
        gates = {
            "chain": [("h", a), ("cx", a, b), ("rz", angle, b), ("cx", a, b), ("swap", a, b), ("s", b)],
            "ccz": [("append", CCZGate(), [a, b, c])],
            "mcx": [("mcx", [a, b, c], d)],
            "unitary": [("unitary", random_unitary(4, seed=draw.randrange(99)), [a, b])],
            "measure": [("measure", a, clbit)],
            "tiny": [("rxx", 1e-7, a, b)],
            **{name: [(name, angle, a, b)] for name in ("rzz", "rxx")},
            **{name: [(name, a, b)] for name in ("cx", "swap")},
            **{name: [(name, angle, a)] for name in ("rx", "rz")},
            **{name: [(name, a)] for name in ("h", "reset")},
        }[kind]
        for name, *arguments in gates:
            getattr(circuit, name)(*arguments)
    circuit.id(range(width))
    return circuit


@dataclass(frozen=True, eq=False)
class SignedMean(AboutTheEnd):
    paulis: dict
    along: dict
    kept: tuple

    axes = property(lambda self: self.along)
    clbits = property(lambda self: self.kept)

    def read(self, branches, max_passes):
        return sum(
            b.state.pauli_mean(self.paulis) * (-1) ** (b.memory.clbits & len(self.kept)) for b in branches
        )


@pytest.mark.parametrize("seed", range(4))
def test_a_cone_gives_the_mean_that_the_whole_circuit_does(seed):
    draw, narrower = random.Random(seed), 0
    for _ in range(25):
        initial = {(0, 3): random_statevector(4, seed=seed), (1, 2): ghz(2, ("t", 0)), (4, 5, 6, 7): "+1r0"}
        case = Check.read(awkward_circuit(draw, 8), 0, initial, range(8), None, Settings()).assertion.case
        paulis = {wire: draw.choice("XYZZ") for wire in draw.sample(range(8), draw.randint(1, 2))}
        kept = draw.choice([(), (0,)])
        axes = {wire: draw.choice([AXES[letter], AXES[letter], ANY]) for wire, letter in paulis.items()}
        question = SignedMean(case.run, paulis, axes, kept)
        whole = statevector.Statevector().answer(question, math.inf).value
        with contextlib.suppress(Unfit):
            assert LightCone().answer(question, math.inf).value == pytest.approx(whole, abs=1e-11)
            narrower += 1
    assert narrower > 10


def one_layer_cost(size, gamma=-0.616, beta=0.393):
    """The closed form of Wang, Hadfield, Jiang and Rieffel (2018), for a cubic graph."""
    edges = cubic_graph(size, 1)
    near = [{a + b - node for a, b in edges if node in (a, b)} for node in range(size)]
    triangles = [len(near[a] & near[b]) for a, b in edges]
    first = math.sin(4 * beta) * math.sin(gamma) * math.cos(gamma) ** 2
    second = (math.cos(gamma) ** (4 - 2 * t) * (1 - math.cos(2 * gamma) ** t) for t in triangles)
    return len(edges) * first + math.sin(2 * beta) ** 2 / 2 * sum(second)


@pytest.mark.parametrize("level", [None, 1, 3])
def test_the_cost_of_a_wide_qaoa_is_checked_exactly_even_after_routing(level):
    (circuit, cost), value = qaoa(40, 1), one_layer_cost(40)
    if level:
        circuit = transpile(circuit, fake_backend("fake_torino"), optimization_level=level, seed_transpiler=1)
    assert [check(circuit, Expectation(cost, value + off)).outcome for off in (0, 1e-3)] == ["pass", "bug"]


def test_any_expectation_on_a_few_qubits_of_a_wide_circuit():
    wide, _ = kicked_ising(2)
    near = sorted(
        {24} | {q for i in wide.data for q in map(wide.qubits.index, i.qubits) if wide.qubits[24] in i.qubits}
    )
    small = QuantumCircuit(len(near))
    for instruction in wide.data:
        if set(on := [wide.qubits.index(qubit) for qubit in instruction.qubits]) <= set(near):
            small.append(instruction.operation, [near.index(qubit) for qubit in on])
    zero, one = Statevector(small).probabilities([near.index(24)])
    assert check(wide, Distribution({0: zero, 1: one}), qubits=[24])
    assert not check(wide, Distribution({0: zero + 0.01, 1: one - 0.01}), qubits=[24])
    assert check(wide, MostLikely(0), qubits=[24])
    assert check(wide, "0", qubits=[24]).fidelity == pytest.approx(zero)
    assert check(wide, TruthTable({0: 0}, inputs=[3], outputs=[24])).fidelity == pytest.approx(zero)


def test_a_cone_past_the_limits_is_refused_at_once():
    circuit, z = kicked_ising(12)
    with pytest.raises(UsageError, match="too large to simulate exactly"):
        check(circuit, Expectation(z, 0))


@pytest.mark.parametrize(
    ("expected", "qubits"),
    [("1", [4]), (Distribution({"1": 1}), [4]), (Expectation("ZIIII", -1), None), (MostLikely("1"), [4])],
)
def test_errors_outside_the_cone_do_not_count(expected, qubits):
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(0.2, 2), ["cx"])
    right = build(5, ("x", 4)).compose(drowned(200), range(4))
    for exact in (True, False):
        assert check(right, expected, qubits=qubits, backend=model, exact=exact)
    assert (
        check(right.compose(build(5, ("x", 4))), expected, qubits=qubits, backend=model, exact=False).outcome
        == "bug"
    )


def test_each_term_has_its_own_cone():
    circuit = build(6, ("x", 5), ("h", 4)).compose(drowned(30), range(4))
    both = SparsePauliOp.from_sparse_list([("Z", [5], 1), ("X", [4], 1)], 6)
    assert check(circuit, Expectation(both, 0), backend="fake_almaden", exact=False)
    assert check(circuit, Expectation(both, 1), backend="fake_almaden", exact=False).outcome == "bug"


def test_past_the_limit_of_cones_errors_elsewhere_excuse_no_mean(monkeypatch):
    monkeypatch.setattr(terms, "MAX_CONES", 1)
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(0.02, 2), ["cx"])
    expected = Expectation(SparsePauliOp.from_sparse_list([("Z", [4], 1), ("Z", [5], 1)], 6), 2)
    right = build(6, ("id", [4, 5]), ("h", 0), ("cx", 0, 1))
    assert check(right, expected, backend=model, exact=False)
    wide = QuantumCircuit(8).compose(build(6, ("ry", math.acos(0.7), [4, 5])), range(6))
    for _ in range(16):  # Side by side, so that no one path is deep.
        wide.cx([0, 2, 6], [1, 3, 7])
        wide.barrier()
    verdict = check(wide, expected, qubits=range(6), backend=model, exact=False)
    assert verdict.outcome == "undecided"
    assert "Check the observable in parts" in str(verdict)


@pytest.mark.parametrize(
    ("expected", "then"),
    [
        *((along_z, [("cx", 0, 1)]) for along_z in (Expectation("Z", 1), Distribution({"0": 1}))),
        *((any_kind, []) for any_kind in (Expectation("Z", 1), Distribution({"0": 1}), "0")),
    ],
)
def test_a_wait_on_a_partner_that_cannot_be_felt_excuses_nothing(expected, then):
    wrong = build(2, ("ry", math.acos(0.6), 0), ("cx", 0, 1), ("delay", 60, 1, "us"), *then)
    assert check(wrong, expected, qubits=[0], backend="fake_manila", exact=False).outcome == "bug"


def test_no_error_on_a_gate_that_is_not_felt_moves_the_mean():
    draw, num_left_out = random.Random(0), 0
    for _ in range(150):
        circuit = build(2, ("unitary", random_unitary(4, seed=draw.randrange(99)), [0, 1]))
        steps = [("cx", 0, 1), ("cx", 1, 0), ("cz", 0, 1), ("swap", 0, 1), ("rzz", 0.4, 0, 1)]
        steps += [(name, wire) for name in ("h", "t", "x") for wire in (0, 1)]
        block = build(2, steps[0], *draw.choices(steps, k=5))
        gates = [Gate(one.matrix, tuple(map(block.qubits.index, one.qubits))) for one in block.data]
        letter = draw.choice("XYZ")
        ((link,), observable) = Cones(gates).past({0: AXES[letter]}), SparsePauliOp("I" + letter)
        clean = Statevector(circuit.compose(block)).expectation_value(observable)
        for index in set(range(6)) - set(link.block.felt(link.after)):
            struck, num_left_out = circuit.copy(), num_left_out + 1
            for place, one in enumerate(block.data):
                struck.append(one)
                if place == index:
                    struck.unitary(random_unitary(2, seed=index), one.qubits)
            assert Statevector(struck).expectation_value(observable) == pytest.approx(clean)
    assert num_left_out > 50


@pytest.mark.parametrize(
    ("expected", "qubits"),
    [
        (Expectation("Z", 1), [1]),
        (Distribution({"0": 1}), [1]),
        (MostLikely("0"), [1]),
        ("0", [1]),
        (PostSelected(Distribution({"0": 1}), given={2: "1"}), [1]),
    ],
)
def test_a_cone_that_loses_its_neighbours_decay_keeps_no_limit(expected, qubits, monkeypatch):
    model, damping = NoiseModel(), amplitude_damping_error(0.03)
    model.add_all_qubit_quantum_error(damping.tensor(damping), "cx")
    circuit = build(5, ("x", [0, 2, 4]), *[("rzz", 0.4, a, a + 1) for _ in range(3) for a in (0, 2, 1, 3)])
    settings = {"qubits": qubits, "backend": model, "max_device_error": 0.03, "retry_budget": 1000}
    whole = check(circuit, expected, **settings)
    monkeypatch.setattr(runner, "_QUICK_SECONDS", -1)
    monkeypatch.setattr(aer, "seconds", lambda compiled, *_: 0.0 if compiled.note else 1.0)
    cut = check(circuit, expected, **settings)
    assert (whole.outcome, cut.outcome) == ("noise", "noise")
    assert cut.device_error_interval[0] < whole.device_error < cut.device_error_interval[1]
    assert "These shots are approximate" in str(cut)


def test_aer_gets_only_the_errors_of_the_qubits_that_a_circuit_uses(monkeypatch):
    model, seen, run = NoiseModel(), [], aer.run_on_aer
    for qubit in range(50):
        model.add_quantum_error(depolarizing_error(0.4, 1), "x", [qubit])
    monkeypatch.setattr(aer, "run_on_aer", lambda own, *rest: seen.append(own) or run(own, *rest))
    verdict = check(build(1, ("x", 0)), "1", backend=model, shots=4000)
    assert verdict.device_error > 0.15
    assert {len(own.to_dict()["errors"]) for own in seen} == {1}
    assert len(model.to_dict()["errors"]) == 50


def test_the_qubits_of_an_if_are_not_placed_where_no_link_leads():
    circuit = QuantumCircuit(20, 1)
    circuit.ry(0.3, [2, 4, 13, 15])
    circuit.measure(14, 0)
    for pair in ((8, 11), (0, 19), (10, 9), (10, 11), (9, 8)):
        circuit.rzz(0.3, *pair)
    with circuit.if_test((0, 1)):
        circuit.x([14, 16])
    assert check(circuit, Expectation("Z", 1), qubits=[0], backend="fake_cairo")


def test_shots_of_cones_agree_with_shots_of_the_whole_routed_circuit(monkeypatch):
    circuit, cost = qaoa(8, 1)
    settings = {"backend": "fake_auckland", "shots": 40_000, "retry_budget": 0}
    whole = check(circuit, Expectation(cost, one_layer_cost(8)), **settings)
    monkeypatch.setattr(runner, "_QUICK_SECONDS", -1)
    cut = check(circuit, Expectation(cost, one_layer_cost(8)), **settings)
    assert (CONE_NOTE in whole.notes, CONE_NOTE in cut.notes) == (False, True)
    assert whole.device_error > 0.5
    assert cut.device_error == pytest.approx(whole.device_error, abs=0.3)  # Four standard errors.


def test_a_wide_circuit_gets_a_verdict_under_noise():
    circuit, cost = qaoa(30, 1)
    verdict = check(circuit, Expectation(cost, one_layer_cost(30)), backend="fake_boston")
    assert (verdict.outcome, verdict.exact) == ("pass", True)


def test_a_refusal_under_noise_says_what_is_known():
    circuit, _ = kicked_ising(3)
    circuit.compose(circuit.inverse(), inplace=True)
    circuit.t(range(115))
    with pytest.raises(UsageError, match=r"two-qubit gates, and the stated errors predict .* exact check"):
        check(circuit, 0, backend="fake_boston", exact=False)


def test_long_work_shows_progress_and_short_work_none(monkeypatch, capfd):
    circuit, cost = qaoa(20, 1)
    without_engines(monkeypatch, "MatrixProductState")
    with entered(Scope()):
        check(ghz(2), ghz(2))
        assert capfd.readouterr().err == ""
        monkeypatch.setattr(progress, "FIRST_SECONDS", 0)
        check(circuit, Expectation(cost, 0))
    assert capfd.readouterr().err.startswith("qomino: 0 of 30 light cones, after ")
