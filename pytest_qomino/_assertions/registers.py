"""The registers that a function of a `Computes` takes and returns."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from pytest_qomino._circuits.program import Program
from pytest_qomino._core.errors import UsageError, shown, suggestion

_Qubits = tuple[int, ...]


class Registers:
    """The circuit's own quantum registers, and those that the user `named`, which come first.

    No qubit may have two roles, except that an argument may end as garbage.
    """

    def __init__(self, program: Program, named: Mapping[str, object], dirty: object, garbage: object) -> None:
        self._program = program
        own, layout = list(program.source.qregs), program.source.layout
        if layout is not None:  # Those from before it was laid out.
            own = [one for one in own if set(one) <= layout.input_qubit_mapping.keys()]
            own += layout.initial_layout.get_registers()
        self._given: dict[str, object] = {one.name: one for one in sorted(own, key=lambda one: one.name)}
        self._given |= {
            name: program.qubits(qubits, f"registers[{name!r}]") for name, qubits in named.items()
        }
        self.dirty, self.garbage = program.qubits(dirty, "dirty"), program.qubits(garbage, "garbage")
        self._used: dict[str, _Qubits] = {}
        _refuse_shared("dirty=", self.dirty, "garbage=", self.garbage)

    @property
    def names(self) -> list[str]:
        return list(self._given)

    def taken(self, name: str, verb: str = "takes") -> _Qubits:
        """Return the qubits of an argument."""
        if name not in self._given:
            raise UsageError(
                f"The function {verb} {shown(name)}, but the registers are {shown(self.names)}."
                f"{suggestion(str(name), map(str, self.names))} Name its qubits with registers="
                f"{{{shown(name)}: [...]}}."
            )
        qubits = self._program.qubits(self._given[name], f"The register {name!r}")
        if not qubits:
            raise UsageError(f"The register {name!r} has no qubits. Give it some, or leave it out.")
        _refuse_shared(f"the register {name!r}", qubits, "dirty=", self.dirty)
        for other, its_qubits in self._used.items():
            if other != name:
                _refuse_shared(f"the register {other!r}", its_qubits, f"the register {name!r}", qubits)
        self._used[name] = qubits
        return qubits

    def returned(self, name: str) -> _Qubits:
        """Return the qubits of a register in the function's result."""
        qubits = self.taken(name, "returns")
        _refuse_shared(
            f"the register {name!r}, which the function returns,", qubits, "garbage=", self.garbage
        )
        return qubits


def argument_names(function: Callable[..., Any], role: str, registers: Collection[str]) -> list[str]:
    """Return the arguments that get a register's value: those without a default."""
    names = []
    for parameter in _parameters(function, role):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise UsageError(f"{role} takes {parameter}. Name each register in an argument of its own.")
        if parameter.default is parameter.empty:
            names.append(parameter.name)
        elif parameter.name in registers:
            raise UsageError(
                f"{role} has the argument {parameter.name}={shown(parameter.default)}, which could stand"
                " for that value or for the register. Take its default away, or rename it."
            )
    return names


def on_all_arguments(function: Callable[..., Any], role: str, names: Sequence[str]) -> Callable[..., Any]:
    """Return a function of some of these arguments as one that takes them all, in order."""
    own = argument_names(function, role, names)
    for name in own:
        if name not in names:
            raise UsageError(
                f"{role} takes {name!r}, but the function takes only {shown(list(names))}. Give both the same"
                " arguments."
            )
    by_keyword = {
        one.name: names.index(one.name)
        for one in _parameters(function, role)
        if one.name in own and one.kind is one.KEYWORD_ONLY
    }
    by_position = [names.index(name) for name in own if name not in by_keyword]
    if by_position == list(range(len(names))):
        return function

    def call(*values: Any) -> Any:
        keywords = {name: values[place] for name, place in by_keyword.items()}
        return function(*[values[place] for place in by_position], **keywords)

    return call


def _parameters(function: Callable[..., Any], role: str) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:
        raise UsageError(
            f"{role}, {shown(function)}, does not name its arguments. Call it from a lambda."
        ) from None


def _refuse_shared(first: str, first_qubits: _Qubits, second: str, second_qubits: _Qubits) -> None:
    if shared := set(first_qubits).intersection(second_qubits):
        raise UsageError(f"Qubit {min(shared)} is in both {first} and {second}. Name it in one of them.")
