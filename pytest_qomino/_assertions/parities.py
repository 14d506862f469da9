"""What `Stabilizers`, `Flows` and `Detectors` share. Each is a list of flows, on wires and clbits."""

from collections.abc import Iterator, Mapping, Sequence

from pytest_qomino._assertions.assertion import Assertion
from pytest_qomino._core.errors import LimitError
from pytest_qomino._core.suspect import Blame
from pytest_qomino._devices.experiment import Compiled
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._diagnosis.locations import Locations
from pytest_qomino._diagnosis.traces import blames, rewired, why_it_fails
from pytest_qomino._exact.clifford.notation import Flow
from pytest_qomino._oracles.parities import ParityRule, ShotParity
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._oracles.tomography import turn_to
from pytest_qomino._states.state import State


class ParityAssertion(Assertion):
    """Each of `flows` holds with a probability of at least `min_fidelity`.

    Attributes:
        flows: On the program's wires and clbits, which `place` sets.
        plural_noun: What messages call them.
        inputs: The wires that take any input.
        counts_final_measurements: Whether the flows end after those, and not before.
    """

    idle_settings = ("oracle", "atol", "global_phase")
    flows: Sequence[Flow]
    plural_noun: str
    inputs: Sequence[int] = ()
    counts_final_measurements = False

    def name(self, index: int) -> str:
        """Return what a message calls one of the flows."""
        raise NotImplementedError

    def place(self) -> None:
        self.locations = Locations(
            self.case.program, self.case.binding, with_finals=self.counts_final_measurements
        )

    def exact(self) -> Result:
        try:
            return super().exact()
        except LimitError as limit:
            if (gate := self.locations.first_that_is_not_clifford()) is None:
                raise
            raise LimitError(f"{limit} The first instruction that is not Clifford is {gate}.") from None

    def broken(self, chances: Sequence[float]) -> list[int]:
        """Return the flows that fail too often, from the chance that each does."""
        return [index for index, chance in enumerate(chances) if not self.settings.accepts(1 - chance)]

    def failure(self, broken: Sequence[int], finding: str) -> Result:
        """Return the bug. `finding` says what is so of the first of the `broken` flows."""
        reason = f"{self.name(broken[0])} {finding}."
        if len(broken) > 1:
            reason += f" In all, {len(broken):,} of the {len(self.flows):,} {self.plural_noun} fail."

        def explain() -> Iterator[Clue]:
            if self.case.initial is None and not self.case.given:
                yield from why_it_fails(self.flows[broken[0]], self.locations, self.inputs)

        def blamed() -> Iterator[Blame]:
            hints = list(blames(self.flows, broken, self.locations, self.plural_noun))
            yield from hints
            if self.case.initial is None and not self.case.given:
                yield from rewired(self.flows, self.locations, self.inputs, hints)

        return Result("bug", reason, explain=explain, blamed=blamed)

    def compiled(
        self, runner: Runner, indices: Sequence[int], initial: State | None
    ) -> tuple[Compiled, list[ShotParity]]:
        """Return the circuit that shows these flows in each shot. They agree on the axis of each wire."""
        case, program = self.case, self.case.program
        flows = [read_off(self.flows[index], program.final_measurements) for index in indices]
        axes = {wire: letter for flow in flows for wire, letter in flow.after.items()}
        # With no measurement at its end, Aer may miscount a dynamic circuit's clbits. A spare one is ignored.
        wires = sorted(axes) or [program.outputs[0]]
        keeps_clbits = any(not program.written.isdisjoint(flow.clbits) for flow in flows)
        turn = turn_to("".join(axes.get(wire, "Z") for wire in reversed(wires)))
        experiment = case.around(case.preparation(initial), turn, wires, keeps_clbits=keeps_clbits)
        place_of = {wire: place for place, wire in enumerate(wires)}
        parities = []
        for index, flow in zip(indices, flows, strict=True):
            places = [place_of[wire] for wire in flow.after]
            places += [len(wires) + clbit for clbit in flow.clbits if clbit in program.written]
            parities.append(ShotParity(self.name(index), places, int(flow.is_negative)))
        return runner.compile(experiment, is_along_z=True), parities

    def on_device(
        self, runner: Runner, indices: Sequence[int], initial: State | None, num_circuits: int
    ) -> Result:
        """Judge these flows from the shots of one of `num_circuits` circuits."""
        rule = ParityRule(runner, *self.compiled(runner, indices, initial), num_circuits)
        return rule.judged(runner)


def read_off(flow: Flow, final_measurements: Mapping[int, int]) -> Flow:
    """Return the flow with Z on a wire in place of each clbit that reads it at the end."""
    after, clbits = dict(flow.after), []
    for clbit in flow.clbits:
        if clbit not in final_measurements:
            clbits.append(clbit)
        elif after.pop(final_measurements[clbit], None) is None:
            after[final_measurements[clbit]] = "Z"
    return flow._replace(after=after, clbits=clbits)


def without_pairs(clbits: Sequence[int]) -> list[int]:
    """Return the clbits that are named an odd number of times."""
    odd: set[int] = set()
    for clbit in clbits:
        odd ^= {clbit}
    return sorted(odd)
