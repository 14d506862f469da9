"""Measurements and resets that nothing depends on, as gates on spare wires.

Each random outcome doubles the branches of a mixture, but costs a stabilizer state only one more wire. So
rounds of an error-correcting code can be checked exactly.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from pytest_qomino._exact.simulator import MAX_WIDE_BRANCHES
from pytest_qomino._exact.steps import Event, Gate, GateSequence, Step

MAX_DEFERRED = 2000
_COPY, _SWAP = (np.eye(4, dtype=complex)[order] for order in ([0, 3, 2, 1], [0, 2, 1, 3]))


def is_worth_deferring(steps: Sequence[Step]) -> bool:
    """Tell whether `steps` hold no events but measurements and resets, and enough to branch too often."""
    names = [step.operation.name for step in steps if isinstance(step, Event)]
    return MAX_WIDE_BRANCHES.bit_length() <= len(names) <= MAX_DEFERRED and {"measure", "reset"} >= set(names)


def deferred(steps: Sequence[Step], first_spare: int) -> list[Step]:
    """Return gates that leave every wire below `first_spare` in the same mixture as `steps` do."""
    spare = itertools.count(first_spare)
    return [
        GateSequence([Gate(_COPY if step.clbits else _SWAP, (step.wires[0], next(spare)))])
        if isinstance(step, Event)
        else step
        for step in steps
    ]
