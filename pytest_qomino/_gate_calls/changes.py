"""The changes that people make by mistake, to an instruction or to bound values. Each has its words."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeVar, cast

from qiskit.circuit import (
    AnnotatedOperation,
    CircuitError,
    CircuitInstruction,
    Clbit,
    ControlledGate,
    Gate,
    IfElseOp,
    Qubit,
    WhileLoopOp,
)
from qiskit.circuit.classical import expr

from pytest_qomino._gate_calls import gates

# fmt: off
Kind = Literal[
    "drop", "kin", "add", "phase", "repeat", "invert", "control", "negate", "halve", "double", "scale",
    "exchange", "reverse", "qubit", "far-qubit", "fixed-qubit", "shift",
    "clbit", "condition-bit", "condition-value",
    "reverse-values", "negate-values", "halve-values", "double-values",
]
# fmt: on
_Bit = TypeVar("_Bit")
ORDINALS = ("first", "second", "third", "fourth")
FACTOR_WORDS = {3: "tripled", 4: "times 4", 1 / 3: "divided by 3", 1 / 4: "divided by 4"}
FACTOR_WORDS |= {1.5: "times 1.5", 2 / 3: "times 2/3"}
_FACTORS = {"negate": -1, "halve": 0.5, "double": 2}
_WORDS = {
    "drop": "dropped",
    "kin": "replaced by {gate}",
    "add": "followed by {gate}",
    "repeat": "added twice",
    "negate": "{angle} negated",
    "halve": "{angle} halved",
    "double": "{angle} doubled",
    "scale": "{angle} {factor}",
    "exchange": "{qubit} exchanged with the one before",
    "qubit": "{qubit} one {direction}",
    "far-qubit": "{operand} {distance} {direction}",
    "fixed-qubit": "{operand} set to {step}",
    "shift": "every qubit one {direction}",
    "control": "state of control {number} flipped",
    "phase": "followed by a stray z on {qubit}",
    "invert": "inverted, as if an inverse were forgotten",
    "reverse": "qubits reversed",
    "clbit": "result stored one clbit {direction}",
    "condition-bit": "condition read one clbit {direction}",
    "condition-value": "condition's value flipped",
    "reverse-values": "values in reverse order",
    "negate-values": "values negated",
    "halve-values": "values halved",
    "double-values": "values doubled",
}


class Change(NamedTuple):
    """One change. It is plain data, so that it can be stored and applied to each gate of a line.

    Attributes:
        which: Which angle, control or qubit of the instruction, as an index. -1 is the last.
        step: How far a qubit or a clbit moves, or the index of a fixed qubit.
        gate: The name of the gate that stands in, or is added.
    """

    kind: Kind
    which: int = 0
    step: int = 0
    gate: str = ""
    factor: float = 1

    @property
    def words(self) -> str:
        """What happens to the instruction, to follow its name: "cx dropped", "cp: angle halved"."""
        return _WORDS[self.kind].format(
            gate=self.gate,
            step=self.step,
            factor=FACTOR_WORDS.get(self.factor),
            operand=f"{ORDINALS[self.which]} qubit" if self.which in range(len(ORDINALS)) else "qubit",
            distance="two" if abs(self.step) == 2 else abs(self.step),
            number=self.which + 1,
            angle=f"angle {self.which + 1}" if self.which else "angle",
            qubit={0: "first qubit", -1: "last qubit"}.get(self.which, f"qubit {self.which + 1}"),
            direction="higher" if self.step > 0 else "lower",
        )

    def fits(self, instruction: CircuitInstruction) -> bool:
        """Tell whether the instruction has what this changes."""
        operation, width = instruction.operation, len(instruction.qubits)
        match self.kind:
            case "drop" | "repeat":
                return True
            case "kin":
                return self.gate in gates.KIN.get(gates.standard_name(operation) or "", ())
            case "negate" | "halve" | "double" | "scale":
                return self.which < gates.num_angles(operation)
            case "control":
                return isinstance(operation, ControlledGate) and self.which < operation.num_ctrl_qubits
            case "invert":
                return isinstance(operation, Gate | AnnotatedOperation) or _is_sub_circuit(instruction)
            case "clbit":
                return operation.name == "measure"
            case "condition-bit" | "condition-value":
                return isinstance(operation, IfElseOp | WhileLoopOp)
        least = {"exchange": 2, "reverse": 3}.get(self.kind, 1)
        return width >= max(least, self.which + 1) and not instruction.is_control_flow()

    def apply(
        self, instruction: CircuitInstruction, qubits: Sequence[Qubit], clbits: Sequence[Clbit]
    ) -> list[CircuitInstruction] | None:
        """Return what stands for an instruction that `fits`, in a circuit with these bits.

        Return None if Qiskit would refuse it: a bit past the end, a qubit twice, an inverse of a reset.
        """
        match self.kind:
            case "drop":
                return []
            case "repeat":
                return [instruction, instruction]
            case "phase" | "add":
                gate = gates.standard_gate(self.gate or "z")
                return [instruction, CircuitInstruction(gate, [instruction.qubits[self.which]])]
            case "exchange" | "reverse" | "qubit" | "far-qubit" | "fixed-qubit" | "shift":
                moved = self.moved_qubits(instruction.qubits, qubits)
                return None if moved is None else [instruction.replace(qubits=moved)]
            case "clbit":
                clbit = _neighbour(instruction.clbits[0], clbits, self.step)
                return None if clbit is None else [instruction.replace(clbits=[clbit])]
            case "condition-bit" | "condition-value":
                return self._with_changed_condition(instruction, clbits)
        try:
            return [instruction.replace(operation=self._changed_gate(instruction.operation))]
        except CircuitError:
            return None

    def moved_qubits(self, operands: Sequence[Qubit], qubits: Sequence[Qubit]) -> list[Qubit] | None:
        """Return the operands after a change of qubits, or None if there is no room."""
        indices, which = [qubits.index(qubit) for qubit in operands], self.which
        match self.kind:
            case "reverse":
                indices.reverse()
            case "exchange":
                indices[which - 1], indices[which] = indices[which], indices[which - 1]
            case "shift":
                indices = [index + self.step for index in indices]
            case "fixed-qubit":
                indices[which] = self.step
            case _:
                indices[which] += self.step
        return bits_at(indices, qubits)

    def changed_condition(self, condition: Any, clbits: Sequence[Clbit]) -> Any:
        """Return the condition of an ``if_test`` or a ``while_loop`` after the change, or None."""
        if isinstance(condition, expr.Expr):
            return expr.logic_not(condition) if self.kind == "condition-value" else None
        bits, value = condition
        if self.kind == "condition-value":
            return bits, int(value) ^ 1
        if isinstance(bits, int):
            bits = clbits[bits]
        clbit = _neighbour(bits, clbits, self.step) if isinstance(bits, Clbit) else None
        return None if clbit is None else (clbit, value)

    def changed_values(self, values: Sequence[Any]) -> list[Any]:
        """Return the values that are bound to a circuit's parameters, after a change of those."""
        if self.kind == "reverse-values":
            return list(reversed(values))
        return [value * _FACTORS[self.kind.removesuffix("-values")] for value in values]

    def _changed_gate(self, gate: Gate) -> Gate:
        if self.kind == "kin":
            return gates.as_kin(gate, self.gate)
        if self.kind == "control":
            controlled = cast(ControlledGate, gate)
            return gates.with_control_state(controlled, controlled.ctrl_state ^ 1 << self.which)
        if self.kind == "invert":
            return gate.inverse()
        angles = list(gate.params)
        angles[self.which] = angles[self.which] * _FACTORS.get(self.kind, self.factor)
        return gates.with_angles(gate, angles)

    def _with_changed_condition(
        self, instruction: CircuitInstruction, clbits: Sequence[Clbit]
    ) -> list[CircuitInstruction] | None:
        condition = self.changed_condition(instruction.operation.condition, clbits)
        if condition is None:
            return None
        operands, blocks = list(instruction.clbits), instruction.operation.blocks
        if self.kind == "condition-bit" and condition[0] not in operands:
            operands.append(condition[0])
            blocks = [block.copy() for block in blocks]
            for block in blocks:
                block.add_bits([Clbit() if condition[0] in block.clbits else condition[0]])
        operation = instruction.operation.base_class(condition, *blocks)
        return [CircuitInstruction(operation, instruction.qubits, operands)]


def bits_at(indices: Sequence[int], bits: Sequence[_Bit]) -> list[_Bit] | None:
    """Return None if an index comes twice, or is past either end."""
    if len(set(indices)) < len(indices) or not all(0 <= index < len(bits) for index in indices):
        return None
    return [bits[index] for index in indices]


def _is_sub_circuit(instruction: CircuitInstruction) -> bool:
    return (
        not instruction.is_control_flow() and getattr(instruction.operation, "definition", None) is not None
    )


def _neighbour(bit: _Bit, bits: Sequence[_Bit], step: int) -> _Bit | None:
    index = bits.index(bit) + step
    return bits[index] if 0 <= index < len(bits) else None
