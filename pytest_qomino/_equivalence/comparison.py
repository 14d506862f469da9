"""Compare two circuits, with ever more effort, until the answer is certain."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from pytest_qomino._equivalence.core import Core, Piece
from pytest_qomino._equivalence.distance import (
    RIGHT_ANGLE,
    Distance,
    angle_of_norm,
    distance_of,
    side_by_side,
)
from pytest_qomino._equivalence.problem import Problem, Side
from pytest_qomino._equivalence.search import EXACT, Rules, Search
from pytest_qomino._equivalence.walk import END, START, Walk
from pytest_qomino._equivalence.witness import basis_inputs, from_zeros, past_of, product_inputs
from pytest_qomino._exact.steps import Gate, GateSequence

_FIRST_DISCARD = 1e-3
_LAST_DISCARD = 1e-2
_WORK = 3000
_WORK_FOR_EACH_NODE = 4
_SAME = 1e-7


@dataclass(frozen=True, kw_only=True)
class Difference:
    """What is proved about two circuits. Angles are arccos sqrt(fidelity), on the worst input.

    Attributes:
        lower, upper: Bounds on the angle. They hold whatever was asked for.
        phase: On every input, the circuit's output is within `upper` of the reference's times exp(i `phase`).
            None if no such phase is known.
        circuit_gates, reference_gates: The indices of the gates that did not cancel, on each side.
        num_wires: The number of qubits on which those act.
    """

    lower: float
    upper: float
    phase: float | None
    circuit_gates: tuple[int, ...]
    reference_gates: tuple[int, ...]
    num_wires: int

    def is_decided(self, allowed: float) -> bool:
        """Tell whether the angle is known to be within `allowed`, or known not to be."""
        return self.upper <= allowed or self.lower > allowed


def compare(
    circuit: Side, reference: Side, allowed: float, *, zeros: Collection[int] = (), ignored: Collection[int] = ()
) -> Difference:
    """Bound the angle between two circuits, far enough to tell it from `allowed` if that can be done.

    The qubits `zeros` start in 0, and the others in any state. The qubits `ignored`, which must be among
    `zeros`, are not looked at in the end. Raises `Entangled` if the reference uses those, or its spares.
    """
    problem = Problem(circuit, reference, zeros, ignored)
    best = None
    for walk, is_last in _walks(problem, allowed):
        best = _tighter(best, _judge(problem, walk, allowed, is_last=is_last))
        if best.is_decided(allowed):
            break
    assert best is not None
    return best


def _walks(problem: Problem, allowed: float) -> Iterator[tuple[Walk, bool]]:
    """Yield one walk as it gets further, by discarding more, and whether it is time for costly judging."""
    walk = problem.walk()
    # For a state, the earlier the core lies, the narrower is its light cone.
    ends = (END, START) if len(problem.zeros) == problem.width else (START, END)
    for end in ends:
        walk.turn_to(end)
        walk.match(EXACT)
    yield walk, not walk.num_left
    effort = _WORK + _WORK_FOR_EACH_NODE * walk.num_left
    for discard, has_detours, is_last in (
        (min(allowed, _FIRST_DISCARD), False, False),
        (min(allowed, _FIRST_DISCARD), True, False),
        (max(allowed, _LAST_DISCARD), False, False),
        (max(allowed, _LAST_DISCARD), True, True),
    ):
        if not (before := walk.num_left):
            return
        for end in ends:
            work = walk.work[0] + effort // (1 + 3 * is_last) if has_detours else 0
            walk = Search(walk, end, Rules(discard, work, is_last)).run()
        if walk.num_left < before or is_last:
            yield walk, is_last or not walk.num_left


def _judge(problem: Problem, walk: Walk, allowed: float, *, is_last: bool) -> Difference:
    core = Core(problem, walk)
    slack = angle_of_norm(walk.loss)
    enough = allowed + slack
    distances = [distance_of(piece, enough) for piece in core.pieces]
    same = side_by_side([distance for distance in distances if distance.upper <= _SAME])
    others = [(piece, own) for piece, own in zip(core.pieces, distances, strict=True) if own.upper > _SAME]
    found = side_by_side([distance for _, distance in others])
    # Where the reference acts on qubits that start in 0, the core's worst input may never occur.
    is_reachable = problem.zeros == problem.ancillas
    is_small = found.lower > enough
    found = found if is_reachable else found._replace(lower=0.0)
    if found.lower <= enough and found.upper + slack > allowed and others and (is_last or is_small):
        for witness in _witnesses(problem, core, [piece for piece, _ in others]):
            lower = max(found.lower, witness.lower - same.upper)
            found = (witness if witness.upper < found.upper else found)._replace(lower=lower)
            if lower > enough:
                break
    # One piece that proves a bug is the place to look, rather than what the transpiler rounded off elsewhere.
    faulty = [piece for piece, own in others if is_reachable and own.lower > enough]
    wires = {wire for piece in faulty or [piece for piece, _ in others] for wire in piece.wires}
    circuit_gates, reference_gates = core.indices(wires)
    phases = [phase for phase in (found.phase, same.phase, problem.phase) if phase is not None]
    return Difference(
        lower=max(0.0, found.lower - slack),
        upper=min(RIGHT_ANGLE, found.upper + same.upper + slack),
        phase=math.remainder(sum(phases), math.tau) if len(phases) == 3 else None,
        circuit_gates=circuit_gates,
        reference_gates=reference_gates,
        num_wires=len(wires),
    )


def _witnesses(problem: Problem, core: Core, pieces: list[Piece]) -> Iterator[Distance]:
    """Yield what single inputs show. That is an upper bound too only where there is no other input."""
    gates = [gate for piece in pieces for gate in piece.gates]
    wires = {wire for piece in pieces for wire in piece.wires}
    ignored = {wire for piece in pieces for wire in piece.ignored}
    if problem.zeros == problem.ancillas:
        for start in product_inputs(gates, sorted(wires - problem.zeros)):
            yield Distance(_there_and_back(start, gates, wires - ignored).lower)
    prefix, cone = past_of(core.prefix(), wires)
    if not (free := sorted(cone - problem.zeros)):
        yield _there_and_back(prefix, gates, cone - ignored)
        return
    starts = [] if problem.zeros == problem.ancillas else [next(product_inputs([], free))]
    for start in [*starts, *basis_inputs(free)]:
        yield Distance(_there_and_back(start + prefix, gates, cone - ignored).lower)


def _there_and_back(start: list[Gate], gates: list[Gate], watched: set[int]) -> Distance:
    return from_zeros([*start, *gates, *GateSequence(start).inverse().gates], watched)


def _tighter(known: Difference | None, found: Difference) -> Difference:
    """Keep the best of both bounds, and the gates from the one that says more."""
    if known is None:
        return found
    near = known if known.upper < found.upper else found
    telling = known if known.lower > found.lower or not found.num_wires else found
    return replace(telling, lower=max(known.lower, found.lower), upper=near.upper, phase=near.phase)
