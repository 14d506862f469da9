"""The clues of a diagnosis, and the one place where they become words."""

import string
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pytest_qomino._core.message import fidelity_text, first_few, plural, qubits_text

_WORDS = {
    "wrong parties": "Wrong: {wrong:parties}.",
    "some wrong parties": "Wrong: {wrong:parties}. The others are right.",
    "mixed": "The state is mixed.",
    "amplitudes": "Amplitudes that differ most:{rows:amplitudes}",
    "mixed probabilities": "The state is mixed. Probabilities that differ most:{rows:amplitudes}",
    "probabilities": "Probabilities that differ most:{rows:probabilities}",
    "worst input": "On that input their outputs have the fidelity {fidelity:fidelity}.",
    "cancelled": "All gates cancel but {left}. The fidelity is at most {fidelity:fidelity}.",
    "wrong row": "Input {input:row}: expected {expected:row}, got {got:row}.",
    "unsure row": "Input {input:row}: expected {expected:row}, got {got:row} with probability {chance:.3g}.",
    "scattered row": "Input {input:row}: expected {expected:row}, got many outputs.",
    "rounded": "Hint: the {what} are the right ones, rounded. Give more digits, or lower min_fidelity.",
    "rounded mean": "Hint: the expected value is the right one, rounded. Give more digits, or atol.",
    "reversed": "Hint: {what} with the bit order reversed. Qubit 0 is the rightmost bit.",
    "reversed part": "Hint: {what} with the bit order of {part} reversed. The first qubit is the rightmost.",
    "entangled": (
        "Hint: the probabilities are right, but {qubits:qubits}, which expected leaves out, {verb} still"
        " entangled with the rest. Uncompute the ancillas."
    ),
    "last gate": "The last gate on qubit {qubit} is {gate}.",
    "dirty ancilla": "Qubit {qubit} is an ancilla, and does not return to 0. The last gate on it is {gate}.",
    "wrong results": "It goes wrong {when} (probability {chance:.3g}). With other results it is right.",
    "always wrong": "It goes wrong whatever its measurements give.",
    "overwritten results": (
        "Hint: some results of measurements are overwritten. Give each its own clbit, to see with which of"
        " them it goes wrong."
    ),
    "paulis": "Hint: {first} on qubit {one} and {second} on qubit {other} together explain the difference.",
    "in part": "{hint:part} on {qubits:qubits}.",
    "pauli": "Hint: a single {letter} on {qubits:any} explains the difference.",
    "phase": "Hint: an extra phase of {angle:+.4g} rad on qubit {qubit} explains the difference.",
    "order of clbits": (
        "Hint: only the order of the measured bits is wrong. What belongs in the clbits {wanted} is permuted"
        " to {found}."
    ),
    "order of qubits": (
        "Hint: only the order of the qubits is wrong, {when}. What belongs on the {noun} {wanted} is permuted"
        " to {found}."
    ),
    "conjugate": "Hint: {what} the complex conjugate of {expected}. Check the signs of angles.",
    "inverse": "Hint: the circuit is equal to the inverse of the unitary.",
    "rival": "The strongest rival differs on {qubits:qubits}.",
    "source": "The circuit is right without noise, so the fault lies in the source of shots.",
    "overhead": (
        "Preparing the input and undoing the expected state add {added:,} two-qubit gates to the circuit's"
        " {own:,}. Give those states as short circuits rather than as amplitudes."
    ),
    "forecast": (
        "After routing, the test has {gates:gates}; the device's stated errors predict that {percent:.3g}% of"
        " shots meet none."
    ),
    "no forecast": (
        "After routing, the test has {gates:gates}. The device states no errors, so counts alone cannot"
        " prove a bug."
    ),
    "budget": "{budget}",
    "worse than control": "A bug is likely. To be sure, and to find the gate, let the exact check run.",
    "hopeless": "More shots will not help.",
    "shorter": "Try a shorter circuit.",
    "more shots": "Try more shots (retry_budget={shots}).",
    "better for the whole": "Or try {name}, with smaller errors: there {percent:.3g}% of shots would meet"
    " none in the whole circuit, against {here:.3g}% here.",
    "better device": "Or try {name}, with smaller errors: there {percent:.3g}% of shots would meet none.",
    "short lead": "The lead is smaller than a pass needs, so more shots are unlikely to give one.",
    "no mean": "An extrapolation may have failed. Try a simpler one, or more shots.",
    "unbounded bias": (
        "Nothing bounds the bias of this mean, so it cannot prove a bug. Check the circuit without a backend."
        " If the mean has no noise at all, say so with max_device_error=0."
    ),
    "tolerance": "What you give states no noise, so none is assumed. To accept this much, set {settings}.",
    "more counts": "More shots would help.",
    "settling shots": "About {shots:,} shots would settle it (retry_budget={shots}).",
    "settling counts": "About {shots:,} shots would settle it.",
    "approximate": "These shots are approximate, so more would not settle it. Check a narrower circuit, or"
    " pass an AerSimulator with this noise as the backend, which is exact but far slower.",
    "at the limit": "It lies so near the limit that even {shots:,} shots may not settle it.",
    "sampled inputs": "Let the exact check run, or test a narrower case.",
    "entry": "Expected {expected}, got {got}.",
    "entry entangled": "The rest of the difference is a mixture, or entanglement with other qubits.",
    "entries": "Entries that differ most:{rows:amplitudes}",
    "alpha": "Hint: the block is right with alpha={alpha:.8g}.",
    "transposed": "Hint: the block is right with its rows and columns exchanged, or as the adjoint.",
    "kept shots": "Only the shots that are kept count as evidence, but all count towards retry_budget.",
    "clbits": "Clbits whose probabilities differ most:{rows:probabilities}",
    "parity": "With 0 as +1 and 1 as -1, {name} should have the mean {expected:.4f}, and has {got:.4f}.",
    "flow": "The flow {flow} should hold with probability {expected:.6g}, and does with {got:.6g}.",
    "rotations": (
        "With the Clifford gates pushed out, all rotations cancel but {own:,} of the circuit and {other:,} of"
        " the reference. The difference is in those, in the Clifford gates, or in what is measured."
    ),
    "fault": "  {fault} {gate}",
    "not commuting": "Carried back from the end, it does not commute with {gate}.",
    "not from zero": "Carried back to the start, it has {letter} on qubit {qubit}, which starts in 0.",
    "other start": "Carried back to the start, it is {pauli} there, but for the sign.",
    "wrong sign": "Only its sign is wrong, as after a Pauli gate too many or too few.",
    "clbits agree": "The clbits have the right probabilities, so the difference is in the qubits.",
    "only one measures": "Hint: only the {which} ends in measurements. Measure in both, or in neither.",
    "values": "To repeat it: parameters={values}",
    "sampled values": "Let the exact check run, or give the values in parameters=.",
    "stray": "Hint: only one of the two has the parameters {names}. They are matched by name.",
    "routing": (
        "Routing alone breaks the budget. With all qubits linked: {figures}.\nTo pin the count on every"
        " backend, give Resources basis_gates={basis}."
    ),
    "translation": (
        "The device's gates and links break the budget. As written: {figures}.\nTo pin the count on every"
        " backend, give Resources basis_gates=[...], or the check backend='ideal'."
    ),
    "stops conserving": "It stops conserving it at {gate}.",
    "preparation": (
        "Hint: the rest of the circuit conserves it, without {gates}. If that is the preparation of the"
        " initial state, leave it out."
    ),
    "transpiled preparation": "Hint: if the circuit prepares its initial state, leave that out.",
    "routed": "Routing has moved the qubits. To find the gate, check the circuit before it is transpiled.",
    "not undone": "No later gate undoes {gates}.",
    "evolution alone": "Hint: leave out what prepares or reads the state, and undo each change of basis.",
    "wrong term": "Wrong term: {words}.",
    "gates of a term": "Its gates: {gates}.",
    "more wrong terms": "In all, {count:,} terms are wrong.",
    "common factor": "Hint: every coefficient is {factor:.8g} times what it should be.",
    "half angles": "Qiskit's rz(a) is exp(-i a Z / 2), and so for rx, rzz and the others.",
    "remainder": "Its terms are right. The largest error is about {size:.3g} {time}^{power} {term}.",
    "Trotter error": "Hint: this is Trotter error, as the terms are right. Add steps, or lower min_fidelity.",
    "cut short": "The diagnosis stopped here. {error}",
}


class Clue:
    """One finding of a diagnosis. `kind` is a key of `_WORDS`, whose fields are the `facts`."""

    def __init__(self, kind: str, **facts: Any) -> None:
        self.kind, self.facts = kind, facts


Explanation = Callable[[], Iterable[Clue]]
"""Searches for clues, which may take long."""


def lines_of(explain: Explanation) -> Iterator[str]:
    """Yield a diagnosis in words. The verdict stands, whatever goes wrong in the search."""
    try:
        for clue in explain():
            yield from _Formatter().format(_WORDS[clue.kind], **clue.facts).splitlines()
    except Exception as error:
        yield _WORDS["cut short"].format(error=error)


class _Formatter(string.Formatter):
    def format_field(self, value: object, format_spec: str) -> str:
        return _FORMATS[format_spec](value) if format_spec in _FORMATS else format(value, format_spec)


def _parties(wrong: list[tuple[list[int], float]]) -> str:
    named = [f"{qubits_text(qubits)} (fidelity {fidelity_text(value)})" for qubits, value in wrong]
    return first_few(named, 6, separator="; ")


def _amplitude(value: complex) -> str:
    real, imaginary = round(value.real, 4) + 0.0, round(value.imag, 4) + 0.0
    return f"{real:+.4f}{imaginary:+.4f}j" if imaginary else f"{real:+.4f}"


def _table(text: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda rows: "".join(
        f"\n  {bits}  expected {text(expected)}, got {text(got)}" for bits, expected, got in rows
    )


_FORMATS: dict[str, Callable[[Any], str]] = {
    "part": lambda clue: _Formatter().format(_WORDS[clue.kind], **clue.facts).removesuffix("."),
    "qubits": qubits_text,
    "any": lambda qubits: f"any one of {qubits_text(qubits)}" if len(qubits) > 1 else qubits_text(qubits),
    "fidelity": fidelity_text,
    "gates": lambda count: plural(count, "two-qubit gate"),
    "row": lambda bits: f"{int(bits, 2)} ({bits})",
    "parties": _parties,
    "amplitudes": _table(_amplitude),
    "probabilities": _table("{:.6f}".format),
}
