"""Means and shots without noise, from the engines of the exact checks."""

import functools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from pytest_qomino._circuits.gates import HADAMARD
from pytest_qomino._core.limits import NARROW_WIRES
from pytest_qomino._core.settings import IDEAL
from pytest_qomino._devices.experiment import Counts
from pytest_qomino._devices.noise.stated_errors import TargetErrors
from pytest_qomino._devices.sampling.fake_device import FakeDevice
from pytest_qomino._devices.targets import open_target
from pytest_qomino._exact.dense import gate_cost
from pytest_qomino._exact.simulator import NEGLIGIBLE, Simulator
from pytest_qomino._exact.steps import Gate, GateSequence
from pytest_qomino._questions.planner import ask
from pytest_qomino._questions.runs import Run
from pytest_qomino._questions.states import Amplitudes, Means
from pytest_qomino._states.state import Placed, State
from pytest_qomino.primitives._templates import BoundTemplate

_COST_OF_A_SAMPLER = 50_000  # In microseconds, for a wide and shallow circuit.
_ZEROS = Placed(State(0, ()), ())
_TO_Z = {"X": HADAMARD, "Y": np.array([[1, -1j], [1, 1j]]) / 2**0.5}


@functools.cache
def noiseless_device() -> FakeDevice:
    """Return a fake device that states no errors. Its samplers take wide and dynamic circuits."""
    gates = ["x", "y", "z", "h", "s", "sdg", "sx", "sxdg", "rz", "u", "cx", "cz", "swap", "ecr"]
    return FakeDevice(IDEAL, TargetErrors(open_target(gates)))


def exact_means(bound: BoundTemplate, strings: Sequence[Mapping[int, str]]) -> list[float]:
    """Return the mean of each Pauli string."""
    # Light cones need the program. They gain nothing on a narrow circuit.
    program = bound.program if len(bound.template.wires) > NARROW_WIRES else None
    return ask(Means(Run(_ZEROS, bound.steps, program), strings)).value


def suits_a_statevector(bound: BoundTemplate, wires: Iterable[int]) -> bool:
    """Tell whether that is quicker than to compile the circuit and draw from the noiseless device."""
    width = len(bound.template.wires.union(wires))
    cost = len(bound.template.program.body.data) * gate_cost(width)
    return width <= NARROW_WIRES or cost <= _COST_OF_A_SAMPLER


def statevectors(bound: BoundTemplate, wires: Sequence[int]) -> Sequence[Simulator]:
    """Return the states whose mixture the circuit leaves, or raise `LimitError` if they are too large."""
    return ask(Amplitudes(Run(_ZEROS, bound.steps), wires)).value.states


def counts_from(
    states: Sequence[Simulator], axes: Mapping[int, str], shots: int, random: np.random.Generator
) -> Counts:
    """Measure a mixture along the axis of each wire. The first wire gives the lowest bit."""
    turn = GateSequence([Gate(_TO_Z[axis], (wire,)) for wire, axis in axes.items() if axis != "Z"])
    chances = np.zeros(2 ** len(axes))
    for state in states:
        turned = state.copy()
        turned.run(turn)
        chances += (np.abs(turned.rows(list(axes))) ** 2).sum(axis=1)
    possible = np.flatnonzero(chances > NEGLIGIBLE)
    counts = random.multinomial(shots, chances[possible] / chances[possible].sum())
    seen = counts.nonzero()
    return Counter(dict(zip(possible[seen].tolist(), counts[seen].tolist(), strict=True)))
