"""Ask again, about only the gates that can reach what is looked at."""

from dataclasses import replace
from typing import Any, TypeVar

from pytest_qomino._circuits.program import has_store
from pytest_qomino._core.errors import OverBudget, Unfit
from pytest_qomino._core.limits import MAX_WIDE_CONES, NARROW_WIRES
from pytest_qomino._core.progress import progress
from pytest_qomino._exact.cones import AXES, Cones, narrowed
from pytest_qomino._exact.dense import gate_cost
from pytest_qomino._exact.steps import items_of, touched_wires
from pytest_qomino._questions.contract import Answer, Engine
from pytest_qomino._questions.planner import ask
from pytest_qomino._questions.runs import AboutTheEnd, Run
from pytest_qomino._questions.states import Means
from pytest_qomino._states.state import Party, Placed, State

Asked = TypeVar("Asked", bound=AboutTheEnd[Any])

_GATE_COST, _TERM_COST = 30, 600  # Of finding cones. Simulating them may cost less, or far more.
_PATIENCE = 10  # The next engine's cost is mostly a hope, and what holds the whole holds a cone too.


class LightCone(Engine[AboutTheEnd[Any]], answers=(AboutTheEnd,)):
    def cost(self, question: AboutTheEnd[Any]) -> float | None:
        run = question.run
        if run.program is None or len(question.axes) + len(run.given) >= run.program.num_qubits:
            return None  # A state of all qubits has a global phase, which a cone would lose.
        return _cost_of_finding(question, question.count_passes(has_amplitudes=True))

    def answer(self, question: AboutTheEnd[Any], budget: float) -> Answer[Any]:
        if "cone" not in question.cache:
            question.cache["cone"] = _in_its_cone(question, _cones_of(question.run), question.wires)
        answer = ask(question.cache["cone"], _PATIENCE * budget)
        cost = answer.cost + _GATE_COST * question.num_gates
        return answer._replace(method=f"{answer.method} in a light cone", cost=cost)


class LightConeOfEachTerm(Engine[Means], answers=(Means,)):
    """The cone of one Pauli string is often narrow, though that of all together is the whole circuit."""

    def cost(self, question: Means) -> float | None:
        if question.run.program is None or len(question.strings) == 1:
            return None
        return _cost_of_finding(question, len(question.strings))

    def answer(self, question: Means, budget: float) -> Answer[list[float]]:
        cost_of_the_whole = (question.num_gates + len(question.strings)) * gate_cost(len(question.wires))
        cones, cost = _cones_of(question.run), 0.0
        parts: list[Means] = []
        for string in question.strings:
            progress(len(parts), len(question.strings), "light cones")
            part = _in_its_cone(Means(question.run, [string]), cones, question.wires)
            cost += (1 + part.num_gates) * gate_cost(len(part.wires))
            if cost > _PATIENCE * budget or (cost > cost_of_the_whole and cost > budget):
                raise OverBudget
            if len(part.wires) > NARROW_WIRES and len(question.strings) > MAX_WIDE_CONES:
                raise Unfit(f"its light cones are wide, and there are over {MAX_WIDE_CONES:,}")
            parts.append(part)
        answers: list[Answer[list[float]]] = []
        for part in parts:
            progress(len(answers), len(parts), "terms of the observable")
            answers.append(ask(part))
        methods = " and ".join(sorted({answer.method for answer in answers}))
        cost = _GATE_COST * question.num_gates + sum(answer.cost for answer in answers)
        return Answer([answer.value[0] for answer in answers], f"{methods} in light cones", cost=cost)


def _cost_of_finding(question: AboutTheEnd[Any], num_terms: int) -> float:
    return question.num_branches * (_GATE_COST * question.num_gates + _TERM_COST * num_terms)


def _cones_of(run: Run) -> Cones:
    assert run.program is not None
    if has_store(run.program.body):  # Its variables would link any two wires.
        raise Unfit
    return Cones(items_of(run.all_steps))


def _in_its_cone(question: Asked, cones: Cones, whole: set[int]) -> Asked:
    """Return the same question about a run on fewer wires than `whole`, or decline if there is none."""
    run = question.run
    axes = {**question.axes, **dict.fromkeys(run.given, AXES["Z"])}
    steps, starts = narrowed(cones.past(axes, question.clbits), axes, spare=max(whole) + 1)
    spare = max(*whole, *touched_wires(steps), *starts.values(), 0) + 1
    parties: list[Party] = []
    wires: list[int] = []
    for vector, own_wires in run.start.vectors:
        if not starts.keys().isdisjoint(own_wires):
            parties.append(Party(tuple(range(len(wires), len(wires) + len(own_wires))), vector))
            wires += [starts.get(wire, spare + wire) for wire in own_wires]
    start = Placed(State(len(wires), tuple(parties)), wires)
    narrower = replace(question, run=Run(start, steps, given=run.given))
    if len(narrower.wires) >= len(whole):
        raise Unfit
    return narrower
