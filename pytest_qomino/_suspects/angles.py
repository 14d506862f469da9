"""Find the angle that a gate should have."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from qiskit.circuit import CircuitInstruction

from pytest_qomino._circuits.gates import STANDARD_CLASSES
from pytest_qomino._circuits.private import without_object
from pytest_qomino._diagnosis.gate_words import angle_text, as_printed, share_of_pi
from pytest_qomino._diagnosis.outline import Node
from pytest_qomino._gate_calls.gates import num_angles, with_angles
from pytest_qomino._suspects.edits import Candidate, Edit, Edits, replacing
from pytest_qomino._suspects.judge import Scorer

_SAMPLES = 4 * math.pi * np.arange(5) / 5
_GRID = np.linspace(-2 * math.pi, 2 * math.pi, 64, endpoint=False)
_COARSE = sorted(np.linspace(-math.pi, math.pi, 21).tolist(), key=abs)
_WAVES = np.array([0.5, 1.0])
_NEAT, _ODD, _EACH = 1.5, 2.5, 0.5  # Prices: of a share of π, of any other angle, and of a list of them.
_MAX_LISTED = 12
_FACTOR_WORDS = {"-1": "negated", "0.5": "halved", "2": "doubled"}


def angles_of(instruction: CircuitInstruction) -> list[float]:
    """Return the angles that can be changed: none, if one is a loop's counter."""
    if instruction.is_standard_gate():
        angles = instruction.params
    elif count := num_angles(instruction.operation):
        angles = instruction.operation.params[:count]
    else:
        return []
    return list(angles) if all(isinstance(angle, (int, float)) for angle in angles) else []


def have_one_angle(nodes: Sequence[Node]) -> bool:
    return all(len(angles_of(node.instruction)) == 1 for node in nodes)


def turned(instruction: CircuitInstruction, angles: Sequence[float]) -> CircuitInstruction:
    if instruction.is_standard_gate():  # `replace` alone would keep the old angles in the Python object.
        new = instruction.replace(params=[float(angle) for angle in angles])
        return without_object(new, STANDARD_CLASSES[instruction.name])
    return instruction.replace(operation=with_angles(instruction.operation, list(angles)))


def best_angle(score: Callable[[float], float], now: float, at_now: float) -> float:
    """Return the angle with the highest score, and of several the nearest to `now`.

    A fidelity is a sum of waves in half the angle and in the angle, so five values tell all of it.
    """
    values = [at_now, *(score(now + step) for step in _SAMPLES[1:])]
    weights = np.fft.rfft(values)[1:]
    if np.abs(weights).max() < 1e-9:
        return now
    heights = (np.exp(1j * np.outer(_GRID, _WAVES)) @ weights).real
    step = _GRID[np.argmax(heights - 1e-9 * np.abs(now + _GRID))]
    for _ in range(4):  # Newton's method.
        terms = weights * np.exp(1j * _WAVES * step)
        if (bend := -(_WAVES**2 @ terms).real) < -1e-12:
            step -= (1j * _WAVES @ terms).real / bend
    period = math.tau if abs(weights[0]) < 1e-9 else 2 * math.tau
    return math.remainder(now + float(step), period)


def polished(score: Callable[[float], float], angle: float) -> float:
    """Climb a score that is no such sum of waves, by parabolas."""
    for width in (0.15, 0.05, 0.005, 0.0005):
        low, middle, high = (score(angle + step) for step in (-width, 0, width))
        if middle > 1 - 1e-13 or (bend := low + high - 2 * middle) > -1e-14:
            break
        angle += max(-0.5, min(0.5, width * (low - high) / (2 * bend)))
    return angle


def neat(angle: float) -> float:
    """Return the angle as it will be printed, and as a share of π if it is next to one."""
    share = share_of_pi(angle, 2e-6)
    return as_printed(angle) if share is None else float(share) * math.pi


def fitted(nodes: Sequence[Node], scorer: Scorer, which: int = 0, *, sweeps: int = 1) -> Edits | None:
    """Return the nodes with one angle each at its best, found in turn; None if that is no gain."""
    angles = {node: angles_of(node.instruction) for node in nodes}
    edits: dict[Node, Edit] = {}
    best = scorer.base
    for _ in range(sweeps):
        before = best
        for node, own in angles.items():

            def edit(angle: float, node: Node = node, own: list[float] = own) -> Edits:
                return replacing(node, turned(node.instruction, [*own[:which], angle, *own[which + 1 :]]))

            def score(angle: float) -> float:
                return scorer.score({**edits, **edit(angle)})

            angle = best_angle(score, own[which], best)
            if abs(math.remainder(angle - own[which], math.tau)) < 1e-7 and score(angle) < best + 1e-9:
                continue
            smaller = math.remainder(angle, math.tau)
            if abs(angle) > math.pi and score(smaller) > score(angle) - 1e-9:
                angle = smaller
            if (reached := score(neat(angle))) > best + 1e-9:
                if len(nodes) == 1 and 1 - (1 - best) / 4 < reached < 1 - 1e-12:
                    angle = polished(score, angle)
                own[which], best = neat(angle), reached
                edits.update(edit(own[which]))
        if best > 1 - 1e-10 or 1 - best > 0.8 * (1 - before):
            break
    return edits or None


def refitted(node: Node, scorer: Scorer) -> list[Candidate]:
    """Return a candidate for each angle of the node that could be better."""
    candidates = []
    for which in range(len(angles_of(node.instruction))):
        if edits := fitted([node], scorer, which):
            candidates.append(Candidate(edits, node, price_of(_angles_in(edits, which))))
    return candidates


def line_refitted(
    nodes: Sequence[Node], scorer: Scorer, place: str | None, whose: str
) -> Iterator[Candidate]:
    """Yield a line's angles scaled by one factor, and then the best angle for each of its gates."""
    if len(nodes) < 2 or not have_one_angle(nodes):
        return
    old = [angles_of(node.instruction)[0] for node in nodes]
    if largest := max(old, key=abs):

        def score(angle: float) -> float:
            return scorer.score(line_scaled(nodes, angle, place, whose).edits)

        start = max([*_COARSE, largest * 1.2, largest / 1.2], key=lambda angle: round(score(angle), 9))
        angle = neat(polished(score, start))
        yield line_scaled(nodes, angle, place, whose)
        if score(angle) > 1 - 1e-9:
            return
    if len(nodes) <= _MAX_LISTED and (edits := fitted(nodes, scorer, sweeps=8)) and len(edits) > 1:
        edits = {node: edits.get(node) or Edit(instead=(node.instruction,)) for node in nodes}
        angles = _angles_in(edits, 0)
        words = f"With the angles {', '.join(map(angle_text, angles))} in {whose}"
        yield Candidate(edits, nodes[0], price_of(angles) + _EACH, words, place)


def line_scaled(nodes: Sequence[Node], angle: float, place: str | None, whose: str) -> Candidate:
    """Return a line's angles scaled by one factor, so that the largest becomes `angle`."""
    old = [angles_of(node.instruction)[0] for node in nodes]
    largest = max(old, key=abs)
    factor = f"{angle / largest:.7g}"  # What is tried must be what is printed.
    if len(set(old)) == 1:
        new, words = [angle] * len(old), angle_text(angle)
    else:
        new, words = [one * float(factor) for one in old], _FACTOR_WORDS.get(factor, f"times {factor}")
    edits = {node: Edit(instead=(turned(node.instruction, [a]),)) for node, a in zip(nodes, new, strict=True)}
    return Candidate(edits, nodes[0], _ODD - _EACH, f"With the angle {words} in {whose}", place)


def price_of(angles: Sequence[float]) -> float:
    return _NEAT if all(share_of_pi(angle) is not None for angle in angles) else _ODD


def _angles_in(edits: Edits, which: int) -> list[float]:
    return [angles_of(new)[which] for edit in edits.values() for new in edit.instead or ()]
