"""One check from start to end: the exact stage, then counts, then the verdict."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.evolution import PRODUCT_FORMULA_NOTE
from pytest_qomino._circuits.program import read_program
from pytest_qomino._circuits.sources import as_circuit
from pytest_qomino._core.errors import LimitError, UsageError
from pytest_qomino._core.message import plural
from pytest_qomino._core.scope import Judged, Scope
from pytest_qomino._core.settings import IDEAL, Settings
from pytest_qomino._core.verdict import Outcome, Verdict
from pytest_qomino._devices.device import Device, derived_seed
from pytest_qomino._devices.finding import find_device
from pytest_qomino._expectations.claim import Claim, ExactResult, Subject
from pytest_qomino._expectations.distribution import Distribution, DistributionClaim
from pytest_qomino._expectations.expectation import Expectation, ExpectationClaim
from pytest_qomino._expectations.given_counts import is_counts, judge_counts
from pytest_qomino._expectations.most_likely import MostLikely, MostLikelyClaim
from pytest_qomino._expectations.resources import Resources, judge_resources
from pytest_qomino._expectations.state import StateClaim
from pytest_qomino._expectations.truth_table import TruthTable, TruthTableClaim
from pytest_qomino._expectations.unitary import Unitary, UnitaryClaim
from pytest_qomino._oracles.bench import Bench, DeviceError, Drowned, Finding
from pytest_qomino._oracles.contest import bitstring

_CLAIMS: dict[type, Any] = {
    Unitary: UnitaryClaim,
    TruthTable: TruthTableClaim,
    Distribution: DistributionClaim,
    MostLikely: MostLikelyClaim,
    Expectation: ExpectationClaim,
}
_FOR_SHOTS = ("gamma", "delta", "max_device_error", "shots", "retry_budget", "seed", "on_noise")
_IDLE_SETTINGS: dict[type, tuple[str, ...]] = {
    TruthTable: ("global_phase",),
    Distribution: ("oracle", "gamma", "global_phase"),
    MostLikely: ("oracle", "min_fidelity", "global_phase"),
    Expectation: ("oracle", "gamma", "min_fidelity", "global_phase"),
    Resources: (*_FOR_SHOTS, "oracle", "exact", "min_fidelity", "global_phase"),
}
_IDLE_FOR_COUNTS = ("backend", "shots", "retry_budget", "seed", "exact", "optimization_level", "readout")


def noting_idle_settings(judged: Judged, expected: Any, named: Collection[str]) -> Judged:
    """Note in the verdict each setting that the call `named`, but that cannot affect such a check."""
    idle = next((names for kind, names in _IDLE_SETTINGS.items() if isinstance(expected, kind)), ())
    notes = [f"{name} has no effect on {type(expected).__name__}." for name in named if name in idle]
    if judged.circuit is None:
        notes += [f"{name} has no effect on given counts." for name in named if name in _IDLE_FOR_COUNTS]
    return replace(judged, verdict=replace(judged.verdict, notes=(*judged.verdict.notes, *notes)))


def judge(
    circuit: Any, expected: Any, initial: Any, qubits: Any, parameters: Any, settings: Settings, scope: Scope
) -> Judged:
    """Make a check."""
    if is_counts(circuit):
        if any(argument is not None for argument in (initial, qubits, parameters)):
            raise UsageError(
                "initial, qubits and parameters are about a circuit. With counts, leave them out."
            )
        finding = judge_counts(circuit, expected, settings)
        return Judged(
            _from_counts(finding, settings, "given counts", finding.counts.total(), None), settings, None
        )

    source = as_circuit(circuit, "The circuit")
    binding = Binding(parameters, source)
    subject = Subject(read_program(source, binding, "The circuit"), initial, qubits, binding)
    is_ideal = isinstance(settings.backend, str) and settings.backend == IDEAL
    device = None if is_ideal else find_device(settings.backend, settings.readout)
    if isinstance(expected, Resources):
        binding.refuse_unused()
        verdict = _from_exact(judge_resources(subject, expected, device, settings), settings, device)
    else:
        kind = next((claim for kind, claim in _CLAIMS.items() if isinstance(expected, kind)), StateClaim)
        claim = kind(subject, expected)
        binding.refuse_unused()
        verdict = _judge_claim(subject, claim, device, settings, scope)
        if verdict.outcome == "bug" and subject.program.has_product_formula:
            verdict = replace(verdict, notes=(*verdict.notes, PRODUCT_FORMULA_NOTE))
    return Judged(verdict, settings, source)


def _judge_claim(
    subject: Subject, claim: Claim, device: Device | None, settings: Settings, scope: Scope
) -> Verdict:
    if not subject.program.num_qubits:  # There is nothing to measure, and nothing for noise to touch.
        return _from_exact(claim.exact(settings), settings, device)
    if device is not None and device.is_hardware and scope.hardware is None:
        raise UsageError(
            f"{device.name} is not known to be a local simulator, so it is taken for a real device, where"
            f" shots cost money. {scope.how_to_allow_hardware}"
        )
    exact, skipped = _exact_stage(claim, settings, is_needed=device is None)
    is_paper = settings.oracle == "paper" and claim.has_bitstring
    if exact is not None and not (exact.passed and (device is not None or is_paper)):
        return _from_exact(exact, settings, device)
    device = device or find_device(IDEAL, settings.readout)
    seed = derived_seed(settings.seed, subject.program.fingerprint, subject.initial.fingerprint())
    hardware = scope.hardware if device.is_hardware else None
    bench = Bench(device, settings, seed, is_proven=exact is not None, hardware=hardware)
    try:
        finding = claim.noisy(bench)
    except Drowned as drowned:
        finding = drowned.finding
    finding.notes[:0] = [skipped] if skipped else []
    return _from_counts(finding, settings, device.name, bench.shots, exact)


def _exact_stage(
    claim: Claim, settings: Settings, *, is_needed: bool
) -> tuple[ExactResult | None, str | None]:
    """Return the exact check's result, or else why there is none."""
    checks_phase = settings.global_phase == "check" and claim.has_global_phase
    if settings.exact is False:
        if checks_phase:
            raise UsageError(
                "Counts cannot show a global phase. Drop exact=False, or use global_phase='ignore'."
            )
        return None, "The exact check was switched off."
    is_demanded = settings.exact is True or checks_phase
    if settings.oracle == "paper" and claim.has_bitstring and not is_demanded:
        return None, "The paper's oracle has no exact check, unless exact=True asks for one."
    try:
        return claim.exact(settings), None
    except LimitError as limit:
        if is_demanded or is_needed:
            raise LimitError(f"{limit} Test a smaller case, or judge it from counts on a device.") from None
        return None, f"The exact check was skipped. {limit}"


def _from_exact(result: ExactResult, settings: Settings, device: Device | None) -> Verdict:
    return Verdict(
        outcome="pass" if result.passed else "bug",
        reason=result.reason,
        fidelity=result.fidelity,
        exact=True,
        seed=settings.seed,
        backend=IDEAL if device is None else device.name,
        diagnosis=tuple(_diagnosis(result)),
    )


def _diagnosis(result: ExactResult) -> Iterator[str]:
    try:
        yield from result.explain()
    except Exception as error:  # The verdict stands, whatever goes wrong in explaining it.
        yield f"The diagnosis stopped here. {error}"


def _from_counts(
    finding: Finding, settings: Settings, backend: str, shots: int, exact: ExactResult | None
) -> Verdict:
    outcome: Outcome = (
        "pass"
        if finding.status == "pass"
        else "bug"
        if finding.status == "bug"
        else "noise"
        if exact
        else "undecided"
    )
    if outcome == "bug" and exact:
        finding.diagnosis.append(
            "The circuit is right without noise, so the fault lies in the source of shots."
        )
    if outcome == "pass" and not exact and finding.error is not None:
        finding.notes.append(_missable(finding.error, finding.missable))
    verdict = Verdict(
        outcome=outcome,
        reason=finding.reason,
        shots=shots,
        counts={bitstring(bits, finding.width): count for bits, count in finding.counts.most_common()},
        expected_bits=None if finding.expected is None else bitstring(finding.expected, finding.width),
        margin=finding.margin,
        fidelity=exact.fidelity if exact else None,
        exact=exact is not None,
        seed=settings.seed,
        backend=backend,
        looks=tuple(finding.looks),
        diagnosis=(
            *finding.diagnosis,
            *(_advice(finding, settings) if outcome in ("noise", "undecided") else ()),
        ),
        notes=tuple(finding.notes),
        device_error=finding.error and finding.error.value,
        device_error_interval=finding.error and (finding.error.low, finding.error.high),
    )
    return (
        replace(verdict, reason=f"the logic is right, but {finding.reason}")
        if outcome == "noise"
        else verdict
    )


def _missable(error: DeviceError, size: float | None) -> str:
    start = "Counts alone could have missed an error"
    if size is None:
        return f"{start} of up to {error.high:.2g}, or a larger one that noise offsets: no errors are stated."
    if size >= error.span:
        return f"{start} of any size: the stated errors are too large to rule one out."
    return f"{start} of up to {size:.2g}, given the stated errors."


def _advice(finding: Finding, settings: Settings) -> list[str]:
    compiled = finding.compiled
    if finding.advice:
        return [finding.advice]
    if compiled is None:
        return ["More shots would help."] if finding.status == "inconclusive" else []
    facts = f"After routing, the test has {plural(compiled.num_two_qubit_gates, 'two-qubit gate')}"
    if compiled.forecast is None:
        facts += ". The device states no errors, so counts alone cannot prove a bug."
    else:
        facts += (
            f"; the device's stated errors predict that {compiled.forecast.error_free * 100:.3g}% of shots"
            " meet none."
        )
    other = "a shorter circuit, or a device with smaller errors (such as fake_boston)"
    if finding.status != "inconclusive":
        return [facts, f"More shots will not help. Try {other}."]
    return [facts, f"Try more shots (retry_budget={max(8128, 8 * settings.retry_budget)}), {other}."]
