"""Values for a circuit's parameters."""

import math
import numbers
import random
import re
from collections.abc import Iterable, Mapping
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import ForLoopOp, ParameterVector
from qiskit.exceptions import QiskitError

from pytest_qomino._circuits.blocks import blocks_of
from pytest_qomino._circuits.qubit_names import refuse_other_qubits
from pytest_qomino._core.errors import UsageError, shown, suggestion


class Binding:
    """The `parameters=` of one check. It binds, by name, the circuit under test and any reference circuit.

    If it `fills`, a parameter without a value gets an ordinary one, which depends on its name alone.
    """

    def __init__(self, given: Any = None, circuit: QuantumCircuit | None = None, fills: bool = False) -> None:
        self._values = dict(_named_values(given, circuit))
        self._fills = fills
        self.seen: set[str] = set()
        self._circuit = circuit

    def filling(self, values: Mapping[str, float]) -> "Binding":
        """Return a new binding with these values too."""
        return Binding({**self._values, **values}, fills=self._fills)

    def unbound(self, circuit: QuantumCircuit) -> dict[str, float]:
        """Return the parameters of `circuit` that were given no value, with the values that fill them."""
        free = _free_parameters(circuit) if circuit.num_parameters else []
        # Between 0 and 1, roots, logarithms and arcsines are all real.
        return {
            name: round(random.Random(name).uniform(0.2, 0.95), 6)
            for name in (_unescaped(parameter.name) for parameter in free)
            if name not in self._values
        }

    def bind(self, circuit: QuantumCircuit, role: str) -> QuantumCircuit:
        """Return `circuit` with every parameter bound. `role` names it in messages."""
        refuse_other_qubits(circuit, self._circuit, role)
        if not circuit.num_parameters:
            return circuit
        free = _free_parameters(circuit)
        names = [_unescaped(parameter.name) for parameter in free]
        self.seen.update(names)
        known = self._values | (self.unbound(circuit) if self._fills else {})
        if missing := [name for name in names if name not in known]:
            strays = set(self._values) - set(names)
            hint = f" (parameters= names {shown(sorted(strays))}.)" if strays else ""
            raise UsageError(
                f"{role} has unbound parameters: {shown(missing)}. "
                f"Give their values, as in parameters={{{missing[0]!r}: 0.5}}.{hint}"
            )
        values = {name: known[name] for name in names}
        try:
            return circuit.assign_parameters(
                {one: values[name] for one, name in zip(free, names, strict=True)}
            )
        except (ArithmeticError, QiskitError, RuntimeError, TypeError, ValueError) as error:
            raise UsageError(
                f"{role} cannot take the parameters {shown(values)}: {error}. Give values that keep every"
                " angle finite and real."
            ) from None

    def refuse_unused(self) -> None:
        """Raise if a value was given for a parameter that no circuit has."""
        for name in sorted(set(self._values) - self.seen):
            raise UsageError(
                f"parameters= names {name!r}, which no circuit in this check has."
                f"{suggestion(name, self.seen)} Correct the name or leave it out."
            )


def _unescaped(name: str) -> str:
    """Qiskit's exporter of OpenQASM 3 writes the parameter `x[0]` as `_x_0_`."""
    return re.sub(r"^_(\w+)_(\d+)_$", r"\1[\2]", name)


def _free_parameters(circuit: QuantumCircuit) -> list[Any]:
    """Older versions of Qiskit list the counters of for loops among a circuit's parameters."""
    counters = set(_loop_counters(circuit))
    return [parameter for parameter in circuit.parameters if parameter not in counters]


def _loop_counters(circuit: QuantumCircuit) -> Iterable[Any]:
    for instruction in circuit.data:
        if instruction.is_control_flow() and isinstance(instruction.operation, ForLoopOp):
            yield instruction.operation.params[1]
        for block in blocks_of(instruction):
            yield from _loop_counters(block)


def _named_values(given: Any, circuit: QuantumCircuit | None) -> Iterable[tuple[str, float]]:
    if given is None:
        return
    if not isinstance(given, Mapping):
        parameters = [] if circuit is None else _free_parameters(circuit)
        values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else None
        if values is None or len(values) != len(parameters):
            raise UsageError(
                f"parameters={shown(given)} does not fit the circuit's {len(parameters)} parameters. "
                "Give a dict by name, or one value for each in the order of circuit.parameters."
            )
        given = dict(zip(parameters, values, strict=True))
    for key, value in given.items():
        name = getattr(key, "name", key)
        if isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0:
            yield from ((f"{name}[{index}]", _real(name, item)) for index, item in enumerate(value))
        elif isinstance(key, ParameterVector):
            raise UsageError(f"The vector {name!r} in parameters= has the value {shown(value)}. Give a list.")
        else:
            yield _unescaped(str(name)), _real(name, value)


def _real(name: str, value: Any) -> float:
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise UsageError(f"The parameter {name!r} has the value {shown(value)}. Give a finite real number.")
    return float(value)
