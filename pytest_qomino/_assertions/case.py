"""A program with the other arguments of its check, as a run to ask about or as an experiment on a device."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from qiskit import QuantumCircuit

from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import Program
from pytest_qomino._circuits.wiring import links_of
from pytest_qomino._core.errors import LimitError, UsageError
from pytest_qomino._core.message import plural
from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.device import Device
from pytest_qomino._devices.experiment import Experiment
from pytest_qomino._diagnosis.ancillas import last_gates
from pytest_qomino._diagnosis.branches import telling_clbits, wrong_results
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._exact.steps import Step, steps_of_program
from pytest_qomino._oracles.mirror import Mirror, Oracle
from pytest_qomino._questions.planner import ask
from pytest_qomino._questions.runs import Run
from pytest_qomino._questions.states import FidelityByResult, Means
from pytest_qomino._states.described import Described
from pytest_qomino._states.inverses import Inverse, invert
from pytest_qomino._states.state import Placed, State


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
        return steps_of_program(self.program)

    @cached_property
    def input(self) -> State:
        return self.initial or State.basis(0, self.program.num_qubits)

    @property
    def plain(self) -> "Case":
        """This case without post-selection."""
        return self

    @cached_property
    def run(self) -> Run:
        """The program on its input, to ask questions about."""
        return self.run_from(self.input)

    def run_from(self, initial: State) -> Run:
        """Return the same on another input."""
        given = {self.program.outputs[qubit]: bit for qubit, bit in self.given.items()}
        return Run(Placed(initial, self.program.inputs), self.steps, self.program, given)

    def wrong_results(self, expected: Placed, initial: State) -> list[Clue]:
        """Return under which results of mid-circuit measurements this input does not give `expected`."""
        clbits = telling_clbits(self.program)
        if not clbits:
            return []
        try:
            chances = ask(FidelityByResult(self.run_from(initial), expected, clbits)).value
        except LimitError:
            return []
        return wrong_results(chances, self.program, self.settings.accepts)

    def dirty_ancillas(self, wires: Sequence[int], initial: State) -> list[Clue]:
        """Return which of the wires do not end in 0 on this input."""
        if not wires:
            return []
        try:
            means = ask(Means(self.run_from(initial), [{wire: "Z"} for wire in wires])).value
        except LimitError:
            return []
        dirty = [
            wire for wire, mean in zip(wires, means, strict=True) if not self.settings.accepts((1 + mean) / 2)
        ]
        return list(last_gates("dirty ancilla", dirty, self.program, self.binding))

    def described_wires(self, width: int) -> list[int]:
        """Return the wire of each place of an expected state."""
        return self.described.wires(width, f"expected is a state of {plural(width, 'qubit')}")

    def experiment(self, measured: Sequence[int]) -> Experiment:
        """Return the preparation of the input, the program, and a measurement of these wires."""
        return self.around(self.preparation(self.initial), None, measured)

    def reading(self, readout: Readout, initial: State | None) -> Experiment:
        """Return the experiment whose shots give the bits of `readout`, on this input."""
        # With no measurement at its end, Aer may miscount a dynamic circuit's clbits. A spare one is ignored.
        wires = list(readout.wires.values()) or [self.program.outputs[0]]
        keeps_clbits = not self.program.written.isdisjoint(readout.clbits.values())
        return self.around(self.preparation(initial), None, wires, keeps_clbits=keeps_clbits)

    def preparation(self, initial: State | None) -> QuantumCircuit | None:
        """Return the gates that prepare an input."""
        return None if initial is None else self._inverse(initial, self.program.inputs).preparation()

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


def refuse_two_roles(qubits: Iterable[int] | None, others: Iterable[int], argument: str) -> None:
    """Raise if one of the described `qubits` is among the `others`, which the user named in `argument`."""
    if both := set(qubits or ()).intersection(others):
        raise UsageError(f"qubit {min(both)} is in both qubits= and {argument}. Name it in one of them.")
