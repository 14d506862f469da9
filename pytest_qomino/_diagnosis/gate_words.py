"""Angles, gates and their places in words."""

import itertools
import math
from fractions import Fraction

from qiskit.circuit import CircuitInstruction, ControlledGate, ParameterExpression

from pytest_qomino._core.message import qubits_text
from pytest_qomino._diagnosis.outline import Body, Node, name_of

_DIGITS = 7
_MAX_ANGLES = 4


def share_of_pi(angle: float, tolerance: float = 1e-9) -> Fraction | None:
    """Return `angle` / π, if that has a small denominator or a power of two."""
    turns = angle / math.pi
    for share in (Fraction(turns).limit_denominator(24), Fraction(round(turns * 1024), 1024)):
        if abs(share - turns) * math.pi <= tolerance:
            return share
    return None


def as_printed(angle: float) -> float:
    """Return the number that `angle_text` stands for."""
    share = share_of_pi(angle)
    return float(f"{angle:.{_DIGITS}g}") if share is None else float(share) * math.pi


def angle_text(angle: object) -> str:
    """Return "-3π/4" or "0.25"."""
    if not isinstance(angle, (int, float)):
        return str(angle)
    if not (share := share_of_pi(angle)):
        return f"{angle:.{_DIGITS}g}" if share is None else "0"
    top = {1: "", -1: "-"}.get(share.numerator, str(share.numerator))
    return f"{top}π" if share.denominator == 1 else f"{top}π/{share.denominator}"


def gate_text(instruction: CircuitInstruction, body: Body) -> str:
    """Return "cp(π/2) on qubits 0, 2". A sub-circuit's qubits have its own numbers."""
    operation = instruction.operation
    name, angles = name_of(operation), getattr(operation, "params", [])
    if instruction.is_control_flow():
        return str(instruction.name)
    if isinstance(operation, ControlledGate) and name.endswith(f"_o{operation.ctrl_state}"):
        name = name.rpartition("_o")[0]
    if 0 < len(angles) <= _MAX_ANGLES and all(
        isinstance(one, (int, float, ParameterExpression)) for one in angles
    ):
        name += f"({', '.join(map(angle_text, angles))})"
    text = name
    if instruction.qubits:
        text += f" on {qubits_text([body.qubits.index(qubit) for qubit in instruction.qubits])}"
    if isinstance(operation, ControlledGate) and operation.ctrl_state != 2**operation.num_ctrl_qubits - 1:
        text += f" (ctrl_state={operation.ctrl_state})"
    if instruction.name == "measure":
        text += f" into clbit {list(body.clbits).index(instruction.clbits[0])}"
    return text


def name_text(node: Node) -> str:
    """Return "instruction 4" or "instruction 4 of iqft"."""
    name = f"instruction {node.index}"
    return f"{name} of {_holders(node)}" if node.body.parent else name


def node_text(node: Node) -> str:
    """Return "in iqft, instruction 4: cp(π/2) on qubits 0, 2"."""
    text = f"instruction {node.index}: {gate_text(node.instruction, node.body)}"
    return f"in {_holders(node)}, {text}" if node.body.parent else text


def line_and_node_text(node: Node) -> str:
    """Return that after its line of source, if that is known."""
    return f"{node.place}: {node_text(node)}" if node.place else node_text(node)


def _holders(node: Node) -> str:
    """A sub-circuit that is used more than once is named with the index of this use."""
    names = []
    for outer, inner in itertools.pairwise(node.ancestors):
        body = inner.body
        names.append(body.name if body.num_uses == 1 else f"{body.name} at {outer.index}")
    return " > ".join(names)
