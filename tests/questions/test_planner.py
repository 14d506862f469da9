"""The planner, with engines made for the purpose."""

import math
from dataclasses import dataclass

import pytest

from pytest_qomino._core.errors import LimitError, OverBudget, Unfit
from pytest_qomino._questions import planner
from pytest_qomino._questions.contract import Answer, Question


@dataclass(frozen=True, eq=False)
class Riddle(Question):
    tries_every_proof: bool = False
    refusal: str = "Too hard"


class Stub:
    """It states `estimate`, needs a budget of `needs`, and declines if it has a `reason`."""

    def __init__(self, name, estimate, *, reason=None, needs=0, samples=False):
        self.name, self.estimate, self.reason, self.needs, self.samples = (
            name,
            estimate,
            reason,
            needs,
            samples,
        )
        self.budgets = []

    def cost(self, question):
        if isinstance(self.estimate, str):
            raise Unfit(self.estimate)
        return self.estimate

    def answer(self, question, budget):
        self.budgets.append(budget)
        if budget < self.needs:
            raise OverBudget
        if self.reason is not None:
            raise Unfit(self.reason)
        return Answer(42, self.name)


@pytest.fixture
def ask(monkeypatch):
    def ask(*engines, question=None, budget=math.inf):
        monkeypatch.setattr(planner, "engines_for", lambda kind: engines)
        return planner.ask(question or Riddle(), budget)

    return ask


def test_the_cheapest_engine_that_does_not_decline_answers(ask):
    dear = Stub("dear", 900)
    assert ask(dear, Stub("absent", None), Stub("fair", 50), Stub("cheap", 1, reason="no")) == (
        42,
        "fair",
        "",
        50,
    )
    assert not dear.budgets


def test_a_refusal_gives_each_reason_once(ask):
    engines = [Stub("a", 1, reason="It left 3."), Stub("b", "too wide"), Stub("c", 2, reason="")]
    with pytest.raises(LimitError, match=r"^Too hard: too wide; too deep\. It left 3\.$"):
        ask(*engines, Stub("d", 3, reason="too deep"), Stub("e", 4, reason="too deep"))


def test_an_engine_over_its_budget_gives_way_and_is_asked_again(ask):
    assert ask(Stub("hopeful", 1, needs=500), Stub("sure", 100)).method == "sure"
    hopeful = Stub("hopeful", 1, needs=500)
    assert ask(hopeful, Stub("unfit", 100, reason="no"), Stub("dear", 10_000)).method == "hopeful"
    assert hopeful.budgets == [100, 10_000]


def test_two_hopeful_engines_take_turns_until_one_has_enough(ask):
    assert ask(Stub("slow", 1, needs=1e9), Stub("quicker", 2, needs=1e4)).method == "quicker"


def test_an_engine_that_asks_in_turn_keeps_to_its_budget(ask):
    for engine in (Stub("dear", 900), Stub("hopeful", 1, needs=900)):
        with pytest.raises(OverBudget):
            ask(engine, budget=100)


def test_a_proof_may_cost_a_little_more_than_samples_or_any_amount_if_it_is_wanted(ask):
    samples = Stub("samples", 100, samples=True)
    assert ask(samples, Stub("proof", 10_000)).method == "proof"
    assert ask(samples, Stub("proof", 1e7)).method == "samples"
    insisting = Riddle(tries_every_proof=True)
    assert ask(samples, Stub("proof", 1e7), question=insisting).method == "proof"
    assert ask(samples, Stub("proof", 1e7, reason="no"), question=insisting).method == "samples"
