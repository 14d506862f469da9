"""A program with the other arguments of its check, and the two ways to run it."""

import contextlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from qiskit import QuantumCircuit

from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import Program, has_store
from pytest_qomino._circuits.wiring import links_of
from pytest_qomino._core.errors import LimitError
from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.device import Device
from pytest_qomino._devices.experiment import Experiment
from pytest_qomino._diagnosis.ancillas import last_gates, not_zero
from pytest_qomino._diagnosis.branches import telling_clbits, wrong_results
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._exact.cones import ANY, AXES, Axes
from pytest_qomino._exact.mixture import SMALL_WIRES, Branch
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._exact.steps import Step, steps_of
from pytest_qomino._oracles.mirror import Mirror, Oracle
from pytest_qomino._states.described import Described
from pytest_qomino._states.inverses import Inverse, invert
from pytest_qomino._states.simulation import Simulation
from pytest_qomino._states.state import Placed, State

T = TypeVar("T")


@dataclass(frozen=True, eq=False, kw_only=True)
class Case:
    """`binding` is for reference circuits. `initial` is None for zeros, and `device` for no noise.

    `given` has the bit on which each qubit is post-selected. It is empty except in a `SelectedCase`.
    """

    program: Program
    binding: Binding
    initial: State | None
    qubits: tuple[int, ...] | None
    clbits: tuple[int, ...] | None = None
    settings: Settings
    device: Device | None
    oracle: type[Oracle]
    given: Mapping[int, int] = field(default_factory=dict)

    @property
    def described(self) -> Described:
        """The one rule for which qubits or clbits the expectation is about."""
        return Described(self.program, self.qubits, self.clbits, left_out=tuple(self.given))

    @cached_property
    def steps(self) -> list[Step]:
        """The program, for a simulator."""
        return steps_of(self.program.body)

    @cached_property
    def input(self) -> State:
        return self.initial or State.basis(0, self.program.num_qubits)

    @property
    def plain(self) -> "Case":
        """This case without post-selection."""
        return self

    def simulate(
        self,
        task: Callable[[list[Branch]], T],
        wires: Collection[int],
        *,
        initial: State | None = None,
        later_steps: Sequence[Step] = (),
        kept_clbits: Collection[int] = (),
        is_along_z: bool = False,
    ) -> T:
        """Return what `task` makes of the branches at the program's end.

        They are right on `wires` and `kept_clbits` alone; with `is_along_z`, only their probabilities are.
        """
        whole = self.whole(wires, initial, kept_clbits)
        if len(wires) < self.program.num_qubits:
            cone = self.cone(whole, dict.fromkeys(wires, AXES["Z"] if is_along_z else ANY))
            if cone is not None:
                with contextlib.suppress(LimitError):  # The whole may be Clifford, or suit a matrix product.
                    return cone.simulate(task, later_steps)
        return whole.simulate(task, later_steps)

    def wrong_results(self, expected: Placed, initial: State | None) -> list[Clue]:
        """Return under which results of mid-circuit measurements this input does not give `expected`."""
        with contextlib.suppress(LimitError):
            if clbits := telling_clbits(self.program):
                return self.simulate(
                    lambda branches: wrong_results(branches, self.program, expected, self.settings.accepts),
                    expected.wires,
                    initial=initial,
                    later_steps=expected.steps,
                    kept_clbits=clbits,
                )
        return []

    def dirty_ancillas(self, wires: Sequence[int], initial: State) -> list[Clue]:
        """Return which of the wires do not end in 0 on this input."""
        with contextlib.suppress(LimitError):
            if wires:
                tolerance = self.settings.max_infidelity
                dirty = self.simulate(lambda b: not_zero(b, wires, tolerance), wires, initial=initial)
                return list(last_gates("dirty ancilla", dirty, self.program, self.binding))
        return []

    def whole(
        self, wires: Collection[int], initial: State | None = None, kept: Collection[int] = ()
    ) -> Simulation:
        """Return the simulation of the whole program, after which `wires` and the `kept` clbits count."""
        return Simulation.of(Placed(initial or self.input, self.program.inputs), self.steps, wires, kept)

    def cone(self, whole: Simulation, axes: Mapping[int, Axes]) -> Simulation | None:
        """Return the light cone of an observable, if it is narrower than a `whole` that is wide."""
        if len(whole.wires) <= SMALL_WIRES or self._has_store:
            return None
        cone = whole.cone(axes)
        return cone if len(cone.wires) < len(whole.wires) else None

    @cached_property
    def _has_store(self) -> bool:
        return has_store(self.program.body)

    def experiment(self, measured: Sequence[int], *, keeps_clbits: bool = False) -> Experiment:
        """Return the preparation of the input, the program, and a measurement of these wires."""
        return self.around(self.preparation(self.initial), None, measured, keeps_clbits=keeps_clbits)

    def reading(self, readout: Readout, initial: State | None) -> Experiment:
        """Return the experiment whose shots give the bits of `readout`, on this input."""
        # With no measurement at its end, Aer may miscount a dynamic circuit's clbits. A spare one is ignored.
        wires = list(readout.wires.values()) or [self.program.outputs[0]]
        keeps_clbits = not self.program.written.isdisjoint(readout.clbits.values())
        return self.around(self.preparation(initial), None, wires, keeps_clbits=keeps_clbits)

    def preparation(self, initial: State | None) -> QuantumCircuit | None:
        """Return the gates that prepare an input."""
        return initial and self._inverse(initial, self.program.inputs).preparation()

    def around(
        self,
        before: QuantumCircuit | None,
        after: QuantumCircuit | None,
        measured: Sequence[int],
        *,
        keeps_clbits: bool = False,
    ) -> Experiment:
        """Return `before` on the inputs, the program, and `after` on the `measured` wires."""
        return Experiment.around(self.program, before, after, measured, keeps_clbits=keeps_clbits)

    def mirror(
        self, expected: Placed, qubits: Sequence[int], initial: State | None, label: str = ""
    ) -> Mirror:
        """Return the mirror circuit that makes one bitstring of `expected`, which the user calls `qubits`."""
        inverse = self._inverse(expected.state, expected.wires)
        experiment = self.around(self.preparation(initial), inverse.circuit, expected.wires)
        return Mirror(experiment, inverse.bits, tuple(qubits), inverse.deterministic, label)

    def _inverse(self, state: State, wires: Sequence[int]) -> Inverse:
        place = {wire: index for index, wire in enumerate(wires)}
        links = [(place[a], place[b]) for a, b in self._links if a in place and b in place]
        return invert(state, self.oracle.party_tolerance(self.settings, state.width), links)

    @cached_property
    def _links(self) -> list[tuple[int, int]]:
        return sorted(links_of(self.program.body))
