"""One check from start to end: the exact stage, then counts, then the verdict."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from qiskit import QuantumCircuit
from qiskit.primitives import BitArray

from pytest_qomino._assertions.assertion import Assertion
from pytest_qomino._assertions.case import Case
from pytest_qomino._assertions.outcomes import marginal_counts
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import Program, read_program
from pytest_qomino._circuits.sources import as_circuit
from pytest_qomino._core.errors import LimitError, UsageError
from pytest_qomino._core.examples import is_trying_examples
from pytest_qomino._core.hardware import Spending
from pytest_qomino._core.judged import Judged
from pytest_qomino._core.progress import watched
from pytest_qomino._core.scope import Scope
from pytest_qomino._core.settings import DEFAULTS, IDEAL, Settings
from pytest_qomino._core.suspect import LateSearch, Suspect
from pytest_qomino._core.verdict import Outcome, Verdict
from pytest_qomino._devices.device import Device, derived_seed
from pytest_qomino._devices.finding import find_device
from pytest_qomino._devices.providers.estimates import is_estimate, read_estimate
from pytest_qomino._devices.providers.waiting import naming_jobs
from pytest_qomino._diagnosis.clues import lines_of
from pytest_qomino._oracles.advice import advised, with_budget
from pytest_qomino._oracles.choosing import oracle_for
from pytest_qomino._oracles.dry_run import DryRunner
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner, TooNoisy
from pytest_qomino._states.reading import read_initial

if TYPE_CHECKING:
    from pytest_qomino._suspects.borrowed_zeros import BorrowedZeros
    from pytest_qomino._suspects.order.reordering import Reordering

_IDLE_FOR_COUNTS = (
    "backend", "shots", "retry_budget", "seed", "exact", "optimization_level", "readout", "noise",
    "error_budget",
)  # fmt: skip


def judge(
    circuit: object,
    expected: object,
    initial: object,
    qubits: object,
    parameters: object,
    settings: Settings,
    scope: Scope,
    *,
    clbits: object = None,
) -> Judged:
    """Make a check of a circuit, or of counts or a mean in its place."""
    is_counts, kind = isinstance(circuit, (Mapping, BitArray)), Assertion.kind_of(expected)
    if not is_counts and not is_estimate(circuit):
        with watched(scope.say):
            check = Check.read(circuit, expected, initial, qubits, parameters, settings, clbits=clbits)
            return Judged(check.verdict(scope), settings, check.program.source)
    if any(argument is not None for argument in (initial, qubits, parameters)):
        given = "counts" if is_counts else "a mean"
        raise UsageError(f"initial, qubits and parameters are about a circuit. With {given}, leave them out.")
    if clbits is not None:
        if not is_counts:
            raise UsageError("clbits chooses bits of a circuit or of counts. With a mean, leave it out.")
        circuit = marginal_counts(circuit, clbits)
    if is_counts:
        result, source = kind.on_counts(expected, circuit, settings), "given counts"
    else:
        result, source = kind.on_estimate(expected, read_estimate(circuit), settings), "a given mean"
    shots = sum(result.counts.values()) or result.looks[-1].shots
    return Judged(_verdict(advised(result, None), None, settings, source, shots), settings, None)


def noting_idle_settings(judged: Judged, expected: object, named: Collection[str]) -> Judged:
    """Note in the verdict each setting that the call `named`, but that cannot affect such a check."""
    if not named:
        return judged
    idle = dict.fromkeys(_IDLE_FOR_COUNTS, judged.verdict.backend) if judged.circuit is None else {}
    idle |= dict.fromkeys(Assertion.kind_of(expected).idle_for(expected), type(expected).__name__)
    if judged.settings.atol is not None and "atol" not in idle:
        idle.setdefault("min_fidelity", "a check with atol")
    notes = [f"{name} has no effect on {idle[name]}." for name in named if name in idle]
    if not notes:
        return judged  # A copy of the verdict would search for its suspects.
    return replace(judged, verdict=replace(judged.verdict, notes=(*judged.verdict.notes, *notes)))


@dataclass(frozen=True, eq=False)
class Check:
    """A program and what it should do. `expected` is that as the user gave it."""

    assertion: Assertion
    expected: object

    @classmethod
    def read(
        cls,
        circuit: object,
        expected: object,
        initial: object,
        qubits: object,
        parameters: object,
        settings: Settings,
        *,
        clbits: object = None,
    ) -> "Check":
        """Read the arguments of a check."""
        source = as_circuit(circuit, "The circuit")
        kind = Assertion.kind_of(expected)
        binding, references = (Binding(parameters, source, kind.takes_unbound) for _ in range(2))
        program = read_program(source, binding, "The circuit", keeps_opaque=kind.takes_opaque)
        is_ideal = isinstance(settings.backend, str) and settings.backend == IDEAL
        case = Case(
            program=program,
            binding=references,
            initial=None if initial is None else read_initial(initial, program, references),
            qubits=None if qubits is None else program.qubits(qubits, "qubits"),
            clbits=None if clbits is None else program.clbits(clbits),
            settings=settings,
            device=None if is_ideal else _device_for(settings, kind.idle_for(expected)),
            oracle=oracle_for(settings),
        )
        if case.qubits == ():
            raise UsageError("qubits is empty, so nothing would be checked. Name a qubit, or leave it out.")
        if qubits is not None and clbits is not None and not kind.takes_qubits_and_clbits:
            raise UsageError("qubits= and clbits= both say what expected describes. Give one of them.")
        assertion = kind(expected, case)
        binding.seen |= references.seen
        binding.refuse_unused()
        return cls(assertion.settled(), expected)

    @property
    def program(self) -> Program:
        return self.assertion.case.program

    @naming_jobs
    def verdict(self, scope: Scope) -> Verdict:
        """Check exactly, on the device, or both, as the settings ask."""
        case, idle = self.assertion.case, self.assertion.idle_settings
        settings, device = case.settings, case.device
        takes_shots = "shots" not in idle and case.program.num_qubits > 0
        if takes_shots and device is not None and device.is_hardware:
            scope.require_hardware(device.name)
        goes_by_counts = not case.oracle.has_exact_check and "oracle" not in idle
        exact, notes = self._exact_stage(goes_by_counts) if takes_shots else (self.exact, ())
        result, shots = exact, 0
        if result is None or (result.passed and takes_shots and (device is not None or goes_by_counts)):
            device = device or find_device(IDEAL, settings.readout)
            runner = self._runner(device, exact, scope)
            if scope.foresee is not None and case.device is not None:
                result = self._dry_stage(DryRunner.in_place_of(runner), exact, scope.foresee)
            else:
                result, shots = self._noisy_stage(runner, notes), runner.shots
        if notes:
            result = replace(result, notes=(*notes, *result.notes))
        if result.decision == "bug" and "exact" not in idle and case.program.two_meanings is not None:
            result = result.with_notes(case.program.two_meanings.note)
        has_suspects = exact is not None and exact.decision == "bug" and exact.has_suspects
        is_located = (
            has_suspects and "exact" not in idle and scope.finds_suspects and not is_trying_examples()
        )
        if is_located and self.reordering is not None:
            result = replace(result, explain=self.reordering.after(result.explain, self.program))
        verdict = _verdict(result, exact, settings, IDEAL if device is None else device.name, shots)
        if is_located:
            circuit = case.program.source.copy()  # The test may go on to change it.
            return replace(verdict, suspects=LateSearch(lambda: self._suspects(circuit, result)))
        return verdict

    def _runner(self, device: Device, exact: Result | None, scope: Scope) -> Runner:
        """Return what takes the shots, after an `exact` check that passed, or none."""
        case, settings = self.assertion.case, self.assertion.case.settings
        if exact is not None and self._has_atol:  # Counts must allow the error that atol has allowed.
            settings = settings._replace(min_fidelity=min(exact.fidelity or 1.0, DEFAULTS.min_fidelity))
        return Runner(
            device=device,
            settings=settings,
            seed=derived_seed(settings.seed, case.program.fingerprint, case.input.fingerprint()),
            is_proven=exact is not None,
            gives_up=exact is not None and case.oracle.gives_up,
            hardware=scope.hardware if device.is_hardware else None,
        )

    @property
    def _has_atol(self) -> bool:
        return self.assertion.settings.atol is not None and "atol" not in self.assertion.idle_settings

    def _suspects(self, circuit: QuantumCircuit, failure: Result) -> tuple[Suspect, ...]:
        from pytest_qomino._suspects.search import find_suspects  # A run that passes need not load it.

        found = find_suspects(self.assertion, circuit, failure)
        return found if self.reordering is None else self.reordering.suspects(circuit, found)

    @cached_property
    def reordering(self) -> "Reordering | None":
        """Another order of the qubits or the measured bits in which the failed check passes."""
        from pytest_qomino._suspects.order.search import find_reordering

        return find_reordering(self.assertion, self._cost_of_deciding)

    @property
    def _cost_of_deciding(self) -> float:
        return self.exact.cost if "exact" in vars(self) else math.inf

    def _noisy_stage(self, runner: Runner, notes: tuple[str, ...]) -> Result:
        try:
            result = self.assertion.noisy(runner)
        except TooNoisy as error:
            result = error.result
        except LimitError as limit:
            known = "The exact check passed, so the logic is right." if runner.is_proven else " ".join(notes)
            raise LimitError(f"{limit} {known}") from None
        is_noiseless = not result.passed and runner.is_noiseless
        result = replace(result, notes=(*result.notes, *runner.notes), is_noiseless=is_noiseless)
        return advised(with_budget(result, runner, self.program), runner)

    def _dry_stage(
        self, runner: DryRunner, exact: Result | None, foresee: Callable[[str, Spending, Spending], None]
    ) -> Result:
        try:
            self.assertion.noisy(runner)
        except TooNoisy as error:
            return error.result
        foresee(runner.device.name, runner.least, runner.most)
        reason = "this is a dry run, so no shots were sent."
        return (
            Result("inconclusive", reason) if exact is None else replace(exact, notes=(reason.capitalize(),))
        )

    @cached_property
    def exact(self) -> Result:
        """The check without noise. Where `transpile` borrowed zeros, the result says that and no more."""
        try:
            result = self.assertion.exact()
        except LimitError as limit:
            if (cause := self._borrowed_zeros()) is None:
                return self._in_another_order(limit)
            if not cause.shows_on_some_input():
                raise LimitError(f"It is not known whether this shows on some input: {cause.words}") from None
            return Result("bug", cause.words, has_suspects=False, method="cancellation")
        if result.passed or (cause := self._borrowed_zeros()) is None:
            return result
        return replace(result, reason=cause.words, explain=tuple, notes=(), has_suspects=False)

    def _in_another_order(self, limit: LimitError) -> Result:
        """What no engine decides as it stands may be proved right in another order, and so wrong in this."""
        from pytest_qomino._suspects.order.search import proves_a_bug

        if self.reordering is None:
            raise limit
        if not proves_a_bug(self.reordering, self.assertion):
            raise LimitError(f"{limit} {self.reordering.words(self.program)}") from None
        reason = "the circuit and the reference differ on some input."
        return Result("bug", reason, method="cancellation", tries_edits=False)

    def _borrowed_zeros(self) -> "BorrowedZeros | None":
        from pytest_qomino._suspects.borrowed_zeros import BorrowedZeros  # Only a failure loads it.

        return BorrowedZeros.find(self.expected, self.assertion.case)

    def _exact_stage(self, goes_by_counts: bool) -> tuple[Result | None, tuple[str, ...]]:
        """Return the exact check's result, or else a note on why there is none."""
        settings = self.assertion.settings
        checks_phase = settings.global_phase == "check" and "global_phase" not in self.assertion.idle_settings
        if settings.exact is False:
            if checks_phase:
                raise UsageError(
                    "Counts cannot show a global phase. Drop exact=False, or global_phase='check'."
                )
            if self._has_atol:
                raise UsageError("Counts cannot show amplitudes. Drop exact=False, or atol.")
            return None, ("The exact check was switched off.",)
        is_demanded = settings.exact is True or checks_phase or self._has_atol
        if goes_by_counts and not is_demanded:
            return None, ("The paper's oracle has no exact check, unless exact=True asks for one.",)
        try:
            return self.exact, ()
        except LimitError as limit:
            if is_demanded or self.assertion.case.device is None:
                raise LimitError(
                    f"{limit} Test a smaller case, or describe fewer qubits. A real device could still judge"
                    " it, from counts alone."
                ) from None
            return None, (f"The exact check was skipped. {limit}",)


def _device_for(settings: Settings, idle: Collection[str]) -> Device:
    """Return the device of a check, which the `idle` settings cannot affect."""
    return find_device(
        settings.backend,
        settings.readout,
        realistic_seed=settings.seed if settings.noise == "realistic" and "shots" not in idle else None,
        counts_waiting=bool(settings.max_device_error) and "shots" not in idle,
    )


def _verdict(result: Result, exact: Result | None, settings: Settings, backend: str, shots: int) -> Verdict:
    decision, error = result.decision, result.error
    outcome: Outcome = "undecided"
    reason = result.reason
    if decision in ("pass", "bug"):
        outcome = decision
    elif exact is not None and exact.passed:
        outcome = "undecided" if result.is_noiseless else "noise"
        reason = f"the logic is right, but {reason}"
    method, is_proved, notes = "counts", False, result.notes
    if exact is not None and (outcome != "bug" or not exact.passed):
        method, is_proved = exact.method, not exact.doubt and outcome != "undecided"
    if exact is not None and exact.doubt:
        notes += (f"The exact check is not proved: {exact.doubt}.",)
    if exact is None and result.passed:
        notes += tuple(_missable(result))
    return Verdict(
        outcome=outcome,
        reason=reason,
        shots=shots,
        counts=result.counts,
        expected_bits=result.expected_bits,
        expected_outcomes=result.expected_outcomes,
        undone=result.undone,
        margin=result.margin,
        fidelity=exact.fidelity if exact else None,
        exact=exact is not None,
        method=method,
        proved=is_proved,
        seed=settings.seed,
        backend=backend,
        looks=result.looks,
        counterexample=result.counterexample,
        cost_change=result.cost_change,
        diagnosis=tuple(lines_of(result.explain)),
        notes=notes,
        error_budget=result.budget,
        own_error=result.own_error() if outcome == "pass" or (exact and outcome != "bug") else None,
        device_error=error and error.value,
        device_error_interval=error and (error.low, error.high),
    )


def _missable(result: Result) -> Iterator[str]:
    start, error = "Counts alone could have missed an error of", result.error
    if error is not None and result.missable is None:
        yield f"{start} up to {error.high:.2g}, or a larger one that noise offsets: nothing bounds that."
    elif error is not None and result.missable is not None and result.missable < error.span:
        noise = "the noise that a control measured" if result.is_controlled else "the stated errors"
        yield f"{start} up to {result.missable:.2g}, given {noise}."
    else:
        yield f"{start} any size: the stated errors are too large to rule one out."
