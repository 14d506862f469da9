"""`PostSelected` and `BlockEncoding`."""

import random

import numpy as np
import pytest
from qiskit import QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit.random import random_circuit
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import DensityMatrix, Operator, Pauli, SparsePauliOp, random_statevector
from qiskit_aer import AerSimulator

from pytest_qomino import (
    BlockEncoding,
    Distribution,
    Expectation,
    MostLikely,
    PostSelected,
    Unitary,
    UsageError,
    check,
)
from tests.twins.circuits import BELL, build, chain, ghz
from tests.twins.twin import Generator, embedded, reduced

LINE = GenericBackendV2(5, coupling_map=[[q, q + 1] for q in range(4)], seed=1)
PARITY = build(3, ("h", [0, 1]), ("cx", 0, 2), ("cx", 1, 2))  # Where qubit 2 reads 0, a Bell pair.
ODD_PARITY = PARITY.compose(build(3, ("x", 0)))
LCU = build(2, ("ry", 2 * np.arctan(0.5), 1), ("x", 1), ("cx", 1, 0), ("x", 1), ("cz", 1, 0))
LCU.ry(-2 * np.arctan(0.5), 1)
FOUR_X_AND_Z = SparsePauliOp(["X", "Z"], [4, 1])
INNER = [BELL, Distribution({"00": 0.5, "11": 0.5}), MostLikely("00", "11"), Expectation("ZZ", 1)]


@pytest.mark.parametrize("seed", range(24))
def test_post_selection_agrees_with_the_twin(seed):
    choose = random.Random(seed)
    while (generator := Generator(choose)).width < 2:
        pass
    circuit, width, run = generator.circuit, generator.width, generator.block(choose.randint(1, 6))
    circuit.x(range(width))
    circuit.x(range(width))
    start = random_statevector(2**width, seed=seed).data
    density = sum(run({0: np.outer(start, start.conj())}).values())
    chosen, *others = generator.qubits(width)
    bit, qubits = choose.randrange(2), others[: choose.randint(1, len(others))]
    keep = embedded(np.diag(np.arange(2) == bit), [chosen], width)
    left = reduced(keep @ density @ keep, qubits, width)
    chance = left.trace().real

    def judged(expected, probability=chance):
        selected = PostSelected(expected, {chosen: bit}, probability)
        return check(circuit, selected, initial=start, qubits=qubits, parameters=generator.parameters)

    if chance < 1e-20:
        assert "never" in judged(0, None).reason
        return
    left /= chance
    assert judged(0).fidelity == pytest.approx(left[0, 0].real, abs=1e-8)
    assert judged(DensityMatrix(left))
    assert judged(Distribution(left.diagonal().real))
    assert not judged(Distribution(left.diagonal().real), chance * 0.998)
    pauli = Pauli("Y" * len(qubits))
    assert judged(Expectation(pauli, mean := (left @ pauli.to_matrix()).trace().real))
    assert not judged(Expectation(pauli, mean + 1e-4))


@pytest.mark.parametrize("inner", INNER, ids=lambda inner: type(inner).__name__)
def test_each_inner_kind_exactly_and_from_counts(inner):
    expected = PostSelected(inner, {2: "0"}, probability=0.5)
    assert check(ODD_PARITY, expected).outcome == "bug"
    verdict = check(PARITY, expected, backend="fake_manila")
    assert verdict.passed
    assert 0 < verdict.device_error < 0.35
    assert verdict.looks[0].stage == "post-selection"
    alone = {"exact": False, "backend": LINE}  # Quieter: among kept shots no readout error is undone.
    assert check(PARITY, expected, **alone)
    wrong = check(ODD_PARITY, expected, **alone)
    assert wrong.outcome == "bug"
    assert wrong.shots <= 8192


def test_counts_show_a_wrong_probability_and_a_limit_on_the_error():
    assert check(PARITY, PostSelected(BELL, {2: 0}, 0.9), exact=False, backend="fake_manila").outcome == "bug"
    noiseless = {"exact": False, "backend": AerSimulator(), "max_device_error": 0}
    assert [check(PARITY, PostSelected(BELL, {2: 0}, p), **noiseless).outcome for p in (0.5, 0.58)] == [
        "pass",
        "bug",
    ]
    assert check(PARITY, PostSelected(BELL, {2: 0}), oracle="paper", backend="fake_manila")
    limited = check(PARITY, PostSelected(BELL, {2: 0}), backend="fake_manila", max_device_error=0.01)
    assert limited.outcome == "noise"


def test_a_rare_success_that_noise_drowns_is_never_a_bug():
    rare = build(2, ("ry", 0.1, 1), ("cx", 1, 0))  # Misread shots outnumber the true ones.
    for seed in range(3):
        for probability in (None, np.sin(0.05) ** 2):
            expected = PostSelected("1", {1: 1}, probability)
            verdict = check(rare, expected, backend="fake_manila", exact=False, seed=seed)
            assert verdict.outcome == "undecided"
            assert verdict.shots <= 8192
    assert check(rare, expected, backend="fake_manila").outcome == "noise"
    # Nor does what the misread shots show pass.
    assert check(rare, PostSelected("0", {1: 1}), backend="fake_manila", exact=False).outcome == "undecided"


def test_keys_wiring_layouts_and_the_global_phase():
    data, flags = QuantumRegister(1), QuantumRegister(2)
    circuit = QuantumCircuit(data, flags)
    circuit.h(flags)
    circuit.cx(flags[0], data)
    for given in ({flags: "01"}, {(1, 2): 1}, {flags[0]: "1", 2: 0}, {(2, 1): "10"}):
        assert check(circuit, PostSelected("1", given, 0.25))
    crossed = build(3, ("x", 0), ("h", 2), ("measure", [0, 1, 2], [2, 1, 0]), clbits=3)
    assert check(crossed, PostSelected("10", {2: 1}))
    assert check(crossed, PostSelected("01", {2: 1}), qubits=[0, 1])
    routed = transpile(PARITY, LINE, initial_layout=[4, 0, 2], seed_transpiler=0)
    assert check(routed, PostSelected(BELL, {2: 0}, 0.5), atol=1e-10, global_phase="check")
    assert not check(PARITY, PostSelected(-np.array(BELL), {2: 0}), global_phase="check")
    assert not check(PARITY, PostSelected(BELL, {2: 0}, 0.5 + 1e-9), atol=1e-10)


def test_wide_circuits():
    assert check(ghz(80), PostSelected("1" * 79, {5: 1}, 0.5))
    assert check(ghz(80, ("h", 79)), PostSelected(ghz(79, ("z", 0)), {79: 1}))
    assert not check(ghz(80, ("h", 79)), PostSelected(ghz(79), {79: 1}))
    assert check(ghz(80), PostSelected(Expectation("Z", -1), {0: 1}), qubits=[79])
    assert check(build(101, ("h", range(100))), PostSelected("0", {tuple(range(100)): 0}, 0.5**100))
    flagged = QuantumCircuit(31).compose(chain(30, 1), range(30)).compose(build(31, ("h", 30), ("cx", 30, 0)))
    assert [bool(check(flagged, PostSelected(chain(30, 1), {30: bit}))) for bit in (0, 1)] == [True, False]


@pytest.mark.parametrize("seed", range(8))
def test_a_block_agrees_with_the_corner_of_the_matrix(seed):
    circuit, order = random_circuit(4, 5, seed=seed), random.Random(seed).sample(range(4), 4)
    circuit.ry(0.8, range(4))
    moved = QuantumCircuit(4).compose(circuit, order)
    block = 3 * Operator(circuit).data[:4, :4]

    def judged(matrix, **settings):
        return check(moved, BlockEncoding(matrix, order[2:], alpha=3), qubits=order[:2], **settings)

    assert judged(block, atol=1e-10, global_phase="check")
    assert judged(1j * block)
    assert "global phase" in judged(1j * block, global_phase="check").reason
    assert "alpha=2.7." in str(judged(0.9 * block))
    off = block + np.diag([3e-9, 0, 0, 0])
    assert [bool(judged(off, atol=atol, global_phase="check")) for atol in (0.9e-9, 1.1e-9)] == [False, True]


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("settings", [{}, {"atol": 1e-10}, {"backend": "fake_manila", "exact": False}])
def test_a_block_may_have_fewer_columns_than_rows(columns, settings):
    circuit = build(3, ("ry", 0.9, 0), ("cx", 0, 2), ("cry", 0.8, 1, 0), ("h", 2), ("t", 2))
    block = Operator(circuit).data[::2, ::2][:, :columns]
    assert check(circuit, BlockEncoding(block, [0]), **settings)
    for wrong in (block[[0, 2, 1, 3]], block / 2):
        assert not check(circuit, BlockEncoding(wrong, [0]), **settings)


def test_a_block_may_be_given_as_a_circuit():
    circuit = build(2, ("h", [0, 1]))
    assert check(circuit, BlockEncoding("qubit q; h q;", [1], 2**0.5), atol=1e-10)
    assert not check(circuit, BlockEncoding("qubit q; x q;", [1], 2**0.5))
    with pytest.raises(UsageError, match="measures"):
        check(circuit, BlockEncoding("qubit q; h q; measure q;", [1]))


def test_a_large_alpha_does_not_hide_a_wrong_block():
    faint = build(2, ("ry", np.pi - 2e-5, 1))
    assert check(faint, BlockEncoding(np.eye(2), [1], alpha=1e5))
    assert not check(faint, BlockEncoding(Pauli("X"), [1], alpha=1e5))
    assert check(faint, BlockEncoding(np.eye(2), [1], alpha=1e5), backend="fake_manila").outcome == "noise"


def test_a_block_from_counts():
    expected = BlockEncoding(FOUR_X_AND_Z, ancillas=[1], alpha=5)
    assert 0 < check(LCU, expected, backend="fake_manila").device_error < 0.2
    assert check(LCU, expected, backend="fake_manila", exact=False)
    dephased = build(2, ("z", 0)).compose(LCU)  # Each column is right but for its phase.
    assert check(dephased, expected, backend="fake_manila", exact=False).outcome == "bug"


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: PostSelected("0", {}), "Give bits by qubit"),
        (lambda: PostSelected("0", {1: 0}, 0), "above 0"),
        (lambda: PostSelected(Unitary(np.eye(2)), {1: 0}), "BlockEncoding"),
        (lambda: check(PARITY, PostSelected(BELL, {2: "00"})), "one bit for each"),
        (lambda: check(PARITY, PostSelected(BELL, {2: 2})), "one bit for each"),
        (lambda: check(PARITY, PostSelected(BELL, {3: 0})), "qubits 0 to 2"),
        (lambda: check(PARITY, PostSelected("0", {2: 0, (1, 2): 0})), "twice"),
        (lambda: check(PARITY, PostSelected("0", {(0, 1, 2): 0})), "every qubit"),
        (lambda: check(PARITY, PostSelected("000", {2: 0})), "leaves out the given qubit 2.*has 2 others"),
        (lambda: check(PARITY, PostSelected("0", {2: 0}), qubits=[2]), "both"),
        (lambda: check(ghz(2, ("reset", 1)), PostSelected("0", {1: 0})), "resetting qubit 1"),
        (lambda: check({"00": 5}, PostSelected(MostLikely("0"), {1: 0})), "give the circuit"),
        (lambda: BlockEncoding(np.eye(2), [1], alpha=0), "alpha=0"),
        (lambda: check(LCU, BlockEncoding(FOUR_X_AND_Z, [1])), "at least 4.12"),
        (lambda: check(LCU, BlockEncoding(np.eye(4), [1])), "shape"),
        (lambda: check(LCU, BlockEncoding(np.eye(4), [])), "Unitary"),
        (lambda: check(LCU, BlockEncoding("X", [1])), "Give a matrix"),
        (lambda: check(LCU, BlockEncoding(np.eye(2), [1]), initial=0), "chooses the inputs"),
        (lambda: check(PARITY, BlockEncoding(np.eye(2), [1]), qubits=[0]), "together name each"),
        (lambda: check(ghz(30), BlockEncoding(np.eye(2), range(1, 30))), "too large"),
    ],
)
def test_bad_input(attempt, message):
    with pytest.raises(UsageError, match=message):
        attempt()
