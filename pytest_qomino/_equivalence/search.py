"""What to do when no two nodes cancel: discard something tiny, or make a detour through wider blocks."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pytest_qomino._equivalence.blocks import CIRCUIT, DenseBlock
from pytest_qomino._equivalence.normal_form import MAX_NODE_WIRES, Node
from pytest_qomino._equivalence.tiny_rotations import TINY
from pytest_qomino._equivalence.walk import START, Move, Walk

EXACT = 1e-8
"""Nodes that cancel to within this are taken at once."""

WIDTHS = (3, 4, MAX_NODE_WIRES)
_MAX_SEEDS = 16
_MAX_PAIRS_TRIED = 6


class Rules(NamedTuple):
    """How far a search may go.

    Attributes:
        discard: The most that it may discard at a time.
        work: The effort after which it makes no further detour.
        is_last: Whether to discard weak nodes that may yet find a partner, and to keep an unfinished detour.
    """

    discard: float
    work: int
    is_last: bool = False


class Search:
    """Advances a walk at one end."""

    def __init__(self, walk: Walk, end: int, rules: Rules) -> None:
        self._walk, self._rules = walk, rules
        self._on_pair: list[dict[frozenset[int], list[Node]]] = [defaultdict(list), defaultdict(list)]
        for on_pair, remainder in zip(self._on_pair, walk.remainders, strict=True):
            for node in remainder.nodes():
                on_pair[frozenset(node.wires)].append(node)
        self._last_work = walk.work[0] + rules.work
        self._failed: set[tuple[Node, int]] = set()
        self._furthest: Walk | None = None
        walk.turn_to(end)

    def run(self) -> Walk:
        """Return the walk once it gets no further."""
        self._discard(self._walk)
        has_advanced = False
        while self._walk.work[0] < self._last_work:
            if (further := self._first_detour()) is not None:
                self._walk, self._furthest, has_advanced = further, None, True
            elif has_advanced and self._failed:  # What blocked those detours may be gone.
                self._failed, has_advanced = set(), False
            else:
                break
        return self._furthest if self._rules.is_last and self._furthest else self._walk

    def _discard(self, walk: Walk) -> None:
        """Match nodes, and whenever none match, make the move that discards least."""
        heap: list[tuple[float, int, Move]] = []
        order = itertools.count()
        while True:
            for side, node in dict.fromkeys(walk.match(EXACT)):
                for cost, move in self._lossy_moves(walk, side, node):
                    heapq.heappush(heap, (cost, next(order), move))
            while heap:
                move = heapq.heappop(heap)[2]
                is_valid = all(walk.remainders[side].is_free(walk.end, node) for side, node in move)
                if is_valid and (outcome := walk.closed_outcome(move, self._rules.discard)) is not None:
                    walk.take(outcome)
                    if len(move) == 2 and outcome.loss <= TINY:
                        walk.tiny_loss += outcome.loss
                    break
            else:
                return

    def _lossy_moves(self, walk: Walk, side: int, node: Node) -> Iterator[tuple[float, Move]]:
        limit = self._rules.discard
        if not walk.remainders[side].is_free(walk.end, node) or walk.facing(side, node) is None:
            return
        if node.strength <= limit and (self._rules.is_last or self._is_orphan(walk, side, node)):
            yield node.strength, ((side, node),)
        move = walk.pair(side, node)
        if move is not None and (outcome := walk.closed_outcome(move, limit)) is not None:
            yield outcome.loss, move

    def _is_orphan(self, walk: Walk, side: int, node: Node) -> bool:
        """Tell whether the other side has nothing like `node` left on its wires."""
        others = self._on_pair[1 - side].get(frozenset(walk.facing(side, node) or ()), ())
        is_left = walk.remainders[1 - side].is_left
        return not any(
            is_left[other.index] and abs(other.strength - node.strength) < node.strength / 100
            for other in others
        )

    def _first_detour(self) -> Walk | None:
        walk = self._walk
        seeds = {walk.pair(side, node) or ((side, node),): None for side, node in walk.free_nodes()}
        ranked = sorted(
            (move for move in seeds if all(node.whole is None for _, node in move)),
            key=lambda move: (len(move) == 1 and not self._is_orphan(walk, *move[0]), _depth(walk, move)),
        )
        for width in WIDTHS:
            untried = [move for move in ranked[: 2 * _MAX_SEEDS] if (move[0][1], width) not in self._failed]
            for move in untried[:_MAX_SEEDS]:
                if walk.work[0] >= self._last_work:
                    return None
                if _width(walk, move) <= width and (further := self._detour(move, width)) is not None:
                    return further
                self._failed.add((move[0][1], width))
        return None

    def _detour(self, seed: Move, width: int) -> Walk | None:
        """Open a block with `seed`, and feed it until it falls apart or would grow past `width`."""
        walk = self._walk.copy()
        tolerance = max(EXACT, self._rules.discard / 100)
        outcome = walk.outcome(seed, tolerance)
        while True:
            walk.take(outcome)
            walk.opened[walk.end] += outcome.move
            self._discard(walk)
            if not (blocks := walk.open_blocks()):
                walk.opened[walk.end].clear()
                return walk
            moves = [move for move in _moves_on(walk, blocks) if move[0] <= width]
            if not moves or walk.work[0] >= self._last_work:
                if walk.num_left < (self._furthest or self._walk).num_left:
                    self._furthest = walk
                return None
            moves.sort(key=lambda move: move[:3])
            outcome = walk.outcome(moves[0][3], tolerance)
            if len(outcome.before) > 1:
                pairs = (
                    walk.outcome(move[3], tolerance) for move in moves[:_MAX_PAIRS_TRIED] if len(move[3]) > 1
                )
                outcome = next((pair for pair in pairs if _size(pair.after) <= _size(pair.before)), outcome)


def _moves_on(walk: Walk, blocks: list[DenseBlock]) -> list[tuple[int, int, int, Move]]:
    """Return the moves that touch `blocks`, each after its width, 0 if it is a pair, and its depth."""
    groups: dict[frozenset[int], dict[int, Node]] = defaultdict(dict)
    for side, left in enumerate(walk.remainders):
        holder = walk.blocks[walk.end][side]
        for node in left.free_on(walk.end, [wire for block in blocks for wire in block.wires[side]]):
            if node.whole is None:
                key = frozenset([wire for own in node.wires for wire in holder[own].wires[CIRCUIT]])
                groups[key].setdefault(side, node)
    moves = []
    for wires, nodes in groups.items():
        move = tuple(nodes.items())
        is_inside = any(len(wires) == block.width and block.wires[CIRCUIT][0] in wires for block in blocks)
        moves.append((0 if is_inside else len(wires), 2 - len(move), _depth(walk, move), move))
    return moves


def _depth(walk: Walk, move: Move) -> int:
    """How far from the walk's end the move lies."""
    return min(
        node.depth if walk.end == START else walk.remainders[side].form.depth - node.depth
        for side, node in move
    )


def _width(walk: Walk, move: Move) -> int:
    return sum(block.width for block in walk.touched(move))


def _size(blocks: list[DenseBlock]) -> int:
    return sum(block.width - 1 for block in blocks)
