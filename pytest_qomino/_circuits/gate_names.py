"""The names that a file's own gates can have in Qiskit."""

from functools import lru_cache

from qiskit.circuit import CircuitInstruction, Gate


@lru_cache(maxsize=1024)
def usable_name(name: str) -> str:
    """Return `name`, or one like it if Qiskit takes every gate of that name for a class of its own."""
    try:
        operation = CircuitInstruction(Gate(name, 1, [0.0])).operation
    except (AttributeError, TypeError, ValueError):
        return f"{name}_"
    return name if type(operation) is Gate else f"{name}_"
