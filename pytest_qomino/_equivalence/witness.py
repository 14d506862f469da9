"""Run a wide core on one product input, where little entanglement or a narrow light cone allows it."""

import cmath
import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from pytest_qomino._equivalence.blocks import CIRCUIT, Block, applied, merged, split
from pytest_qomino._equivalence.core import separated
from pytest_qomino._equivalence.distance import RIGHT_ANGLE, Distance, angle_of_fidelity, angle_of_norm
from pytest_qomino._exact.dense import Dense
from pytest_qomino._exact.mps import MatrixProduct
from pytest_qomino._exact.simulator import BASIS_VECTORS, Simulator, Unfit
from pytest_qomino._exact.steps import PAULIS, Gate, GateSequence

MAX_CLUSTER_WIRES = 10
MAX_CONE_WIRES = 20
MAX_CHAIN_WORK = 8000  # The summed reach of all gates, in wires.
_MAX_BOND = 16
_MAX_WORK = 2**27  # Gates times amplitudes.
_MAX_LONE_CONES = 12
_UNENTANGLED = 1e-9


def past_of(gates: Sequence[Gate], wires: Collection[int]) -> tuple[list[Gate], set[int]]:
    """Return the gates that can reach `wires`, and all the wires that they touch."""
    cone, reached = [], set(wires)
    for gate in reversed(gates):
        if not (reached.isdisjoint(gate.wires) and reached.isdisjoint(gate.controls)):
            reached.update(gate.wires, gate.controls)
            cone.append(gate)
    return cone[::-1], reached


def from_zeros(gates: Sequence[Gate], watched: Collection[int]) -> Distance:
    """Bound how far `gates` take the `watched` wires from 0, when all wires start there."""
    cone, wires = past_of(gates, watched)
    low, high, loss = 1.0, 1.0, 0.0
    phase: float | None = 0.0 if len(cone) == len(gates) else None
    for group, own in separated(cone, wires):
        seen = [wire for wire in group if wire in watched]
        if (result := _simulated(own, group, seen)) is None:
            low, high, phase = 0.0, high * _lone_fidelity(own, seen), None
            continue
        fidelity, amplitude, discarded = result
        low, high, loss = low * fidelity, high * fidelity, loss + discarded
        is_defined = phase is not None and abs(amplitude) ** 2 > fidelity - 1e-14
        phase = (phase or 0.0) + cmath.phase(amplitude) if is_defined else None
    slack = angle_of_norm(loss)
    return Distance(
        max(0.0, angle_of_fidelity(high) - slack), min(RIGHT_ANGLE, angle_of_fidelity(low) + slack), phase
    )


def _simulated(gates: list[Gate], wires: list[int], seen: list[int]) -> tuple[float, complex, float] | None:
    """Return the chance of zeros on `seen`, the amplitude of zeros everywhere, and the norm discarded."""
    if (result := _in_clusters(gates, wires, seen)) is not None:
        return result
    simulator: Simulator
    if len(wires) <= MAX_CONE_WIRES and len(gates) << len(wires) <= _MAX_WORK:
        simulator = Dense()
    elif _reach(gates, wires) <= MAX_CHAIN_WORK:
        simulator = MatrixProduct(wires, _MAX_BOND)
    else:
        return None
    try:
        simulator.run(GateSequence(gates))
        for wire in seen:
            simulator.project(BASIS_VECTORS[0], (wire,))
    except Unfit:
        return None
    return simulator.weight(), simulator.zero_amplitude(), 0.0


def _reach(gates: list[Gate], wires: list[int]) -> float:
    """Count the moves of a matrix product state, which leaves wires where a gate has brought them."""
    order, moves = list(wires), 0
    for gate in gates:
        if gate.controls or len(gate.wires) > 4:
            return math.inf
        first, *others = sorted(order.index(wire) for wire in gate.wires)
        for offset, place in enumerate(others, 1):
            order.insert(first + offset, order.pop(place))
            moves += place - first
    return moves


def _lone_fidelity(gates: list[Gate], seen: list[int]) -> float:
    """All wires return to 0 no more often than any one of them, whose light cone may be narrow."""
    fidelity = 1.0
    for wire in seen[:: 1 + len(seen) // _MAX_LONE_CONES]:
        cone, wires = past_of(gates, [wire])
        if len(wires) <= MAX_CONE_WIRES and len(cone) * _MAX_LONE_CONES << len(wires) <= _MAX_WORK:
            state = Dense()
            state.run(GateSequence(cone))
            state.project(BASIS_VECTORS[0], (wire,))
            fidelity = min(fidelity, state.weight())
    return fidelity


def _in_clusters(gates: list[Gate], wires: list[int], seen: list[int]) -> tuple[float, complex, float] | None:
    """Simulate a product of small states, as in arithmetic or a Fourier transform on a basis state."""
    holder = {wire: Block(BASIS_VECTORS[0][:, None], ((wire,), ())) for wire in wires}
    loss = 0.0
    for matrix, targets, controls in gates:
        unsure = []
        for wire in controls:
            zero, one = np.abs(holder[wire].matrix[:, 0]) if holder[wire].width == 1 else (1.0, 1.0)
            if min(zero, one) > _UNENTANGLED:
                unsure.append(wire)
                continue
            loss += 2 * float(min(zero, one))
            if zero > one:
                break
        else:
            on = (*unsure, *targets[::-1])
            blocks = list({id(holder[wire]): holder[wire] for wire in on}.values())
            if sum(block.width for block in blocks) > MAX_CLUSTER_WIRES:
                return None
            block = applied(merged(blocks), CIRCUIT, _controlled(matrix, len(unsure)), on)
            pieces, discarded = split(block, _UNENTANGLED) if len(on) > 1 else ([block], 0.0)
            holder.update({wire: piece for piece in pieces for wire in piece.wires[CIRCUIT]})
            loss += discarded
    fidelity, amplitude = 1.0, 1 + 0j
    for matrix, (rows, _) in {id(block): block for block in holder.values()}.values():
        zeros = matrix.reshape([2] * len(rows))[tuple([0 if row in seen else slice(None) for row in rows])]
        fidelity *= float(np.linalg.norm(zeros) / np.linalg.norm(matrix)) ** 2
        amplitude *= complex(matrix[0, 0] / np.linalg.norm(matrix))
    return fidelity, amplitude, loss


def _controlled(matrix: np.ndarray, num_controls: int) -> np.ndarray:
    if not num_controls:
        return matrix
    whole = np.eye(len(matrix) << num_controls, dtype=complex)
    whole[-len(matrix) :, -len(matrix) :] = matrix
    return whole


def product_inputs(gates: Sequence[Gate], wires: Sequence[int]) -> Iterator[list[Gate]]:
    """Yield one-qubit gates that prepare a random input, and then inputs on which a wide gate acts."""
    normal = np.random.default_rng(0).normal(size=(len(wires), 2, 4)).view(complex)
    random = dict(zip(wires, np.linalg.qr(normal)[0], strict=True))
    yield [Gate(matrix, (wire,)) for wire, matrix in random.items()]
    flips, found = dict.fromkeys(wires, PAULIS["X"]), 0
    turns = dict.fromkeys(wires, np.eye(2, dtype=complex))
    for matrix, targets, controls in gates:
        if controls and (found := found + 1) <= 4:
            firing = {wire: turns[wire].conj().T @ flips[wire] for wire in controls if wire in turns}
            yield [Gate(matrix, (wire,)) for wire, matrix in (random | firing).items()]
        elif not controls and len(targets) == 1 and targets[0] in turns:
            turns[targets[0]] = matrix @ turns[targets[0]]


def basis_inputs(wires: Sequence[int]) -> Iterator[list[Gate]]:
    """Yield gates that prepare a random basis state, all ones, and zeros."""
    for bits in (np.random.default_rng(0).integers(2, size=len(wires)), [1] * len(wires), [0] * len(wires)):
        yield [Gate(PAULIS["X"], (wire,)) for wire, bit in zip(wires, bits, strict=True) if bit]
