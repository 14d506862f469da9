"""A state as the expectation: all that is not wrapped in another kind."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from pytest_qomino._assertions.assertion import Assertion
from pytest_qomino._assertions.case import Case
from pytest_qomino._assertions.tolerance import agreement_result, needing_entries, phased_table, within_atol
from pytest_qomino._circuits.program import count_two_qubit_gates
from pytest_qomino._circuits.sources import is_circuit
from pytest_qomino._core.errors import UsageError
from pytest_qomino._core.limits import NARROW_WIRES
from pytest_qomino._core.message import bitstring, qubits_text
from pytest_qomino._diagnosis.ancillas import last_gates
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._diagnosis.states import Mismatch
from pytest_qomino._diagnosis.target_outputs import TargetOutputs
from pytest_qomino._exact.steps import Event, GateSequence, as_one_sequence, count_gates
from pytest_qomino._oracles.choosing import judge_inputs
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._questions.agreement import Agreement, Mixture, Tolerance, Written
from pytest_qomino._questions.planner import ask
from pytest_qomino._questions.states import Amplitudes, StateIs
from pytest_qomino._states.reading import is_parties, read_parties, read_state
from pytest_qomino._states.state import Placed, State, fidelity_of


class StateAssertion(Assertion, kind=object):
    """The fidelity <expected|rho|expected> on the described qubits is at least `min_fidelity`."""

    can_be_selected = True

    def read(self, expected: Any) -> None:
        case, program = self.case, self.case.program
        self._given = expected
        self._named: list[int] | None = None
        if is_parties(expected):
            self._state, self._named = read_parties(expected, "expected", program, case.binding)
        else:
            self._state = read_state(expected, "expected", case.described.width, case.binding)
        self._expected = Placed(self._state, range(self._state.width))

    def place(self) -> None:
        program = self.case.program
        if self._named is None:
            wires = self.case.described_wires(self._state.width)
        else:
            _refuse_other_qubits(self.case, self._named)
            wires = [program.outputs[qubit] for qubit in self._named]
        self._qubits = program.qubits_ending_on(wires)
        if tuple(wires) != self._expected.wires:
            self._expected = Placed(self._state, wires)

    def question(self) -> StateIs:
        tolerance = Tolerance.of(self.settings, against_gates=self._state.is_given_as_gates)
        written = None
        if is_circuit(self._given):
            written = Written(self._given, self.case.binding, self._gates_of)
        return StateIs(self.case.run, self._expected, tolerance, written)

    def worded(self, found: Agreement) -> Result:
        return agreement_result(
            found,
            right="the circuit prepares the expected state",
            wrong="the circuit does not prepare the expected state",
            explain=found.explain
            if found.mixture is None
            else functools.partial(self._explain, found.mixture),
        )

    def exact(self) -> Result:
        if self.settings.global_phase == "check":
            self._refuse_undefined_phase()
        if self.settings.atol is None:
            return super().exact()
        with needing_entries():
            answer = ask(Amplitudes(self.case.run, self._expected.wires))
        return self._by_amplitudes(answer.value).resting_on(answer)

    def against_gates(self) -> StateIs | None:
        """Gates of our own making can prove a verdict, but a gate that differs from them is no suspect."""
        return self.question() if self._state.is_given_as_gates else None

    def target_outputs(self) -> TargetOutputs | None:
        return TargetOutputs(
            self.case.input.as_vector()[:, None], self._expected.wires, self._state.as_vector()[:, None]
        )

    def _gates_of(self, circuit: QuantumCircuit) -> GateSequence | None:
        state = read_state(circuit, "expected", self._state.width, self.case.binding)
        return as_one_sequence(Placed(state, self._expected.wires).gates) if state.has_gates else None

    def _by_amplitudes(self, mixture: Mixture) -> Result:
        table = phased_table(mixture.states, self._expected.wires, self.settings)
        typed = self._state.as_typed()
        return within_atol(
            table,
            typed,
            self.settings,
            lambda place: f"the amplitude of |{bitstring(place, self._state.width)}>",
            fidelity=min(1.0, float(np.linalg.norm(typed.conj() @ table) / np.linalg.norm(typed)) ** 2),
            explain=lambda: self._explain(mixture),
        )

    def noisy(self, runner: Runner) -> Result:
        case = self.case
        mirror = case.mirror(self._expected, self._qubits, case.initial)
        result = judge_inputs(runner, case.oracle, 1, lambda _: mirror)
        if result.decision in ("fail", "inconclusive"):
            own = count_two_qubit_gates(case.program.body)
            added = count_two_qubit_gates(mirror.experiment.circuit) - own
            if added > 2 * own + case.program.num_qubits:
                return replace(result, explain=lambda: [Clue("overhead", added=added, own=own)])
        return result

    def _explain(self, mixture: Mixture) -> Iterator[Clue]:
        case = self.case
        amplitudes = Amplitudes(case.run, self._expected.wires)
        if not mixture.states[0].has_amplitudes and _are_few(amplitudes, case.program.frame.num_clbits):
            mixture = ask(amplitudes).value  # They allow more clues.

        def with_input_reversed(expected: Placed) -> float:
            width = case.input.width
            initial = State(width, tuple(case.input.parties_at(range(width - 1, -1, -1))))
            return fidelity_of(ask(Amplitudes(case.run_from(initial), expected.wires)).value.states, expected)

        states, outputs = mixture.states, case.program.outputs if mixture.is_whole else ()
        is_cheap = case.initial is not None and count_gates(case.steps) <= 2000 and states[0].has_amplitudes
        mismatch = Mismatch(states, self._expected, self._qubits, outputs, self.settings.accepts)
        yield from case.wrong_results(self._expected, case.input)
        for clue in mismatch.clues(with_input_reversed if is_cheap else None):
            yield clue
            if clue.kind == "entangled":
                ends = [case.program.outputs[qubit] for qubit in clue.facts["qubits"]]
                yield from last_gates("last gate", ends, case.program, case.binding)

    def _refuse_undefined_phase(self) -> None:
        if not (self._expected.state.has_global_phase and self.case.input.has_global_phase):
            raise UsageError(
                "A StabilizerState has no global phase. Give a circuit, or use global_phase='ignore'."
            )
        if len(self._qubits) + len(self.case.given) < self.case.program.num_qubits:
            raise UsageError(
                "Part of a circuit's qubits has no global phase of its own. Describe all qubits, or use "
                "global_phase='ignore'."
            )


def _are_few(amplitudes: Amplitudes, num_clbits: int) -> bool:
    """Each event may double the statevectors, until they span all values of the wires and the clbits."""
    width, num_events = len(amplitudes.wires), sum(isinstance(step, Event) for step in amplitudes.run.steps)
    return width <= NARROW_WIRES and width + min(num_events, width + num_clbits) <= NARROW_WIRES + 3


def _refuse_other_qubits(case: Case, named: list[int]) -> None:
    program, described = case.program, case.described
    usual = set(program.qubits_ending_on(described.measured_wires))
    if case.qubits is None and set(named) == usual:
        return
    if case.clbits is not None:
        raise UsageError(
            f"expected names {qubits_text(named)}, but clbits= reads {qubits_text(sorted(usual))}. Its keys"
            " say which qubits are meant, so leave clbits out."
        )
    wanted = set(case.qubits or range(program.num_qubits)).difference(case.given)
    if strays := sorted(set(named) - wanted):
        raise UsageError(
            f"expected names {qubits_text(strays)}, which qubits= leaves out. Its keys are the circuit's own "
            "qubit numbers, and must be just those in qubits=."
        )
    if missing := sorted(wanted - set(named)):
        raise UsageError(
            f"expected does not name {qubits_text(missing)}. Give each qubit a state, or leave some out on "
            f"purpose with qubits={named}."
        )
