"""Values that print as the code that builds them, since Hypothesis shows an example by its `repr`."""

from typing import Any

from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import CircuitInstruction, IfElseOp, Measure, Reset
from qiskit.quantum_info import Statevector

_LINE_LENGTH = 80


class DrawnCircuit(QuantumCircuit):
    """A `QuantumCircuit` that prints as a chain of `compose` calls, which is one expression."""

    def __repr__(self) -> str:
        if (calls := _calls(self)) is None:
            return super().__repr__()
        line = "".join(calls)
        return line if len(line) <= _LINE_LENGTH else "(\n    " + "\n    ".join(calls) + "\n)"


def _calls(circuit: QuantumCircuit) -> list[str] | None:
    """Return the chain; None if it would leave something out. A copy keeps its class, but may gain more."""
    registers = [ClassicalRegister(circuit.num_clbits, "c")] if circuit.num_clbits else []
    if (
        circuit.qregs != [QuantumRegister(circuit.num_qubits, "q")]
        or circuit.cregs != registers
        or circuit.num_parameters
        or circuit.num_vars
        or circuit.layout
    ):
        return None
    clbits = f", {circuit.num_clbits}" if circuit.num_clbits else ""
    phase = f", global_phase={circuit.global_phase!r}" if circuit.global_phase else ""
    calls = [f"QuantumCircuit({circuit.num_qubits}{clbits}{phase})"]
    for instruction in circuit.data:
        if (arguments := _arguments(instruction, circuit)) is None:
            return None
        bits = [
            [circuit.find_bit(bit).index for bit in own] for own in (instruction.qubits, instruction.clbits)
        ]
        places = ", ".join(map(str, bits if bits[1] else bits[:1]))
        calls.append(
            f".compose({instruction.operation.base_class.__name__}({', '.join(arguments)}), {places})"
        )
    return calls


def _arguments(instruction: CircuitInstruction, circuit: QuantumCircuit) -> list[str] | None:
    operation = instruction.operation
    if instruction.is_standard_gate() or operation.base_class in (Measure, Reset):
        return [repr(float(angle)) for angle in instruction.params]
    if (
        operation.base_class is not IfElseOp
        or instruction.clbits
        or not isinstance(operation.condition, tuple)
    ):
        return None
    (bit, value), blocks = operation.condition, [_calls(block) for block in operation.blocks]
    if bit not in circuit.clbits or None in blocks:
        return None
    condition = f"(ClassicalRegister({circuit.num_clbits}, 'c')[{circuit.find_bit(bit).index}], {int(value)})"
    return [condition, *("".join(block or ()) for block in blocks)]


class DrawnStatevector(Statevector):
    """A `Statevector` that prints every amplitude in full. Qiskit rounds them, and elides a long list."""

    def __repr__(self) -> str:
        if set(self.dims()) != {2}:  # type: ignore[no-untyped-call]
            return super().__repr__()  # type: ignore[no-untyped-call]
        return f"Statevector({[_simplest(amplitude) for amplitude in self.data.tolist()]})"


def _simplest(number: complex) -> Any:
    return number if number.imag else number.real or 0
