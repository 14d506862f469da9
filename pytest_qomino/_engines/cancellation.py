"""Cancel a circuit's gates against those that are expected, at any width. `_equivalence/` has the method."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import qiskit

from pytest_qomino._circuits.sources import as_circuit
from pytest_qomino._core.errors import OverBudget, Unfit
from pytest_qomino._core.message import fidelity_text, plural
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._equivalence.cancellation import Cancellation
from pytest_qomino._equivalence.judging import Difference
from pytest_qomino._equivalence.problem import Side
from pytest_qomino._equivalence.synthesis import synthesized
from pytest_qomino._exact.steps import Gate, GateSequence, Step, only_gates, touched_wires
from pytest_qomino._questions.agreement import (
    Agreement,
    Comparing,
    OnlyRotationsAreMissing,
    Tolerance,
    Written,
)
from pytest_qomino._questions.contract import Answer, Engine
from pytest_qomino._questions.processes import Process, SameProcess
from pytest_qomino._questions.states import StateIs
from pytest_qomino._states.state import Placed

_METHOD = "cancellation"
_MAX_VECTOR_QUBITS = 8  # A party that is given as amplitudes becomes one gate, up to this width.
_MAX_UNMATCHED, _UNMATCHED_COST = 32, 1000
_WIDE_WIRES = 18  # Past this, a statevector takes seconds to name a failing input.
_SAME_ANGLE = 1e-6


class EqualGates(Engine[Comparing], answers=(StateIs, SameProcess)):
    """Proves two circuits equal if nearly every gate has its equal on the other side. It finds no bug."""

    def cost(self, question: Comparing) -> float | None:
        return _cost(question, start=500, each_gate=70)

    def answer(self, question: Comparing, budget: float) -> Answer[Agreement]:
        cancellation = cancellation_of(question)
        if cancellation.num_unmatched > _MAX_UNMATCHED:
            raise Unfit
        if cancellation.num_unmatched * _UNMATCHED_COST > budget:
            raise OverBudget
        if cancellation.at_once.upper < _SAME_ANGLE:
            found = _agreement(cancellation.at_once, cancellation, question.tolerance)
            if found is not None and found.holds:
                return Answer(found, _METHOD)
        raise Unfit


class FewUnequalGates(Engine[SameProcess], answers=(SameProcess,)):
    """Finds a fault among few gates at once. It names no input, so it leaves narrow circuits to others."""

    def cost(self, question: SameProcess) -> float | None:
        if len(question.actual.wires) <= _WIDE_WIRES:
            return None
        return _cost(question, start=_UNMATCHED_COST * len(question.actual.wires), each_gate=100)

    def answer(self, question: SameProcess, budget: float) -> Answer[Agreement]:
        cancellation, tolerance = cancellation_of(question), question.tolerance
        if cancellation.num_unmatched > _MAX_UNMATCHED:
            raise Unfit
        found = _agreement(cancellation.at_once, cancellation, tolerance)
        if found is None or cancellation.at_once.lower <= tolerance.angle + tolerance.forgivable:
            raise Unfit
        return _answer(found, question)


class FullCancellation(Engine[Comparing], answers=(StateIs, SameProcess)):
    """Searches as far as it can. Its cost is that of a search in vain."""

    def cost(self, question: Comparing) -> float | None:
        return _cost(question, start=3e6, each_gate=2000)

    def answer(self, question: Comparing, budget: float) -> Answer[Agreement]:
        cancellation = cancellation_of(question)
        found = _agreement(cancellation.in_full, cancellation, question.tolerance)
        if found is None or not found.holds:
            found = _forgiven(cancellation, question.tolerance) or found
        if found is None:
            raise Unfit(" ".join([_how_far(cancellation.in_full, cancellation), *cancellation.remarks]))
        if not found.holds:
            found = replace(found, notes=tuple(cancellation.remarks))
        return _answer(found, question)


class CancellationButForRotations(Engine[OnlyRotationsAreMissing], answers=(OnlyRotationsAreMissing,)):
    def cost(self, question: OnlyRotationsAreMissing) -> float | None:
        return _cost(question.comparison, start=500, each_gate=70)

    def answer(self, question: OnlyRotationsAreMissing, budget: float) -> Answer[Agreement]:
        found = _forgiven(cancellation_of(question.comparison), question.comparison.tolerance)
        if found is None:
            raise Unfit
        return _answer(found, question.comparison)


def cancellation_of(question: Comparing) -> Cancellation:
    """Return the circuit against the expected gates, or raise `Unfit`. Suspects are among what it leaves."""
    if _count_gates(question) is None:
        raise Unfit
    if _METHOD not in question.cache:
        if isinstance(question, StateIs):
            question.cache[_METHOD] = _of_state(question)
        else:
            assert isinstance(question, SameProcess)
            question.cache[_METHOD] = _of_process(question)
    cancellation: Cancellation = question.cache[_METHOD]
    return cancellation


def _cost(question: Comparing, *, start: float, each_gate: float) -> float | None:
    num_gates = _count_gates(question)
    return None if num_gates is None else start + each_gate * num_gates


def _count_gates(question: Comparing) -> int | None:
    """Count the gates of both sides; None if the question does not set gates against gates."""
    if isinstance(question, StateIs):
        run = question.run
        if run.program is None or run.given or not question.expected.state.has_gates:
            return None
        return question.num_gates
    assert isinstance(question, SameProcess)
    actual, expected = question.actual, question.expected
    if question.initial is not None or not isinstance(expected, Process) or actual.clbits or actual.finals:
        return None
    if len(actual.starts) + len(actual.ancillas) != len(actual.ends):
        return None
    return actual.num_gates + expected.num_gates


def _of_state(question: StateIs) -> Cancellation:
    run, wires, program = question.run, question.expected.wires, question.run.program
    assert program is not None
    if not set(wires) <= set(program.outputs):
        raise Unfit
    qubits, described, ends = range(program.num_qubits), program.qubits_ending_on(wires), program.outputs
    if len(wires) == len(qubits) and list(wires) == list(program.final_measurements.values()):
        described, ends = list(qubits), wires  # Final measurements may stand for swaps.
    qubit_of = dict(zip(wires, described, strict=True))
    before = _preparation(run.start)
    reference = Side(_preparation(question.expected).moved(qubit_of), qubits, qubits)
    remarks: list[str] = []

    def variants() -> Iterator[Side]:
        for gates in _other_forms(question.written, remarks, from_zeros=True):
            yield reference._replace(sequence=gates.moved(qubit_of))

    return Cancellation(
        Side(_gates([before, *run.steps], inputs=()), program.inputs, ends),
        reference,
        question.tolerance.angle,
        zeros=qubits,
        ignored=set(qubits).difference(described),
        num_preparing=len(before.gates),
        variants=variants,
        remarks=remarks,
    )


def _of_process(question: SameProcess) -> Cancellation:
    actual, expected = question.actual, question.expected
    assert isinstance(expected, Process)
    pairs = zip([*expected.starts, *expected.ancillas], [*actual.starts, *actual.ancillas], strict=True)
    expected_starts, actual_starts = zip(*sorted(pairs), strict=True) if actual.ends else ((), ())
    reference = Side(_gates(expected.steps, expected.starts), expected_starts, expected.ends)
    remarks: list[str] = []

    def variants() -> Iterator[Side]:
        for gates in _other_forms(question.written, remarks, from_zeros=False):
            yield reference._replace(sequence=gates)

    return Cancellation(
        Side(_gates(actual.steps, actual.starts), actual_starts, actual.ends),
        reference,
        question.tolerance.angle,
        zeros=[label for label, wire in enumerate(actual_starts) if wire in actual.ancillas],
        variants=variants,
        remarks=remarks,
    )


def _gates(steps: Sequence[Step], inputs: Collection[int]) -> GateSequence:
    """Return `steps` as gates. A reset of a wire that is still 0 does nothing."""
    used, sequences = set(inputs), []
    for step in steps:
        if isinstance(step, GateSequence):
            sequences.append(step)
            used |= touched_wires([step])
        elif step.operation.name == "measure":
            raise Unfit("its gates cannot be cancelled, since it measures in mid-circuit")
        elif step.operation.name != "reset" or step.wires[0] in used:
            raise Unfit(f"its gates cannot be cancelled, since it holds a {step.operation.name}")
    return only_gates(sequences)


def _preparation(state: Placed) -> GateSequence:
    """Return gates that take zeros to `state`."""
    gates = []
    for vector, wires in state.vectors:
        if len(wires) > _MAX_VECTOR_QUBITS:
            raise Unfit
        matrix = np.linalg.qr(vector.astype(complex)[:, None], mode="complete")[0]
        matrix[:, 0] = vector
        gates.append(Gate(matrix, tuple(wires)))
    return _gates([*state.gates, GateSequence(gates)], inputs=())


def _other_forms(written: Written | None, remarks: list[str], *, from_zeros: bool) -> Iterator[GateSequence]:
    """Yield a reference as a transpiler may have begun with it. `from_zeros` says that its input is zeros.

    `remarks` gets what that shows about why a transpiled circuit may differ.
    """
    from pytest_qomino._engines.boolean.builds import proof_of  # Few checks get this far.

    if written is None:
        return
    circuit = written.binding.bind(as_circuit(written.circuit, "The reference"), "The reference")
    if circuit.layout is not None:
        return
    for may_borrow in [True, False] if from_zeros else [False]:
        form, wrongly = synthesized(circuit, proof_of, from_zeros=may_borrow)
        if wrongly and not remarks:
            remarks.append(
                f"Qiskit {qiskit.__version__} transpiles the reference's {wrongly[0]} to gates that are wrong"
                " on some inputs."
            )
        if form is not None and (gates := written.read(form)) is not None:
            yield gates


def _answer(found: Agreement, question: Comparing) -> Answer[Agreement]:
    return Answer(found, _METHOD, cost=_cost(question, start=500, each_gate=70) or 0.0)


def _agreement(found: Difference, cancellation: Cancellation, tolerance: Tolerance) -> Agreement | None:
    """Return what `found` proves, if anything. It has a fidelity only where both bounds agree."""
    allowed, least, most = tolerance.angle, math.cos(found.upper) ** 2, math.cos(found.lower) ** 2
    fidelity = most if most - least < 1e-9 else None
    if found.lower > allowed:
        clues = [Clue("cancelled", left=_left(found, cancellation), fidelity=most)]
        return Agreement(holds=False, fidelity=fidelity, explain=clues.copy)
    if found.upper > allowed:
        return None
    if tolerance.checks_phase:
        if found.phase is not None and abs(found.phase) - found.upper > allowed:
            return Agreement(holds=False, fidelity=fidelity, wrong_phase=found.phase)
        if found.phase is None or abs(found.phase) + found.upper > allowed:
            return None
    if fidelity is None:
        return Agreement(holds=True, notes=(f"The fidelity is at least {fidelity_text(least)}.",))
    return Agreement(holds=True, fidelity=fidelity)


def _forgiven(cancellation: Cancellation, tolerance: Tolerance) -> Agreement | None:
    """Return a pass, if the circuit is the reference less some tiny rotations."""
    found = cancellation.but_for_tiny_rotations(tolerance.forgivable) if tolerance.forgivable else None
    if found is None:
        return None
    if tolerance.checks_phase and (
        found.phase is None or abs(found.phase) + found.rest > tolerance.angle + found.missing
    ):
        return None
    least = math.cos(found.missing + found.rest) ** 2
    note = (
        f"The circuit lacks tiny rotations of the reference, as after transpile(). They add up to"
        f" {found.missing:.2g} rad, and {tolerance.forgivable:g} is forgiven. The fidelity is at least"
        f" {fidelity_text(least)}. To count them, give min_fidelity."
    )
    return Agreement(holds=True, is_forgiven=True, notes=(note,))


def _left(found: Difference, cancellation: Cancellation) -> str:
    return (
        f"{len(found.circuit_gates):,} of the circuit's {plural(len(cancellation.own_gates), 'gate')} and"
        f" {len(found.reference_gates):,} of the {len(cancellation.reference.sequence.gates):,} expected,"
        f" on {plural(found.num_wires, 'qubit')}"
    )


def _how_far(found: Difference, cancellation: Cancellation) -> str:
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
