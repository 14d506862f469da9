"""Every oracle in the evaluation: ours, the paper's, its three baselines and its ablations."""

import functools
import itertools
import random
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from scipy.spatial.distance import jensenshannon
from scipy.stats import chisquare

from benchmarks.oracle.programs import WIDTH, Case
from pytest_qomino import Verdict, check
from pytest_qomino._check import Check
from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.device import derived_seed
from pytest_qomino._devices.experiment import Z_BASIS, Experiment, Request
from pytest_qomino._devices.finding import find_device
from pytest_qomino._exact.dense import Dense
from pytest_qomino._oracles.mirror import Mirror
from pytest_qomino._oracles.paper import Paper
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._states.generic_preparation import preparation
from pytest_qomino._states.inverses import invert

SHOTS = 1024
THRESHOLD = 0.05


class Result(NamedTuple):
    """Any outcome but "pass" is a failing test."""

    outcome: str
    shots: int
    retried: bool = False


Method = Callable[[Case, str, int], Result]


def _checked(case: Case, device: str, seed: int, **settings: object) -> Verdict:
    return check(case.circuit, case.expected, initial=case.initial, backend=device, seed=seed, **settings)


def _result(verdict: Verdict) -> Result:
    return Result(
        verdict.outcome, verdict.shots, sum(look.stage == "dominance" for look in verdict.looks) > 1
    )


def _with(**settings: object) -> Method:
    return lambda case, device, seed: _result(_checked(case, device, seed, **settings))


def _passing_if(holds: bool) -> Result:
    return Result("pass" if holds else "bug", SHOTS)


def _runner(case: Case, device: str, seed: int, inverse: QuantumCircuit | None) -> tuple[Runner, Experiment]:
    """Return V, U and this W, on the device as our own oracles get it."""
    settings = Settings.from_values({"oracle": "paper"})
    read = Check.read(case.circuit, case.expected, case.initial, None, None, settings).assertion.case
    before = invert(read.input, Paper.party_tolerance(settings, WIDTH)).preparation()
    experiment = Experiment.around(read.program, before, inverse, range(WIDTH))
    own_seed = derived_seed(seed, read.program.fingerprint, read.input.fingerprint())
    return Runner(find_device(device, "symmetric"), settings, own_seed), experiment


def _counts(case: Case, device: str, seed: int, inverse: QuantumCircuit | None = None) -> np.ndarray:
    runner, experiment = _runner(case, device, seed, inverse)
    request = Request(runner.compile(experiment), (Z_BASIS,) * WIDTH, SHOTS)
    (counts,) = runner.device.run([request], int(runner.random.integers(2**62)))
    return np.bincount(list(counts.elements()), minlength=2**WIDTH)


@functools.lru_cache(maxsize=4)
def _whole_inverse(amplitudes: bytes) -> QuantumCircuit:
    return preparation(np.frombuffer(amplitudes, dtype=complex)).inverse()


def chi2(case: Case, device: str, seed: int) -> Result:
    """No W; fail if the chi-square test gives p < 0.05. An impossible outcome gives p = 0."""
    counts, chances = _counts(case, device, seed), np.abs(case.expected) ** 2
    possible = chances > 1e-12
    if counts[~possible].any() or possible.sum() == 1:
        return _passing_if(not counts[~possible].any())
    expected = SHOTS * chances[possible] / chances[possible].sum()
    return _passing_if(chisquare(counts[possible], expected).pvalue >= THRESHOLD)


def js_divergence(case: Case, device: str, seed: int) -> Result:
    """No W; fail if the Jensen-Shannon divergence, in bits, exceeds 0.05."""
    return _passing_if(
        jensenshannon(_counts(case, device, seed), np.abs(case.expected) ** 2, base=2) ** 2 <= THRESHOLD
    )


def inverse(case: Case, device: str, seed: int) -> Result:
    """One generic W for the whole state; fail on any other bitstring."""
    return _passing_if(_counts(case, device, seed, _whole_inverse(case.expected.tobytes()))[0] == SHOTS)


def no_parties(case: Case, device: str, seed: int) -> Result:
    """The paper's rule with one generic W for the whole state."""
    runner, experiment = _runner(case, device, seed, _whole_inverse(case.expected.tobytes()))
    (result,) = runner.carry_out([Paper(runner, Mirror(experiment, 0, tuple(range(WIDTH)), 0)).plan(runner)])
    outcome = "undecided" if result.decision == "inconclusive" else result.decision
    return Result(outcome, runner.shots, len(result.looks) > 1)


def random_search(case: Case, device: str, seed: int) -> Result:
    """The paper's rule with parties from bipartitions that are tried in random order."""
    parties = _split(case.expected, tuple(range(WIDTH)), random.Random(seed))
    return _result(
        check(case.circuit, parties, initial=case.initial, backend=device, seed=seed, oracle="paper")
    )


def _split(
    vector: np.ndarray, qubits: tuple[int, ...], order: random.Random
) -> dict[tuple[int, ...], np.ndarray]:
    subsets = [
        part for size in range(1, len(qubits) // 2 + 1) for part in itertools.combinations(qubits, size)
    ]
    for part in order.sample(subsets, len(subsets)):
        table = Dense.from_vector(vector, qubits).rows(part)
        if abs(np.linalg.norm(table @ table.conj().T) ** 2 - 1) <= 1e-10:
            left, _, right = np.linalg.svd(table, full_matrices=False)
            rest = tuple(qubit for qubit in qubits if qubit not in part)
            return _split(left[:, 0], part, order) | _split(right[0], rest, order)
    return {qubits: vector}


def _expected_share(case: Case, device: str, seed: int) -> float:
    verdict = _checked(case, device, seed, oracle="paper", retry_budget=0)
    return verdict.counts.get(verdict.expected_bits or "", 0) / verdict.shots


def inconclusive_passes(case: Case, device: str, seed: int) -> Result:
    """The paper's rule, but a test that is still inconclusive at the end passes."""
    result = _result(_checked(case, device, seed, oracle="paper"))
    return result._replace(outcome="pass") if result.outcome == "undecided" else result


METHODS: dict[str, Method] = {
    "default": _with(),
    "counts": _with(exact=False),
    "counts-calibrated": _with(exact=False, readout="calibrated"),
    "paper": _with(oracle="paper"),
    "Chi2": chi2,
    "JSDiv": js_divergence,
    "Inverse": inverse,
    "no-parties": no_parties,
    "random-search": random_search,
    "every-shot": lambda *arguments: _passing_if(_expected_share(*arguments) == 1),
    "no-interval": lambda *arguments: _passing_if(2 * _expected_share(*arguments) - 1 > 0),
    "incon2pass": inconclusive_passes,
}
