"""Compare two circuits, with ever more effort, until the answer is certain."""

from collections.abc import Iterator
from dataclasses import replace

from pytest_qomino._core.progress import progress
from pytest_qomino._equivalence.judging import CoreBounds, Difference
from pytest_qomino._equivalence.problem import Problem
from pytest_qomino._equivalence.search import EXACT, Rules, Search
from pytest_qomino._equivalence.walk import END, START, Walk

_FIRST_DISCARD = 1e-3
_LAST_DISCARD = 1e-2
_WORK = 3000
_WORK_FOR_EACH_NODE = 4


def matched(problem: Problem) -> Walk:
    """Return the walk that cancels equal nodes from both ends, and does no more."""
    walk = problem.walk()
    for end in _ends(problem):
        walk.turn_to(end)
        walk.match(EXACT)
    return walk


def _ends(problem: Problem) -> tuple[int, int]:
    """For a state, the earlier the core lies, the narrower is its light cone."""
    return (END, START) if problem.is_state else (START, END)


def ever_tighter(problem: Problem, walk: Walk, allowed: float) -> Iterator[Difference]:
    """Yield the best bounds so far, until they decide or the effort is spent."""
    best = None
    for found in findings(problem, walk, allowed):
        yield (best := _tighter(best, found))
        if best.is_decided(allowed):
            return


def findings(problem: Problem, walk: Walk, allowed: float) -> Iterator[Difference]:
    """Yield what is proved after each step of a growing effort."""
    ends, total = _ends(problem), sum(len(form.nodes) for form in problem.forms)
    yield (careful := CoreBounds(problem, walk, allowed)).quickly()

    def further(bounds: CoreBounds, rules: Rules) -> CoreBounds:
        walk = bounds.walk
        if walk.num_left:
            for end in ends:
                progress(total - walk.num_left, total, "entangling gates cancelled")
                walk = Search(walk.copy(), end, rules).run()
        return CoreBounds(problem, walk, allowed) if walk.num_left < bounds.walk.num_left else bounds

    work = _WORK + _WORK_FOR_EACH_NODE * walk.num_left
    small, large = min(allowed, _FIRST_DISCARD), max(allowed, _LAST_DISCARD)
    for rules in (Rules(small, 0), Rules(small, work)):
        yield (careful := further(careful, rules)).quickly()
    bold = careful
    for rules in (Rules(large, 0), Rules(large, work // 4, is_last=True)):
        yield (bold := further(bold, rules)).quickly()
    if bold is not careful:
        yield bold.by_witnesses()
    yield careful.by_witnesses()


def _tighter(known: Difference | None, found: Difference) -> Difference:
    """Keep the best of both bounds, and the gates from the one that says more."""
    if known is None:
        return found
    near = known if known.upper < found.upper else found
    telling = max(found, known, key=lambda one: (one.lower, one.num_wires > 0, -len(one.circuit_gates)))
    lower = max(known.lower, found.lower)
    return replace(telling, lower=lower, upper=near.upper, tiny_part=near.tiny_part, phase=near.phase)
