"""Try changes to a circuit that failed its exact check, within a budget, and name the best.

A `Scorer` orders the changes: the fast `Model` where the expectation has an `Aim`, and else the check itself.
"""

import contextlib
import itertools
import math
import warnings
from collections.abc import Iterable, Sequence

from qiskit import QuantumCircuit

from pytest_qomino._assertions.assertion import Assertion
from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.suspect import Suspect
from pytest_qomino._diagnosis.aim import MAX_WIRES
from pytest_qomino._diagnosis.outline import Node, Outline
from pytest_qomino._engines.cancellation import cancellation_of
from pytest_qomino._oracles.result import Result
from pytest_qomino._suspects import singles
from pytest_qomino._suspects.alike import line_changes
from pytest_qomino._suspects.angles import line_refitted, refitted
from pytest_qomino._suspects.budget import Budget, Spent
from pytest_qomino._suspects.edits import DROP, Edits, Trial, merged
from pytest_qomino._suspects.findings import LIKELY, PLAUSIBLE, Finding, Findings, at_these_values
from pytest_qomino._suspects.gaps import gap_trials
from pytest_qomino._suspects.judge import Judge, Scorer
from pytest_qomino._suspects.lines import in_every_round, line_additions, line_slips, lines_of
from pytest_qomino._suspects.loops import layer_additions, loop_slips
from pytest_qomino._suspects.model import UNKNOWN, Model
from pytest_qomino._suspects.reference import Sides, differences, left_over, sides_of

MAX_INSTRUCTIONS = 30_000
HIDDEN_ERRORS: tuple[type[Exception], ...] = (Exception,)
_MAKING = 30  # The work of making one edit.
_LEFT_OVER = 1000  # The work that a wide check spends on each gate that does not cancel.
_GAIN = 1e-7
_MAX_REPAIRS = 8
_MAX_MISSES = 8
_MAX_STEPS = 5
_MAX_ALIKE = 3
_RETRIED = 80
_PART = 1.5


def find_suspects(assertion: Assertion, circuit: QuantumCircuit, failure: Result) -> tuple[Suspect, ...]:
    """Return the suspects, best first. `circuit` is the assertion's, as it was when it failed."""
    return tuple(finding.suspect for finding in search(assertion, circuit, failure))


def search(assertion: Assertion, circuit: QuantumCircuit, failure: Result) -> list[Finding]:
    """Return the suspects with their edits. The verdict stands, whatever goes wrong in here."""
    if len(assertion.case.program.block.instructions) > MAX_INSTRUCTIONS:
        return []
    findings = Findings()
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(*HIDDEN_ERRORS):
        outline = Outline(assertion.case.binding.bind(circuit, "The circuit"))
        Searcher(assertion, outline, failure, findings).run()
    return [at_these_values(one) if assertion.is_one_of_many else one for one in findings.best()]


class Searcher:
    def __init__(self, assertion: Assertion, outline: Outline, failure: Result, findings: Findings) -> None:
        self._assertion, self._outline, self._findings = assertion, outline, findings
        self._budget = Budget()
        self._judge = Judge(assertion, outline, failure, self._budget)
        self._lines = lines_of(outline)
        self._nodes, self._is_first_pass = outline.nodes, True
        self._without: dict[Node, float] = {}
        # A slip in a line seldom changes just one of its many gates.
        self._part_prices = {
            node: min(_PART, math.log(len(nodes)))
            for line in self._lines
            if line.place and line.is_gate_call and (nodes := line.nodes)
            for node in nodes
        }

    def run(self) -> None:
        budget, findings = self._budget, self._findings
        if not self._nodes:
            return
        with contextlib.suppress(Unfit, Spent):
            self._against_reference()
        if findings.has_repair() and not self._is_narrow:
            return
        scorer, trials = self._model() or self._judge, list[Trial]()
        with budget.stage(0.8):
            self._sweep(scorer, trials)
        with budget.stage(0.6):
            self._verify(trials, scorer)
        if not findings.has_repair(LIKELY):
            with budget.stage(0.4):
                self._refit_lines(scorer, trials)
            with budget.stage(0.3):
                self._verify(trials, scorer)
        findings.add_gains([trial for trial in trials if trial.score > scorer.base + _GAIN], scorer.base)
        if not findings.has_repair(PLAUSIBLE):
            with budget.stage(1):
                self._combine(scorer, trials)

    @property
    def _is_narrow(self) -> bool:
        return self._assertion.case.program.num_qubits <= MAX_WIRES

    def _model(self) -> Model | None:
        with contextlib.suppress(Unfit), self._budget.stage(0.5):
            if self._is_narrow and (aim := self._assertion.aim()) is not None:
                return Model(self._outline, self._assertion.case.program, aim, self._budget)
        return None

    def _against_reference(self) -> None:
        if (comparison := self._assertion.against_gates()) is None:
            return
        cancellation, program = cancellation_of(comparison), self._assertion.case.program
        sides = sides_of(cancellation, program, self._outline)
        trials = differences(sides) if sides else []
        if sides and len(trials) != 1 and self._repaired_by_a_line(sides, trials):
            return
        if (
            trials
            and (edits := _together(trials)) is not None
            and self._judge.passes(edits, at_any_cost=True)
        ):
            self._findings.add_repair(trials, edits, as_in_reference=True)
            return
        if self._is_narrow:
            self._findings.add_differences(trials, [])
            return
        self._findings.add_differences(trials, left := left_over(cancellation, program, self._outline))
        self._judge.work += _LEFT_OVER * len(left)
        self._budget.left -= self._judge.work
        self._nodes = list(dict.fromkeys([trial.node for trial in trials] + left)) or self._nodes
        self._lines = [line for line in self._lines if not set(line.nodes).isdisjoint(self._nodes)]

    def _repaired_by_a_line(self, sides: Sides, trials: Sequence[Trial]) -> bool:
        """Many differences from the reference often come of one slip, in one line."""
        with self._budget.stage(0.2 if self._is_narrow else 0.6):
            changes = line_changes(sides, self._lines, [trial.node for trial in trials], self._budget)
            for trial in itertools.islice(changes, _MAX_ALIKE):
                if self._judge.passes(trial.edits, at_any_cost=True):
                    self._findings.add_repair([trial], trial.edits, as_in_reference=True)
                    return True
        return False

    def _try(self, trials: Iterable[Trial | None], scorer: Scorer, tried: list[Trial]) -> None:
        for trial in filter(None, trials):
            self._budget.spend(_MAKING * len(trial.edits))
            trial.score = scorer.score(trial.edits)
            if trial.score == UNKNOWN and _is_about_clbits(trial) and self._is_first_pass:
                trial.score = float(self._judge.passes(trial.edits))
            if len(trial.edits) == 1 and not trial.words and trial.edits[trial.node].instead is not None:
                self._reprice(trial)
            tried.append(trial)

    def _reprice(self, trial: Trial) -> None:
        """Mark up a change to one of a line's many gates, and one that does no more than to drop the gate."""
        if not self._is_first_pass:
            return
        if trial.edits[trial.node] == DROP:
            self._without[trial.node] = trial.score
        elif abs(self._without.get(trial.node, -1) - trial.score) < 1e-9:
            trial.price = max(trial.price, singles.PRICES["drop"] + 0.1)
        trial.price += self._part_prices.get(trial.node, 0)

    def _sweep(self, scorer: Scorer, tried: list[Trial]) -> None:
        """Try each family of changes. Gates come first whose dropping helps, since those are often wrong."""
        budget = self._budget
        with budget.stage(0.25):
            self._try(map(singles.dropped, self._nodes), scorer, tried)
        scores = {trial.node: round(trial.score, 9) for trial in tried}
        nodes = sorted(self._nodes, key=lambda node: -scores.get(node, scorer.base))
        with budget.stage(0.3):
            self._try(singles.measurements(self._outline), scorer, tried)
            for line in self._lines:
                self._try(loop_slips(line), scorer, tried)
                self._try(line_slips(line), scorer, tried)
        with budget.stage(0.4):
            for node in nodes:
                self._try(refitted(node, scorer), scorer, tried)
        with budget.stage(0.55):
            for node in nodes:
                self._try(singles.slips(node), scorer, tried)
        with budget.stage(0.5):
            self._fill_gaps(scorer, nodes, tried)
        with budget.stage(0.4):
            for line in self._lines:
                self._try(line_additions(line), scorer, tried)
                self._try(layer_additions(line, self._lines), scorer, tried)
        for node in nodes:
            self._try(singles.rarer_slips(node), scorer, tried)
            self._try(singles.repeats(node), scorer, tried)

    def _fill_gaps(self, scorer: Scorer, nodes: Sequence[Node], tried: list[Trial]) -> None:
        if not isinstance(scorer, Model):
            self._try((trial for node in nodes for trial in singles.additions(node)), scorer, tried)
            return
        done = len(tried)
        self._try(gap_trials(scorer, self._budget), scorer, tried)
        line_of = {node: line for line in self._lines if line.is_gate_call for node in line.nodes}
        for trial in tried[done:]:
            if trial.node in line_of and trial.score < 1 - _GAIN:
                self._try([in_every_round(trial, line_of[trial.node])], scorer, tried)

    def _refit_lines(self, scorer: Scorer, tried: list[Trial]) -> None:
        best = {trial.node: trial.score for trial in sorted(tried, key=lambda trial: trial.score)}
        lines = [line for line in self._lines if line.is_gate_call]
        for line in sorted(lines, key=lambda line: -max(round(best.get(node, 0), 9) for node in line.nodes)):
            with self._budget.stage(0.5):
                self._try(line_refitted(line.nodes, scorer, line.place, line.whose), scorer, tried)

    def _verify(self, trials: list[Trial], scorer: Scorer) -> None:
        """Put the best trials to the exact check, up to one repair for each line or instruction."""
        misses = repairs = 0
        for trial in _best_first(trials):
            if trial.score <= scorer.base + _GAIN or misses == _MAX_MISSES or repairs == _MAX_REPAIRS:
                return
            if trial.passes is None and self._findings.could_use(trial):
                trial.passes = self._judge.passes(trial.edits)
                if trial.passes:
                    self._findings.add_repair([trial], trial.edits)
                repairs, misses = repairs + trial.passes, misses + (not trial.passes)

    def _combine(self, scorer: Scorer, trials: list[Trial]) -> None:
        """Look for several faults: make the best change, and search again."""
        self._is_first_pass, trials = False, [trial for trial in trials if trial.score < 1 - _GAIN]
        if isinstance(scorer, Model) and scorer.base < 1e-3 and (apart := scorer.by_parties()):
            scorer, old, trials = apart, trials, []
            with self._budget.stage(0.5):
                self._try((_anew(trial) for trial in sorted(old, key=lambda t: t.price)), scorer, trials)
            self._findings.add_gains([t for t in trials if t.score > scorer.base + _GAIN], scorer.base)
        steps: list[Trial] = []
        base = scorer.base
        while len(steps) < _MAX_STEPS and (ranked := _likeliest_first(trials, scorer.base)):
            if ranked[0].score <= scorer.base + _GAIN:
                return
            steps.append(ranked[0])
            if len(steps) > 1 and (edits := _together(steps)) is not None:
                if self._judge.passes(edits):
                    self._findings.add_repair(steps, edits)
                    return
                self._findings.add_steps(steps, base)
            scorer, trials = scorer.after(ranked[0].edits), []
            with self._budget.stage(0.5):
                self._try(map(_anew, ranked[1:_RETRIED]), scorer, trials)
                self._try(map(singles.dropped, self._nodes), scorer, trials)
                for node in dict.fromkeys(trial.node for trial in ranked[1:_RETRIED]):
                    self._try(refitted(node, scorer), scorer, trials)
                if isinstance(scorer, Model):
                    self._try(gap_trials(scorer, self._budget), scorer, trials)


def _best_first(trials: Iterable[Trial]) -> list[Trial]:
    return sorted(trials, key=lambda trial: (-round(trial.score, 6), trial.price, trial.node.path))


def _likeliest_first(trials: Iterable[Trial], base: float) -> list[Trial]:
    """An odd gate that gains a little more is the worse step."""
    return sorted(_best_first(trials), key=lambda t: -round((t.score - base) * math.exp(-t.price / 8), 9))


def _is_about_clbits(trial: Trial) -> bool:
    added = [one for edit in trial.edits.values() for one in edit.before + edit.after]
    return any(one.clbits for one in added or [node.instruction for node in trial.edits])


def _anew(trial: Trial) -> Trial:
    return Trial(trial.edits, trial.node, trial.price, trial.words, trial.place)


def _together(trials: Sequence[Trial]) -> Edits | None:
    edits: Edits | None = {}
    for trial in trials:
        edits = merged(edits, trial.edits) if edits is not None and trial.edits else None
    return edits
