"""A state as the expectation: all that is not wrapped in another kind."""

import cmath
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_qomino._circuits.program import count_two_qubit_gates
from pytest_qomino._core.errors import UsageError
from pytest_qomino._core.message import bitstring, plural, qubits_text
from pytest_qomino._core.settings import Settings
from pytest_qomino._diagnosis.aim import Aim
from pytest_qomino._diagnosis.ancillas import last_gates
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._diagnosis.states import Mismatch
from pytest_qomino._equivalence.cancellation import Cancellation
from pytest_qomino._exact.actions import refuse_too_large
from pytest_qomino._exact.cones import ANY
from pytest_qomino._exact.mixture import Branch
from pytest_qomino._exact.simulator import Simulator, Unfit
from pytest_qomino._exact.steps import count_gates
from pytest_qomino._expectations.assertion import Assertion
from pytest_qomino._expectations.case import Case
from pytest_qomino._expectations.tolerance import needing_entries, phased_table, within_atol
from pytest_qomino._expectations.wide import decide, state_cancellation
from pytest_qomino._oracles.choosing import judge_inputs
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._states.reading import is_parties, read_parties, read_state
from pytest_qomino._states.state import Placed, State, fidelity_of

_RIGHT = "the circuit prepares the expected state."
_WRONG = "the circuit does not prepare the expected state."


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
            wires = described_wires(self.case, self._state.width)
        else:
            _refuse_other_qubits(self.case, self._named)
            wires = [program.outputs[qubit] for qubit in self._named]
        self._qubits = program.qubits_ending_on(wires)
        if tuple(wires) != self._expected.wires:
            self._expected = Placed(self._state, wires)

    def exact(self) -> Result:
        if self.settings.global_phase == "check":
            self._refuse_undefined_phase()
        if self.settings.atol is not None:
            with needing_entries():
                refuse_too_large((), self._state.width, "the state")
                return self.case.simulate(self._by_amplitudes, self._expected.wires)
        return decide(
            self.case,
            self._simulated,
            self._against_gates,
            equal=_RIGHT,
            different=_WRONG,
            is_given_as_gates=self._state.is_given_as_gates,
        )

    def cancellation(self) -> Cancellation | None:
        """Gates of our own making can prove a verdict, but a gate that differs from them is no suspect."""
        return self._against_gates() if self._state.is_given_as_gates else None

    def _against_gates(self) -> Cancellation | None:
        return state_cancellation(self.case, self._expected, self._given)

    def _by_amplitudes(self, branches: list[Branch]) -> Result:
        states, width = [branch.state for branch in branches], self._state.width
        if not states[0].has_amplitudes:
            raise Unfit("it takes a statevector")
        table, typed = phased_table(states, self._expected.wires, self.settings), self._state.as_typed()
        return within_atol(
            table,
            typed,
            self.settings,
            lambda place: f"the amplitude of |{bitstring(place, width)}>",
            fidelity=min(1.0, float(np.linalg.norm(typed.conj() @ table) / np.linalg.norm(typed)) ** 2),
            explain=lambda: self._explain(states),
        )

    def aim(self) -> Aim | None:
        return Aim(
            self.case.input.as_vector()[:, None], self._expected.wires, self._state.as_vector()[:, None]
        )

    def _simulated(self) -> Result:
        expected, settings = self._expected, self.settings

        def judge(branches: list[Branch]) -> Result:
            states = [branch.state for branch in branches]
            fidelity = fidelity_of(states, expected)
            if not settings.accepts(fidelity):
                return Result("bug", _WRONG, fidelity=fidelity, explain=lambda: self._explain(states))
            if settings.global_phase == "check":
                if len(states) > 1:
                    raise UsageError(
                        "A circuit that ends in a mixture has no global phase. Use global_phase='ignore'."
                    )
                expected.project(states[0])
                if wrong := wrong_global_phase(states[0].zero_amplitude(), fidelity, settings):
                    return wrong
            return Result("pass", _RIGHT, fidelity=fidelity)

        return self.case.simulate(judge, expected.wires, later_steps=expected.steps)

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

    def _explain(self, states: list[Simulator]) -> Iterator[Clue]:
        case = self.case

        def with_input_reversed(expected: Placed) -> float:
            width = case.input.width
            initial = State(width, tuple(case.input.parties_at(range(width - 1, -1, -1))))
            return case.simulate(
                lambda branches: fidelity_of([b.state for b in branches], expected),
                expected.wires,
                initial=initial,
            )

        # A light cone has wires of its own, so it cannot name an ancilla.
        wires = self._expected.wires
        is_cone = bool(case.given) or case.cone(case.whole(wires), dict.fromkeys(wires, ANY)) is not None
        is_cheap = case.initial is not None and count_gates(case.steps) <= 2000 and states[0].has_amplitudes
        mismatch = Mismatch(
            states,
            self._expected,
            self._qubits,
            () if is_cone else case.program.outputs,
            self.settings.accepts,
        )
        yield from case.wrong_results(self._expected, case.initial)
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


def wrong_global_phase(overlap: complex, fidelity: float, settings: Settings) -> Result | None:
    """Return the failure if the phase of `overlap` costs more than `min_fidelity` allows."""
    if settings.accepts(max(0.0, overlap.real) ** 2):
        return None
    reason = f"all is right but the global phase, which is off by {cmath.phase(overlap):+.6g} rad."
    return Result("bug", reason, fidelity=fidelity)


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


def described_wires(case: Case, width: int) -> list[int]:
    """Return the wire of each place of the expected state."""
    return case.described.wires(width, f"expected is a state of {plural(width, 'qubit')}")
