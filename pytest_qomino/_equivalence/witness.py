"""Run a wide core on one product input, where little entanglement or a narrow light cone allows it."""

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from pytest_qomino._circuits.gates import IDENTITY
from pytest_qomino._core.errors import Unfit
from pytest_qomino._equivalence.clusters import Clusters
from pytest_qomino._equivalence.core import separated
from pytest_qomino._equivalence.distance import RIGHT_ANGLE, Distance, angle_of_fidelity, angle_of_norm
from pytest_qomino._equivalence.rotations import phase_of
from pytest_qomino._exact.dense import Dense
from pytest_qomino._exact.mps import MatrixProduct, count_splits
from pytest_qomino._exact.past import walk_back
from pytest_qomino._exact.simulator import BASIS_VECTORS, Simulator
from pytest_qomino._exact.steps import Gate, GateSequence

MAX_CONE_WIRES = 20
MAX_CHAIN_WORK = 4000  # The decompositions that a matrix product state may take.
_MAX_BOND = 16
_MAX_WORK = 2**27  # Gates times amplitudes.
_MAX_FIRING_INPUTS = 4


def prepared(vectors: Mapping[int, np.ndarray]) -> list[Gate]:
    """Return gates that take each wire from 0 to its vector."""
    return [Gate(np.array([[a, -np.conj(b)], [b, np.conj(a)]]), (wire,)) for wire, (a, b) in vectors.items()]


def past_of(gates: Sequence[Gate], wires: Collection[int]) -> tuple[list[Gate], set[int]]:
    """Return the gates that can reach `wires`, and all the wires that they touch."""
    reached = dict.fromkeys(wires, True)
    items = [(gate.wires + gate.controls, gate) for gate in gates]
    cone = [
        gate
        for gate, _, _ in walk_back(items, reached, lambda _, after: (True,) * len(after), unmarked=False)
    ]
    return cone[::-1], set(reached)


def from_zeros(gates: Sequence[Gate], watched: Collection[int]) -> Distance:
    """Bound how far `gates` take the `watched` wires from 0, when all wires start there."""
    cone, wires = past_of(gates, watched)
    low, high, loss = 1.0, 1.0, 0.0
    phase: float | None = 0.0 if len(cone) == len(gates) else None
    for group, own in separated(cone, wires):
        seen = [wire for wire in group if wire in watched]
        if (result := _simulated(own, group, seen)) is None:
            low, phase = 0.0, None
            continue
        fidelity, amplitude, discarded = result
        low, high, loss = low * fidelity, high * fidelity, loss + discarded
        is_defined = phase is not None and abs(amplitude) ** 2 > fidelity - 1e-14
        phase = (phase or 0.0) + phase_of(amplitude) if is_defined else None
    slack = angle_of_norm(loss)
    return Distance(
        max(0.0, angle_of_fidelity(high) - slack), min(RIGHT_ANGLE, angle_of_fidelity(low) + slack), phase
    )


def _simulated(gates: list[Gate], wires: list[int], seen: list[int]) -> tuple[float, complex, float] | None:
    """Return the chance of zeros on `seen`, the amplitude of zeros everywhere, and the norm discarded."""
    with contextlib.suppress(Unfit):
        clusters = Clusters(gates, wires)
        return *clusters.zeros(seen), clusters.loss
    sequence = GateSequence(gates)
    is_plain = all(not gate.controls and len(gate.wires) <= 4 for gate in gates)
    simulator: Simulator
    if len(wires) <= MAX_CONE_WIRES and len(gates) << len(wires) <= _MAX_WORK:
        simulator = Dense()
    elif is_plain and count_splits([sequence], wires) <= MAX_CHAIN_WORK:
        simulator = MatrixProduct(wires, _MAX_BOND)
    else:
        return None
    try:
        simulator.run(sequence)
        for wire in seen:
            simulator.project(BASIS_VECTORS[0], (wire,))
    except Unfit:
        return None
    return simulator.weight(), simulator.zero_amplitude(), 0.0


def random_input(wires: Sequence[int]) -> dict[int, np.ndarray]:
    """Return a state for each wire, the same at each call."""
    vectors = np.random.default_rng(0).normal(size=(len(wires), 4)).view(complex)
    return dict(zip(wires, vectors / np.linalg.norm(vectors, axis=1)[:, None], strict=True))


def basis_inputs(wires: Sequence[int]) -> Iterator[dict[int, np.ndarray]]:
    """Yield a random basis state, all ones, and zeros."""
    for bits in (np.random.default_rng(0).integers(2, size=len(wires)), [1] * len(wires), [0] * len(wires)):
        yield {wire: BASIS_VECTORS[bit] for wire, bit in zip(wires, bits, strict=True)}


def firing_inputs(gates: Sequence[Gate], wires: Sequence[int]) -> Iterator[dict[int, np.ndarray]]:
    """Yield, for each of the first gates with controls, an input that is likely to set them all."""
    turns, found = dict.fromkeys(wires, IDENTITY), 0
    for matrix, targets, controls in gates:
        if controls and (found := found + 1) <= _MAX_FIRING_INPUTS:
            yield random_input(wires) | {wire: turns[wire][1].conj() for wire in controls if wire in turns}
        elif not controls and len(targets) == 1 and targets[0] in turns:
            turns[targets[0]] = matrix @ turns[targets[0]]
