"""Which value binds which parameter.

Values bind by name. A list is in the order of `circuit.parameters`, and is refused where the circuit's source
suggests another order too.
"""

import cmath
import functools
import numbers
import random
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import ForLoopOp, Parameter, ParameterVector
from qiskit.exceptions import QiskitError

from pytest_qomino._circuits.blocks import blocks_of
from pytest_qomino._circuits.misbinding import misbound_angle
from pytest_qomino._circuits.qubit_names import QUBIT_NAMES, refuse_other_qubits
from pytest_qomino._core.errors import UsageError, shown, suggestion

DECLARED_INPUTS = "qomino_inputs"  # A key of the metadata: the names of OpenQASM's inputs, as declared.
_CACHED_NAMES = 2**14  # A sweep binds the same names some forty times.


class Binding:
    """The `parameters=` of one check. It binds, by name, the circuit under test and any reference circuit.

    If it `fills`, a parameter without a value gets an ordinary one, which depends on its name alone.
    """

    def __init__(
        self, given: object = None, circuit: QuantumCircuit | None = None, fills: bool = False
    ) -> None:
        self._values: dict[str, complex] = {}
        for name, value in _named_values(given, circuit):
            if name in self._values:
                raise UsageError(f"parameters= gives {name!r} two values. Give it one.")
            self._values[name] = value
        self._fills = fills
        self.seen: set[str] = set()
        self._circuit = circuit

    @property
    def values(self) -> Mapping[str, complex]:
        """The values that were given, by name."""
        return self._values

    def filling(self, values: Mapping[str, float]) -> "Binding":
        """Return a new binding with these values too."""
        return Binding({**self._values, **values}, fills=self._fills)

    def unbound(self, circuit: QuantumCircuit) -> dict[str, float]:
        """Return the parameters of `circuit` that were given no value, with the values that fill them."""
        free = _free_parameters(circuit) if circuit.num_parameters else []
        return {name: ordinary_value(name) for name in map(name_of, free) if name not in self._values}

    def bind(self, circuit: QuantumCircuit, role: str) -> QuantumCircuit:
        """Return `circuit` with every parameter bound. `role` names it in messages."""
        refuse_other_qubits(circuit, self._circuit, role)
        if not circuit.num_parameters:
            return circuit
        free = _free_parameters(circuit)
        names = [name_of(parameter) for parameter in free]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise UsageError(
                f"{role} has the parameter {twice!r} both as it is and as OpenQASM writes it, so they could"
                " be one parameter or two. Rename one with assign_parameters()."
            )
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
        by_parameter = {one: values[name] for one, name in zip(free, names, strict=True)}
        if (angle := misbound_angle(circuit, by_parameter)) is not None:
            raise UsageError(
                f"{role} has the angle {angle}, which this Qiskit binds wrongly at {shown(values)}."
                " Upgrade to Qiskit 2.6.3, or work the angle out before you make the gate."
            )
        try:
            bound = circuit.assign_parameters(by_parameter)
            if "delay" in bound.count_ops():  # Qiskit refuses a fraction of a dt only once it is read.
                _ = [one.operation for one in bound.get_instructions("delay")]
            return bound
        except (ArithmeticError, QiskitError, RuntimeError, TypeError, ValueError) as error:
            raise UsageError(
                f"{role} cannot take the parameters {shown(values)}: {error}. Give values that keep every"
                " angle finite and real, and every delay in dt whole."
            ) from None

    def refuse_unused(self) -> None:
        """Raise if a value was given for a parameter that no circuit has."""
        if unused := set(self._values) - self.seen:
            name = min(unused)
            raise UsageError(
                f"parameters= names {name!r}, which no circuit in this check has."
                f"{suggestion(name, self.seen)} Correct the name or leave it out."
            )


@functools.lru_cache(maxsize=_CACHED_NAMES)
def ordinary_value(name: str) -> float:
    """Return a value at which nothing cancels. Between 0 and 1, roots, logarithms and arcsines are real."""
    return round(random.Random(name).uniform(0.2, 0.95), 6)


def name_of(parameter: Parameter) -> str:
    """Return the name by which a parameter is bound."""
    return _unescaped(parameter.name)


@functools.lru_cache(maxsize=_CACHED_NAMES)
def _unescaped(name: str) -> str:
    """Qiskit's exporter of OpenQASM 3 writes the parameter `x[0]` as `_x_0_`."""
    return re.sub(r"^_(\w+)_(\d+)_$", r"\1[\2]", name)


def _free_parameters(circuit: QuantumCircuit) -> list[Parameter]:
    """Older versions of Qiskit list the counters of for loops among a circuit's parameters."""
    if not circuit.has_control_flow_op():
        return list(circuit.parameters)
    counters = set(_loop_counters(circuit))
    return [parameter for parameter in circuit.parameters if parameter not in counters]


def _loop_counters(circuit: QuantumCircuit) -> Iterable[object]:
    for instruction in circuit.data:
        if instruction.is_control_flow() and isinstance(instruction.operation, ForLoopOp):
            yield instruction.operation.params[1]
        for block in blocks_of(instruction):
            yield from _loop_counters(block)


def _named_values(given: Any, circuit: QuantumCircuit | None) -> Iterator[tuple[str, complex]]:
    if given is None:
        return
    if not isinstance(given, Mapping):
        names = [] if circuit is None else _names_in_order(circuit)
        values = list(given) if _is_list(given) else None
        if values is None or len(values) != len(names):
            raise UsageError(
                f"parameters={shown(given)} does not fit the circuit's {len(names)} parameters. "
                "Give a dict by name, or one value for each in the order of circuit.parameters."
            )
        yield from ((name, _number(name, value)) for name, value in zip(names, values, strict=True))
        return
    for key, value in given.items():
        name = str(getattr(key, "name", key))
        if _is_list(value):
            yield from ((f"{name}[{index}]", _number(name, item)) for index, item in enumerate(value))
        elif isinstance(key, ParameterVector):
            raise UsageError(f"The vector {name!r} in parameters= has the value {shown(value)}. Give a list.")
        else:
            yield _unescaped(name), _number(name, value)


def _is_list(given: object) -> bool:
    is_ordered = isinstance(given, Iterable) and not isinstance(given, (str, Set, Mapping))
    return is_ordered and getattr(given, "ndim", 1) > 0


def _names_in_order(circuit: QuantumCircuit) -> list[str]:
    """Return the names that a list of values stands for, or raise if there are two such orders."""
    parameters = _free_parameters(circuit)
    own = [name_of(parameter) for parameter in parameters]
    declared = [_unescaped(name) for name in circuit.metadata.get(DECLARED_INPUTS, ())]
    if sorted(declared) == sorted(own):
        first, second = ("as declared", declared), ("by name", sorted(own, key=_as_qiskit_sorts))
    elif QUBIT_NAMES in circuit.metadata:  # Another framework's symbols have no order at all.
        first, second = ("by name", own), ("by number", sorted(own, key=with_numbers_in_order))
    elif own != [parameter.name for parameter in parameters]:  # Exported, and loaded by Qiskit.
        first, second = ("as in circuit.parameters", own), ("as exported", sorted(own, key=_as_qiskit_sorts))
    else:
        return own
    for place, (one, other) in enumerate(zip(first[1], second[1], strict=True)):
        if one != other:
            raise UsageError(
                f"parameters= is a list, whose value at index {place} could be that of {one!r} ({first[0]})"
                f" or of {other!r} ({second[0]}). Give a dict by name, as in parameters={{{one!r}: 0.5}}."
            )
    return first[1]


def _as_qiskit_sorts(name: str) -> tuple[str, int]:
    element = re.fullmatch(r"(.*)\[(\d+)\]", name)
    return (element[1], int(element[2])) if element else (name, -1)


def with_numbers_in_order(name: str) -> str:
    """Return a key by which "a2" sorts before "a10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _number(name: str, value: Any) -> complex:
    """Return a float if `value` is real. Whether a complex one will do is for its gate to say."""
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Complex) or not cmath.isfinite(value):
        raise UsageError(f"The parameter {name!r} has the value {shown(value)}. Give a finite number.")
    number = complex(value)
    return number if number.imag else number.real
