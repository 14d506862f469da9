"""Read the values in a call of ``assign_parameters``."""

from collections.abc import Iterator, Mapping
from typing import Any

from qiskit.circuit import ParameterVector

from pytest_qomino._gate_calls.call import CircuitCall


def values_given(call: CircuitCall) -> dict[Any, Any]:
    """Return one value for each parameter or its name, in the caller's order. Ask before the call runs.

    It is empty if Qiskit will refuse the argument.
    """
    given = call.argument("parameters")
    if isinstance(given, Iterator):
        call.set_argument("parameters", given := list(given))
    try:
        if not isinstance(given, Mapping):
            return dict(zip(call.circuit.parameters, given, strict=True))
        values: dict[Any, Any] = {}
        for key, value in given.items():
            values.update(
                zip(key, value, strict=True) if isinstance(key, ParameterVector) else [(key, value)]
            )
    except (TypeError, ValueError):
        return {}
    return values
