"""The rule for circuits that already name a device's qubits.

| The circuit | On the device |
|---|---|
| has a layout, and all its instructions are in the target | It runs exactly as given. |
| is on physical qubits, such as OpenQASM's `$3` | Its gates are translated one by one, and never moved. |
| has a layout that was made for another device | It is compiled again, and the verdict says so. |
"""

from qiskit import QuantumCircuit
from qiskit.transpiler import Target

from pytest_qomino._circuits.operations import device_name
from pytest_qomino._circuits.private import is_from_transpiler
from pytest_qomino._circuits.program import walk

_IN_EVERY_TARGET = ("barrier", "store")


def runs_as_given(circuit: QuantumCircuit, target: Target) -> bool:
    """Tell whether `circuit` goes to the device untouched. It may be the user's own, or a lowered one."""
    return circuit.layout is not None and foreign_instruction(circuit, target) is None


def is_on_physical_qubits(circuit: QuantumCircuit) -> bool:
    """Tell whether the author chose the device's qubits, and not a transpiler."""
    return circuit.layout is not None and not is_from_transpiler(circuit.layout)


def foreign_instruction(circuit: QuantumCircuit, target: Target) -> str | None:
    """Return the first instruction that `target` lacks, in words. A dead link is still in its target."""
    for instruction, qubits in walk(circuit):
        name = device_name(instruction)
        if name in _IN_EVERY_TARGET:
            continue
        is_supported = target.instruction_supported(name, qubits)
        if is_supported and instruction.is_standard_gate() and instruction.params:
            is_supported = target.instruction_supported(name, qubits, parameters=instruction.params)
        if not is_supported:
            return f"{name!r} on {list(qubits)}"
    return None


def recompiled_note(circuit: QuantumCircuit, target: Target, device: str) -> str:
    """Return what a verdict says of a circuit whose layout does not fit the device."""
    lacking = foreign_instruction(circuit, target) or "measurement of one of its qubits"
    return (
        f"The circuit has a layout, but {device} has no {lacking}. So it was compiled again, and may have"
        f" run with other gates or on other qubits. Transpile it for {device} to have it run as given."
    )
