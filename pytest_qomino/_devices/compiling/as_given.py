"""The rule for circuits that already name a device's qubits.

| The circuit | On the device |
|---|---|
| has a layout, and all its instructions are in the target | It runs exactly as given. |
| is on physical qubits, such as OpenQASM's `$3` | Its gates are translated one by one, and never moved. |
| has a layout that was made for another device | It is compiled again, and the verdict says so. |
"""

from collections.abc import Mapping, Sequence

from qiskit import QuantumCircuit
from qiskit.circuit import BoxOp, CircuitInstruction
from qiskit.transpiler import Target

from pytest_qomino._circuits.operations import device_name
from pytest_qomino._circuits.private import append, is_from_transpiler
from pytest_qomino._circuits.program import Program, walk
from pytest_qomino._devices.experiment import PARTS, Compiled, Experiment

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


def has_timed_box(program: Program) -> bool:
    """Tell whether a box has a duration, which lowering drops."""
    operations = (one.operation for one, _ in walk(program.source) if one.name == "box")
    return any(isinstance(one, BoxOp) and one.duration is not None for one in operations)


def own_measurements(experiment: Experiment) -> dict[int, CircuitInstruction]:
    """Return the program's final measurement of each of its wires, unless gates of ours follow them."""
    program = experiment.program
    if program is None or not experiment.ends_with_program:
        return {}
    return {program.frame.find_bit(one.qubits[0]).index: one for one in program.final_instructions.values()}


def with_own_timing(
    compiled: Compiled, readouts: Mapping[int, Sequence[CircuitInstruction]], frame: QuantumCircuit
) -> QuantumCircuit:
    """Return a circuit that runs as given, with all that only a real device's schedule depends on.

    That is the waits and barriers of idle qubits, and the place of each final measurement. `readouts` has
    our own instructions for each measured qubit, on the bits of `frame`.
    """
    assert compiled.experiment is not None
    assert compiled.experiment.program is not None
    program, instructions = compiled.experiment.program, list(compiled.circuit.data)
    marks = [index for index, one in enumerate(instructions) if one.name == "barrier" and one.label in PARTS]
    result = frame.copy_empty_like(vars_mode="drop")
    for variable in frame.iter_declared_vars():
        result.add_uninitialized_var(variable)
    wire_of = {qubit: wire for wire, qubit in enumerate(program.frame.qubits)}
    keeps_measurements = bool(readouts) and compiled.experiment.ends_with_program
    own = (
        [one.instruction for one in program.block.instructions]
        if keeps_measurements
        else program.until_measured
    )
    pending = dict(readouts)
    whole = instructions[: marks[0] + 1]
    for index, instruction in enumerate(own):
        wires = [wire_of[qubit] for qubit in instruction.qubits]
        if keeps_measurements and index in program.final_instructions and wires[0] in pending:
            whole += pending.pop(wires[0])
        else:
            whole.append(instruction.replace(qubits=[result.qubits[wire] for wire in wires]))
    if pending or not keeps_measurements:
        whole += instructions[marks[-1] :]
    for instruction in [*whole, *(one for rest in pending.values() for one in rest)]:
        append(result, instruction)
    return result
