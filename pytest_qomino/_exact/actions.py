"""What a circuit does to many inputs at once, as an array."""

from collections.abc import Sequence

import numpy as np

from pytest_qomino._exact.dense import MAX_WIRES, Dense
from pytest_qomino._exact.mixture import MAX_DENSE_WORK, Branch, run
from pytest_qomino._exact.simulator import Unfit
from pytest_qomino._exact.steps import Step, count_gates, touched_wires


def on_every_input(
    steps: Sequence[Step], starts: Sequence[int], ends: Sequence[int], kept_clbits: Sequence[int] = ()
) -> tuple[list[Branch], list[int]]:
    """Run each basis state of `starts`, with zeros on the other wires. `ends` will be looked at.

    Return the branches, and the extra wires on which they hold the number of the input. So
    `rows([*extra, *ends])` is the matrix, flattened row by row.
    """
    refuse_too_large(steps, len(touched_wires(steps).union(starts, ends)) + len(starts), "its matrix")
    copies = [-1 - index for index in range(len(starts))]
    start = Dense.from_vector(np.eye(2 ** len(starts), dtype=complex), [*copies, *starts])
    return run(steps, start, kept_clbits), copies


def refuse_too_large(steps: Sequence[Step], num_wires: int, what: str) -> None:
    """Raise `Unfit` unless a statevector of that width can take `steps`."""
    if num_wires > MAX_WIRES or count_gates(steps) << num_wires > MAX_DENSE_WORK:
        raise Unfit(
            f"{what} has 2^{num_wires} entries, where the limit is 2^{MAX_WIRES}, and"
            f" 2^{MAX_DENSE_WORK.bit_length() - 1} for gates times entries"
        )
