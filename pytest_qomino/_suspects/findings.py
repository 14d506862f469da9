"""Weigh what the trials showed, and put it into words."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pytest_qomino._core.suspect import Suspect
from pytest_qomino._diagnosis.gate_words import angle_text, gate_text, name_text, node_text
from pytest_qomino._diagnosis.outline import Node
from pytest_qomino._suspects.angles import angles_of
from pytest_qomino._suspects.edits import Edits, Trial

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
        return any(
            one.suspect.is_repair and one.suspect.weight * (not one.is_piecemeal) >= weight
            for one in self._found.values()
        )

    def could_use(self, trial: Trial) -> bool:
        """Tell whether the trial, as a repair, would be the best one for its line."""
        found = self._found.get(trial.line or trial.node)
        return (
            found is None
            or not found.suspect.is_repair
            or found.is_piecemeal
            or found.suspect.weight < math.exp(-trial.price) - 1e-6
        )

    def best(self) -> list[Finding]:
        """Return the repairs, then mere suspects. Beside a likely repair those would only distract."""
        is_clear = self.has_repair(LIKELY) or any(one.is_piecemeal for one in self._found.values())
        found = [one for one in self._found.values() if one.suspect.is_repair or not is_clear]
        found.sort(key=lambda one: (not one.suspect.is_repair, -one.suspect.weight, one.suspect.path))
        return found[:MAX_SUSPECTS]

    def add_repair(self, trials: Sequence[Trial], edits: Edits, *, as_in_reference: bool = False) -> None:
        """Note that the check passed with all of these changes."""
        shares = Counter(trial.line or trial.node for trial in trials)
        price = sum(trial.price for trial in trials) / len(trials) + _FURTHER_LINE * min(2, len(shares) - 1)
        is_piecemeal = as_in_reference and len(trials) > 1
        least = (
            0.0 if len(trials) > 1 else _AS_IN_REFERENCE if as_in_reference else self._supersede(trials[0])
        )
        for trial in trials:
            words = _words(trial)
            if len(trials) <= _MAX_TOLD_STEPS:
                others = [_words(other, is_elsewhere=True) for other in trials if other is not trial]
                words = (
                    ", and w".join([words.rstrip(","), *(other[1:].rstrip(",") for other in others)])
                    if others
                    else words
                )
                words += (
                    ", as in the reference," if as_in_reference and not trial.words else "," * bool(others)
                )
            elif as_in_reference:
                words += f", and the other {len(trials) - 1} differences from the reference undone too,"
            else:
                self.add_steps(trials, 0.0)
                return
            if trial.node.body.num_uses > 1 and len(trial.edits) == 1:
                words = f"{words.rstrip(',')}, in this use of {trial.node.body.name} alone,"
            share = shares[trial.line or trial.node] / len(trials)
            weight = max(least, math.exp(-price) * share**0.5)
            self._add(
                trial,
                f"{words} the check passes.",
                weight,
                edits,
                is_piecemeal=is_piecemeal,
                needs_others=len(shares) > 1,
            )

    def _supersede(self, repair: Trial) -> float:
        """Put one change to their line in the place of a piecemeal repair. Return the weight it gets."""
        pieces = {key: one for key, one in self._found.items() if one.is_piecemeal}
        is_theirs = repair.line in pieces or (
            len(repair.edits) > 1 and any(one.node in repair.edits for one in pieces.values())
        )
        if not is_theirs:
            return 0.0
        for key in pieces:
            del self._found[key]
        return max(one.suspect.weight for one in pieces.values())

    def add_gains(self, trials: Sequence[Trial], base: float) -> None:
        """Note changes that brought the circuit nearer to what is expected."""
        most = max((trial.score - base for trial in trials), default=0.0)
        weights = {
            trial: _MERE
            * ((trial.score - base) / most) ** 2
            * math.exp(-trial.price / 2)
            * (1 + most / (1 - base))
            / 2
            for trial in trials
        }
        for trial in sorted(trials, key=lambda trial: -round(weights[trial], 9)):
            if (trial.line or trial.node) not in self._found and len(self._found) < 3 * MAX_SUSPECTS:
                self._add(trial, f"{_words(trial)} the result comes closer.", weights[trial])

    def add_steps(self, steps: Sequence[Trial], base: float) -> None:
        """Note changes that each helped further after those before."""
        gains: Counter[str | Node] = Counter()
        for step, before in zip(steps, [base, *(step.score for step in steps)], strict=False):
            gains[step.line or step.node] += (step.score - before) / (1 - base)  # type: ignore[assignment]
        for step in steps:
            words = (
                f"{_words(step)}{', after other changes,' * (step is not steps[0])} the result comes closer."
            )
            self._add(step, words, _MERE * gains[step.line or step.node])

    def add_differences(self, trials: Sequence[Trial], left_over: Sequence[Node]) -> None:
        """Note the gates that are not as in the reference, and those that did not cancel against it."""
        for trial in trials[: 3 * MAX_SUSPECTS]:
            words = (
                f"{_words(trial)} it is as in the reference."
                if trial.edits
                else "The reference differs here."
            )
            self._add(trial, words, _MERE / math.sqrt(len(trials)))
        indices = sorted({node.path[0] for node in left_over})
        listed = ", ".join(map(str, indices[:_MAX_LISTED])) + f" and {len(indices) - _MAX_LISTED:,} more" * (
            len(indices) > _MAX_LISTED
        )
        words = f"It does not cancel against the reference. The two differ within instructions {listed}."
        for node in left_over[: 3 * MAX_SUSPECTS]:
            self._add(Trial({}, node, 0), words, _MERE / 2 / len(left_over))

    def _add(
        self,
        trial: Trial,
        change: str,
        weight: float,
        repair: Edits | None = None,
        *,
        is_piecemeal: bool = False,
        needs_others: bool = False,
    ) -> None:
        key, node = trial.line or trial.node, trial.node
        weight, is_repair = round(float(weight), 6), repair is not None
        old = self._found.get(key)
        if old is None or (old.suspect.is_repair, old.suspect.weight) < (is_repair, weight):
            suspect = Suspect(
                path=node.path,
                gate=node_text(node),
                change=change,
                place=trial.line,
                is_repair=is_repair,
                needs_others=needs_others,
                weight=weight,
            )
            self._found[key] = Finding(suspect, node, trial.edits if repair is None else repair, is_piecemeal)


def at_these_values(finding: Finding) -> Finding:
    """Take back a repair that was only tried at one set of values of unbound parameters."""
    change = finding.suspect.change.replace(
        "the check passes.", "it is right at these values of the parameters."
    )
    return finding._replace(suspect=replace(finding.suspect, change=change, is_repair=False))


def _words(trial: Trial, *, is_elsewhere: bool = False) -> str:
    """Return what to do, as the start of a sentence on the trial's own instruction, or on another."""
    it = name_text(trial.node) if is_elsewhere else "it"
    at = f" at {it}" * is_elsewhere
    if trial.words:
        return trial.words + f" (at {it})" * is_elsewhere
    (node, (before, instead, after)), *_ = trial.edits.items()
    if instead is None:
        return f"With {gate_text((before + after)[0], node.body)} added {'after' if after else 'before'} {it}"
    if not instead:
        return f"Without {it}"
    old, new = node.instruction, instead[0]
    if (old.name, old.qubits) == (new.name, new.qubits) and len(angles := angles_of(new)) == 1:
        return f"With the angle {angle_text(angles[0])}{at}"
    return f"With {gate_text(new, node.body)} in {f'place of {it}' if is_elsewhere else 'its place'}"
