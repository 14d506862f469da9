"""Each stated error rate, by seeded simulation at the edge of what it promises.

A sound rule exceeds `allowed` for at most one seed in a million.
"""

import math
from collections import Counter

import numpy as np
import pytest
from qiskit import QuantumCircuit
from scipy.stats import binom

from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.experiment import Compiled, Experiment
from pytest_qomino._devices.forecast import Forecast, ReadoutErrors
from pytest_qomino._devices.noise.stated_errors import NoErrors
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._oracles import adaptive, distribution, mean, mirror, most_likely
from pytest_qomino._oracles.mirror import Mirror
from pytest_qomino._oracles.noise import Noise
from pytest_qomino._oracles.paper import Paper
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._oracles.statistics import is_below

ONE_QUBIT = Experiment(circuit=QuantumCircuit(1), measured=(0,))


@pytest.fixture(autouse=True)
def without_controls(monkeypatch):
    """Each rule keeps its levels by itself. A control could only take passes back."""
    monkeypatch.setattr("pytest_qomino._oracles.sample.leaves_room", lambda *_: False)


def allowed(runs, rate):
    return binom.isf(1e-6, runs, rate)


class Qubit:
    """A device that measures one qubit with a given Bloch vector, whatever the circuit."""

    name, is_hardware, has_queue = "qubit", False, False

    is_trusted, errors = True, NoErrors()

    def __init__(self, vector, floor=0.0):
        self.vector, self.compiler = np.array(vector), self
        forecast = Forecast([], [ReadoutErrors(0, (0, 0), [[], []])], safety=1.0)
        vars(forecast).update(min_error_free=floor)
        self.compiled = Compiled(
            circuit=None, measured=(0,), keeps_clbits=False, num_two_qubit_gates=0, forecast=forecast
        )

    def compile(self, experiment, level):
        return self.compiled

    def estimate(self, requests):
        return 0

    def shots_taken(self, shots):
        return shots

    def is_twirled(self, compiled):
        return False

    def notes(self, compiled):
        return []

    def submit(self, requests, seed, allowance, progress):
        random, counts = np.random.default_rng(seed), []
        for _, ((theta, _, lam),), shots, _ in requests:
            axis = [-math.sin(theta) * math.cos(lam), math.sin(theta) * math.sin(lam), math.cos(theta)]
            zeros = int(random.binomial(shots, (1 + self.vector @ axis) / 2))
            counts.append(Counter({0: zeros, 1: shots - zeros}))
        return counts


def statuses(rule, device, runs, *, is_proven=False, **values):
    runners = (
        Runner(device, Settings.from_values(values), seed, is_proven=is_proven) for seed in range(runs)
    )
    plans = ((runner, rule(runner, Mirror(ONE_QUBIT, 0, (0,), 0)).plan(runner)) for runner in runners)
    return Counter(runner.carry_out([plan])[0].decision for runner, plan in plans)


@pytest.mark.parametrize(("gamma", "height"), [(0.0, 0.1), (0.3, 0.3)])
def test_a_lead_at_the_edge_wrongly_passes_or_wrongly_loses_at_most_delta(gamma, height):
    found = statuses(adaptive.Adaptive, Qubit([0, 0, height]), 1000, is_proven=True, gamma=gamma, delta=0.1)
    assert max(found["pass"], found["fail"]) <= allowed(1000, 0.1)
    assert (
        statuses(adaptive.Adaptive, Qubit([0, 0, height + 0.1]), 50, is_proven=True, gamma=gamma)["pass"]
        == 50
    )


def test_an_exact_tie_all_but_never_passes():
    assert statuses(adaptive.Adaptive, Qubit([0, 0, 0]), 1000, is_proven=True)["pass"] <= allowed(1000, 0.003)


def test_the_papers_rule_errs_at_most_delta_on_a_tie():
    found = statuses(Paper, Qubit([0, 0, 0]), 1000, oracle="paper", shots=64, retry_budget=960, delta=0.2)
    assert found["pass"] + found["bug"] <= allowed(1000, 0.2)


@pytest.mark.parametrize("share", [0.02, 0.5, 0.98])
def test_the_anytime_test_keeps_its_level_when_asked_after_every_few_shots(share):
    totals = np.random.default_rng(1).binomial(10, share, size=(1000, 100)).cumsum(axis=1).tolist()
    alarms = sum(
        any(is_below(count, 10 * n, share, 0.05) for n, count in enumerate(row, 1)) for row in totals
    )
    assert 0 < alarms <= allowed(1000, 0.05)


def test_the_least_share_or_a_rotation_at_the_tolerance_is_a_bug_at_most_at_the_bug_level(monkeypatch):
    monkeypatch.setattr(mirror, "BUG_LEVEL", 0.05)  # 1e-4 would take a million runs to see.
    edge = 0.1 + 2 * math.acos(math.sqrt(1 - 1e-6))
    turned = [0.8 * math.sin(edge) * 0.6, 0.8 * math.sin(edge) * -0.8, 0.8 * math.cos(edge)]
    assert statuses(adaptive.Adaptive, Qubit(turned, floor=(1 + turned[2]) / 2), 500)["bug"] <= allowed(
        500, 0.05
    )
    assert statuses(adaptive.Adaptive, Qubit([0.2, -0.25, 0.73]), 50)["bug"] == 50
    assert statuses(adaptive.Adaptive, Qubit([0, 0, 0.6], floor=0.9), 50)["bug"] == 50


def outcome_statuses(rule, chances, noise, runs):
    random, found = np.random.default_rng(2), Counter()
    schedule = Runner(Qubit([0, 0, 1]), Settings.from_values({}), 0).schedule()
    for _ in range(runs):
        rule.counts, rule.shots, rule.noise = Counter(), 0, noise
        for number, (shots, level) in enumerate(schedule, 1):
            rule.counts += Counter(dict(enumerate(random.multinomial(shots, chances).tolist())))
            rule.shots += shots
            if (decision := rule.rule(level, is_last=number == len(schedule)).decision) != "inconclusive":
                break
        found[decision] += 1
    return found


def test_distribution_and_most_likely_keep_both_levels(monkeypatch):
    monkeypatch.setattr(distribution, "BUG_LEVEL", 0.05)
    monkeypatch.setattr(most_likely, "BUG_LEVEL", 0.05)
    settings, noise = Settings.from_values({}), Noise(min_error_free=0.8)
    readout = Readout({0: 0, 1: 1}, {})
    shape = distribution.DistributionRule({0: 0.5, 3: 0.5}, readout, settings)
    assert outcome_statuses(shape, [0.6, 0, 0, 0.4], noise, 500)["pass"] <= allowed(500, 0.05)
    assert outcome_statuses(shape, [0.4, 0.1, 0.1, 0.4], noise, 500)["bug"] <= allowed(500, 0.05)
    assert outcome_statuses(shape, [0.7, 0, 0, 0.3], noise, 20)["bug"] == 20
    stated = Noise(forecast=Qubit([0, 0, 1]).compiled.forecast, min_error_free=0.8)
    assert outcome_statuses(shape, [0.56, 0, 0, 0.44], stated, 300)["pass"] <= allowed(300, 0.05)
    assert outcome_statuses(shape, [0.5, 0, 0, 0.5], stated, 20)["pass"] == 20
    lead = most_likely.MostLikelyRule([0], readout, settings)
    assert outcome_statuses(lead, [0.55, 0.45, 0, 0], noise, 500)["pass"] <= allowed(500, 0.05)
    assert outcome_statuses(lead, [0.4, 0.6, 0, 0], noise, 500)["bug"] <= allowed(500, 0.05)
    assert outcome_statuses(lead, [0.2, 0.8, 0, 0], noise, 20)["bug"] == 20


def test_expectation_keeps_both_levels(monkeypatch):
    monkeypatch.setattr(mean, "BUG_LEVEL", 0.05)

    def plan(runner, _):
        goal = mean.Goal([mean.Term({0: "X"}, 1), mean.Term({0: "Z"}, 1)], 0, 1, None)
        return mean.MeanRule(runner, ONE_QUBIT, goal)

    assert statuses(plan, Qubit([0.4, 0, 0.4]), 400)["pass"] <= allowed(400, 0.05)
    assert statuses(plan, Qubit([0.35, 0, 0.35], floor=0.9), 400)["bug"] <= allowed(400, 0.05)
    assert statuses(plan, Qubit([0.5, 0, 0.5]), 20)["pass"] == 20
    assert statuses(plan, Qubit([0.2, 0, 0.2], floor=0.9), 20)["bug"] == 20
