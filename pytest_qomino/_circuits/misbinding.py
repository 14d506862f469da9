"""Qiskit 2.3 to 2.5 bind some sums of functions wrongly: `cos(a) + cos(b)` gives 0 where both are 0."""

import functools
import re
from collections.abc import Iterator, Mapping

from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterExpression

from pytest_qomino._circuits.blocks import blocks_of
from pytest_qomino._circuits.private import built_definition

_NUDGE = 1e-9
_JUMP = 1e-5


def misbound_angle(
    circuit: QuantumCircuit, values: Mapping[Parameter, complex]
) -> ParameterExpression | None:
    """Return an angle of `circuit` that this Qiskit binds wrongly."""
    if not _has_the_fault():
        return None
    return next((angle for angle in _angles(circuit) if is_misbound(angle, values)), None)


def is_misbound(angle: ParameterExpression, values: Mapping[Parameter, complex]) -> bool:
    """Tell whether this Qiskit makes `angle` jump at `values`, though it is smooth all around them."""
    if not _has_the_fault() or not re.search(r"[a-z]\(", str(angle)) or not angle.parameters <= values.keys():
        return False
    try:
        below, at, above = (_nudged(angle, values, step) for step in (-_NUDGE, 0.0, _NUDGE))
    except (ArithmeticError, RuntimeError, TypeError, ValueError):  # Binding it says so too.
        return False
    return abs(at - above) > _JUMP + 10 * abs(below - above)


@functools.cache
def _has_the_fault() -> bool:
    first, second = Parameter("a"), Parameter("b")
    return bool(float((first.cos() + second.cos()).bind({first: 0.0, second: 0.0})) != 2)


def _nudged(angle: ParameterExpression, values: Mapping[Parameter, complex], step: float) -> complex:
    parameters = sorted(angle.parameters, key=str)
    return complex(angle.bind({one: values[one] + step * place for place, one in enumerate(parameters, 1)}))


def _angles(circuit: QuantumCircuit) -> Iterator[ParameterExpression]:
    """A definition that is not built yet will be built from numbers."""
    angles = [circuit.global_phase]
    for instruction in circuit.data:
        if instruction.is_standard_gate():
            angles += instruction.params
            continue
        angles += getattr(instruction.operation, "params", ())
        for inner in (*blocks_of(instruction), built_definition(instruction.operation)):
            if inner is not None:
                yield from _angles(inner)
    yield from (angle for angle in angles if isinstance(angle, ParameterExpression))
