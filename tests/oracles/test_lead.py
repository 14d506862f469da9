"""What a check says of a lead that is no win, and when it advises more shots."""

import re

import pytest
from qiskit_aer.noise import NoiseModel, ReadoutError

from pytest_qomino import Distribution, Look, MostLikely, check
from pytest_qomino._oracles.advice import advised
from pytest_qomino._oracles.lead import Lead
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.statistics import leads, outlasts
from tests.twins.circuits import BELL, build, ghz


def misreading(chance):
    model = NoiseModel()
    model.add_readout_error(ReadoutError([[1 - chance, chance], [chance, 1 - chance]]), [0])
    return model


@pytest.mark.parametrize(("gamma", "pull"), [(0, 0), (0, 0.05), (0, 0.4), (0.03, 0), (0.03, 0.4), (0.3, 0.2)])
@pytest.mark.parametrize("both", [4 * 10**7, 10**8])
def test_the_needed_margin_is_where_the_rule_turns(gamma, pull, both):
    shots = 10**8
    needed = Lead(both // 2, both // 2, shots).needed_margin(gamma, pull)
    for step in (-0.002, 0.002):
        right = round((both + (needed + step) * shots) / 2)
        wins = leads(right, both - right, shots, gamma=gamma, level=0.01)
        assert (wins and outlasts(right, both - right, pull, 0.01)) == (step > 0)


@pytest.mark.parametrize(
    ("right", "wrong", "reason", "advice"),
    [
        (5200, 4800, "0 leads 1 too narrowly: it has 52.0% of their 10,000 shots, and a pass needs", ""),
        (208, 192, "0 leads 1 too narrowly: it has 52.0% of their 400 shots", "unlikely"),
        (12, 8, "0 leads 1 with 60.0% of their 20 shots, which are too few to prove the 55%", "would help"),
        (2, 3, "0 was not shown to beat 1.", "would help"),
        (4800, 5200, "0 does not beat 1.", ""),
    ],
)
def test_a_longer_bar_is_never_said_to_be_beaten(right, wrong, reason, advice):
    verdict = check({"0": right, "1": wrong}, MostLikely("0"))
    assert verdict.reason.startswith(reason)
    assert [advice in line for line in verdict.diagnosis] == [True] * bool(advice)
    assert "(a pass needs clearly over +0.100)" in str(verdict)


def test_more_shots_are_advised_only_above_the_line_and_then_they_pass():
    below = check(ghz(2), BELL, backend=misreading(0.48), retry_budget=400)
    assert (below.looks[-1].decision, below.margin < 0.1) == ("inconclusive", True)
    assert "unlikely" in str(below)
    assert "retry_budget" not in str(below)
    above = check(ghz(2), BELL, backend=misreading(0.443))
    assert (above.outcome, above.margin > 0.1) == ("noise", True)
    advised_budget = int(re.search(r"retry_budget=(\d+)", str(above))[1])
    assert check(ghz(2), BELL, backend=misreading(0.443), retry_budget=advised_budget)


def test_every_expected_outcome_is_marked_and_the_rival_is_shown():
    counts = {"000": 90, "001": 80, "010": 70, "011": 60, "100": 50, "111": 49}
    verdict = check(counts, MostLikely(0, 1, 2, 3, 4))
    rows = re.findall(r"([01]{3}) [#.]+ +[\d.]+%( +expected)?", str(verdict))
    assert [bits for bits, mark in rows if not mark] == ["111"]
    verdict = check({"00": 500, "01": 40}, Distribution({"00": 0.5, "11": 0.5}))
    assert (sorted(verdict.expected_outcomes), verdict.undone) == (["00", "11"], False)


def test_counts_are_said_to_come_after_undoing_only_if_they_do():
    assert "after the expected state was undone" in str(check(ghz(2), BELL, backend="fake_manila"))
    assert "undone" not in str(check(build(2, ("x", 0)), "01", backend="fake_manila"))


@pytest.mark.parametrize(("decision", "said"), [("bug", "fail"), ("fail", "fail"), ("inconclusive",) * 2])
def test_no_failed_check_ends_on_a_look_that_passed(decision, said):
    looks = (Look(stage="dominance", shots=64, margin=0.9, decision="pass"),) * 2
    assert [look.decision for look in advised(Result(decision, "", looks=looks), None).looks] == [
        "pass",
        said,
    ]
