"""Judge a wide circuit against a reference circuit: by cancelling the two, where no simulator holds them."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import qiskit
from qiskit import QuantumCircuit

from pytest_qomino._circuits.sources import as_circuit, is_circuit, is_gate
from pytest_qomino._core.errors import LimitError
from pytest_qomino._core.message import fidelity_text, plural
from pytest_qomino._core.settings import Settings
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._equivalence.cancellation import Cancellation
from pytest_qomino._equivalence.judging import Difference
from pytest_qomino._equivalence.problem import Side
from pytest_qomino._equivalence.synthesis import synthesized
from pytest_qomino._exact.mixture import SMALL_WIRES
from pytest_qomino._exact.simulator import BASIS_VECTORS, Unfit
from pytest_qomino._exact.steps import Gate, GateSequence, as_one_sequence
from pytest_qomino._expectations.case import Case
from pytest_qomino._oracles.result import Result
from pytest_qomino._states.reading import read_state
from pytest_qomino._states.state import Placed

MAX_VECTOR_QUBITS = 8
"""A party that is given as amplitudes becomes one gate, up to this width."""

FORGIVABLE_ANGLE = 0.01
"""The most that a reference's tiny rotations may add up to, in radians, where the circuit lacks them."""

_SAME_ANGLE = 1e-6
_VARIANT_NOTE = (
    "The reference's adders and MCX gates were taken as Qiskit's transpiler builds them, after a trial of"
    " each on many inputs."
)


def decide(
    case: Case,
    simulate: Callable[[], Result],
    cancel: Callable[[], Cancellation | None],
    *,
    equal: str,
    different: str,
    is_given_as_gates: bool,
) -> Result:
    """Return the exact result from whichever way can give it. `equal` and `different` are the reasons.

    A simulator can name a failing input and its fidelity, so it goes first unless all gates cancel at once.
    """
    settings = case.settings
    cancellation = cancel() if case.program.num_qubits > SMALL_WIRES else None
    with contextlib.suppress(Unfit):
        if cancellation and cancellation.is_built_alike and cancellation.at_once.upper < _SAME_ANGLE:
            result = _result(cancellation.at_once, cancellation, settings, equal, different)
            if result is not None and result.passed:
                return result
    forgivable = forgivable_angle(settings) if is_given_as_gates else 0.0
    try:
        simulated = simulate()
    except LimitError as limit:
        if (cancellation := cancellation or cancel()) is None:
            raise
        try:
            found = cancellation.in_full
        except Unfit as cause:
            raise LimitError(
                f"{limit} Nor can it be cancelled against the expected gates: {cause}."
            ) from None
        result = _result(found, cancellation, settings, equal, different)
        if forgivable and (result is None or not result.passed):
            result = _forgiven(cancellation, settings, equal) or result
        if result is None:
            text = " ".join([str(limit), _agreement(found, cancellation), *cancellation.remarks])
            raise LimitError(text) from None
        return _with_remarks(result, cancellation)
    if forgivable and may_be_forgiven(simulated, settings) and (cancellation := cancellation or cancel()):
        with contextlib.suppress(Unfit):
            if (result := _forgiven(cancellation, settings, equal)) is not None:
                return _with_remarks(result, cancellation)
    return simulated


def _with_remarks(result: Result, cancellation: Cancellation) -> Result:
    notes = list(result.notes)
    if cancellation.took_variant:
        notes.append(_VARIANT_NOTE)
    if not result.passed:
        notes += cancellation.remarks
    return replace(result, notes=tuple(notes))


def _forgiven(cancellation: Cancellation, settings: Settings, equal: str) -> Result | None:
    """Return a pass, if the circuit is the reference less some tiny rotations."""
    if (found := cancellation.but_for_tiny_rotations(FORGIVABLE_ANGLE)) is None:
        return None
    if settings.global_phase == "check" and (
        found.phase is None or abs(found.phase) + found.rest > cancellation.allowed + found.missing
    ):
        return None
    least = math.cos(found.missing + found.rest) ** 2
    note = (
        f"The circuit lacks tiny rotations of the reference, as after transpile(). They add up to"
        f" {found.missing:.2g} rad, and {FORGIVABLE_ANGLE:g} is forgiven. The fidelity is at least"
        f" {fidelity_text(least)}. To count them, give min_fidelity."
    )
    return Result("pass", f"{equal.removesuffix('.')}, but for tiny rotations.", notes=(note,))


def forgivable_angle(settings: Settings) -> float:
    """Return how much the missing rotations may add up to. A tolerance that the user gave is strict."""
    if settings.is_min_fidelity_given or settings.atol is not None:
        return 0.0
    return FORGIVABLE_ANGLE


def may_be_forgiven(result: Result, settings: Settings) -> bool:
    """Tell whether `result` is a failure so slight that missing rotations could be all of it."""
    if result.passed or result.fidelity is None or not forgivable_angle(settings):
        return False
    return result.fidelity >= math.cos(allowed_angle(settings) + FORGIVABLE_ANGLE) ** 2


def allowed_angle(settings: Settings) -> float:
    """Return the angle between two states whose fidelity is just `min_fidelity`."""
    return math.asin(math.sqrt(min(1.0, settings.max_infidelity)))


def state_cancellation(case: Case, expected: Placed, given: Any) -> Cancellation | None:
    """Return the program against the gates that prepare `expected`; None if `given` holds no gates."""
    program = case.program
    if case.given or all(party.circuit is None for party in expected.state.parties):
        return None
    if not set(expected.wires) <= set(program.outputs):
        return None
    qubits, described = range(program.num_qubits), program.qubits_ending_on(expected.wires)
    ends = list(program.outputs)
    is_as_measured = list(expected.wires) == list(program.final_measurements.values())
    if case.qubits is None and is_as_measured and len(expected.wires) == program.num_qubits:
        described, ends = list(qubits), list(expected.wires)  # Final measurements may stand for swaps.
    reference = _preparation(Placed(expected.state, described))
    before = _preparation(Placed(case.input, program.inputs))
    if reference is None or before is None:
        return None
    remarks: list[str] = []

    def variants() -> Iterator[Side]:
        for circuit in other_forms(given, case, remarks, from_zeros=True):
            state = read_state(circuit, "expected", len(described), case.binding)
            if (gates := _preparation(Placed(state, described))) is not None:
                yield Side(gates, qubits, qubits)

    return Cancellation(
        program,
        Side(reference, qubits, qubits),
        allowed_angle(case.settings),
        ends=ends,
        zeros=qubits,
        ignored=set(qubits).difference(described),
        before=before,
        variants=variants,
        remarks=remarks,
    )


def other_forms(given: Any, case: Case, remarks: list[str], *, from_zeros: bool) -> Iterator[QuantumCircuit]:
    """Yield a reference as a transpiler may have begun with it. `from_zeros` says that its input is zeros.

    `remarks` gets what that shows about why a transpiled circuit may differ.
    """
    if is_circuit(given) or is_gate(given):
        circuit = case.binding.bind(as_circuit(given, "The reference"), "The reference")
        for may_borrow in dict.fromkeys([from_zeros, False]) if circuit.layout is None else ():
            form, wrongly = synthesized(circuit, from_zeros=may_borrow)
            if wrongly and not remarks:
                remarks.append(
                    f"Qiskit {qiskit.__version__} transpiles the reference's {wrongly[0]} to gates that are"
                    " wrong on some inputs."
                )
            if form is not None:
                yield form


def _preparation(state: Placed) -> GateSequence | None:
    sequences = list(state.steps)
    for party, wires in state.parts:
        if party.vector is not None and party.vector is not BASIS_VECTORS[0]:
            if len(wires) > MAX_VECTOR_QUBITS:
                return None
            sequences.append(GateSequence([_gate_to(party.vector, wires)]))
    return as_one_sequence(sequences)


def _gate_to(vector: np.ndarray, wires: Sequence[int]) -> Gate:
    """Return a gate that takes zeros to `vector`."""
    matrix = np.linalg.qr(vector.astype(complex)[:, None], mode="complete")[0]
    matrix[:, 0] = vector
    return Gate(matrix, tuple(wires))


def _result(
    found: Difference, cancellation: Cancellation, settings: Settings, equal: str, different: str
) -> Result | None:
    """Return what `found` proves, if anything. It has a fidelity only where both bounds agree."""
    allowed, least, most = cancellation.allowed, math.cos(found.upper) ** 2, math.cos(found.lower) ** 2
    fidelity = most if most - least < 1e-9 else None
    if found.lower > allowed:
        clue = Clue("cancelled", left=_left(found, cancellation), fidelity=most)
        return Result("bug", different, fidelity=fidelity, explain=lambda: [clue])
    if found.upper > allowed:
        return None
    if settings.global_phase == "check":
        if found.phase is not None and abs(found.phase) - found.upper > allowed:
            reason = f"all is right but the global phase, which is off by {found.phase:+.6g} rad."
            return Result("bug", reason, fidelity=fidelity)
        if found.phase is None or abs(found.phase) + found.upper > allowed:
            return None
    notes = (f"The fidelity is at least {fidelity_text(least)}.",) if fidelity is None else ()
    return Result("pass", equal, fidelity=fidelity, notes=notes)


def _left(found: Difference, cancellation: Cancellation) -> str:
    return (
        f"{len(found.circuit_gates):,} of the circuit's {plural(len(cancellation.indices), 'gate')} and"
        f" {len(found.reference_gates):,} of the {len(cancellation.reference.sequence.gates):,} expected,"
        f" on {plural(found.num_wires, 'qubit')}"
    )


def _agreement(found: Difference, cancellation: Cancellation) -> str:
    """Say how far the two agreed."""
    if found.upper <= cancellation.allowed:
        return "The two are equal up to a global phase, which could not be told: use global_phase='ignore'."
    text = "Cancelling it against the expected gates proved them neither equal nor different"
    if found.num_wires:
        text += f": it left {_left(found, cancellation)}"
    least = math.cos(found.upper) ** 2
    if least < 0.5:
        return f"{text}."
    digits = 1 - math.floor(math.log10(1 - least))
    enough = math.floor(least * 10**digits) / 10**digits
    return f"{text}. Their fidelity is at least {enough:.{digits}f}, so that min_fidelity would pass."
