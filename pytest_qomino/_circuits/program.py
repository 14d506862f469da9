"""The circuit under test, with its layout and the wiring of its measurements read out.

A *wire* is an index into the circuit as given. A *qubit* is what the user means: for a transpiled circuit,
a qubit of the original, which starts on one wire and may end on another. Otherwise the two are the same.
"""

import hashlib
import numbers
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Operation, Qubit, Register

from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.blocks import blocks_of
from pytest_qomino._circuits.lowering import lower
from pytest_qomino._circuits.qasm import load_qasm
from pytest_qomino._core.errors import LimitError, UsageError, shown

MAX_QUBITS = 2000
IDLING = ("barrier", "delay")


@dataclass(frozen=True, kw_only=True)
class Program:
    """A circuit, bound and lowered.

    Attributes:
        source: The circuit as given.
        body: The lowered circuit without its final measurements.
        inputs, outputs: The wire on which each qubit starts and ends.
        final_measurements: The wire that each clbit reads at the end.
        written: Every clbit that may be written, in mid-circuit too.
    """

    source: QuantumCircuit
    body: QuantumCircuit
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    final_measurements: dict[int, int]
    written: frozenset[int]

    @property
    def num_qubits(self) -> int:
        return len(self.inputs)

    @property
    def is_transpiled(self) -> bool:
        return self.source.layout is not None

    @cached_property
    def fingerprint(self) -> str:
        """A hash that is the same for equal circuits, whatever their names, in every process."""
        digest = hashlib.sha256(repr((self.inputs, self.outputs, self.final_measurements)).encode())
        digest.update(repr(list(_contents(self.body))).encode())
        return digest.hexdigest()

    def qubits(self, given: Any, argument: str) -> tuple[int, ...]:
        """Return the indices of the qubits that the user named in `argument`, in the order named."""
        indices = tuple(self._indices(given, argument))
        for position, index in enumerate(indices):
            if index in indices[:position]:
                raise UsageError(f"{argument}={shown(given)} names qubit {index} twice. Name each once.")
        return indices

    def _indices(self, given: Any, argument: str) -> Iterator[int]:
        if isinstance(given, Qubit):
            layout = self.source.layout
            known = layout.input_qubit_mapping if layout else {q: i for i, q in enumerate(self.source.qubits)}
            if known.get(given, self.num_qubits) >= self.num_qubits:
                raise UsageError(f"{argument} names {given}, which is not in the circuit. Give its index.")
            yield known[given]
        elif isinstance(given, numbers.Integral) and not isinstance(given, bool):
            if not 0 <= int(given) < self.num_qubits:
                raise UsageError(
                    f"{argument} names qubit {given}, but the circuit has qubits 0 to {self.num_qubits - 1}."
                )
            yield int(given)
        elif isinstance(given, (Iterable, Register)) and not isinstance(given, (str, bytes, set, frozenset)):
            for item in given:
                yield from self._indices(item, argument)
        else:
            raise UsageError(
                f"{argument} holds {shown(given)}. Give qubit indices, Qubits or registers, in a list: "
                "the first is the rightmost bit."
            )

    def qubits_ending_on(self, wires: Iterable[int]) -> list[int]:
        """Return the user's number for each wire at the end; a wire that holds no qubit keeps its own."""
        return [self.outputs.index(wire) if wire in self.outputs else wire for wire in wires]

    def outputs_as_measured(self) -> list[int]:
        """Return `outputs`, in the order of their clbits if all are measured: that permutes them too."""
        measured = list(self.final_measurements.values())
        return measured if sorted(measured) == sorted(self.outputs) else list(self.outputs)

    def registers_written(self) -> list[int]:
        """Return the clbits of every register that is written at all, and written clbits outside any."""
        clbits = set(self.written)
        for register in self.source.cregs:
            members = {self.source.find_bit(clbit).index for clbit in register}
            clbits |= members if members & self.written else set()
        return sorted(clbits)


def as_circuit(given: Any, role: str) -> QuantumCircuit:
    """Return a circuit, a gate or OpenQASM as a `QuantumCircuit`."""
    if isinstance(given, (str, os.PathLike)):
        given = load_qasm(given)
    elif isinstance(given, Operation):
        operation, given = given, QuantumCircuit(given.num_qubits, given.num_clbits)
        given.append(operation, given.qubits, given.clbits)
    if not isinstance(given, QuantumCircuit):
        hint = " Call it, and pass what it returns." if callable(given) else ""
        if type(given).__name__.endswith(("Result", "DataBin")):
            hint = " Of a result, Distribution and MostLikely take the counts or the BitArray."
        raise UsageError(
            f"{role} is {shown(given)}. Give a QuantumCircuit, a Gate, or OpenQASM as text or a path.{hint}"
        )
    if not given.num_qubits:
        raise UsageError(f"{role} has no qubits. Give a circuit with at least one.")
    if given.num_qubits > MAX_QUBITS:
        raise LimitError(f"{role} has {given.num_qubits:,} qubits; the limit is {MAX_QUBITS:,}.")
    return given


def read_program(source: QuantumCircuit, binding: Binding, role: str) -> Program:
    """Bind and lower `source`, and take its final measurements off."""
    if source.num_input_vars:
        names = [variable.name for variable in source.iter_input_vars()]
        raise UsageError(f"{role} has the input variables {names}. Give them values with add_var() instead.")
    body = lower(binding.bind(source, role))
    written = frozenset(_written(body)) if body.num_clbits else frozenset()
    final = _take_final_measurements(body) if written else {}
    inputs = outputs = tuple(range(source.num_qubits))
    if source.layout is not None:
        inputs = tuple(source.layout.initial_index_layout(filter_ancillas=True))
        outputs = tuple(source.layout.final_index_layout())
    return Program(
        source=source, body=body, inputs=inputs, outputs=outputs, final_measurements=final, written=written
    )


def walk(
    circuit: QuantumCircuit, wires: tuple[int, ...] | None = None
) -> Iterator[tuple[Any, tuple[int, ...]]]:
    """Yield each instruction with its wires, and after a control-flow instruction those in its blocks."""
    wire_of = dict(zip(circuit.qubits, wires or range(circuit.num_qubits), strict=True))
    for instruction in circuit.data:
        on = tuple([wire_of[qubit] for qubit in instruction.qubits])
        yield instruction, on
        for block in blocks_of(instruction):
            yield from walk(block, on)


def count_two_qubit_gates(circuit: QuantumCircuit) -> int:
    """Count the gates on two or more qubits, in every branch."""
    return sum(
        len(wires) > 1 and instruction.name != "barrier" and not instruction.is_control_flow()
        for instruction, wires in walk(circuit)
    )


def _written(circuit: QuantumCircuit) -> Iterator[int]:
    for instruction in circuit.data:
        indices = [circuit.find_bit(clbit).index for clbit in instruction.clbits]
        if instruction.is_control_flow():
            yield from (indices[i] for block in blocks_of(instruction) for i in _written(block))
        elif instruction.name == "store":
            target = instruction.operation.lvalue
            target = getattr(target, "target", target).var
            bits = target if isinstance(target, Register) else [target]
            yield from (circuit.find_bit(bit).index for bit in bits if bit in circuit.clbits)
        else:
            yield from indices


def _take_final_measurements(body: QuantumCircuit) -> dict[int, int]:
    final: dict[int, int] = {}
    busy: set[Any] = set()
    for position in reversed(range(len(body.data))):
        instruction = body.data[position]
        bits = {*instruction.qubits, *instruction.clbits}
        if instruction.name == "store":  # It names its clbits only inside its expressions.
            busy.update(body.clbits)
        elif instruction.name == "measure" and not bits & busy:
            final[body.find_bit(instruction.clbits[0]).index] = body.find_bit(instruction.qubits[0]).index
            del body.data[position]
        if instruction.name not in IDLING:
            busy |= bits
    return dict(sorted(final.items()))


def _contents(circuit: QuantumCircuit) -> Iterator[tuple[Any, ...]]:
    for instruction, wires in walk(circuit):
        # An instruction's own `params` leave out a matrix.
        values = (instruction if instruction.is_standard_gate() else instruction.operation).params
        rounded = [
            (
                (np.round(value, 9) + 0.0).tolist()
                if isinstance(value, np.ndarray)
                else round(float(value), 9) + 0.0
                if isinstance(value, numbers.Real)
                else None
            )
            for value in values
        ]
        yield instruction.name, wires, rounded
