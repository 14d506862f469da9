"""Every engine, on every kind of question that it takes, against the slow twin.

For a long run: `QOMINO_ENGINE_CASES=2000 pytest tests/engines`.
"""

import math
import os

import pytest

from pytest_qomino._core.errors import LimitError, Unfit
from pytest_qomino._engines import cancellation
from pytest_qomino._questions.contract import Engine
from pytest_qomino._questions.planner import engines_for
from tests.engines.questions import ASKING

NUM_CASES = int(os.environ.get("QOMINO_ENGINE_CASES", "40"))
PAIRS = [(engine, kind) for kind in ASKING for engine in engines_for(kind)]


def name(value):
    return value.__name__ if isinstance(value, type) else type(value).__name__


@pytest.mark.parametrize(("engine", "kind"), PAIRS, ids=name)
def test_an_engine_declines_or_agrees_with_the_twin(engine, kind, monkeypatch):
    monkeypatch.setattr(cancellation, "_WIDE_WIRES", 0)
    num_offers = num_answers = 0
    for seed in range(NUM_CASES):
        question, test = ASKING[kind](seed)
        try:
            if (cost := engine.cost(question)) is None:
                continue
            num_offers += 1
            answer = engine.answer(question, math.inf)
        except (Unfit, LimitError):
            continue
        num_answers += 1
        try:
            assert 0 < cost < math.inf
            assert answer.method
            assert not (engine.samples and getattr(answer.value, "holds", False)) or answer.doubt
            test(answer.value)
        except AssertionError as error:
            error.add_note(f"The question's seed is {seed}.")
            raise
    assert num_answers or not num_offers, "It declined every question, so nothing was tested."


def test_every_engine_is_asked_something():
    assert {name(engine) for engine in Engine.registered} == {name(engine) for engine, _ in PAIRS}
