"""Numbers, bits, qubits and tables as text."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def plural(count: int, noun: str) -> str:
    """Return "1 qubit" or "2 qubits"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(items: Sequence[T], most: int, text: Callable[[T], str] = str, separator: str = ", ") -> str:
    """Return "a, b and 3 more", or with another `separator` "a; b; and 3 more"."""
    listed = separator.join(map(text, items[:most]))
    if len(items) <= most:
        return listed
    return f"{listed}{' ' if separator == ', ' else separator}and {len(items) - most:,} more"


def qubits_text(qubits: Sequence[int]) -> str:
    """Return "qubit 1" or "qubits 1, 2", cut short if there are many."""
    return f"qubit{'' if len(qubits) == 1 else 's'} {first_few(qubits, 12)}"


def fidelity_text(fidelity: float) -> str:
    """Return `fidelity` with enough digits to tell it from 1."""
    return f"{fidelity:.10f}".rstrip("0") if 1e-10 < 1 - fidelity < 1e-5 else f"{fidelity:.6f}"


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the lines of a table, with each column as wide as its longest cell."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def finite(number: float | None) -> float | None:
    """Return a number that JSON can hold, or None."""
    return float(number) if number is not None and math.isfinite(number) else None


def bitstring(outcome: int, width: int) -> str:
    """Return an outcome as text, with bit 0 rightmost."""
    return format(outcome, f"0{width}b")
