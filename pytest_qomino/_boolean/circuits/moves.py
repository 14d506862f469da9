"""Gates in the form that is quickest to apply to Boolean functions."""

from typing import NamedTuple

from pytest_qomino._boolean.circuits.matrices import Matrix, matrix_of
from pytest_qomino._boolean.circuits.toffolis import rejoined
from pytest_qomino._equivalence.fusion import fuse
from pytest_qomino._exact.steps import GateSequence


class Move(NamedTuple):
    """`matrix` on `wires`, the highest bit first, where all `controls` are 1. It begins at this `gate`."""

    matrix: Matrix
    wires: tuple[int, ...]
    controls: tuple[int, ...]
    gate: int


def moves_of(sequence: GateSequence) -> list[Move]:
    """Return the gates one by one; or, if some make superpositions, multiplied out on a few wires at a time.

    Within what a transpiler makes of one gate, qubits are entangled that are not so before or after it.
    """
    if "moves" not in sequence.cache:
        gates = sequence.gates
        moves = [Move(matrix_of(m), on[::-1], controls, at) for at, (m, on, controls) in enumerate(gates)]
        if not all(move.matrix.is_monomial for move in moves):
            numbers, joined = zip(*rejoined(gates), strict=True)
            moves = [
                Move(matrix_of(one.matrix), one.wires, one.controls, numbers[one.gates[0]])
                for one in fuse(joined, splits_toffolis=False)
            ]
        sequence.cache["moves"] = moves
    return sequence.cache["moves"]
