"""A reference without the tiny rotations that a transpiler drops."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pytest_qomino._circuits.gates import SWAP
from pytest_qomino._equivalence.distance import angle_of_norm
from pytest_qomino._equivalence.fusion import fuse
from pytest_qomino._equivalence.rotations import take_apart, turn_matrix
from pytest_qomino._exact.steps import Gate, GateSequence

TINY = 7e-5
"""The largest rotation that Qiskit drops, as the angle by which it can turn a state: `rz(2 * TINY)`."""

_TINY_ON_TWO_QUBITS = 4e-5  # Qiskit goes by an average infidelity of 1e-9, which is 3.6e-5 rad.
_ROUNDING = 1e-9


class Shortened(NamedTuple):
    """Gates that lack rotations of `missing` radians in all.

    The one-qubit parts of rotations on two qubits stay, since a transpiler keeps most of them. They add up
    to at most `one_qubit_parts`.
    """

    sequence: GateSequence
    missing: float
    one_qubit_parts: float


def shortened(sequence: GateSequence) -> Iterator[Shortened]:
    """Yield `sequence` less its tiny rotations on two qubits, and then less those on one qubit too."""
    without_pairs, on_pairs = _without_tiny_pairs(sequence.gates, sequence.phase)
    if on_pairs:
        yield Shortened(without_pairs, on_pairs, 2 * on_pairs)
    kept, on_singles, phase = [], 0.0, sequence.phase
    for gate in sequence.gates:
        if len(gate.wires) == 1 and not gate.controls and _ROUNDING < (angle := _angle_of(gate)) <= TINY:
            on_singles += angle
            phase += float(np.angle(np.trace(gate.matrix)))
        else:
            kept.append(gate)
    if on_singles:
        without_both, on_pairs = _without_tiny_pairs(kept, phase)
        yield Shortened(without_both, on_pairs + on_singles, 2 * on_pairs)


def _angle_of(gate: Gate) -> float:
    """Return the most that a one-qubit gate turns a state."""
    (a, b), (c, d) = gate.matrix.tolist()
    return float(np.arcsin(min(1.0, np.sqrt(abs(a - d) ** 2 / 4 + (abs(b) ** 2 + abs(c) ** 2) / 2))))


def _without_tiny_pairs(gates: Sequence[Gate], phase: float) -> tuple[GateSequence, float]:
    """Put one-qubit gates in the place of each pair that hardly entangles. Return what that loses, too."""
    stretches = fuse(gates)
    pairs = [stretch.matrix for stretch in stretches if len(stretch.wires) == 2]
    taken_apart = iter(take_apart(np.array(pairs, dtype=complex).reshape(-1, 4, 4)))
    kept, missing = [], 0.0
    for stretch in stretches:
        parts = next(taken_apart) if len(stretch.wires) == 2 else None
        if parts is None or not _ROUNDING < parts.strength <= _TINY_ON_TWO_QUBITS:
            kept.append(Gate(stretch.matrix, stretch.wires[::-1], stretch.controls))
            continue
        kept += [
            Gate(turn_matrix(turn), (wire,)) for turn, wire in zip(parts.turns, stretch.wires, strict=True)
        ]
        if parts.swaps:
            kept.append(Gate(SWAP, stretch.wires))
        phase += parts.phase
        missing += parts.angle + angle_of_norm(parts.error)
    return GateSequence(kept, phase), missing
