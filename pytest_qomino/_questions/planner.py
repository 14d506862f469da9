"""The one place that chooses among engines: the cheapest goes first, and the next if that declines."""

import contextlib
import functools
import heapq
import importlib
import math
import pkgutil
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

from pytest_qomino._core.errors import LimitError, OverBudget, Unfit
from pytest_qomino._questions.contract import Answer, Engine, Question

V = TypeVar("V")

_LAST = 1e15  # Microseconds: later than any real cost.
_GROWTH = 4  # Of the budget, when an engine is asked again.
_PROOF_FACTOR = 4
_CEILING = ContextVar("ceiling", default=math.inf)


class Refusal(LimitError):
    """Every engine declined, for these `reasons`. Clauses come first, and then those that are sentences."""

    def __init__(self, start: str, reasons: Iterable[str] = ()) -> None:
        self.reasons = [reason for reason in dict.fromkeys(reasons) if reason]
        clauses = "; ".join(reason for reason in self.reasons if not reason.endswith("."))
        sentences = [reason for reason in self.reasons if reason.endswith(".")]
        super().__init__(" ".join([f"{start}: {clauses}." if clauses else f"{start}.", *sentences]))


class _Offer(NamedTuple):
    """The lowest `turn` goes first. It starts as the `cost`. `rank` settles ties."""

    turn: float
    rank: int
    cost: float
    engine: Engine[Any]


def ask(question: Question[V], budget: float = math.inf) -> Answer[V]:
    """Return the answer of the cheapest engine that has one, or raise a `LimitError` with all their reasons.

    An engine that asks in turn may pass on its `budget`. It gets `OverBudget` if only dearer ones are left.
    """
    answer = _first_answer(question, min(budget, _CEILING.get()))
    if (appeal := question.appeal(answer.value)) is not None:
        with contextlib.suppress(Refusal):
            return ask(appeal)
    return answer


@contextlib.contextmanager
def at_most(budget: float) -> Iterator[None]:
    """In this block no question has a larger budget, so any may raise `OverBudget`."""
    token = _CEILING.set(budget)
    try:
        yield
    finally:
        _CEILING.reset(token)


@functools.cache
def engines_for(kind: type) -> list[Engine[Any]]:
    """Return the engines that take this kind of question, in an order that is always the same."""
    package = importlib.import_module("pytest_qomino._engines")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    engines = [engine for engine in Engine.registered if issubclass(kind, engine.questions)]
    return sorted(engines, key=lambda engine: type(engine).__name__)


def _first_answer(question: Question[V], budget: float) -> Answer[V]:
    reasons: list[str] = []
    queue = _offers(question, reasons)
    while queue:
        offer = heapq.heappop(queue)
        if offer.turn > budget:
            raise OverBudget
        allowed = min(budget, queue[0].turn) if queue else budget
        try:
            answer = offer.engine.answer(question, allowed)
        except OverBudget:
            assert allowed < math.inf, "An engine with no budget must answer or decline."
            heapq.heappush(queue, offer._replace(turn=_GROWTH * allowed))
        except Unfit as reason:
            reasons.append(str(reason))
        except Refusal as refusal:
            reasons += refusal.reasons
        else:
            return answer if answer.cost else answer._replace(cost=offer.cost)
    raise Refusal(question.refusal, reasons)


def _offers(question: Question[Any], reasons: list[str]) -> list[_Offer]:
    """Return a heap of the engines that will try, and add the others' reasons to `reasons`."""
    offers = []
    kind: type = type(question)
    for rank, engine in enumerate(engines_for(kind)):
        try:
            cost = engine.cost(question)
        except Unfit as reason:
            reasons.append(str(reason))
            continue
        if cost is None:
            continue
        if not engine.samples:
            turn = cost
        elif question.tries_every_proof:
            turn = _LAST + cost
        else:
            turn = _PROOF_FACTOR * cost + question.proof_allowance
        offers.append(_Offer(turn, rank, cost, engine))
    heapq.heapify(offers)
    return offers
