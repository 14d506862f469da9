"""Weigh what the candidates showed, and put it into words."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pytest_qomino._core.message import first_few
from pytest_qomino._core.suspect import Suspect
from pytest_qomino._diagnosis.gate_words import angle_text, gate_text, name_text, node_text
from pytest_qomino._diagnosis.outline import Node
from pytest_qomino._suspects.angles import angles_of
from pytest_qomino._suspects.edits import Candidate, Edits

MAX_SUSPECTS = 10
_MAX_TOLD_STEPS = 3
_MAX_LISTED = 24
LIKELY, PLAUSIBLE = 0.2, 0.04  # Weights of a repair.
_FURTHER_LINE = 1.0  # The price of each further fault.
_AS_IN_REFERENCE = 0.8  # The least weight of one change that brings in the gates of the reference.
_MERE = 0.1  # The most that a suspect weighs that is no repair.


class Finding(NamedTuple):
    """`edits` are all that the words of a repair ask for.

    It `is_piecemeal` if it is one of several differences from a reference, which only repair together.
    """

    suspect: Suspect
    node: Node
    edits: Edits
    is_piecemeal: bool = False


class Findings:
    """Keeps the weightiest finding for each line, or without lines for each instruction."""

    def __init__(self) -> None:
        self._found: dict[str | Node, Finding] = {}

    def has_repair(self, weight: float = 0.0) -> bool:
        """Tell whether there is a repair that weighs this much. A piecemeal one weighs nothing here."""
        repairs = [one for one in self._found.values() if one.suspect.is_repair]
        return any((0 if one.is_piecemeal else one.suspect.weight) >= weight for one in repairs)

    def could_use(self, candidate: Candidate) -> bool:
        """Tell whether the candidate, as a repair, would be the best one for its line."""
        found = self._found.get(candidate.blamed)
        if found is None or not found.suspect.is_repair or found.is_piecemeal:
            return True
        return found.suspect.weight < math.exp(-candidate.price) - 1e-6

    def best(self) -> list[Finding]:
        """Return the repairs, then mere suspects. Beside a likely repair those would only distract."""
        is_clear = self.has_repair(LIKELY) or any(one.is_piecemeal for one in self._found.values())
        found = [one for one in self._found.values() if one.suspect.is_repair or not is_clear]
        found.sort(key=lambda one: (not one.suspect.is_repair, -one.suspect.weight, one.suspect.path))
        return found[:MAX_SUSPECTS]

    def add_repair(self, steps: Sequence[Candidate], edits: Edits, *, as_in_reference: bool = False) -> None:
        """Note that the check passed with all of these changes."""
        if len(steps) > _MAX_TOLD_STEPS and not as_in_reference:
            self.add_steps(steps, 0.0)
            return
        shares = Counter(step.blamed for step in steps)
        price = sum(step.price for step in steps) / len(steps) + _FURTHER_LINE * min(2, len(shares) - 1)
        is_piecemeal, needs_others = as_in_reference and len(steps) > 1, len(shares) > 1
        least = 0.0
        if len(steps) == 1:
            least = _AS_IN_REFERENCE if as_in_reference else self._supersede(steps[0])
        for step in steps:
            words = f"{_repair_words(step, steps, as_in_reference=as_in_reference)} the check passes."
            weight = max(least, math.exp(-price) * (shares[step.blamed] / len(steps)) ** 0.5)
            self._add(step, words, weight, edits, is_piecemeal=is_piecemeal, needs_others=needs_others)

    def _supersede(self, repair: Candidate) -> float:
        """Put one change to their line in the place of a piecemeal repair. Return the weight it gets."""
        pieces = {key: one for key, one in self._found.items() if one.is_piecemeal}
        spans_a_piece = len(repair.edits) > 1 and any(one.node in repair.edits for one in pieces.values())
        if repair.line not in pieces and not spans_a_piece:
            return 0.0
        for key in pieces:
            del self._found[key]
        return max(one.suspect.weight for one in pieces.values())

    def add_gains(self, candidates: Sequence[Candidate], base: float) -> None:
        """Note changes that brought the circuit nearer to what is expected."""
        most = max((candidate.score - base for candidate in candidates), default=0.0)
        weights = {}
        for candidate in candidates:
            relative_gain = (candidate.score - base) / most
            ceiling = _MERE * (1 + most / (1 - base)) / 2
            weights[candidate] = ceiling * relative_gain**2 * math.exp(-candidate.price / 2)
        for candidate in sorted(candidates, key=lambda candidate: -round(weights[candidate], 9)):
            if candidate.blamed not in self._found and len(self._found) < 3 * MAX_SUSPECTS:
                self._add(candidate, f"{_words(candidate)} the result comes closer.", weights[candidate])

    def add_steps(self, steps: Sequence[Candidate], base: float) -> None:
        """Note changes that each helped further after those before."""
        gains: dict[str | Node, float] = defaultdict(float)
        for step, before in zip(steps, [base, *(step.score for step in steps)], strict=False):
            gains[step.blamed] += (step.score - before) / (1 - base)
        for step in steps:
            words = _words(step) if step is steps[0] else f"{_words(step)}, after other changes,"
            self._add(step, f"{words} the result comes closer.", _MERE * gains[step.blamed])

    def add_differences(self, candidates: Sequence[Candidate], left_over: Sequence[Node]) -> None:
        """Note the gates that are not as in the reference, and those that did not cancel against it."""
        for candidate in candidates[: 3 * MAX_SUSPECTS]:
            words = "The reference differs here."
            if candidate.edits:
                words = f"{_words(candidate)} it is as in the reference."
            self._add(candidate, words, _MERE / math.sqrt(len(candidates)))
        listed = first_few(sorted({node.path[0] for node in left_over}), _MAX_LISTED)
        words = f"It does not cancel against the reference. The two differ within instructions {listed}."
        for node in left_over[: 3 * MAX_SUSPECTS]:
            self._add(Candidate({}, node, 0), words, _MERE / 2 / len(left_over))

    def _add(
        self,
        candidate: Candidate,
        change: str,
        weight: float,
        repair: Edits | None = None,
        *,
        is_piecemeal: bool = False,
        needs_others: bool = False,
    ) -> None:
        key, node = candidate.blamed, candidate.node
        weight, is_repair = round(float(weight), 6), repair is not None
        old = self._found.get(key)
        if old is None or (old.suspect.is_repair, old.suspect.weight) < (is_repair, weight):
            suspect = Suspect(
                path=node.path,
                gate=node_text(node),
                change=change,
                place=candidate.line,
                is_repair=is_repair,
                needs_others=needs_others,
                weight=weight,
            )
            edits = candidate.edits if repair is None else repair
            self._found[key] = Finding(suspect, node, edits, is_piecemeal)


def at_these_values(finding: Finding) -> Finding:
    """Take back a repair that was only tried at one set of values of unbound parameters."""
    change = finding.suspect.change.replace(
        "the check passes.", "it is right at these values of the parameters."
    )
    return finding._replace(suspect=replace(finding.suspect, change=change, is_repair=False))


def _repair_words(step: Candidate, steps: Sequence[Candidate], *, as_in_reference: bool) -> str:
    """Return what to do at one step of a repair, and at the others."""
    words = _words(step)
    if len(steps) > _MAX_TOLD_STEPS:
        words += f", and the other {len(steps) - 1} differences from the reference undone too,"
    else:
        for other in (_words(other, is_elsewhere=True) for other in steps if other is not step):
            words = f"{words.rstrip(',')}, and {other[0].lower()}{other[1:].rstrip(',')}"
        if as_in_reference and not step.words:
            words += ", as in the reference,"
        elif len(steps) > 1:
            words += ","
    if step.node.body.num_uses > 1 and len(step.edits) == 1:
        return f"{words.rstrip(',')}, in this use of {step.node.body.name} alone,"
    return words


def _words(candidate: Candidate, *, is_elsewhere: bool = False) -> str:
    """Return what to do, as the start of a sentence on the candidate's own instruction, or on another."""
    it = name_text(candidate.node) if is_elsewhere else "it"
    if candidate.words:
        return f"{candidate.words} (at {it})" if is_elsewhere else candidate.words
    node, edit = next(iter(candidate.edits.items()))
    if edit.instead is None:
        added = gate_text((edit.before + edit.after)[0], node.body)
        return f"With {added} added {'after' if edit.after else 'before'} {it}"
    if not edit.instead:
        return f"Without {it}"
    old, new = node.instruction, edit.instead[0]
    if (old.name, old.qubits) == (new.name, new.qubits) and len(angles := angles_of(new)) == 1:
        words = f"With the angle {angle_text(angles[0])}"
        return f"{words} at {it}" if is_elsewhere else words
    place = f"place of {it}" if is_elsewhere else "its place"
    return f"With {gate_text(new, node.body)} in {place}"
