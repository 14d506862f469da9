"""Cirq's circuits, operations and gates."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import cirq
from qiskit import QuantumCircuit
from qiskit.circuit import ClassicalRegister
from qiskit.circuit.classical import expr
from qiskit.quantum_info import Operator

from pytest_qomino._circuits.binding import ordinary_value, with_numbers_in_order
from pytest_qomino._circuits.frameworks import shared
from pytest_qomino._circuits.frameworks.shared import refusal, standard
from pytest_qomino._circuits.made_gates import DefinedLate
from pytest_qomino._circuits.qubit_names import record_key
from pytest_qomino._circuits.size import refuse_past_limit, refuse_too_wide
from pytest_qomino._core.limits import MAX_CONVERTED_MATRIX_QUBITS

# Qiskit's gate for some exponents; and its rotation for any, with the phase that it lacks, in half turns.
_POWERS: dict[Any, tuple[dict[float, str], str | None, float]] = {
    cirq.XPowGate: ({1: "x", 0.5: "sx", -0.5: "sxdg"}, "rx", 0.5),
    cirq.YPowGate: ({1: "y"}, "ry", 0.5),
    cirq.ZPowGate: ({1: "z", 0.5: "s", -0.5: "sdg", 0.25: "t", -0.25: "tdg"}, "rz", 0.5),
    cirq.HPowGate: ({1: "h"}, None, 0),
    cirq.CZPowGate: ({1: "cz"}, "cp", 0),
    cirq.CXPowGate: ({1: "cx"}, None, 0),
    cirq.SwapPowGate: ({1: "swap"}, None, 0),
    cirq.ISwapPowGate: ({1: "iswap"}, None, 0),
    cirq.CCXPowGate: ({1: "ccx"}, None, 0),
    cirq.CCZPowGate: ({1: "ccz"}, None, 0),
    cirq.XXPowGate: ({}, "rxx", 0.5),
    cirq.YYPowGate: ({}, "ryy", 0.5),
    cirq.ZZPowGate: ({}, "rzz", 0.5),
}


def convert(given: Any, role: str) -> QuantumCircuit:
    """`LineQubit(k)` is qubit k. Other qubits are numbered in Cirq's own order."""
    if isinstance(given, cirq.Gate):
        given = given.on(*cirq.LineQid.for_gate(given))
    circuit = cirq.Circuit(given) if isinstance(given, cirq.Operation) else given
    qubits = sorted(circuit.all_qubits())
    if qudits := [qubit for qubit in qubits if qubit.dimension != 2]:
        raise shared.qudit_refusal(role, repr(qudits[0]), qudits[0].dimension)
    on_line = all(isinstance(one, (cirq.LineQubit, cirq.LineQid)) and one.x >= 0 for one in qubits)
    if qubits and on_line and isinstance(given, cirq.AbstractCircuit):
        refuse_too_wide(qubits[-1].x + 1, role)
        qubits = cirq.LineQubit.range(qubits[-1].x + 1)
    is_whole = isinstance(given, cirq.AbstractCircuit)
    result = shared.empty_circuit("cirq", qubits, role) if is_whole else QuantumCircuit(len(qubits))
    _Conversion(role).fill(
        result, circuit, qubits if is_whole else shared.lone_order(given.qubits, role, given)
    )
    return result


class _Conversion:
    def __init__(self, role: str) -> None:
        self._role, self._angle = role, shared.Symbols()
        self._registers: dict[Any, ClassicalRegister] = {}
        self._times_measured: Counter[Any] = Counter()
        self._size = 0

    def fill(self, result: QuantumCircuit, circuit: Any, qubits: list[Any]) -> None:
        operations = list(self._flat(circuit.all_operations()))
        measured = {
            cirq.measurement_key_obj(one): len(one.qubits)
            for one in operations
            if isinstance(one.gate, cirq.MeasurementGate)
        }
        # By name, since the order in time changes with how Cirq packs its moments.
        for key in sorted(measured, key=lambda key: with_numbers_in_order(str(key))):
            name = re.sub(r"\W", "_", f"m{len(self._registers)}_{key}", flags=re.ASCII)
            result.add_register(self._registers.setdefault(key, ClassicalRegister(measured[key], name)))
            record_key(result, str(key), self._registers[key])
        self._add_all(result, operations, qubits)

    def _flat(self, operations: Iterable[Any]) -> Iterator[Any]:
        """Unroll subcircuits, and take apart whatever else measures within."""
        for operation in (one.untagged for one in operations):
            self._size = refuse_past_limit(self._size + 1)
            if isinstance(operation, cirq.CircuitOperation):
                if operation.repeat_until is not None or cirq.is_parameterized(operation.repetitions):
                    cause = "whose number of rounds is not fixed, which Qomino cannot convert"
                    raise refusal(self._role, "a CircuitOperation", cause, "Give it a number of repetitions.")
                refuse_past_limit(abs(int(operation.repetitions)) * max(1, len(operation.circuit)))
                yield from self._flat(operation.mapped_circuit().all_operations())
            elif cirq.is_measurement(operation) and not isinstance(operation.gate, cirq.MeasurementGate):
                if (parts := cirq.decompose_once(operation, None)) is None:
                    raise shared.noise_refusal(self._role, operation)
                yield from self._flat(parts)
            else:
                yield operation

    def _add_all(self, result: QuantumCircuit, operations: Iterable[Any], qubits: Iterable[Any]) -> None:
        index_of = {qubit: index for index, qubit in enumerate(qubits)}
        for operation in operations:
            self._add(result, operation, index_of)

    def _add(self, result: QuantumCircuit, operation: Any, index_of: Mapping[Any, int]) -> None:
        gate, on = operation.gate, [index_of[qubit] for qubit in operation.qubits]
        if isinstance(operation, cirq.ClassicallyControlledOperation):
            conditions = sorted(operation.classical_controls, key=str)
            with result.if_test(shared.all_of(map(self._condition, conditions))):
                for inner in self._flat([operation.without_classical_controls()]):
                    self._add(result, inner, index_of)
        elif type(gate) is cirq.MeasurementGate:
            if gate.confusion_map:
                raise refusal(self._role, operation, "which has a confusion map", "Give noise in backend=.")
            self._times_measured[gate.mkey] += 1
            flipped = [qubit for qubit, flips in zip(on, gate.full_invert_mask(), strict=True) if flips]
            for qubit in flipped:
                result.x(qubit)
            result.measure(on, self._registers[gate.mkey])
            for qubit in flipped:
                result.x(qubit)
        elif type(gate) is cirq.ResetChannel:
            result.reset(on)
        elif type(gate) is cirq.IdentityGate:
            pass
        elif type(gate) is cirq.WaitGate:
            result.delay(self._angle(gate.duration.total_nanos()), on, unit="ns")
        elif type(gate) is cirq.CSwapGate:
            result.cswap(on[0], on[1], on[2])
        elif not self._add_power(result, gate, on):
            result.append(self._other(operation), on)

    def _add_power(self, result: QuantumCircuit, gate: Any, on: list[int]) -> bool:
        kind = next((base for base in type(gate).__mro__ if base in _POWERS), None)
        if kind is None or not type(gate).__module__.startswith("cirq."):
            return False
        (named, rotation, phase), exponent = _POWERS[kind], self._angle(gate.exponent)
        if isinstance(exponent, float) and exponent in named and gate.global_shift == 0:
            result.append(standard(named[exponent]), on)
        elif rotation is None:
            return False
        else:
            result.append(standard(rotation, math.pi * exponent), on)
            if phase + gate.global_shift:
                result.global_phase += math.pi * exponent * (phase + gate.global_shift)
        return True

    def _other(self, operation: Any) -> Any:
        if type(operation) is cirq.ControlledOperation:
            choices = list(operation.control_values.expand())
            if len(choices) == 1:
                inner = operation.sub_operation
                return shared.controlled(self._body([inner], inner.qubits), choices[0])

        def parts() -> QuantumCircuit | None:
            inner = cirq.decompose_once(operation, None)
            if inner is None or any(set(one.qubits) - set(operation.qubits) for one in inner):
                return None
            return self._body(inner, operation.qubits)

        is_symbolic = cirq.is_parameterized(operation)
        if not is_symbolic and not cirq.has_unitary(operation):
            raise shared.noise_refusal(self._role, operation)
        kind, width = type(operation.gate or operation), len(operation.qubits)
        # Without a matrix of its own, Cirq too goes by the parts.
        has_matrix = hasattr(operation.gate or operation, "_unitary_") or hasattr(kind, "_apply_unitary_")
        is_built_in = kind.__module__.startswith("cirq.") or not has_matrix
        if not is_symbolic:
            matrix = functools.partial(cirq.unitary, operation)
            return shared.other_gate(kind.__name__, width, matrix, parts, is_built_in=is_built_in)
        if (body := parts()) is None:
            cause = "which Qomino cannot convert while it has symbols"
            raise refusal(self._role, operation, cause, "Give them values with cirq.resolve_parameters().")
        if self._agrees(operation, body) if width <= MAX_CONVERTED_MATRIX_QUBITS else is_built_in:
            return shared.as_gate(kind.__name__, body)
        return self._converted_once_bound(kind.__name__, operation, body)

    def _agrees(self, operation: Any, body: QuantumCircuit) -> bool:
        """Tell whether the parts of a gate with symbols are its matrix, phase and all, at ordinary values."""
        values = {name: ordinary_value(name) for name in cirq.parameter_names(operation)}
        matrix = cirq.unitary(cirq.resolve_parameters(operation, values), None)
        if matrix is None:
            return True
        bound = body.assign_parameters({symbol: values[symbol.name] for symbol in body.parameters})
        phase = shared.lacking_phase(bound, Operator(matrix).reverse_qargs().data)
        return phase is not None and abs(phase) < 1e-11

    def _converted_once_bound(self, name: str, operation: Any, body: QuantumCircuit) -> Any:
        names = sorted(cirq.parameter_names(operation))

        def define(values: Sequence[Any]) -> QuantumCircuit:
            if any(getattr(value, "parameters", None) for value in values):
                return body  # Only to show how fast each angle turns.
            bound = cirq.resolve_parameters(operation, dict(zip(names, map(float, values), strict=True)))
            return _Conversion(self._role)._body([bound], operation.qubits)

        return DefinedLate(name, body.num_qubits, [self._angle.named(one) for one in names], define)

    def _body(self, operations: Iterable[Any], qubits: Any) -> QuantumCircuit:
        self._add_all(body := QuantumCircuit(len(qubits)), self._flat(operations), qubits)
        return body

    def _condition(self, condition: Any) -> Any:
        keys = list(dict.fromkeys(condition.keys))
        for key in keys:
            if not self._times_measured[key]:
                raise refusal(
                    self._role, f"a condition on {key}", "before it is measured", "Measure it first."
                )
            if self._times_measured[key] > 1 and getattr(condition, "index", -1) != -1:
                cause = "which reads an earlier measurement under the same key"
                raise refusal(self._role, repr(condition), cause, "Give each measurement its own key.")
        registers = [self._registers[key] for key in keys]
        if type(condition) is cirq.KeyCondition:
            return expr.lift(registers[0][0]) if len(registers[0]) == 1 else expr.not_equal(registers[0], 0)

        def holds(bits: list[int]) -> bool:
            store, rest = cirq.ClassicalDataDictionaryStore(), iter(bits)
            for key, register in zip(keys, registers, strict=True):
                store.record_measurement(
                    key, [next(rest) for _ in register], cirq.LineQubit.range(len(register))
                )
            return bool(condition.resolve(store))

        return shared.condition_of([clbit for register in registers for clbit in register], holds)
