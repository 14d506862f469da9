"""Try the gates that Qiskit builds for an adder or an MCX against what that gate must do to bits.

On a basis input such gates entangle few qubits at a time, so many inputs run at once at any width.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from qiskit.circuit import Operation
from qiskit.circuit.library import FullAdderGate, MCXGate

from pytest_qomino._circuits.gates import HADAMARD
from pytest_qomino._equivalence.fusion import fuse
from pytest_qomino._exact.steps import Gate, GateSequence

MAX_WIRES_FOR_ALL_INPUTS = 9
_RANDOM_INPUTS = 128
_MAX_GROUP_WIRES = 8
_UNENTANGLED = 1e-11
_ROUNDING = 1e-8
_CLEARLY_WRONG = 1e-2


class _Group(NamedTuple):
    """Entangled wires, with their amplitudes for each input. The first wire is the highest bit."""

    wires: tuple[int, ...]
    table: np.ndarray


class Trial(NamedTuple):
    """The global `phase` that the gates add, if they were right on every input; or that one `is_wrong`.

    With neither, the trial could not tell.
    """

    phase: float | None = None
    is_wrong: bool = False


def trial_of(gate: Operation, built: GateSequence, width: int, zeros: Collection[int]) -> Trial:
    """Try `built` against `gate`, which is on the first wires.

    The others up to `width` are borrowed, and the `zeros` among them start in 0.
    """
    bits = _inputs(gate, width)
    bits[list(zeros)] = 0
    run, due = _run(built, bits), _outputs(gate, bits)
    signs: np.ndarray | float = 1.0
    if run is None and isinstance(gate, MCXGate):
        # Some methods entangle many qubits with the target. Between two H gates, an MCX only gives a sign.
        turn = Gate(HADAMARD, (gate.num_qubits - 1,))
        run, due = _run(GateSequence([turn, *built.gates, turn]), bits), bits
        signs = 1.0 - 2 * bits[: gate.num_qubits].all(axis=0)
    if run is None:
        return Trial()
    states, loss = run
    stray = np.abs(np.where(due, states[:, 0], states[:, 1])).sum(axis=0).max()
    amplitudes = np.where(due, states[:, 1], states[:, 0]).prod(axis=0) * signs * built.factor
    error = float(stray + np.abs(amplitudes - amplitudes[0]).max())
    if error + loss < _ROUNDING:
        return Trial(float(np.angle(amplitudes[0])))
    return Trial(is_wrong=error > _CLEARLY_WRONG)


def _run(sequence: GateSequence, bits: np.ndarray) -> tuple[np.ndarray, float] | None:
    """Return amplitudes by wire, value and input, and the norm discarded; None if wires stay entangled."""
    holder = [_Group((wire,), np.array([1 - row, row], dtype=complex)) for wire, row in enumerate(bits)]
    loss, count = 0.0, bits.shape[1]
    for stretch in fuse(sequence.gates):
        on = stretch.wires
        (wires, table), *others = {holder[wire].wires: holder[wire] for wire in on}.values()
        for other in others:
            wires, table = wires + other.wires, (table[:, None] * other.table).reshape(-1, count)
        if stretch.controls or len(wires) > _MAX_GROUP_WIRES:
            return None
        wires, table = _led_by(on, wires, table)
        table = (stretch.matrix @ table.reshape(len(stretch.matrix), -1)).reshape(-1, count)
        for wire in wires[:]:
            if len(wires) > 1:
                wires, table = _led_by((wire,), wires, table)
                own, rest, error = _factors(table.reshape(2, -1, count))
                if error < _UNENTANGLED:
                    holder[wire], wires, table, loss = _Group((wire,), own), wires[1:], rest, loss + error
        for wire in wires:
            holder[wire] = _Group(wires, table)
    if any(len(group.wires) > 1 for group in holder):
        return None
    return np.array([group.table for group in holder]), loss


def _led_by(
    first: tuple[int, ...], wires: tuple[int, ...], table: np.ndarray
) -> tuple[tuple[int, ...], np.ndarray]:
    if wires[: len(first)] == first:
        return wires, table
    order = first + tuple([wire for wire in wires if wire not in first])
    tensor = table.reshape(*[2] * len(wires), -1).transpose(*map(wires.index, order), len(wires))
    return order, tensor.reshape(table.shape)


def _factors(halves: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the states of the first wire and of the rest, and the most that their product lacks."""
    weights = (halves * halves.conj()).real.sum(axis=1)
    rest = np.where(weights[0] > weights[1], halves[0], halves[1]) / np.sqrt(weights.max(axis=0))
    own = (halves * rest.conj()).sum(axis=1)
    error = halves - own[:, None] * rest
    return own, rest, float((error * error.conj()).real.sum(axis=(0, 1)).max()) ** 0.5


def _inputs(gate: Operation, width: int) -> np.ndarray:
    """Return bits by wire and input: all inputs, or ones at and near those on which most can go wrong.

    There all controls are 1, or a carry would run through all places.
    """
    if width <= MAX_WIRES_FOR_ALL_INPUTS:
        return np.arange(2**width) >> np.arange(width)[:, None] & 1
    random, size = np.random.default_rng(0), gate.num_qubits
    rates = np.resize([0, 2 / size, 4 / size, 0.5], _RANDOM_INPUTS)
    single = np.eye(size, dtype=bool)
    flips = np.hstack([single, single, random.random((size, _RANDOM_INPUTS)) < rates])
    bits = random.integers(2, size=(width, flips.shape[1]))
    if isinstance(gate, MCXGate):
        bits[: size - 1] = 1
    else:
        first, places = isinstance(gate, FullAdderGate), gate.num_state_qubits
        bits[first + places : first + 2 * places] = 1 - bits[first : first + places]
    bits[:size] ^= flips
    return bits


def _outputs(gate: Operation, bits: np.ndarray) -> np.ndarray:
    bits, size = bits.copy(), gate.num_qubits
    if isinstance(gate, MCXGate):
        bits[size - 1] ^= bits[: size - 1].all(axis=0)
        return bits
    first, places = isinstance(gate, FullAdderGate), gate.num_state_qubits
    carry = bits[0] * first
    for place, wire in enumerate(range(first + places, size)):
        carry, bits[wire] = np.divmod(carry + bits[wire] + (bits[first + place] if place < places else 0), 2)
    return bits
