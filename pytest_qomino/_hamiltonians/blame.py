"""Find the gates behind a failure, such as that from which an observable is never whole again.

This only explains a verdict, so it may be rough.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from pytest_qomino._circuits.blocks import Lowered
from pytest_qomino._exact.clifford.notation import letters_of
from pytest_qomino._exact.clifford.pauli_form import QUARTER_TURN, split_angle
from pytest_qomino._exact.steps import Gate
from pytest_qomino._hamiltonians.carrying import Carried, Transfer, plain_gates
from pytest_qomino._hamiltonians.parts import NO_GATES, Part, PauliTurn
from pytest_qomino._hamiltonians.placement import Placement
from pytest_qomino._hamiltonians.sums import Pauli, PauliSum, moved, wires_of

ROUNDING_IN_A_TERM = 1e-9

_MAX_NEW_TERMS = 1000
_MAX_BLOCK = 24


def breaking_gates(gates: Sequence[Gate], observable: PauliSum, threshold: float) -> list[int]:
    """Return the index of the first gate whose change to `observable` stays, and of those that it reaches.

    Blocks on other wires may be half done at any time, so each wire remembers since which gate it differs.
    """
    carried = Carried(observable, cutoff=threshold / 1000)
    differing: set[Pauli] = set()
    since: dict[int, int] = {}
    reached: dict[int, list[int]] = {}
    for index, gate in plain_gates(gates):
        changed = carried.through(Transfer(gate))
        starts = {since.get(wire, index) for wire in gate.wires}
        first = min(starts)
        since.update(dict.fromkeys(gate.wires, first))
        reached[first] = sorted({index}.union(*(reached.get(start, ()) for start in starts)))[:_MAX_BLOCK]
        differing -= changed
        differing.update(
            pauli
            for pauli in changed
            if abs(carried.terms.get(pauli, 0) - observable.get(pauli, 0)) > threshold
        )
        since = {wire: since[wire] for wire in wires_of(differing) if wire in since}
        if len(differing) > _MAX_NEW_TERMS + len(observable):
            break
    if not since:
        return []
    return reached[min(since.values())]


def telling_observable(placement: Placement) -> PauliSum:
    """Return one that, as a rule, only the identity conserves."""
    strings = placement.telling_strings()
    weights = np.linspace(1, 2, len(strings)).tolist()  # All differ, so that no exchange goes unseen.
    return moved(dict(zip(strings, weights, strict=True)), placement.starts)


def wrong_constants(parts: Sequence[Part], placement: Placement, *, is_timed: bool) -> list[int]:
    """Return the origins of the gates that likeliest keep the circuit from being the identity at t = 0.

    Unless it `is_timed`, what is under an eighth of a turn stands for the time's share of an angle.
    """
    gates, is_moving = [], []
    for _, piece in parts:
        if not isinstance(piece, PauliTurn):
            gates.append(piece)
            is_moving.append(False)
        elif is_timed:
            gates.append(piece.gate(piece.angle))
            is_moving.append(any(piece.series))
        else:
            quarter_turns, rest = split_angle(2 * piece.angle)
            gates.append(piece.gate(quarter_turns * QUARTER_TURN / 2))
            is_moving.append(bool(rest))
    block = breaking_gates(gates, telling_observable(placement), threshold=ROUNDING_IN_A_TERM)
    # Gates around a rotation should undo one another from the inside out.
    middle = next((place for place, index in enumerate(block) if is_moving[index]), 0)
    left = sorted(_uncancelled(gates, block), key=lambda index: abs(block.index(index) - middle))
    return [parts[index].origin for index in left]


def _uncancelled(gates: Sequence[Gate], indices: Sequence[int]) -> list[int]:
    """Return `indices` without gates that do nothing, and without pairs that undo each other."""
    left: list[int] = []
    for index in indices:
        gate = gates[index]
        if _is_identity(gate.matrix):
            continue
        wires = {*gate.wires, *gate.controls}
        earlier = (
            one for one in reversed(left) if not wires.isdisjoint(gates[one].wires + gates[one].controls)
        )
        last = next(earlier, None)
        is_alike = last is not None and (gates[last].wires, gates[last].controls) == (
            gate.wires,
            gate.controls,
        )
        if last is not None and is_alike and _is_identity(gate.matrix @ gates[last].matrix):
            left.remove(last)
        else:
            left.append(index)
    return left


def _is_identity(matrix: np.ndarray) -> bool:
    return bool(np.abs(matrix - matrix[0, 0] * np.eye(len(matrix))).max() < 1e-9)


def gates_before(parts: Sequence[Part], origin: int) -> list[int]:
    """Return the origins of the changes of basis that lead up to a rotation, the nearest first."""
    index = next(index for index, part in enumerate(parts) if part.origin == origin)
    wires, found = set(parts[index].piece.wires), list[int]()
    for other, piece in reversed(parts[max(0, index - _MAX_BLOCK) : index]):
        is_moving = isinstance(piece, PauliTurn) and (any(piece.series) or split_angle(2 * piece.angle)[1])
        if not is_moving and not wires.isdisjoint(piece.wires):
            wires.update(piece.wires)
            found.append(other)
    return found


def rotations_near(parts: Sequence[Part], pauli: Pauli) -> list[int]:
    """Return the origins of the first rotations on the wires of a string, the most alike first."""
    letters, wires_by_origin = letters_of(pauli), defaultdict[int, set[int]](set)
    alike: dict[int, bool] = {}
    for origin, piece in parts:
        wires_by_origin[origin].update(piece.wires)
        if isinstance(piece, PauliTurn):
            alike[origin] = alike.get(origin, False) or not set(piece.letters).isdisjoint(letters.values())
    near = [origin for origin in alike if not wires_by_origin[origin].isdisjoint(letters)][:_MAX_BLOCK]
    return sorted(near, key=lambda origin: (not alike[origin], len(wires_by_origin[origin] ^ letters.keys())))


def likely_preparations(instructions: Sequence[Lowered], gates: Sequence[Gate]) -> Iterator[frozenset[int]]:
    """Return sets of indices into `gates` that may only prepare a state, and that leave some others.

    They are the X gates that come first on their qubits; all one-qubit gates that do; the first
    instruction, if it has several gates; and all that come before a barrier.
    """
    lowered = [one for one in instructions if one.instruction.name not in NO_GATES]
    flips, turns, started, joined = set[int](), set[int](), set[int](), set[int]()
    for index, gate in enumerate(gates):
        wires = {*gate.wires, *gate.controls}
        if len(wires) > 1:
            joined |= wires
        elif joined.isdisjoint(wires):
            turns.add(index)
            if lowered[index].instruction.name == "x" and started.isdisjoint(wires):
                flips.add(index)
        started |= wires
    first = {index for index, one in enumerate(lowered) if one.path[0] == lowered[0].path[0]}
    names = [one.instruction.name for one in instructions]
    before_barrier = names[: names.index("barrier")] if "barrier" in names else []
    fenced = range(sum(name not in NO_GATES for name in before_barrier))
    candidates = map(frozenset, (flips, turns, first if len(first) > 1 else (), fenced))
    return (one for one in dict.fromkeys(candidates) if 0 < len(one) < len(gates))
