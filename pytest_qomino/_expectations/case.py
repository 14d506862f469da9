"""A program with the other arguments of its check, and the two ways to run it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import Program
from pytest_qomino._circuits.wiring import links_of
from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.device import Device
from pytest_qomino._devices.experiment import Experiment
from pytest_qomino._exact.mixture import Branch, exactly, run
from pytest_qomino._exact.simulator import Simulator
from pytest_qomino._exact.steps import Step, steps_of
from pytest_qomino._oracles.mirror import Mirror, Oracle
from pytest_qomino._states.inverses import Inverse, invert
from pytest_qomino._states.state import Placed, State

T = TypeVar("T")


@dataclass(frozen=True, eq=False, kw_only=True)
class Case:
    """`binding` is for reference circuits. `initial` is None for zeros, and `device` for no noise."""

    program: Program
    binding: Binding
    initial: State | None
    qubits: tuple[int, ...] | None
    settings: Settings
    device: Device | None
    oracle: type[Oracle]

    @cached_property
    def steps(self) -> list[Step]:
        """The program, for a simulator."""
        return steps_of(self.program.body)

    @cached_property
    def input(self) -> State:
        return self.initial or State.basis(0, self.program.num_qubits)

    def simulate(
        self,
        task: Callable[[list[Branch]], T],
        wires: Collection[int],
        *,
        initial: State | None = None,
        later_steps: Sequence[Step] = (),
        kept_clbits: Collection[int] = (),
    ) -> T:
        """Return what `task` makes of the branches at the program's end. It may touch `wires` too."""
        start = Placed(initial or self.input, self.program.inputs)

        def whole(simulator: Simulator) -> T:
            start.prepare(simulator)
            return task(run(self.steps, simulator, kept_clbits))

        return exactly(whole, [*start.steps, *self.steps, *later_steps], {*start.busy_wires, *wires})

    def experiment(self, measured: Sequence[int], *, keeps_clbits: bool = False) -> Experiment:
        """Return the preparation of the input, the program, and a measurement of these wires."""
        before = self.initial and self._inverse(self.initial, self.program.inputs).preparation()
        return Experiment.around(self.program, before, None, measured, keeps_clbits=keeps_clbits)

    def mirror(
        self, expected: Placed, qubits: Sequence[int], initial: State | None, label: str = ""
    ) -> Mirror:
        """Return the mirror circuit that makes one bitstring of `expected`, which the user calls `qubits`."""
        inverse = self._inverse(expected.state, expected.wires)
        before = initial and self._inverse(initial, self.program.inputs).preparation()
        experiment = Experiment.around(self.program, before, inverse.circuit, expected.wires)
        return Mirror(experiment, inverse.bits, tuple(qubits), inverse.deterministic, label)

    def _inverse(self, state: State, wires: Sequence[int]) -> Inverse:
        place = {wire: index for index, wire in enumerate(wires)}
        links = [(place[a], place[b]) for a, b in self._links if a in place and b in place]
        return invert(state, self.oracle.party_tolerance(self.settings, state.width), links)

    @cached_property
    def _links(self) -> list[tuple[int, int]]:
        return sorted(links_of(self.program.body))
