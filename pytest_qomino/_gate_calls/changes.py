"""The changes that people make to an instruction by mistake. Each is a pure function, and has its words."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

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
from qiskit.circuit.library import ZGate

from pytest_qomino._gate_calls import gates

Kind = Literal[
    "drop",
    "kin",
    "negate",
    "halve",
    "double",
    "exchange",
    "qubit",
    "control",
    "phase",
    "invert",
    "reverse",
    "clbit",
    "condition-bit",
    "condition-value",
]
_Bit = TypeVar("_Bit")
_FACTORS = {"negate": -1, "halve": 0.5, "double": 2}
_WORDS = {
    "drop": "dropped",
    "kin": "replaced by {kin}",
    "negate": "{angle} negated",
    "halve": "{angle} halved",
    "double": "{angle} doubled",
    "exchange": "{qubit} exchanged with the one before",
    "qubit": "{qubit} one {direction}",
    "control": "state of control {number} flipped",
    "phase": "followed by a stray z on {qubit}",
    "invert": "inverted, as if an inverse were forgotten",
    "reverse": "qubits reversed",
    "clbit": "result stored one clbit {direction}",
    "condition-bit": "condition read one clbit {direction}",
    "condition-value": "condition's value flipped",
}


class Change(NamedTuple):
    """One change. It is plain data, so that it can be stored and applied to each gate of a line.

    Attributes:
        which: Which angle, control or qubit of the instruction, as an index. -1 is the last.
        step: How far a qubit or a clbit moves.
        kin: The name of the gate that stands in.
    """

    kind: Kind
    which: int = 0
    step: int = 0
    kin: str = ""

    @property
    def words(self) -> str:
        """What happens to the instruction, to follow its name: "cx dropped", "cp: angle halved"."""
        return _WORDS[self.kind].format(
            kin=self.kin,
            number=self.which + 1,
            angle=f"angle {self.which + 1}" if self.which else "angle",
            qubit={0: "first qubit", -1: "last qubit"}.get(self.which, f"qubit {self.which + 1}"),
            direction="higher" if self.step > 0 else "lower",
        )

    def fits(self, instruction: CircuitInstruction) -> bool:
        """Tell whether the instruction has what this changes."""
        operation, width = instruction.operation, len(instruction.qubits)
        match self.kind:
            case "drop":
                return True
            case "kin":
                return self.kin in gates.KIN.get(gates.standard_name(operation) or "", ())
            case "negate" | "halve" | "double":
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
            case "phase":
                return [instruction, CircuitInstruction(ZGate(), [instruction.qubits[self.which]])]
            case "exchange" | "qubit" | "reverse":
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
        """Return the operands after an exchange, a reversal or a step, or None if there is no room."""
        moved, index = list(operands), self.which
        if self.kind == "reverse":
            return moved[::-1]
        if self.kind == "exchange":
            moved[index - 1], moved[index] = moved[index], moved[index - 1]
            return moved
        moved[index] = _neighbour(moved[index], qubits, self.step)
        return None if moved[index] is None or moved[index] in operands else moved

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

    def _changed_gate(self, gate: Gate) -> Gate:
        if self.kind == "kin":
            return gates.as_kin(gate, self.kin)
        if self.kind == "control":
            return gates.with_control_state(gate, gate.ctrl_state ^ 1 << self.which)
        if self.kind == "invert":
            return gate.inverse()
        angles = list(gate.params)
        angles[self.which] = angles[self.which] * _FACTORS[self.kind]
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


def changes_of(instruction: CircuitInstruction) -> list[Change]:
    """Return every change that fits the instruction. Some may leave it as it is: h is its own inverse."""
    return [change for change in _candidates(instruction) if change.fits(instruction)]


def _candidates(instruction: CircuitInstruction) -> Iterator[Change]:
    operation, width = instruction.operation, len(instruction.qubits)
    yield Change("drop")
    for name in gates.KIN.get(gates.standard_name(operation) or "", ()):
        yield Change("kin", kin=name)
    for index in range(gates.num_angles(operation)):
        yield from (Change("negate", index), Change("halve", index), Change("double", index))
    for index in range(getattr(operation, "num_ctrl_qubits", 0)):
        yield Change("control", index)
    for index in (*range(width - 1), -1):
        if index:
            yield Change("exchange", index)
        yield from (Change("qubit", index, 1), Change("qubit", index, -1), Change("phase", index))
    yield from (Change("invert"), Change("reverse"), Change("condition-value"))
    for step in (1, -1):
        yield from (Change("clbit", step=step), Change("condition-bit", step=step))


def _is_sub_circuit(instruction: CircuitInstruction) -> bool:
    return (
        not instruction.is_control_flow() and getattr(instruction.operation, "definition", None) is not None
    )


def _neighbour(bit: _Bit, bits: Sequence[_Bit], step: int) -> _Bit | None:
    index = bits.index(bit) + step
    return bits[index] if 0 <= index < len(bits) else None
