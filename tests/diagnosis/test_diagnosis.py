"""Failure messages, and the hints in them."""

import numpy as np
import pytest
from qiskit.circuit.library import CXGate, PauliEvolutionGate, SGate
from qiskit.quantum_info import SparsePauliOp, Statevector, random_unitary
from scipy.linalg import expm

from pytest_qomino import Distribution, MostLikely, TruthTable, Unitary, UsageError, check
from tests.twins.circuits import BELL, build, ghz

GENERIC = build(4, ("unitary", random_unitary(16, seed=1), range(4)))
VECTOR = Statevector(GENERIC)


def hints(*arguments, **more):
    verdict = check(*arguments, **more)
    assert verdict.outcome == "bug"
    return [line for line in verdict.diagnosis if line.startswith("Hint")]


def after(*gates):
    return GENERIC.compose(build(4, *gates))


def test_a_whole_message():
    assert str(check(build(3, ("h", 0), ("x", 2)), {(0, 1): BELL, 2: "1"})).splitlines() == [
        "BUG: the circuit does not prepare the expected state.",
        "  backend  ideal",
        "  fidelity 0.250000 (exact, without noise)",
        "  Wrong: qubits 0, 1 (fidelity 0.250000). The others are right.",
        "  Amplitudes that differ most:",
        "    101  expected +0.0000, got +0.7071",
        "    111  expected +0.7071, got +0.0000",
        "  Repair: instruction 0: h on qubit 0. With cx on qubits 0, 1 added after it the check passes.",
        "  Repair: instruction 1: x on qubit 2. With cx on qubits 0, 1 added after it the check passes.",
        "  For their lines of source, run pytest with --qomino-locate.",
    ]


@pytest.mark.parametrize(
    ("circuit", "expected", "arguments", "hint"),
    [
        (GENERIC, VECTOR.reverse_qargs(), {}, "bit order reversed"),
        (
            build(4, ("cx", 0, 1), ("cx", 0, 2)),
            "1110",
            {"initial": "1000"},
            "bit order of both initial and expected",
        ),
        (after(("swap", 1, 3)), VECTOR, {}, "the qubits [1, 3] is permuted to [3, 1]"),
        (after(("x", 2)), VECTOR, {}, "a single X on qubit 2 "),
        (after(("z", 0)), GENERIC, {}, "a single Z on qubit 0 "),
        (after(("x", 2), ("z", 0)), VECTOR, {}, "Z on qubit 0 and X on qubit 2 together"),
        (after(("rz", -0.37, 1)), VECTOR, {}, "phase of -0.37 rad on qubit 1 "),
        (GENERIC, VECTOR.conjugate(), {}, "complex conjugate"),
        (ghz(3), BELL, {"qubits": [0, 1]}, "qubit 2, which expected leaves out, is still entangled"),
        (build(1, ("ry", 1.006, 0)), [0.88, 0.48], {}, "rounded"),
        (build(2, ("ry", 1.006, 0), ("x", 1)), {0: [0.88, 0.48], 1: "1"}, {}, "rounded"),
        (build(4, ("x", 3)), "00", {"qubits": [3, 1]}, "a single X on qubit 3 "),
        (ghz(60, ("x", 17)), ghz(60), {}, "a single X on qubit 17 "),
        (CXGate(), Unitary(build(2, ("cx", 1, 0))), {}, "bit order reversed"),
        (SGate(), Unitary(SGate().inverse()), {}, "inverse"),
        (build(2), TruthTable({1: 2, 2: 1}), {}, "bit order of the outputs reversed"),
        (build(2, ("x", 0)), Distribution({"10": 1}), {}, "bit order reversed"),
        (build(1, ("ry", 2 * np.arccos(3**-0.5), 0)), Distribution({"0": 0.33, "1": 0.67}), {}, "rounded"),
        (build(2, ("x", 0)), MostLikely("10"), {}, "bit order reversed"),
    ],
)
def test_a_simple_cause_gets_its_hint_and_no_other(circuit, expected, arguments, hint):
    found = hints(circuit, expected, **arguments)
    assert len(found) == 1
    assert hint in found[0]


@pytest.mark.parametrize(
    ("circuit", "expected", "arguments"),
    [
        (after(("x", 2), ("z", 0), ("y", 1)), VECTOR, {}),
        (after(("h", 1)), VECTOR, {}),
        (after(("swap", 1, 3), ("t", 0)), VECTOR, {}),
        (build(1, ("ry", 1.05, 0)), [0.88, 0.48], {}),
        (ghz(3, ("x", 0)), BELL, {"qubits": [0, 1]}),
        (ghz(3, ("z", 0), ("ry", 0.2, 1)), ghz(3), {}),
    ],
)
def test_a_cause_that_explains_only_part_gets_no_hint(circuit, expected, arguments):
    assert hints(circuit, expected, **arguments) == []


def test_a_product_formula_that_misses_the_exact_exponential_gets_a_note():
    hamiltonian = SparsePauliOp(["X", "Z"])
    circuit = build(1, ("append", PauliEvolutionGate(hamiltonian, 1.0), [0]))
    exact = expm(-1j * hamiltonian.to_matrix())[:, 0]
    assert "product formula" in check(build(1, ("append", circuit.to_gate(), [0])), exact).notes[0]
    assert check(build(1), exact).notes == ()
    for ambiguous in (circuit, Unitary(circuit)):
        with pytest.raises(UsageError, match="could mean the exact evolution"):
            check(circuit.decompose(), ambiguous)
    assert check(circuit, Unitary(circuit.decompose()))
    assert check(
        build(2, ("rzz", 2, 0, 1), ("rxx", 2, 0, 1)),
        Unitary(PauliEvolutionGate(SparsePauliOp(["ZZ", "XX"]), 1)),
    )
