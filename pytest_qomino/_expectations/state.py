"""The claim that a circuit ends in a given state."""

import cmath
from collections.abc import Sequence
from typing import Any

from pytest_qomino._circuits.program import count_two_qubit_gates
from pytest_qomino._core.errors import UsageError
from pytest_qomino._core.message import plural, qubits_text
from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.experiment import Experiment
from pytest_qomino._exact.mixture import Branch
from pytest_qomino._expectations.claim import Claim, ExactResult, Subject
from pytest_qomino._expectations.diagnosis import Mismatch, fidelity_of
from pytest_qomino._oracles.bench import Bench, Finding
from pytest_qomino._oracles.contest import Contest
from pytest_qomino._oracles.judging import judge_contests
from pytest_qomino._states.reading import is_parties, read_parties, read_state
from pytest_qomino._states.state import Placed, State


class StateClaim(Claim):
    """The fidelity <expected|rho|expected> on the described qubits is at least `min_fidelity`."""

    has_bitstring = has_global_phase = True

    def __init__(self, subject: Subject, expected: Any) -> None:
        self._subject = subject
        program = subject.program
        if is_parties(expected):
            state, self._qubits = read_parties(expected, "expected", program, subject.binding)
            _refuse_other_qubits(subject, self._qubits)
            wires = [program.outputs[qubit] for qubit in self._qubits]
        else:
            usual = len(subject.qubits or program.final_measurements or program.outputs)
            state = read_state(expected, "expected", usual, subject.binding)
            wires = _described_wires(subject, state.width)
            self._qubits = program.qubits_ending_on(wires)
        self._expected = Placed(state, wires)

    def exact(self, settings: Settings) -> ExactResult:
        expected = self._expected
        if settings.global_phase == "check":
            self._refuse_undefined_phase()

        def judge(branches: list[Branch]) -> ExactResult:
            states = [branch.state for branch in branches]
            fidelity = fidelity_of(states, expected)
            if not settings.accepts(fidelity):
                explain = Mismatch(self._subject, states, expected, self._qubits, settings).diagnosis
                reason = "the circuit does not prepare the expected state."
                return ExactResult(passed=False, reason=reason, fidelity=fidelity, explain=explain)
            if settings.global_phase == "check":
                if len(states) > 1:
                    raise UsageError(
                        "A circuit that ends in a mixture has no global phase. Use global_phase='ignore'."
                    )
                expected.project(states[0])
                if wrong := wrong_global_phase(states[0].zero_amplitude(), fidelity, settings):
                    return wrong
            return ExactResult(
                passed=True, reason="the circuit prepares the expected state.", fidelity=fidelity
            )

        return self._subject.simulate(judge, expected.wires, later_steps=expected.steps)

    def noisy(self, bench: Bench) -> Finding:
        subject, expected = self._subject, self._expected
        contest = state_contest(subject, bench.settings, expected.state, expected.wires, self._qubits)
        finding = judge_contests(bench, [contest])
        if finding.status in ("lost", "inconclusive"):
            own = count_two_qubit_gates(subject.program.body)
            added = count_two_qubit_gates(contest.experiment.circuit) - own
            if added > 2 * own + subject.program.num_qubits:
                finding.diagnosis.append(
                    f"Preparing the input and undoing the expected state add {added:,} two-qubit gates to the"
                    f" circuit's {own:,}. Give those states as short circuits rather than as amplitudes."
                )
        return finding

    def _refuse_undefined_phase(self) -> None:
        if not (self._expected.state.has_global_phase and self._subject.initial.has_global_phase):
            raise UsageError(
                "A StabilizerState has no global phase. Give a circuit, or use global_phase='ignore'."
            )
        if len(self._qubits) < self._subject.program.num_qubits:
            raise UsageError(
                "Part of a circuit's qubits has no global phase of its own. Describe all qubits, or use "
                "global_phase='ignore'."
            )


def wrong_global_phase(overlap: complex, fidelity: float, settings: Settings) -> ExactResult | None:
    """Return the failure if the phase of `overlap` costs more than `min_fidelity` allows."""
    if settings.accepts(max(0.0, overlap.real) ** 2):
        return None
    reason = f"all is right but the global phase, which is off by {cmath.phase(overlap):+.6g} rad."
    return ExactResult(passed=False, reason=reason, fidelity=fidelity)


def state_contest(
    subject: Subject,
    settings: Settings,
    expected: State,
    wires: Sequence[int],
    qubits: Sequence[int],
    initial: State | None = None,
    label: str = "",
) -> Contest:
    """Return the contest V, U, W in which `expected` on `wires` becomes one bitstring."""
    inverse = subject.inverse(expected, wires, settings)
    experiment = Experiment.around(
        subject.program, subject.preparation(settings, initial), inverse.circuit, wires
    )
    return Contest(
        experiment=experiment,
        expected=inverse.bits,
        qubits=tuple(qubits),
        unturned=inverse.deterministic,
        label=label,
    )


def _refuse_other_qubits(subject: Subject, named: list[int]) -> None:
    program = subject.program
    wanted = set(subject.qubits or range(program.num_qubits))
    if subject.qubits is None and {program.outputs[qubit] for qubit in named} == set(
        program.final_measurements.values()
    ):
        return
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


def _described_wires(subject: Subject, width: int) -> list[int]:
    """Return the wire of each place of the expected state. Final measurements give them, as wired."""
    program, given = subject.program, f"expected is a state of {plural(width, 'qubit')}"
    if subject.qubits is not None:
        if width != len(subject.qubits):
            raise UsageError(f"{given}, but qubits= names {len(subject.qubits)}. Name one qubit for each.")
        return [program.outputs[qubit] for qubit in subject.qubits]
    measured = list(program.final_measurements.values())
    if width == len(measured):
        return measured
    if width != program.num_qubits:
        reads = f", and measures {len(measured)} at its end" if measured else ""
        laid_out = (
            f" (before it was laid out on {program.source.num_qubits})" if program.is_transpiled else ""
        )
        classical = " For bits measured in mid-circuit use Distribution({...})." if program.written else ""
        raise UsageError(
            f"{given}, but the circuit has {program.num_qubits}{laid_out}{reads}. Describe all its qubits, or"
            f" say which with qubits=[...].{classical}"
        )
    in_order = [wire for wire in program.outputs if wire in measured]
    if measured and (measured != in_order or width == len(program.registers_written())):
        raise UsageError(
            f"{given}, but the circuit ends by measuring only {len(measured)}, into the clbits"
            f" {list(program.final_measurements)}. Measure the others at the end too (a measurement that"
            f" something follows does not count); or describe the qubits with qubits=range({width}), or the"
            " clbits with Distribution({...})."
        )
    return list(program.outputs)
