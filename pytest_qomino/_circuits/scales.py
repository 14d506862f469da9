"""How far a parameter must move to turn an angle: about 1 in `rz(t)`, and a million in `rz(1e-6 * t)`."""

import copy
import math
import numbers
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, cast

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation, Operation, Parameter, ParameterExpression, PowerModifier
from qiskit.quantum_info import Statevector

from pytest_qomino._circuits.binding import name_of
from pytest_qomino._circuits.blocks import blocks_of
from pytest_qomino._circuits.lowering import lower
from pytest_qomino._circuits.misbinding import is_misbound
from pytest_qomino._circuits.operations import circuit_of, is_opaque
from pytest_qomino._circuits.wiring import gates_only
from pytest_qomino._core.errors import LimitError
from pytest_qomino._core.limits import MAX_OWN_GATE_QUBITS

_SLOWEST, _FASTEST = 0.25, 10.0  # Radians for each unit of a parameter whose scale counts as 1.
_DECADES = range(-24, 25)
_ORDINARY_DECADES = range(-3, 2)  # A long sum of ordinary terms begins to turn early.
_OTHER_VALUE = 0.7  # For a parameter that has none, such as a loop's counter.


def scales_of(
    circuits: Iterable[QuantumCircuit], names: Collection[str], values: Mapping[str, complex]
) -> dict[str, list[float]]:
    """Return the powers of ten at which each of `names` turns some angle. `values` has every parameter's."""
    found: dict[str, set[float]] = defaultdict(set)
    seen: set[ParameterExpression] = set()
    for circuit in circuits:
        for angle in _angles(circuit):
            if isinstance(angle, ParameterExpression):
                if angle in seen:
                    continue
                seen.add(angle)
            start = {one: values.get(name_of(one), _OTHER_VALUE) for one in angle.parameters}
            free = [one for one in start if name_of(one) in names]
            if free and isinstance(angle, QuantumCircuit):
                if is_opaque(angle.assign_parameters(start)[0].operation):
                    continue  # Its own angles are all that there is to it.
                _refuse_unless_simulated(angle, name_of(free[0]), start)
            for parameter, scale in _scales(angle, free, start):
                found[name_of(parameter)].add(scale)
    return {name: sorted(found[name]) or [1.0] for name in names}


def _angles(circuit: QuantumCircuit) -> Iterator[ParameterExpression | QuantumCircuit]:
    """Yield every symbolic angle. A gate that has no definition until it is bound comes as a circuit."""
    if isinstance(circuit.global_phase, ParameterExpression):
        yield circuit.global_phase
    for instruction in circuit.data:
        if instruction.is_control_flow():
            for block in blocks_of(instruction):
                yield from _angles(block)
        elif instruction.is_standard_gate():
            yield from (one for one in instruction.params if isinstance(one, ParameterExpression))
        else:
            yield from _angles_under_modifiers(instruction.operation)


def _angles_under_modifiers(operation: Operation) -> Iterator[ParameterExpression | QuantumCircuit]:
    power = 1.0
    while isinstance(operation, AnnotatedOperation):
        power *= math.prod(one.power for one in operation.modifiers if isinstance(one, PowerModifier))
        operation = operation.base_op
    for angle in _angles_within(operation):
        yield angle
        if abs(power) > 1 and isinstance(angle, ParameterExpression):  # A root turns no slower: it wraps.
            yield power * angle


def _angles_within(operation: Any) -> Iterator[ParameterExpression | QuantumCircuit]:
    own = [one for one in getattr(operation, "params", ()) if isinstance(one, ParameterExpression)]
    if not own:
        return
    try:
        definition = copy.copy(operation).definition  # A gate keeps its definition once it is asked.
    except Exception:  # The user's own code, which may take only numbers.
        definition = None
    if definition is not None and definition.num_parameters:
        yield from _angles(definition)
        return
    yield from own
    if operation.num_qubits and operation.name != "delay":
        yield circuit_of(copy.deepcopy(operation))


def _refuse_unless_simulated(alone: QuantumCircuit, name: str, start: Mapping[Parameter, complex]) -> None:
    if alone.num_qubits > MAX_OWN_GATE_QUBITS or gates_only(lower(alone.assign_parameters(start))) is None:
        raise LimitError(
            f"The gate {alone[0].name!r} has no definition until {name!r} is bound, so only a simulation"
            f" can tell over which values it turns. That takes gates alone, on up to {MAX_OWN_GATE_QUBITS}"
            f" qubits. Give the value that matters, as in parameters={{{name!r}: 0.5}}."
        )


def _image(gates: QuantumCircuit) -> np.ndarray:
    """Return what `gates` make of a fixed vector of random phases, in which any entry's change shows."""
    phases = np.random.default_rng(0).uniform(0, 2 * math.pi, 2**gates.num_qubits)
    return np.asarray(
        Statevector(np.exp(1j * phases)).evolve(cast(QuantumCircuit, gates_only(lower(gates)))).data
    )


def _scales(
    angle: ParameterExpression | QuantumCircuit, free: list[Parameter], start: Mapping[Parameter, complex]
) -> Iterator[tuple[Parameter, float]]:
    curved = []
    for parameter in free:
        slope = _constant_slope(angle, parameter)
        if slope is None:
            curved.append(parameter)
        elif _SLOWEST <= slope <= _FASTEST:
            yield parameter, 1.0
        elif 1e-300 < slope < math.inf:
            yield parameter, 10.0 ** math.ceil(math.log10(_SLOWEST / slope))
    if not curved:
        return
    # The factors of a product share its scale. A quotient turns only when they move one at a time.
    if (scale := _turning_scale(angle, curved, start)) is not None:
        yield from ((parameter, scale) for parameter in curved)
    elif len(curved) > 1:
        for parameter in curved:
            if (scale := _turning_scale(angle, [parameter], start)) is not None:
                yield parameter, scale


def _constant_slope(angle: ParameterExpression | QuantumCircuit, parameter: Parameter) -> float | None:
    if isinstance(angle, QuantumCircuit):
        return None
    try:
        slope = angle.gradient(parameter)
    except (RuntimeError, TypeError, ValueError):  # sign() has no derivative.
        return None
    return float(abs(slope)) if isinstance(slope, numbers.Complex) else None


def _turning_scale(
    angle: ParameterExpression | QuantumCircuit, moved: list[Parameter], start: Mapping[Parameter, complex]
) -> float | None:
    """Return the power of ten at which the angle begins to turn, or stops as 1/t does."""

    def at(decade: int) -> Any:
        values = {**start, **{parameter: start[parameter] * 10.0**decade for parameter in moved}}
        try:
            if isinstance(angle, QuantumCircuit):
                return _image(angle.assign_parameters(values))
            return math.nan if is_misbound(angle, values) else complex(angle.bind(values))
        except Exception:  # Out of a function's domain, or refused by the user's own gate.
            return math.nan

    before, was_turning = at(_DECADES[0] - 1), None
    for decade in _DECADES:
        now = at(decade)
        with np.errstate(all="ignore"):
            change, before = float(np.max(np.abs(now - before))), now
        if not math.isfinite(change):
            continue
        is_turning = change >= _SLOWEST
        if was_turning is not None and is_turning != was_turning:
            return 1.0 if decade in _ORDINARY_DECADES else 10.0**decade
        was_turning = is_turning
    return None
