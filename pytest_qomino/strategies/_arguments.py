"""Checks of the strategies' arguments."""

from typing import Any

from hypothesis import strategies as st

from pytest_qomino._core.errors import UsageError, is_whole, shown

# Hypothesis allows an example some 8 kB of choices. These limits keep every strategy well inside that.
MAX_QUBITS = 200
MAX_GATES = 200

Width = int | st.SearchStrategy[int]


def whole_number(name: str, value: Any, lowest: int, highest: int) -> int:
    """Return `value`, if it is a whole number in this range."""
    if not is_whole(value, lowest) or value > highest:
        raise UsageError(
            f"{name}={shown(value)} is not allowed. Give a whole number from {lowest} to {highest}."
        )
    return int(value)


def widths(num_qubits: Width, highest: int = MAX_QUBITS) -> st.SearchStrategy[int]:
    """Return the widths that `num_qubits` stands for. Those of a strategy are checked as they are drawn."""
    if isinstance(num_qubits, st.SearchStrategy):
        return num_qubits.map(lambda width: whole_number("num_qubits", width, 1, highest))
    return st.just(whole_number("num_qubits", num_qubits, 1, highest))
