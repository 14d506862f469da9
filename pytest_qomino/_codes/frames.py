"""Take out the rotations that a transpiler puts on one side of a gate, and undoes on the other.

Each wire has a *frame*: the one-qubit gates that are still owed to it. In a turned frame, a Pauli fault is a
sum of Pauli faults at the same instruction. So the same numbers of faults can go unseen, with it or without.
"""

import functools
from collections.abc import Sequence

import numpy as np
import stim

from pytest_qomino._circuits.gates import PAULIS
from pytest_qomino._circuits.tableaus import exact_matrix
from pytest_qomino._codes.faults import Location
from pytest_qomino._exact.clifford.gates import ROUNDING, inverse_tableau
from pytest_qomino._exact.steps import Event, Gate


def without_frames(locations: Sequence[Location]) -> list[Location]:
    """Return the same instructions, with Clifford steps wherever the frames allow. They keep all results."""
    result: list[Location] = []
    frames: dict[int, np.ndarray] = {}
    last_steps: dict[int, list[Gate | Event]] = {}  # Of the last instruction on each frame's wire.
    for location in locations:
        steps: list[Gate | Event] = []
        for step in location.steps:
            if isinstance(step, Gate) and len(step.wires) == 1 and not step.controls:
                (wire,) = step.wires
                matrix = step.matrix @ frames.pop(wire) if wire in frames else step.matrix
                if inverse_tableau(Gate(matrix, step.wires)) is None:
                    frames[wire], last_steps[wire] = matrix, steps
                else:
                    steps.append(Gate(matrix, step.wires))
                continue
            wires = step.wires if isinstance(step, Event) else step.controls + step.wires
            passed_wires: list[int] = []
            for wire, frame in [(wire, frames.pop(wire)) for wire in wires if wire in frames]:
                due, passed = _through(step, wire, frame)
                last_steps.pop(wire).append(Gate(due, (wire,)))
                frames |= passed
                passed_wires += passed
            steps.append(step)
            last_steps |= dict.fromkeys(passed_wires, steps)
        result.append(location._replace(steps=steps))
    return result


def _through(step: Gate | Event, wire: int, frame: np.ndarray) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """Return what of `frame` must come before `step`, and what is still owed after it, by wire."""
    if isinstance(step, Event):
        if step.operation.name == "reset":
            return np.eye(2, dtype=complex), {}
        if step.operation.name == "measure" and (parts := _split(frame, "Z")) is not None:
            return parts[0], {}
    elif (inverse := inverse_tableau(step)) is not None:
        for place, after_wire in enumerate(step.wires):
            for letter, row in zip(
                "XYZ", (inverse.x_output, inverse.y_output, inverse.z_output), strict=True
            ):
                before = row(place)
                if before.pauli_indices() != [step.wires.index(wire)]:
                    continue
                if (parts := _split(frame, "IXYZ"[before[step.wires.index(wire)]])) is not None:
                    clifford, plain, turning = parts
                    return clifford, {after_wire: plain * np.eye(2) + turning * before.sign * PAULIS[letter]}
    return frame, {}


def _split(frame: np.ndarray, letter: str) -> tuple[np.ndarray, complex, complex] | None:
    """Write `frame` as a Clifford and then a + b P, for the Pauli `letter`. Return the Clifford, a and b."""
    pauli = PAULIS[letter]
    rests = frame @ _cliffords().conj().transpose(0, 2, 1)
    errors = np.abs(rests @ pauli - pauli @ rests).max(axis=(1, 2))
    if errors.min() > ROUNDING:
        return None
    rest = rests[errors.argmin()]
    return _cliffords()[errors.argmin()], complex(np.trace(rest)) / 2, complex(np.trace(pauli @ rest)) / 2


@functools.cache
def _cliffords() -> np.ndarray:
    return np.array([exact_matrix(tableau) for tableau in stim.Tableau.iter_all(1)])
