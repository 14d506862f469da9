"""The setting `atol`, against differences that NumPy works out."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import CCXGate
from qiskit.circuit.random import random_circuit
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Operator, Statevector, random_statevector
from qiskit_aer import AerSimulator

from pytest_qomino import Distribution, MostLikely, Unitary, UsageError, check
from pytest_qomino._core.settings import overridden
from tests.twins.circuits import BELL, build, ghz, ghz_amplitudes, teleportation

LINE = GenericBackendV2(5, coupling_map=[[q, q + 1] for q in range(4)], seed=1)


def gap(got, expected, global_phase):
    phase = np.exp(1j * np.angle(np.vdot(expected, got))) if global_phase == "ignore" else 1
    return np.abs(got - phase * expected).max()


@pytest.mark.parametrize("global_phase", ["ignore", "check"])
@pytest.mark.parametrize("angle", [1e-2, 1e-6, 4e-10])
@pytest.mark.parametrize("seed", range(3))
def test_the_verdict_turns_at_the_largest_difference(seed, angle, global_phase):
    right = random_circuit(3, 4, seed=seed)
    wrong = right.compose(build(3, ("ry", angle, seed)))
    wrong.global_phase += 0.7 * (global_phase == "ignore")
    for twin, expected in [(Statevector, Statevector(right)), (Operator, Unitary(right))]:
        size = gap(twin(wrong).data, twin(right).data, global_phase)
        outcomes = [
            check(wrong, expected, atol=size * f, global_phase=global_phase).outcome for f in (0.99, 1.01)
        ]
        assert outcomes == ["bug", "pass"]


def test_right_circuits_pass_at_a_ten_billionth():
    routed = transpile(build(3, ("h", 0), ("ccx", 0, 2, 1)), LINE, optimization_level=1, seed_transpiler=0)
    reference = build(3, ("h", 0), ("ccx", 0, 2, 1))
    assert check(routed, Unitary(Operator(reference)), atol=1e-10, global_phase="check")
    assert check(routed, reference, atol=1e-10, global_phase="check")
    assert check(ghz(16), ghz_amplitudes(16), atol=1e-10)
    assert check(teleportation(), [0.6, 0.8j], initial={0: [0.6, 0.8j], (1, 2): "00"}, qubits=[2], atol=1e-10)


@pytest.mark.parametrize("small", [1.0, 1e-4, 1e-6, 1e-8, 1e-9])
def test_a_state_preparation_is_as_exact_as_its_amplitudes(small):
    vector = ghz_amplitudes(4) + small * random_statevector(16, seed=2).data
    vector /= np.linalg.norm(vector)
    circuit = QuantumCircuit(4)
    circuit.initialize(vector)
    assert check(circuit, vector, atol=1e-10, global_phase="check")


def test_a_trace_of_entanglement_or_a_dirty_ancilla_counts():
    leaky = build(2, ("h", 0), ("cry", 4e-9, 0, 1))
    assert [check(leaky, "+", qubits=[0], atol=atol).outcome for atol in (1e-10, 1e-8)] == ["bug", "pass"]
    dirty = build(4, ("ccx", 0, 1, 3), ("cx", 3, 2), ("ccx", 0, 1, 3), ("rx", 2e-9, 3))
    verdict = check(dirty, Unitary(CCXGate(), clean_ancillas=[3]), atol=1e-10)
    assert "the entry <1" in verdict.reason
    assert "off by 1e-09" in verdict.reason


def test_numbers_count_as_they_were_typed():
    assert not check(ghz(2), [0.707, 0, 0, 0.707], atol=1e-4)
    assert check(ghz(2), [0.707, 0, 0, 0.707], atol=2e-4)
    hadamard = Unitary([[0.707, 0.707], [0.707, -0.707]])
    assert [bool(check(build(1, ("h", 0)), hadamard, atol=atol)) for atol in (1e-4, 2e-4)] == [False, True]


def test_a_distribution_compares_every_outcome():
    leaky = build(2, ("h", 0), ("ry", 2e-3, 1))  # 10 and 11 each have 5e-7.
    expected = Distribution({"00": 0.5 - 5e-7, "01": 0.5 - 5e-7, "10": 5e-7})
    assert "probability of 11" in check(leaky, expected, atol=4e-7).reason
    assert check(leaky, expected, atol=6e-7)


def test_it_replaces_min_fidelity_unless_that_is_closer():
    tilted = build(1, ("ry", 0.1, 0))
    assert check(tilted, "0", atol=0.06)
    verdict = check(tilted, "0", atol=0.01, min_fidelity=0.5)
    assert (verdict.outcome, verdict.notes) == ("bug", ("min_fidelity has no effect on a check with atol.",))
    assert overridden({"atol": 1e-8, "seed": 1}, {"min_fidelity": 0.9}) == {"seed": 1, "min_fidelity": 0.9}
    assert check(tilted, MostLikely("0"), atol=0.01).notes == ("atol has no effect on MostLikely.",)


@pytest.mark.ideal(atol=1e-10)
def test_the_call_can_go_back_to_a_fidelity():
    assert not check(build(1, ("ry", 1e-6, 0)), "0")
    assert check(build(1, ("ry", 0.1, 0)), "0", min_fidelity=0.99)


def test_counts_allow_what_atol_allowed():
    tilted = build(1, ("ry", 0.3, 0))
    for expected in ("0", Unitary(np.eye(2)), Distribution({"0": 1})):
        assert check(tilted, expected, atol=0.2, backend=AerSimulator(), max_device_error=0)


def test_the_message_names_the_phase_or_the_amplitude():
    assert "global phase" in check(ghz(2), -np.array(BELL), atol=1e-8, global_phase="check").reason
    verdict = check(build(2, ("x", 0)), "10", atol=1e-8)
    assert "Hint: the state is right with the bit order reversed" in str(verdict)
    assert "Hint" not in str(check(ghz(2, ("rz", 1e-6, 0)), BELL, atol=1e-8))


def test_it_needs_the_exact_check():
    with pytest.raises(UsageError, match="Counts cannot show amplitudes"):
        check(ghz(2), BELL, atol=1e-8, exact=False, backend="fake_manila")
    for expected in (ghz(26), Unitary(ghz(26))):
        with pytest.raises(UsageError, match="Use min_fidelity"):
            check(ghz(26), expected, atol=1e-8, backend="fake_cairo")
    with pytest.raises(UsageError, match="atol=-1"):
        check(ghz(2), BELL, atol=-1)
