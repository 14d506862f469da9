"""Try changes to a circuit that failed its exact check, within a budget, and name the best.

A `Scorer` orders the changes: the fast `Model` where there are `TargetOutputs`, and else the check itself.
"""

import contextlib
import itertools
import math
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace

from qiskit import QuantumCircuit

from pytest_qomino._assertions.assertion import Assertion
from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.limits import NARROW_WIRES
from pytest_qomino._core.suspect import Blame, Suspect
from pytest_qomino._diagnosis.outline import Node, Outline
from pytest_qomino._engines.cancellation import cancellation_of
from pytest_qomino._oracles.result import Result
from pytest_qomino._suspects import singles
from pytest_qomino._suspects.angles import line_refitted, refitted
from pytest_qomino._suspects.bindings import binding_slips
from pytest_qomino._suspects.blamed import with_blamed
from pytest_qomino._suspects.budget import Budget, Spent
from pytest_qomino._suspects.edits import DROP, Candidate, Edits, merged
from pytest_qomino._suspects.findings import LIKELY, PLAUSIBLE, Finding, Findings, at_these_values
from pytest_qomino._suspects.gaps import gap_candidates
from pytest_qomino._suspects.judge import ExactCheck, Scorer
from pytest_qomino._suspects.line_repairs import line_repairs
from pytest_qomino._suspects.lines import in_every_round, line_additions, line_slips, lines_of
from pytest_qomino._suspects.loops import layer_additions, loop_slips
from pytest_qomino._suspects.model import UNKNOWN, Model
from pytest_qomino._suspects.reference import GateLists, differences, gate_lists, left_over

MAX_INSTRUCTIONS = 30_000
HIDDEN_ERRORS: tuple[type[Exception], ...] = (Exception,)
_MAKING = 30  # The work of making one edit.
_LEFT_OVER = 1000  # The work that a wide check spends on each gate that does not cancel.
_GAIN = 1e-7
_MAX_REPAIRS = 8
_MAX_MISSES = 8
_MAX_STEPS = 5
_MAX_LINE_REPAIRS = 3
_RETRIED = 80
_PART = 1.5


def find_suspects(assertion: Assertion, circuit: QuantumCircuit, failure: Result) -> tuple[Suspect, ...]:
    """Return the suspects, best first. `circuit` is the assertion's, as it was when it failed."""
    blames: list[Blame] = []
    with contextlib.suppress(*HIDDEN_ERRORS):
        blames += failure.blamed()  # Once, since that is a search too.
    failure = replace(failure, blamed=blames.copy)
    found = [one.suspect for one in search(assertion, circuit, failure)] if failure.tries_edits else []
    with contextlib.suppress(*HIDDEN_ERRORS):
        found = with_blamed(found, blames, circuit)
    return tuple(found)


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
        self._judge = ExactCheck(assertion, outline, failure, self._budget)
        self._lines = lines_of(outline)
        self._nodes, self._is_first_pass = outline.nodes, True
        self._without: dict[Node, float] = {}
        self._is_guided = self._follow(failure.blamed())
        # A slip in a line seldom changes just one of its many gates.
        self._part_prices = {
            node: min(_PART, math.log(len(nodes)))
            for line in self._lines
            if line.place and line.is_gate_call and (nodes := line.nodes)
            for node in nodes
        }

    def _follow(self, blames: Iterable[Blame]) -> bool:
        """Put first the lines that the failure's own evidence points to. Tell whether there are any."""
        weights: dict[str | Node, float] = {}
        for blame in sorted(blames, key=lambda blame: blame.weight):
            node = self._outline.at(blame.path)
            weights[node.place or node] = blame.weight
        self._nodes = sorted(self._nodes, key=lambda node: -weights.get(node.place or node, 0))
        self._lines.sort(key=lambda line: -weights.get(line.place or "", 0))
        return any(line.place in weights for line in self._lines)

    def run(self) -> None:
        budget, findings = self._budget, self._findings
        if not self._nodes:
            return
        with contextlib.suppress(Unfit, Spent):
            self._against_reference()
        if findings.has_repair() and not self._is_narrow:
            return
        scorer, candidates = self._model() or self._judge, list[Candidate]()
        with budget.stage(0.8):
            self._sweep(scorer, candidates)
        with budget.stage(0.6):
            self._verify(candidates, scorer)
        if not findings.has_repair(LIKELY):
            with budget.stage(0.4):
                self._refit_lines(scorer, candidates)
            with budget.stage(0.3):
                self._verify(candidates, scorer)
        findings.add_gains(_gaining(candidates, scorer), scorer.base)
        if not findings.has_repair(PLAUSIBLE):
            with budget.stage(1):
                self._combine(scorer, candidates)

    @property
    def _is_narrow(self) -> bool:
        return self._assertion.case.program.num_qubits <= NARROW_WIRES

    def _model(self) -> Model | None:
        with contextlib.suppress(Unfit), self._budget.stage(0.5):
            if self._is_narrow and (target := self._assertion.target_outputs()) is not None:
                return Model(self._outline, self._assertion.case.program, target, self._budget)
        return None

    def _against_reference(self) -> None:
        if (comparison := self._assertion.against_gates()) is None:
            return
        cancellation, program = cancellation_of(comparison), self._assertion.case.program
        lists = gate_lists(cancellation, program, self._outline)
        candidates = differences(lists) if lists else []
        if lists and len(candidates) != 1 and self._repaired_by_a_line(lists, candidates):
            return
        if (edits := _together(candidates)) and self._judge.passes(edits, at_any_cost=True):
            self._findings.add_repair(candidates, edits, as_in_reference=True)
            return
        if self._is_narrow:
            self._findings.add_differences(candidates, [])
            return
        self._findings.add_differences(candidates, left := left_over(cancellation, program, self._outline))
        self._judge.work += _LEFT_OVER * len(left)
        self._budget.left -= self._judge.work
        self._nodes = list(dict.fromkeys([candidate.node for candidate in candidates] + left)) or self._nodes
        self._lines = [line for line in self._lines if not set(line.nodes).isdisjoint(self._nodes)]

    def _repaired_by_a_line(self, lists: GateLists, candidates: Sequence[Candidate]) -> bool:
        """Many differences from the reference often come of one slip, in one line."""
        with self._budget.stage(0.2 if self._is_narrow else 0.6):
            changes = line_repairs(lists, self._lines, [one.node for one in candidates], self._budget)
            likeliest = itertools.islice(changes, _MAX_LINE_REPAIRS)
            for candidate in itertools.chain(binding_slips(self._outline), likeliest):
                if self._judge.passes(candidate.edits, at_any_cost=True):
                    self._findings.add_repair([candidate], candidate.edits, as_in_reference=True)
                    return True
        return False

    def _try(self, candidates: Iterable[Candidate | None], scorer: Scorer, tried: list[Candidate]) -> None:
        for candidate in filter(None, candidates):
            self._budget.spend(_MAKING * len(candidate.edits))
            candidate.score = scorer.score(candidate.edits)
            if candidate.score == UNKNOWN and _is_about_clbits(candidate) and self._is_first_pass:
                candidate.score = float(self._judge.passes(candidate.edits))
            is_single = len(candidate.edits) == 1 and not candidate.words
            if self._is_first_pass and is_single and candidate.edits[candidate.node].instead is not None:
                self._reprice(candidate)
            tried.append(candidate)

    def _reprice(self, candidate: Candidate) -> None:
        """Mark up a change to one of a line's many gates, and one that does no more than to drop the gate."""
        if candidate.edits[candidate.node] == DROP:
            self._without[candidate.node] = candidate.score
        elif abs(self._without.get(candidate.node, -1) - candidate.score) < 1e-9:
            candidate.price = max(candidate.price, singles.PRICES["drop"] + 0.1)
        candidate.price += self._part_prices.get(candidate.node, 0)

    def _sweep(self, scorer: Scorer, tried: list[Candidate]) -> None:
        """Try each family of changes. Gates come first whose dropping helps, since those are often wrong."""
        budget = self._budget
        with budget.stage(0.05 if self._is_guided else 0.25):
            self._try(map(singles.dropped, self._nodes), scorer, tried)
        scores = {candidate.node: round(candidate.score, 9) for candidate in tried}
        nodes = sorted(self._nodes, key=lambda node: -scores.get(node, scorer.base))
        with budget.stage(0.8 if self._is_guided else 0.3):
            self._try(singles.measurements(self._outline), scorer, tried)
            self._try(binding_slips(self._outline), scorer, tried)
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

    def _fill_gaps(self, scorer: Scorer, nodes: Sequence[Node], tried: list[Candidate]) -> None:
        if not isinstance(scorer, Model):
            self._try((candidate for node in nodes for candidate in singles.additions(node)), scorer, tried)
            return
        done = len(tried)
        self._try(gap_candidates(scorer, self._budget), scorer, tried)
        line_of = {node: line for line in self._lines if line.is_gate_call for node in line.nodes}
        for candidate in tried[done:]:
            if candidate.node in line_of and candidate.score < 1 - _GAIN:
                self._try([in_every_round(candidate, line_of[candidate.node])], scorer, tried)

    def _refit_lines(self, scorer: Scorer, tried: list[Candidate]) -> None:
        best = {one.node: one.score for one in sorted(tried, key=lambda one: one.score)}
        lines = [line for line in self._lines if line.is_gate_call]
        for line in sorted(lines, key=lambda line: -max(round(best.get(node, 0), 9) for node in line.nodes)):
            with self._budget.stage(0.5):
                self._try(line_refitted(line.nodes, scorer, line.place, line.whose), scorer, tried)

    def _verify(self, candidates: list[Candidate], scorer: Scorer) -> None:
        """Put the best candidates to the exact check, up to one repair for each line or instruction."""
        misses = repairs = 0
        for candidate in _best_first(candidates):
            if candidate.score <= scorer.base + _GAIN or misses == _MAX_MISSES or repairs == _MAX_REPAIRS:
                return
            if candidate.passes is None and self._findings.could_use(candidate):
                candidate.passes = self._judge.passes(candidate.edits)
                if candidate.passes:
                    self._findings.add_repair([candidate], candidate.edits)
                    repairs += 1
                else:
                    misses += 1

    def _combine(self, scorer: Scorer, candidates: list[Candidate]) -> None:
        """Look for several faults: make the best change, and search again."""
        self._is_first_pass = False
        candidates = [one for one in candidates if one.score < 1 - _GAIN]
        if isinstance(scorer, Model) and scorer.base < 1e-3 and (apart := scorer.by_parties()):
            scorer, old, candidates = apart, candidates, []
            with self._budget.stage(0.5):
                self._try(map(_anew, sorted(old, key=lambda one: one.price)), scorer, candidates)
            self._findings.add_gains(_gaining(candidates, scorer), scorer.base)
        steps: list[Candidate] = []
        base = scorer.base
        while len(steps) < _MAX_STEPS and (ranked := _likeliest_first(candidates, scorer.base)):
            if ranked[0].score <= scorer.base + _GAIN:
                return
            steps.append(ranked[0])
            if len(steps) > 1 and (edits := _together(steps)) is not None:
                if self._judge.passes(edits):
                    self._findings.add_repair(steps, edits)
                    return
                self._findings.add_steps(steps, base)
            scorer, candidates = scorer.after(ranked[0].edits), []
            with self._budget.stage(0.5):
                self._try(map(_anew, ranked[1:_RETRIED]), scorer, candidates)
                self._try(map(singles.dropped, self._nodes), scorer, candidates)
                for node in dict.fromkeys(candidate.node for candidate in ranked[1:_RETRIED]):
                    self._try(refitted(node, scorer), scorer, candidates)
                if isinstance(scorer, Model):
                    self._try(gap_candidates(scorer, self._budget), scorer, candidates)


def _gaining(candidates: Iterable[Candidate], scorer: Scorer) -> list[Candidate]:
    return [one for one in candidates if one.score > scorer.base + _GAIN]


def _best_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda one: (-round(one.score, 6), one.price, one.node.path))


def _likeliest_first(candidates: Iterable[Candidate], base: float) -> list[Candidate]:
    """An odd gate that gains a little more is the worse step."""
    return sorted(_best_first(candidates), key=lambda t: -round((t.score - base) * math.exp(-t.price / 8), 9))


def _is_about_clbits(candidate: Candidate) -> bool:
    added = [one for edit in candidate.edits.values() for one in edit.before + edit.after]
    return any(one.clbits for one in added or [node.instruction for node in candidate.edits])


def _anew(candidate: Candidate) -> Candidate:
    return Candidate(candidate.edits, candidate.node, candidate.price, candidate.words, candidate.place)


def _together(candidates: Sequence[Candidate]) -> Edits | None:
    edits: Edits | None = {}
    for candidate in candidates:
        edits = merged(edits, candidate.edits) if edits is not None and candidate.edits else None
    return edits
