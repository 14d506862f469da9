"""Stim's circuits, against Stim's own account of what each instruction does."""

import numpy as np
import pytest
import stim

from pytest_qomino import Distribution, Equivalent, Unitary, UsageError, check
from pytest_qomino._circuits.sources import as_circuit
from tests.twins.circuits import build

GATES = [name for name, data in stim.gate_data().items() if data.is_unitary and not data.takes_pauli_targets]


@pytest.mark.parametrize("name", GATES)
def test_every_gate_has_stims_matrix(name):
    circuit = stim.Circuit(f"I 0 1 2\n{name} 2 0")
    left, _, right = np.linalg.svd(circuit.to_tableau().to_unitary_matrix(endian="little").astype(complex))
    assert check(circuit, Unitary(left @ right))  # Stim's matrix is unitary only to single precision.


@pytest.mark.parametrize(
    "text",
    [
        "MX 0 !1", "MY !0 1", "M !0", "MR !0 1", "MRX !0", "MRY 0 !1", "RX 0", "RY 1", "MXX 0 !1", "MYY 1 2",
        "MZZ !0 !2", "MPP X0*!Y2*Z1 Z0", "MPP X0*Z0*Y1*Z1", "MPP !X0*X0", "SPP X0*!Y1", "SPP_DAG Z2*Y0",
        "MPAD 1 0", "M 0\nCX rec[-1] 1\nCY rec[-1] 2", "MX 0 1\nCZ 2 rec[-2]\nCZ rec[-1] 0",
        "M 0\nXCZ 1 rec[-1]\nYCZ 2 rec[-1]", "REPEAT 3 {\nC_XYZ 0\nMR 0\nDETECTOR rec[-1]\nTICK\n}",
    ],
)  # fmt: skip
def test_each_instruction_gives_the_outcomes_that_stim_samples(text):
    for seed in range(4):
        random = np.random.default_rng(seed)
        before, after = (
            "\n".join(
                f"{random.choice(GATES)} {' '.join(map(str, random.permutation(3)[:2]))}" for _ in range(4)
            )
            for _ in range(2)
        )
        circuit = stim.Circuit(f"{before}\n{text}\n{after if seed else ''}\nM 0 1 2")
        shots = circuit.compile_sampler(seed=seed).sample(2000)
        outcomes = {"".join(map(str, shot[::-1].astype(int))) for shot in shots}
        assert check(circuit, Distribution(dict.fromkeys(outcomes, 1 / len(outcomes))))


def test_it_serves_as_a_state_and_as_a_reference():
    bell = stim.Circuit("H 0\nCX 0 1")
    assert check(build(2, ("h", 0), ("cx", 0, 1)), bell)
    assert check(build(2, ("h", 0), ("cx", 0, 1)), Equivalent(bell))
    assert check(build(2, ("cx", 0, 1), ("h", 0)), "00", initial=bell)
    assert as_circuit(stim.Circuit("M 5"), "It").num_qubits == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("H 0\nDEPOLARIZE1(0.01) 0", "DEPOLARIZE1.*without_noise"),
        ("M(0.01) 0", "without_noise"),
        ("HERALDED_ERASE(0) 0", "without_noise"),
        ("CX sweep[0] 0", "sweep bit"),
        ("CX rec[-1] 0", "earlier measurement"),
        ("M 0\nCX 0 rec[-1]", "changes a result"),
        ("MPP X0*Z0", "not Hermitian"),
        ("H 5000", "5,001 qubits"),
        ("REPEAT 1000000000 {\nM 0\n}", "over 1,000,000 instructions"),
    ],
)
def test_bad_input(text, message):
    with pytest.raises(UsageError, match=message):
        check(stim.Circuit(text), "0")
