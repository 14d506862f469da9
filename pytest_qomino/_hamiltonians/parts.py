"""Split lowered gates into rotations about Pauli strings, whose angles may depend on a time, and others."""

import functools
import math
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
from qiskit.circuit import CircuitInstruction, ParameterExpression

from pytest_qomino._circuits.gates import PAULIS
from pytest_qomino._circuits.program import IDLING, Program
from pytest_qomino._exact.steps import Gate, gate_of
from pytest_qomino._hamiltonians.taylor import taylor_series

NO_GATES = (*IDLING, "global_phase", "measure")
"""What may stand in a program of gates alone, and does nothing to its qubits before the end."""

_AXES = {
    "rx": "X",
    "ry": "Y",
    "rz": "Z",
    "p": "Z",
    "u1": "Z",
    "rxx": "XX",
    "ryy": "YY",
    "rzz": "ZZ",
    "rzx": "ZX",
}

Series = tuple[float, ...]
"""The coefficients of t, t^2 and so on, up to `MAX_ORDER`."""


class PauliTurn(NamedTuple):
    """exp(-i P (`angle` + `series`)), where P has these `letters` on these `wires`."""

    letters: str
    wires: tuple[int, ...]
    angle: float
    series: Series = ()

    def gate(self, angle: float) -> Gate:
        """Return the same rotation by a constant angle."""
        string = functools.reduce(np.kron, [PAULIS[letter] for letter in reversed(self.letters)])
        return Gate(math.cos(angle) * np.eye(len(string)) - 1j * math.sin(angle) * string, self.wires)


class Part(NamedTuple):
    """A piece of the instruction with the index `origin`."""

    origin: int
    piece: PauliTurn | Gate


def parts_of(program: Program) -> list[Part]:
    """Return the parts of a program of gates, whose angles may still hold one parameter."""
    wire_of = {qubit: wire for wire, qubit in enumerate(program.frame.qubits)}
    parts, known = [], dict[Hashable, list[PauliTurn | Gate]]()  # A formula has the same gates over and over.
    for origin, lowered in enumerate(program.block.instructions):
        instruction = lowered.instruction
        qubits, angles = instruction.qubits, instruction.params
        is_constant = instruction.is_standard_gate() and all(type(angle) is float for angle in angles)
        key = (instruction.name, qubits, *angles) if is_constant else origin
        if (pieces := known.get(key)) is None:
            pieces = known[key] = list(pieces_of(instruction, tuple([wire_of[qubit] for qubit in qubits])))
        for piece in pieces:
            parts.append(Part(origin, piece))
    return parts


def pieces_of(instruction: CircuitInstruction, wires: tuple[int, ...]) -> Iterator[PauliTurn | Gate]:
    """Yield the pieces of one lowered instruction."""
    name = instruction.name
    if name in NO_GATES:
        return
    angles = instruction.params if instruction.is_standard_gate() else ()
    if not angles:
        yield gate_of(instruction, wires)
    elif name in _AXES:
        yield _turn(_AXES[name], wires, angles[0])
    elif name == "u":
        theta, phi, lam = angles
        yield from (_turn("Z", wires, lam), _turn("Y", wires, theta), _turn("Z", wires, phi))
    else:
        definition = instruction.operation.definition
        for inner in definition.data:
            yield from pieces_of(
                inner, tuple(wires[definition.find_bit(qubit).index] for qubit in inner.qubits)
            )


def _turn(letters: str, wires: tuple[int, ...], angle: float | ParameterExpression) -> PauliTurn:
    if not isinstance(angle, ParameterExpression) or not angle.parameters:
        return PauliTurn(letters, wires, float(angle) / 2)
    (time,) = angle.parameters
    constant, *series = (coefficient / 2 for coefficient in taylor_series(angle, time))
    return PauliTurn(letters, wires, constant, tuple(series))
