"""`Flows`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import stim

from pytest_qomino._assertions.parities import ParityAssertion, without_pairs
from pytest_qomino._circuits.program import has_store
from pytest_qomino._core.arguments import QubitsLike
from pytest_qomino._core.errors import LimitError, UsageError, shown
from pytest_qomino._core.message import plural
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._exact.clifford.notation import Flow, parse_flow
from pytest_qomino._exact.steps import Event
from pytest_qomino._hamiltonians.eigenstates import label_of
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._oracles.several import LabelledResult, judge_trials
from pytest_qomino._questions.agreement import Tolerance
from pytest_qomino._questions.parities import BrokenFlows
from pytest_qomino._questions.processes import Process
from pytest_qomino._states.reading import state_of_label

_FORM = 'Write each as in "X0 -> X0*X5" or "Z0 -> -Z1 xor rec[3]", with "1" for no Pauli.'
_MAX_LABEL_SHOWN = 30


class _StimFlow(Protocol):
    def input_copy(self) -> object: ...


@dataclass(frozen=True, init=False)
class Flows:
    """On every input, the value that one Pauli string had before the circuit is that of another after it.

    Attributes:
        flows: In Stim's sparse notation, or as `stim.Flow`s. In "Z0 -> Z1 xor rec[3]", the sign turns
            where clbit 3 is 1. "1 -> Z0*Z1" says what the circuit prepares, and "Z0 -> rec[0]" what it
            measures.
        zeros: The qubits that start in 0, such as an encoder's ancillas.

    Example:
        >>> from qiskit import QuantumCircuit
        >>> from pytest_qomino import Flows, check
        >>> encoder = QuantumCircuit(3)
        >>> _ = encoder.cx(0, [1, 2])
        >>> check(encoder, Flows("X0 -> X0*X1*X2", "Z0 -> Z2", "1 -> Z0*Z1", zeros=[1, 2])).outcome
        'pass'
    """

    flows: tuple[str | _StimFlow, ...]
    zeros: QubitsLike

    def __init__(self, *flows: str | _StimFlow, zeros: QubitsLike = ()) -> None:
        if not flows:
            raise UsageError(f"Flows got no flow, so it could not fail. {_FORM}")
        for flow in flows:
            _read(flow)
        object.__setattr__(self, "flows", flows)
        object.__setattr__(self, "zeros", tuple(zeros) if isinstance(zeros, Iterator) else zeros)


class FlowsAssertion(ParityAssertion, kind=Flows):
    """With `qubits=`, the flows count those, and all others start in 0."""

    takes_qubits_and_clbits = True
    plural_noun = "flows"
    counts_final_measurements = True

    def read(self, expected: Flows) -> None:
        self._refuse_initial(expected)
        self._given = [_read(flow) for flow in expected.flows]
        self._zeros = set(self.case.program.qubits(expected.zeros, "zeros"))

    def place(self) -> None:
        super().place()
        program, described = self.case.program, replace(self.case.described, clbits=None)
        numbers = [qubit for flow in self._given for qubit in (*flow.before, *flow.after)]
        qubits = described.numbered_qubits(numbers, "A flow")
        clbits = self.case.described.numbered_clbits(
            [k for flow in self._given for k in flow.clbits], "A flow"
        )
        self._refuse_two_last_clbits(clbits)
        starts, ends = ([wires[qubit] for qubit in qubits] for wires in (program.inputs, program.outputs))
        self.inputs = [program.inputs[qubit] for qubit in qubits if qubit not in self._zeros]
        self.flows = []
        for flow in self._given:
            before = {
                place: letter for place, letter in flow.before.items() if qubits[place] not in self._zeros
            }
            if any(letter != "Z" for place, letter in flow.before.items() if place not in before):
                raise UsageError(
                    f"The flow {flow} starts with X or Y on a qubit in zeros, where that has no value. Take"
                    " the qubit out of zeros, or mend the flow."
                )
            moved = flow._replace(before=before).moved(starts, ends, clbits)
            self.flows.append(moved._replace(clbits=without_pairs(moved.clbits)))

    def name(self, index: int) -> str:
        return f"the flow {self._given[index]}"

    def question(self) -> BrokenFlows:
        program = self.case.program
        clbits = sorted({clbit for flow in self.flows for clbit in flow.clbits})
        process = Process.of(program, self.inputs, program.outputs, clbits, finals=[])
        return BrokenFlows(process, self.flows, Tolerance(self.settings.max_infidelity))

    def worded(self, chances: list[float]) -> Result:
        broken = self.broken(chances)
        if not broken:
            return Result("pass", f"the circuit has {plural(len(chances), 'flow')} on every input.")
        return self.failure(broken, "does not hold")

    def noisy(self, runner: Runner) -> Result:
        program = self.case.program
        measured = set(program.final_measurements.values())
        if any(flow.after.get(wire, "Z") != "Z" for flow in self.flows for wire in measured):
            raise LimitError("A flow ends with X or Y on a qubit that the circuit has measured along Z.")

        def trial(index: int, num_circuits: int) -> LabelledResult:
            label = self._input_for(self.flows[index], runner)
            result = self.on_device(runner, [index], state_of_label(label), num_circuits)
            return LabelledResult(
                f"on |{label}>" if len(label) <= _MAX_LABEL_SHOWN else "on one input", result
            )

        result = judge_trials(runner, len(self.flows), trial, "flow")
        if result.passed and not runner.is_proven and self.inputs:
            reason = f"{result.reason} Counts cannot show that for every input."
            return replace(result, decision="fail", reason=reason, advice=Clue("sampled inputs"))
        return result

    def _refuse_two_last_clbits(self, clbits: Sequence[int]) -> None:
        """Stim's rec[-1] is the last measurement, and ours is the last clbit. They must be the same."""
        program = self.case.program
        negative = [number for flow in self._given for number in flow.clbits if number < 0]
        if not negative or self.case.clbits is not None or program.is_transpiled or has_store(program.body):
            return
        steps = [step for location in self.locations.all for step in location.steps]
        measured = [
            one.clbits[0] for one in steps if isinstance(one, Event) and one.operation.name == "measure"
        ]
        for number in negative:
            if -number <= len(measured) and measured[number] != clbits[number]:
                raise UsageError(
                    f"rec[{number}] could count back from the last clbit, or from the last measurement as in"
                    f" Stim. For the first: rec[{clbits[number]}]. For the second: rec[{measured[number]}]."
                )

    def _input_for(self, flow: Flow, runner: Runner) -> str:
        """Return the label of a random product state in which the flow starts with the value +1."""
        bits = dict(zip(self.inputs, runner.random.integers(2, size=len(self.inputs)).tolist(), strict=True))
        if flow.before:
            bits[min(flow.before)] ^= sum(bits[wire] for wire in flow.before) % 2
        wires = self.case.program.inputs
        axes = {qubit: flow.before.get(wire, "Z") for qubit, wire in enumerate(wires)}
        return label_of(axes, [bits.get(wire, 0) for wire in wires])


def _read(given: object) -> Flow:
    if isinstance(given, stim.Flow):
        flow = _of_stim(given)
    elif isinstance(given, str):
        try:
            flow = parse_flow(given)
        except ValueError as cause:
            raise UsageError(f"Flows cannot read {shown(given)}: {cause}. {_FORM}") from None
    elif isinstance(given, Iterable):
        raise UsageError("Flows got a collection. Give each flow by itself: Flows(*flows).")
    else:
        raise UsageError(f"Flows got {shown(given)}, which is no flow. {_FORM}")
    if not (flow.before or flow.after or flow.clbits):
        raise UsageError(f"The flow {shown(given)} says nothing of the circuit. Leave it out.")
    return flow


def _of_stim(flow: stim.Flow) -> Flow:
    if flow.included_observables_copy():
        raise UsageError(f"The flow {flow} names obs[...]. Write that observable's clbits as rec[...].")
    before, after = flow.input_copy(), flow.output_copy()
    letters = [{qubit: "IXYZ"[side[qubit]] for qubit in side.pauli_indices()} for side in (before, after)]
    return Flow(letters[0], letters[1], flow.measurements_copy(), before.sign != after.sign)
