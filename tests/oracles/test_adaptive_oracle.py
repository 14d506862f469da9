"""The default oracle under noise, end to end."""

import numpy as np
import pytest
from qiskit.quantum_info import Statevector
from qiskit_aer.noise import NoiseModel, ReadoutError, coherent_unitary_error

from pytest_qomino import check, qomino_assert
from tests.twins.circuits import BELL, PAPER_DEVICES, build, drowned, ghz, ghz_amplitudes, teleportation

COUNTS_ALONE = {"backend": "fake_cairo", "exact": False}


@pytest.mark.parametrize("device", PAPER_DEVICES)
@pytest.mark.parametrize("exact", ["auto", False])
def test_ghz_passes_and_a_stray_z_is_a_bug(device, exact):
    assert check(ghz(5), ghz_amplitudes(5), backend=device, exact=exact)
    assert check(ghz(5, ("z", 3)), ghz_amplitudes(5), backend=device, exact=exact).outcome == "bug"


def test_the_exact_check_spends_no_shot_on_a_bug_and_a_clear_pass_stops_early():
    bug, passing = (check(circuit, BELL, backend="fake_cairo") for circuit in (ghz(2, ("z", 0)), ghz(2)))
    assert (bug.shots, bug.counts, bug.looks) == (0, {}, ())
    assert (passing.shots, sum(passing.counts.values()), passing.expected_bits) == (64, 64, "00")
    assert passing.fidelity == pytest.approx(1)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (ghz(3), ghz(3, ("rz", 0.5, 1))),
        (ghz(4), ghz(4, ("rx", 0.5, 1))),  # After W this flips two qubits together.
        (build(2, ("h", [0, 1]), ("cp", 0.7, 0, 1)), build(2, ("h", [0, 1]), ("cp", -0.7, 0, 1))),
        (build(2, ("x", 0), ("ry", 0.3, 1)), build(2, ("x", 0), ("ry", -0.3, 1))),
        (build(2, ("x", 0)), build(2, ("x", 0), ("rx", 0.5, 0))),
    ],
)
def test_probes_find_turns_that_dominance_misses(right, wrong, seed):
    assert check(right, right, seed=seed, **COUNTS_ALONE)
    assert check(wrong, right, seed=seed, oracle="paper", backend="fake_cairo")
    assert check(wrong, right, seed=seed, **COUNTS_ALONE).outcome == "bug"


@pytest.mark.parametrize("state", [[0.6, 0.8], [0.8, 0.6 * np.exp(0.9j)]])
def test_crossed_teleportation_corrections_fail_from_counts(state):
    arguments = {"initial": {0: state, (1, 2): "00"}, "qubits": [2], **COUNTS_ALONE}
    assert check(teleportation(), state, **arguments)
    assert check(teleportation(crossed=True), state, **arguments).outcome == "bug"


@pytest.mark.parametrize("readout", ["symmetric", "calibrated"])
def test_a_drowned_circuit_is_noise_or_undecided_and_the_message_says_what_would_help(readout):
    for exact, outcome in (("auto", "noise"), (False, "undecided")):
        verdict = check(drowned(300), "1111", backend="fake_almaden", exact=exact, readout=readout)
        assert verdict.outcome == outcome
        assert verdict.margin < 0
        assert "600 two-qubit gates" in str(verdict)
        assert "smaller errors" in str(verdict)


@pytest.mark.parametrize("microseconds", [10, 40, 100, 1000])
@pytest.mark.parametrize("gate", [("h", 0), ("x", 0), ("ry", 2.3, 0)])
def test_a_qubit_that_relaxes_while_it_waits_is_never_a_bug(gate, microseconds):
    waiting = build(1, gate)
    waiting.delay(microseconds, unit="us")
    outcome = check(waiting, build(1, gate), backend="fake_almaden", exact=False).outcome
    assert outcome == "pass" if microseconds == 10 else outcome != "bug"


def test_a_hopeless_circuit_does_not_use_up_the_budget():
    scrambled = build(8, ("h", range(8)))
    for index in range(1400):
        scrambled.cx(index // 2 % 7, index // 2 % 7 + 1)
        scrambled.barrier()
    verdict = check(scrambled, "+" * 8, backend="fake_cambridge")
    assert (verdict.outcome, verdict.shots) == ("noise", 512)


def test_a_proven_circuit_that_errors_must_destroy_takes_no_shots():
    verdict = check(drowned(5000), "1111", backend="fake_cambridge")
    assert (verdict.outcome, verdict.shots) == ("noise", 0)


def test_noise_from_the_checks_own_gates_is_named():
    chain = build(7, *[("ry", 0.4 + q, q) for q in range(7)], *[("cry", 1, q, q + 1) for q in range(6)])
    verdict = check(chain, Statevector(chain), backend="fake_johannesburg", retry_budget=0)
    assert "two-qubit gates to the circuit's 6. Give those states as short circuits" in str(verdict)


def test_decay_that_hides_a_bug_gives_no_pass():
    hidden = build(1, ("x", 0))
    hidden.delay(1000, unit="us")
    assert check(hidden, "0", backend="fake_almaden", exact=False).outcome == "undecided"


def test_a_devices_coherent_error_is_not_blamed_on_the_circuit():
    model = NoiseModel()
    model.add_all_qubit_quantum_error(coherent_unitary_error(np.diag([1, 1, 1, np.exp(0.25j)])), "cx")
    circuit = build(
        2, ("x", 0), ("h", 1), *[("cx", 0, 1), ("barrier",), ("cx", 0, 1), ("h", 1), ("h", 1)] * 2
    )
    assert check(circuit, "+1", backend=model, exact=False).outcome != "bug"


def test_the_twirl_stops_biased_readout_from_tipping_a_tie():
    model = NoiseModel()
    model.add_all_qubit_readout_error(ReadoutError([[1, 0], [0.3, 0.7]]))
    tie = {
        "circuit": build(1, ("h", 0)),
        "expected": "0",
        "backend": model,
        "exact": False,
        "retry_budget": 448,
    }
    assert check(**tie, oracle="paper")
    assert not any(check(**tie, seed=seed) for seed in range(5))


def test_calibrated_readout_misreads_ones_more():
    def wrong_share(label, readout):
        settings = {"oracle": "paper", "shots": 40_000, "backend": "fake_johannesburg", "readout": readout}
        return 1 - check(build(1), label, initial=label, **settings).counts[label] / 40_000

    assert wrong_share("1", "symmetric") == pytest.approx(wrong_share("0", "symmetric"), abs=0.006)
    assert wrong_share("1", "calibrated") > wrong_share("0", "calibrated") + 0.01


def test_without_noise_one_wrong_shot_is_a_bug():
    verdict = check(build(1, ("ry", 0.4, 0)), "0", exact=False)
    assert (verdict.outcome, verdict.shots < 1500) == ("bug", True)


def test_gamma_demands_a_margin():
    outcomes = [check(ghz(5), ghz(5), backend="fake_almaden", gamma=gamma).outcome for gamma in (0.3, 0.95)]
    assert outcomes == ["pass", "noise"]


@pytest.mark.parametrize(("shots", "budget"), [(1, 0), (3, 2), (64, 0), (64, 300), (100, 1001)])
def test_probes_too_stay_within_the_budget(shots, budget):
    verdict = check(ghz(3, ("rz", 0.3, 0)), ghz(3), shots=shots, retry_budget=budget, **COUNTS_ALONE)
    assert 0 < verdict.shots <= shots + budget
    assert verdict.looks[-1].shots == verdict.shots


def test_the_same_circuit_and_seed_give_the_same_shots_whatever_the_names():
    def counts(seed):
        circuit = build(3)
        circuit.append(ghz(3).to_gate(), range(3))
        return check(circuit, ghz(3), backend="fake_almaden", seed=seed, shots=500).counts

    assert counts(1) == counts(1) != counts(2)
    assert counts(check(ghz(2), BELL, seed="random").seed) == counts("random")


def test_a_failure_carries_its_verdict():
    with pytest.raises(AssertionError, match=r"^NOISE: the logic is right, but 1111 ") as failure:
        qomino_assert(drowned(300), "1111", backend="fake_almaden")
    assert failure.value.verdict.outcome == "noise"
