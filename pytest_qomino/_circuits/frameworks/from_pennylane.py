"""PennyLane's QNodes, tapes and operators. What a QNode returns plays no part."""

import functools
import inspect
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pennylane as qml
from qiskit import QuantumCircuit
from qiskit.circuit import ClassicalRegister, Clbit

from pytest_qomino._circuits.frameworks import shared
from pytest_qomino._circuits.frameworks.shared import refusal, standard
from pytest_qomino._circuits.program import LOCAL_BITS
from pytest_qomino._circuits.size import refuse_past_limit, refuse_too_wide
from pytest_qomino._core.errors import UsageError, is_whole, shown

_NAMES = """PauliX=x PauliY=y PauliZ=z Hadamard=h S=s T=t SX=sx RX=rx RY=ry RZ=rz PhaseShift=p U1=p U2=u2 U3=u
    CNOT=cx CY=cy CZ=cz CH=ch SWAP=swap ISWAP=iswap CRX=crx CRY=cry CRZ=crz ControlledPhaseShift=cp
    IsingXX=rxx IsingYY=ryy IsingZZ=rzz Toffoli=ccx CCZ=ccz CSWAP=cswap"""
_STANDARD = {getattr(qml, pair.partition("=")[0]): pair.partition("=")[2] for pair in _NAMES.split()}


def convert(given: Any, role: str) -> QuantumCircuit:
    """Qubits are in the order of the device's wires. Where it names none, wire k is qubit k."""
    if isinstance(given, qml.operation.Operator):
        return _Conversion(role).body([given], shared.lone_order(given.wires, role, given))
    tape, wires = (given, None) if isinstance(given, qml.tape.QuantumScript) else _run(given, role)
    if wires is None:
        if not all(map(is_whole, tape.wires)):
            raise UsageError(
                f"{role} has the wires {shown(list(tape.wires))}, and no device that gives their order. Give"
                " a QNode whose device lists its wires, or number them with qml.map_wires()."
            )
        refuse_too_wide(width := max(tape.wires, default=-1) + 1, role)
        wires = range(width)
    if strays := [wire for wire in tape.wires if wire not in wires]:
        raise UsageError(f"{role} uses the wires {shown(strays)}, which its device lacks. Add them to it.")
    result = shared.empty_circuit("pennylane", list(wires), role)
    _Conversion(role).add_all(result, tape.operations, {wire: index for index, wire in enumerate(wires)})
    if result.clbits:  # As in qml.probs(), the outcomes are those of the wires.
        result.add_register(ClassicalRegister(name=LOCAL_BITS, bits=result.clbits))
    return result


def _run(given: Any, role: str) -> tuple[Any, Any]:
    """Return the tape of a QNode, after the user's own transforms, and its device's wires."""
    arguments: tuple[Any, ...] = ()
    keywords: dict[str, Any] = {}
    while isinstance(given, functools.partial):
        given, arguments, keywords = given.func, given.args + arguments, given.keywords | keywords
    if "qutrit" in given.device.name.lower():
        raise shared.qudit_refusal(role, f"the device {given.device.name}", 3)
    try:
        inspect.signature(given.func).bind(*arguments, **keywords)
    except TypeError as error:
        raise UsageError(
            f"{role} is a QNode that cannot be called as it is: {error}. Give it with its arguments, as in"
            " functools.partial(qnode, 0.3)."
        ) from None
    return qml.workflow.construct_tape(given, level="user")(*arguments, **keywords), given.device.wires


class _Conversion:
    def __init__(self, role: str) -> None:
        self._role = role
        self._clbits: dict[Any, Clbit] = {}
        self._size = 0

    def body(self, operations: Iterable[Any], wires: Sequence[Any]) -> QuantumCircuit:
        body = QuantumCircuit(len(wires))
        self.add_all(body, operations, {wire: index for index, wire in enumerate(wires)})
        return body

    def add_all(self, result: QuantumCircuit, operations: Iterable[Any], index_of: Mapping[Any, int]) -> None:
        with qml.QueuingManager.stop_recording():
            for operation in operations:
                self._size = refuse_past_limit(self._size + 1)
                self._add(result, operation, index_of)

    def _add(self, result: QuantumCircuit, operation: Any, index_of: Mapping[Any, int]) -> None:
        self._refuse_unfit(operation)
        kind, on = type(operation), [index_of[wire] for wire in operation.wires]
        if kind in _STANDARD:
            result.append(standard(_STANDARD[kind], *map(float, operation.parameters)), on)
        elif kind is qml.GlobalPhase:
            result.global_phase -= float(operation.parameters[0])
        elif kind is qml.Barrier:
            if not operation.only_visual:
                result.barrier(*on)
        elif kind in (qml.Identity, qml.Snapshot, qml.WireCut):
            pass
        elif kind is qml.measurements.MidMeasureMP:
            result.add_bits([clbit := Clbit()])
            self._clbits[operation] = clbit
            result.measure(on[0], clbit)
            if operation.reset:
                result.reset(on)
        elif kind is qml.ops.Conditional:
            clbits = [self._clbits[measurement] for measurement in operation.meas_val.measurements]
            condition = shared.condition_of(clbits, lambda bits: operation.meas_val.processing_fn(*bits))
            with result.if_test(shared.all_of([condition])):
                self._add(result, operation.base, index_of)
        elif kind is qml.StatePrep and operation.is_sparse:  # Its decomposition takes only a dense vector.
            amplitudes = np.ravel(operation.state_vector().toarray())
            self._add(result, qml.StatePrep(amplitudes, operation.wires), index_of)
        elif isinstance(operation, qml.ops.op_math.Controlled):
            body = self.body([operation.base], operation.target_wires)
            wires = [*operation.control_wires, *operation.target_wires]
            result.append(shared.controlled(body, operation.control_values), [index_of[w] for w in wires])
        elif not operation.has_matrix and operation.has_decomposition:
            # It may measure, or use further wires.
            self.add_all(result, operation.decomposition(), index_of)
        else:
            result.append(self._other(operation), on)

    def _other(self, operation: Any) -> Any:
        def parts() -> QuantumCircuit | None:
            if _is_exponential(operation) or not operation.has_decomposition:
                return None
            inner = operation.decomposition()
            is_inside = all(set(one.wires) <= set(operation.wires) for one in inner)
            return self.body(inner, operation.wires) if is_inside else None

        matrix = (lambda: qml.math.to_numpy(operation.matrix())) if operation.has_matrix else None
        is_built_in = type(operation).__module__.startswith("pennylane.")
        gate = shared.other_gate(operation.name, len(operation.wires), matrix, parts, is_built_in=is_built_in)
        if gate is None:
            cause = "which has neither a matrix nor a decomposition"
            raise refusal(self._role, operation.name, cause, "Give it one, or leave it out.")
        return gate

    def _refuse_unfit(self, operation: Any) -> None:
        role, name = self._role, getattr(operation, "name", operation)
        if ".qutrit." in type(operation).__module__:
            raise shared.qudit_refusal(role, name, 3)
        if isinstance(operation, qml.operation.Channel):
            raise shared.noise_refusal(role, name)
        if getattr(operation, "postselect", None) is not None:
            way_out = "Leave postselect out, and state it with PostSelected(...)."
            raise refusal(role, "a measurement", "which post-selects", way_out)
        if getattr(operation, "batch_size", None) is not None:
            raise refusal(role, name, "which has a batch of parameters", "Check each in turn.")


def _is_exponential(operation: Any) -> bool:
    """Its decomposition may be a product formula, and so may that of its power or adjoint."""
    base = getattr(operation, "base", None)
    return isinstance(operation, qml.ops.op_math.Exp) or (base is not None and _is_exponential(base))
