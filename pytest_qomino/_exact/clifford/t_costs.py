"""What a circuit costs a fault-tolerant machine: its T gates, Toffolis and other rotations.

A gate counts by what it does. One on several qubits is first taken apart by Qiskit's definition of it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction

from pytest_qomino._circuits.blocks import blocks_of, is_lowered_gate, num_rounds
from pytest_qomino._circuits.lowering import lower
from pytest_qomino._circuits.program import IDLING
from pytest_qomino._core.errors import Unfit
from pytest_qomino._exact.clifford.gates import RotationPart, inverse_tableau, parts_of
from pytest_qomino._exact.steps import Gate

_TOFFOLIS = ("ccx", "ccz", "cswap", "rccx")
_ROUNDING = 1e-9


@dataclass
class TCosts:
    """The counts of one circuit.

    Attributes:
        t_gates: Rotations by an odd multiple of π/4, those inside Toffolis too.
        t_depth: The most T gates in one chain.
        rotations: Rotations by any other angle that is no multiple of π/2.
        toffolis: The Toffolis. For a gate with more controls, the fewest that any synthesis needs.
        wide_gate: A gate whose Toffolis depend on its synthesis: one on four qubits or more, or a matrix.
    """

    t_gates: int = 0
    t_depth: int = 0
    rotations: int = 0
    toffolis: int = 0
    wide_gate: str | None = None


class _Piece(NamedTuple):
    """A Clifford, a T gate or another rotation, on some places of a gate."""

    places: tuple[int, ...]
    is_t: bool = False
    is_rotation: bool = False


def t_costs(circuit: QuantumCircuit) -> TCosts:
    """Count a lowered circuit. Every branch counts, and a `for` loop once for each round.

    Raises:
        Unfit: A matrix cannot be split exactly into rotations.
    """
    costs = TCosts()
    reached: dict[object, int] = {}
    known: dict[tuple[object, ...], list[_Piece]] = {}

    def chain(bits: list[object], depth: int) -> None:
        depth += max([reached.get(bit, 0) for bit in bits], default=0)
        reached.update(dict.fromkeys(bits, depth))

    for instruction in circuit.data:
        name, qubits = instruction.name, instruction.qubits
        if name in IDLING or not qubits:
            continue
        if not is_lowered_gate(instruction):
            chain([*qubits, *instruction.clbits], _add_blocks(instruction, costs))
            continue
        if name == "unitary":
            pieces = list(
                _pieces_of_matrix(Gate(instruction.operation.to_matrix(), tuple(range(len(qubits)))))
            )
            if len(qubits) > 2 and any(piece.is_t or piece.is_rotation for piece in pieces):
                costs.wide_gate = f"a matrix on {len(qubits)} qubits"
        else:
            key = (name, len(qubits), *instruction.params)
            if key not in known:
                known[key] = list(_pieces(instruction))
            pieces = known[key]
            if name in _TOFFOLIS:
                costs.toffolis += 1
            elif len(qubits) > 3:
                costs.toffolis += len(qubits) - 2  # An AND of k bits takes k - 1 ANDs of two.
                costs.wide_gate = name
        for piece in pieces:
            costs.t_gates += piece.is_t
            costs.rotations += piece.is_rotation
            chain([qubits[place] for place in piece.places], int(piece.is_t))
    costs.t_depth = max(reached.values(), default=0)
    return costs


def _add_blocks(instruction: CircuitInstruction, costs: TCosts) -> int:
    """Add what control flow holds to `costs`, and return the T depth of its deepest block."""
    rounds = num_rounds(instruction)
    depth = 0
    for block in blocks_of(instruction):
        inner = t_costs(block)
        costs.t_gates += rounds * inner.t_gates
        costs.rotations += rounds * inner.rotations
        costs.toffolis += rounds * inner.toffolis
        costs.wide_gate = costs.wide_gate or inner.wide_gate
        depth = max(depth, rounds * inner.t_depth)
    return depth


def _pieces(instruction: CircuitInstruction) -> Iterator[_Piece]:
    operation, places = instruction.operation, tuple(range(len(instruction.qubits)))
    if len(places) <= 2:
        gate = Gate(operation.to_matrix(), places)
        if len(places) == 1 or inverse_tableau(gate) is not None:
            yield from _pieces_of_matrix(gate)
            return
    definition = lower(operation.definition)
    for inner in definition.data:
        if inner.qubits and inner.name not in IDLING:
            on = [definition.find_bit(qubit).index for qubit in inner.qubits]
            for piece in _pieces(inner):
                yield piece._replace(places=tuple(on[place] for place in piece.places))


def _pieces_of_matrix(gate: Gate) -> Iterator[_Piece]:
    try:
        parts = list(parts_of(gate))
    except Unfit:
        raise Unfit(f"it holds a matrix on {len(gate.wires)} qubits") from None
    for part in parts:
        eighths = part.angle / (math.pi / 4) if isinstance(part, RotationPart) else 0.0
        if abs(eighths - round(eighths)) > _ROUNDING:
            yield _Piece(part.wires, is_rotation=True)
        else:
            yield _Piece(part.wires, is_t=round(eighths) % 2 == 1)
