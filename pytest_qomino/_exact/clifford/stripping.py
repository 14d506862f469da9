"""Take from two circuits the rotations that both begin with, or both end with. That hides no difference."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import stim

from pytest_qomino._exact.clifford.pauli_form import PauliForm, split_angle


class Edge(NamedTuple):
    """The wires that are compared at one end of a circuit, in order. Of the `measured` ones only Z counts."""

    wires: Sequence[int]
    measured: Collection[int] = ()


def strip_start(first: PauliForm, first_edge: Edge, second: PauliForm, second_edge: Edge) -> None:
    """Remove each rotation on the compared wires that can move to the start of both forms."""
    wire_of = dict(zip(first_edge.wires, second_edge.wires, strict=True))
    index = 0
    while index < len(first.rotations):
        rotation = first.rotations[index]
        wires = rotation.pauli.pauli_indices()
        is_inside = all(wire in wire_of for wire in wires) and not any(
            wire in first_edge.measured for wire in rotation.pauli.pauli_indices("XY")
        )
        partner = None
        if is_inside and _first_about(first, rotation.pauli) == index:
            letters = ["IXYZ"[rotation.pauli[wire]] for wire in wires]
            partner = _first_about(second, second.string(letters, [wire_of[wire] for wire in wires]))
        if partner is not None:
            turns, rest = split_angle(rotation.angle - second.rotations[partner].angle)
            if not rest:
                del first.rotations[index], second.rotations[partner]
                if turns:
                    first.add_turns_at_start(rotation.pauli, turns)
                continue
        index += 1


def _first_about(form: PauliForm, axis: stim.PauliString) -> int | None:
    """Return the index of a rotation about `axis` that can move to the start."""
    for index, rotation in enumerate(form.rotations):
        if rotation.pauli == axis:
            return index
        if not rotation.pauli.commutes(axis):
            break
    return None
