"""Tell two wide circuits apart by the parities of a few outputs. Agreement proves nothing."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from pytest_qomino._circuits.binding import Binding
from pytest_qomino._core.errors import LimitError
from pytest_qomino._exact.mixture import Branch
from pytest_qomino._expectations.sides import Wiring
from pytest_qomino._states.reading import read_state
from pytest_qomino._states.simulation import Simulation
from pytest_qomino._states.state import Placed

_MAX_WORK = 200_000  # Parities times branches times wires.


class Parity(NamedTuple):
    """Its mean in the reference and in the circuit, on the input `label`."""

    label: str
    name: str
    expected: float
    got: float

    @property
    def most_fidelity(self) -> float:
        """No outputs with these two means have a higher fidelity."""
        first, second = (math.acos(min(1.0, max(-1.0, mean))) for mean in (self.expected, self.got))
        return math.cos((first - second) / 2) ** 2


class _Reading(NamedTuple):
    """Paulis by place in `Wiring.ends` and then `final_wires`, and places in `Wiring.clbits`."""

    paulis: dict[int, str]
    clbits: tuple[int, ...]
    name: str


def parities(own: Wiring, due: Wiring) -> Iterator[Parity]:
    """Yield, for a few product inputs, the means of each output and of each pair of neighbours."""
    readings, width = list(_readings(own)), len(own.starts)
    for letters in ("0", "+", "1", "r", "+0"):
        label = (letters * width)[:width]
        with contextlib.suppress(LimitError):
            means = [_means(side, label, readings) for side in (due, own)]
            yield from (Parity(label, one.name, a, b) for one, a, b in zip(readings, *means, strict=False))


def _readings(side: Wiring) -> Iterator[_Reading]:
    qubits, count = side.program.qubits_ending_on(side.ends), len(side.ends)
    along = {
        axis: [_Reading({place: axis}, (), f"{axis} of qubit {qubit}") for place, qubit in enumerate(qubits)]
        for axis in "ZXY"
    }
    along["Z"] += [_Reading({count + i: "Z"}, (), f"clbit {c}") for i, c in enumerate(side.finals)]
    along["Z"] += [_Reading({}, (place,), f"clbit {c}") for place, c in enumerate(side.clbits)]
    for singles in along.values():
        yield from singles
        for a, b in itertools.pairwise(singles):
            yield _Reading(a.paulis | b.paulis, a.clbits + b.clbits, f"{a.name} times {b.name}")


def _means(side: Wiring, label: str, readings: list[_Reading]) -> list[float]:
    wires = [*side.ends, *side.final_wires]

    def means(branches: list[Branch]) -> list[float]:
        return [
            sum(
                (-1) ** sum(memory.clbits >> side.clbits[place] & 1 for place in clbits)
                * state.pauli_mean({wires[place]: letter for place, letter in paulis.items()})
                for state, memory, _ in branches
            )
            for paulis, clbits, _ in readings[: _MAX_WORK // (len(branches) * side.num_wires)]
        ]

    start = Placed(read_state(label, "", len(label), Binding()), side.starts)
    return Simulation.of(start, side.steps, wires, side.clbits).simulate(means)
