"""From a program to its lines."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from qiskit.circuit import ParameterExpression

from pytest_qomino._circuits.blocks import JUMPS, Block, Lowered
from pytest_qomino._circuits.operations import is_opaque, opaque_name
from pytest_qomino._circuits.program import Program
from pytest_qomino._circuits.qubit_names import QUBIT_NAMES, keys_in_name_order
from pytest_qomino._circuits.text.angles import angle_text
from pytest_qomino._circuits.text.conditions import Conditions
from pytest_qomino._circuits.text.terms import number_text

ROUNDING = 1e-10
"""What all the angles of two circuits may differ by together, for them to be the same instructions."""

SAME_SHARE = 1e-13
"""The share by which the angle of a gate with no definition may differ. Its scale is not known."""


def lines_of(program: Program) -> list[str]:
    """Return `program` as text that holds no generated name, so that it is the same in every run."""
    return _Writer(program, angle_text, angle_text).lines


def are_the_same(program: Program, other: Program, rounding: float = ROUNDING) -> bool:
    """Tell whether two bound programs have the same instructions in the same order, and the same layout."""
    if abs(len(program.block.instructions) - len(other.block.instructions)) > 1:  # A phase may be one.
        return False
    own, others = _Outline.of(program), _Outline.of(other)
    if own.lines != others.lines:
        return False
    pairs = zip(own.opaque_angles, others.opaque_angles, strict=True)
    if not all(math.isclose(one, two, rel_tol=SAME_SHARE) for one, two in pairs):
        return False
    return sum(abs(one - two) for one, two in zip(own.angles, others.angles, strict=True)) <= rounding


class _Outline(NamedTuple):
    """Lines with their angles set aside."""

    lines: list[str]
    angles: list[complex]
    opaque_angles: list[float]

    @classmethod
    def of(cls, program: Program) -> "_Outline":
        def into(numbers: list[Any]) -> Callable[[Any], str]:
            def set_aside(angle: Any) -> str:
                numbers.append(angle.numeric() if isinstance(angle, ParameterExpression) else angle)
                return "_"

            return set_aside

        outline = cls([], [], [])
        outline.lines.extend(_Writer(program, into(outline.angles), into(outline.opaque_angles)).lines)
        return outline


class _Writer:
    def __init__(
        self, program: Program, angle: Callable[[Any], str], opaque_angle: Callable[[Any], str]
    ) -> None:
        frame, self._angle, self._opaque_angle = program.frame, angle, opaque_angle
        self._wires = {qubit: str(wire) for wire, qubit in enumerate(frame.qubits)}
        self._clbits = {clbit: index for index, clbit in enumerate(frame.clbits)}
        self._conditions = Conditions(frame)
        self.lines = list(_declarations(program))
        self._add_block(program.block, "")

    def _add_block(self, block: Block, indent: str) -> None:
        if block.phase != 0:
            self.lines.append(f"{indent}global_phase({self._angle(block.phase)})")
        angle, wire_of = self._angle, self._wires.__getitem__
        for lowered in block.instructions:
            instruction = lowered.instruction
            if instruction.is_standard_gate():
                head, angles = instruction.name, instruction.params
                if angles:
                    head = f"{head}({', '.join(map(angle, angles))})"
                self.lines.append(indent + " ".join([head, *map(wire_of, instruction.qubits)]))
            elif lowered.blocks:
                self._add_control_flow(lowered, indent)
            else:
                self.lines.append(indent + self._other(lowered))

    def _other(self, lowered: Lowered) -> str:
        instruction = lowered.instruction
        operation, head = instruction.operation, instruction.name
        wires = [self._wires[qubit] for qubit in instruction.qubits]
        if is_opaque(operation):
            terms = [repr(opaque_name(operation)), *map(self._opaque_angle, operation.params)]
            head = f"opaque({', '.join(terms)})"
        elif head == "measure":
            wires.append(f"-> {self._clbits[instruction.clbits[0]]}")
        elif head == "unitary":
            head += f"({', '.join(map(self._angle, operation.params[0].ravel().tolist()))})"
        elif head == "delay":
            head += f"({number_text(operation.params[0])}, {operation.unit})"
        elif head == "store":
            head += f"({self._conditions.text(operation.lvalue)}, {self._conditions.text(operation.rvalue)})"
        elif head in JUMPS:
            wires = []
        return " ".join([head, *wires])

    def _add_control_flow(self, lowered: Lowered, indent: str) -> None:
        operation, text = lowered.instruction.operation, self._conditions.text
        labels = ["", "else"]
        if operation.name == "for_loop":
            head = f"for({len(operation.params[0])})"
        elif operation.name == "switch_case":
            head = f"switch({text(operation.target)})"
            labels = [f"case({', '.join(map(text, values))})" for values, _ in operation.cases_specifier()]
        else:
            head = f"{'if' if operation.name == 'if_else' else 'while'}({text(operation.condition)})"
        wires = sorted((self._wires[qubit] for qubit in lowered.instruction.qubits), key=int)
        self.lines.append(indent + " ".join([head, *wires]))
        for label, block in zip(labels, lowered.blocks, strict=False):
            if label:
                self.lines.append(indent + label)
            self._add_block(block, indent + "  ")
        self.lines.append(f"{indent}end")


def _declarations(program: Program) -> Iterator[str]:
    frame = program.frame
    yield f"qubits({frame.num_qubits})"
    if frame.num_clbits:
        yield f"clbits({frame.num_clbits})"
    if not program.inputs == program.outputs == tuple(range(frame.num_qubits)):
        yield numbered("inputs", program.inputs)
        yield numbered("outputs", program.outputs)
    if local := set(range(frame.num_clbits)).difference(program.declared_clbits):
        yield numbered("local", sorted(local))
    if names := program.source.metadata.get(QUBIT_NAMES):
        yield f"names({', '.join(repr(str(name)) for name in names)})"
    for key, clbits in keys_in_name_order(program.source).items():
        yield numbered(f"key({str(key)!r})", clbits)


def numbered(head: str, numbers: Iterable[int]) -> str:
    """Return a line of bits."""
    return " ".join([head, *map(str, numbers)])
