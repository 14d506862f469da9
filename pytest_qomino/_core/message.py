"""Numbers, bits, qubits and tables as text."""

import math
from collections.abc import Sequence


def plural(count: int, noun: str) -> str:
    """Return "1 qubit" or "2 qubits"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def qubits_text(qubits: tuple[int, ...] | list[int]) -> str:
    """Return "qubit 1" or "qubits 1, 2", cut short if there are many."""
    listed = ", ".join(map(str, qubits[:12])) + (f" and {len(qubits) - 12} more" if len(qubits) > 12 else "")
    return f"qubit{'' if len(qubits) == 1 else 's'} {listed}"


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
