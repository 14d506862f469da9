"""Circuits of Cirq, PennyLane, pytket and Stim. Whoever holds one has imported its framework already."""

import functools
import importlib
import operator
import sys

from qiskit import QuantumCircuit

from pytest_qomino._core.errors import LimitError, UsageError

_CIRCUITS = {
    "cirq": "AbstractCircuit",
    "pennylane": "QNode tape.QuantumScript",
    "pytket": "Circuit",
    "stim": "Circuit",
}
_GATES = {"cirq": "Gate Operation", "pennylane": "operation.Operator"}


def is_foreign_circuit(given: object) -> bool:
    return _framework(given, _CIRCUITS) is not None


def is_foreign_gate(given: object) -> bool:
    return _framework(given, _GATES) is not None


def converted(given: object, role: str) -> QuantumCircuit:
    """Return another framework's circuit or gate as Qiskit's, with its global phase."""
    framework = _framework(given, _CIRCUITS) or _framework(given, _GATES)
    try:
        return importlib.import_module(f"{__name__}.from_{framework}").convert(given, role)
    except UsageError:
        raise
    except RecursionError:
        raise LimitError(
            f"{role} nests its operations too deeply, or one holds itself. Flatten it."
        ) from None
    except Exception as error:  # Gates and QNodes run the user's own code.
        raise UsageError(
            f"{role} cannot be converted from {framework}: {type(error).__name__}: {error}. See that"
            f" {framework} itself can simulate it, or export it as OpenQASM."
        ) from error


def _framework(given: object, classes: dict[str, str]) -> str | None:
    while isinstance(given, functools.partial):  # A QNode with its arguments.
        given = given.func
    for base in type(given).__mro__:
        name = str(base.__module__).partition(".")[0]
        if name not in classes or name not in sys.modules:
            continue
        if any(
            isinstance(given, operator.attrgetter(path)(sys.modules[name])) for path in classes[name].split()
        ):
            return name
    return None
