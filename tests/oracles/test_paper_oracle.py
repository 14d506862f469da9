"""`oracle="paper"` against values worked out from the paper's formulas."""

import math
from collections import Counter

import pytest

from pytest_qomino import check
from pytest_qomino._devices.sampling.aer import ModelDevice
from pytest_qomino._oracles.paper import decide, half_width
from pytest_qomino._oracles.statistics import retry_batches
from tests.twins.circuits import BELL, build, ghz


@pytest.fixture
def script(monkeypatch):
    """Make the noiseless device give outcome 0 in the next of these shares of each batch, and else 1."""

    def install(*shares):
        batches, upcoming = [], iter(shares)

        def run(self, requests, seed, progress):
            (request,) = requests
            batches.append((request.shots, seed))
            zeros = round(next(upcoming) * request.shots)
            return [Counter({0: zeros, 1: request.shots - zeros})]

        monkeypatch.setattr(ModelDevice, "run", run)
        return batches

    return install


def test_the_half_width():
    assert half_width(1024, 0.025) == pytest.approx(0.0925130, abs=1e-7)  # sqrt(2 / 1024 * ln 80)


@pytest.mark.parametrize(
    ("margin", "gamma", "decision"),
    [(0.093, 0, "pass"), (0.092, 0, "inconclusive"), (-0.092, 0, "inconclusive"), (-0.093, 0, "fail"),
     (0.593, 0.5, "pass"), (0.5, 0.5, "inconclusive"), (0.407, 0.5, "fail")],
)  # fmt: skip
def test_the_decision(margin, gamma, decision):
    assert decide(margin, 1024, gamma=gamma, delta=0.025) == decision


@pytest.mark.parametrize(
    ("shots", "budget", "batches"),
    [
        (1024, 1, [1024, 1]),
        (1024, 0, [1024]),
        (100, 700, [100, 100, 200, 400]),
        (100, 701, [100, 100, 200, 400, 1]),
    ],
)
def test_retries_double_until_the_budget_ends(shots, budget, batches):
    assert retry_batches(shots, budget) == batches
    assert len(batches) - 1 == math.ceil(math.log2(1 + budget / shots))


@pytest.mark.parametrize(
    ("zeros", "outcome", "shots"), [(560, "pass", 1024), (559, "undecided", 1025), (464, "bug", 1024)]
)
def test_the_defaults_need_560_of_1024_shots(script, zeros, outcome, shots):
    script(zeros / 1024, 0)
    verdict = check(build(1), "0", oracle="paper")
    assert (verdict.outcome, verdict.shots, verdict.fidelity) == (outcome, shots, None)


def test_retries_judge_merged_counts_with_a_split_error_budget(script):
    # Four looks share 0.05, so t = sqrt(2 ln(160) / s): 0.319, 0.225, 0.159, 0.113. Unsplit, 400 pass.
    batches = script(0.6, 0.56, 0.57, 0.55)
    verdict = check(build(1), "0", oracle="paper", shots=100, retry_budget=700)
    assert [(look.shots, round(look.margin, 3), look.decision) for look in verdict.looks] == [
        (100, 0.2, "inconclusive"), (200, 0.16, "inconclusive"),
        (400, 0.15, "inconclusive"), (800, 0.125, "pass"),
    ]  # fmt: skip
    assert len({seed for _, seed in batches}) == 4


def test_the_paper_has_no_exact_check_unless_asked():
    subtle = ghz(2, ("rz", 0.5, 0))
    assert check(subtle, BELL, oracle="paper", backend="fake_cairo")
    assert check(subtle, BELL, oracle="paper", backend="fake_cairo", exact=True).outcome == "bug"
    assert check(ghz(2), BELL, oracle="paper", exact=True).shots == 1024


def test_the_expected_bitstring_keeps_deterministic_bits():
    assert check(
        build(4, ("x", 1), ("h", 2), ("cx", 2, 3)), {(0, 1): "10", (2, 3): BELL}, oracle="paper"
    ).counts == {"0010": 1024}
