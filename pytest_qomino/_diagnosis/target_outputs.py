"""What an expectation wants, as small arrays. With that the search for suspects tries many more changes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pytest_qomino._exact.dense import Dense
from pytest_qomino._exact.steps import GateSequence

_MAX_COLUMNS = 4


class TargetOutputs(NamedTuple):
    """Each column of `inputs`, on all the program's qubits, should give that column of `outputs` on `wires`.

    It only orders the changes that are then put to the exact check, so it may be rough.

    Attributes:
        wires: A clbit that is not measured at the end has its `clbit_wire`.
        has_phases: If false, only the sizes of the amplitudes in `outputs` count.
        guess: The likeliest outputs on all qubits, where `outputs` leaves some of that open.
    """

    inputs: np.ndarray
    wires: Sequence[int]
    outputs: np.ndarray
    has_phases: bool = True
    guess: np.ndarray | None = None


def target_of_unitary(gates: GateSequence, free: Sequence[int], ends: Sequence[int]) -> TargetOutputs:
    """Random states of the `free` qubits stand for all inputs. `gates` act on qubits, which end on `ends`."""
    qubits, count = range(len(ends)), max(1, min(_MAX_COLUMNS, 256 >> len(ends)))
    vectors = np.random.default_rng(0).normal(size=(count, 2 ** len(free), 2)).view(complex)[..., 0]
    inputs, outputs = [], []
    for vector in vectors / np.linalg.norm(vectors):
        state = Dense.from_vector(vector, free)
        inputs.append(state.rows(qubits))
        state.run(gates)
        outputs.append(state.rows(qubits))
    return TargetOutputs(np.hstack(inputs), ends, np.hstack(outputs))


def target_of_table(
    rows: Mapping[int, int], inputs: Sequence[int], wires: Sequence[int], ends: Sequence[int]
) -> TargetOutputs:
    """All rows go in at once, with random weights, which must come out on the right outputs."""
    given, wanted = np.array(list(rows)), np.array(list(rows.values()))
    count = min(len(set(wanted)), max(2, min(_MAX_COLUMNS, 1024 >> len(ends))))
    random = np.random.default_rng(0)
    columns = (random.permutation(2 ** len(wires)) % count)[wanted] if len(wires) > 2 else wanted % count
    weights = random.exponential(size=len(rows)) + 0.05
    weights /= weights.sum()
    starts = sum((given >> place & 1) << qubit for place, qubit in enumerate(inputs))
    images = starts
    for place, wire in enumerate(wires):
        if wire in ends:
            images = images & ~(1 << ends.index(wire)) | (wanted >> place & 1) << ends.index(wire)
    before, guess = (np.zeros((2 ** len(ends), count), dtype=complex) for _ in range(2))
    before[starts, columns] = guess[images, columns] = np.sqrt(weights)
    chances = np.zeros((2 ** len(wires), count))
    np.add.at(chances, (wanted, columns), weights)
    return TargetOutputs(before, wires, np.sqrt(chances), has_phases=False, guess=guess)


def target_of_outcomes(
    initial: np.ndarray, wires: Sequence[int], chances: Mapping[int, float]
) -> TargetOutputs:
    """`chances` are those of the outcomes on `wires`."""
    outputs = np.zeros((2 ** len(wires), 1), dtype=complex)
    outputs[list(chances), 0] = np.sqrt(list(chances.values()))
    return TargetOutputs(initial[:, None], wires, outputs, has_phases=np.count_nonzero(outputs) == 1)
