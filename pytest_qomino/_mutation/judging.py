"""Decide what becomes of a mutant. A failure counts only if the same tests pass without the mutant."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal

from pytest_qomino._gate_calls.call import Site
from pytest_qomino._mutation.jobs import Job, Outcome, Run
from pytest_qomino._mutation.mutants import Mutant, MutantResult
from pytest_qomino._mutation.survivors import Examiner

_CONTROL_RUNS = 3
_CONTROL_RUNS_IF_QUICK, _QUICK_SECONDS = 12, 0.25
_CONTROL_RUNS_IN_DOUBT = 30
_FRESH_RUNS = 8
_NUM_FIRST_TRIES = 6
_NUM_TESTS_EXAMINED = 3
_NO_CATCH = ("passed", "excused")
_WHY_INVALID = {
    "raised": "It only makes the circuit illegal",
    "crashed": "It only crashes the process",
    "unavailable": "With it a test cannot run",
}

_HIDDEN = (
    "The {0} may come from the caller, and each one that the tests pass hides this change. Pass another."
)
# Of the gates that stand in for one with an angle, only these do what it does at every angle, up to a phase.
_SAME_AT_EVERY_ANGLE = frozenset({("p", "rz"), ("rz", "p")})

_Standing = Literal["passes", "fails", "flaky", "unavailable"]


class MutantJudge:
    """Judges mutants, and learns on the way which tests can be believed. Threads may share one.

    Attributes:
        seconds: The duration of each test that passed unmutated, in the order of the suite.
        left_out: Why each test that cannot be believed is not.
    """

    def __init__(self, seconds: dict[str, float]) -> None:
        self.left_out: dict[str, str] = {}
        self.seconds = seconds
        self._need_order: set[str] = set()
        self._standings: dict[tuple[str, ...], tuple[int, _Standing]] = {}
        self._steady: set[str] = set()
        self._catches: Counter[tuple[Site, str]] = Counter()
        self._last_catcher: dict[str, str] = {}
        self._preferred: set[str] = set()
        self._tried: dict[Mutant, set[str]] = defaultdict(set)
        self._changed_in: dict[Mutant, set[str]] = defaultdict(set)
        self._examiner = Examiner()

    def prefer(self, tests: Iterable[str]) -> None:
        """Try these early, if they are quick, as if they had caught something."""
        self._preferred.update(test for test in tests if self.seconds[test] < _QUICK_SECONDS)

    def stand_ins(self, mutant: Mutant, catcher: str, tests: Collection[str]) -> list[str]:
        """Return those of `tests` that are worth trying on a mutant that `catcher` has just caught."""
        if catcher not in (tried := self._tried[mutant]):
            return []
        limit = max(_QUICK_SECONDS, self.seconds[catcher])
        untried = set(tests).difference(tried, self._need_order, self.left_out)
        quick = sorted(test for test in untried if self.seconds[test] <= limit)
        return self._likeliest_first(mutant, quick)[:_NUM_FIRST_TRIES]

    def catch(self, mutant: Mutant, tests: list[str], run: Run) -> MutantResult | None:
        """Return the result if one of `tests` fails with the mutant, and is believed."""
        result, _ = self._try(mutant, tests, run)
        return result if result.status == "killed" else None

    def judge(self, mutant: Mutant, tests: Sequence[str], run: Run) -> MutantResult | None:
        """Try `tests`, which are all that can notice the mutant. Return None if none of them can be used."""
        if mutant.is_idle:
            return MutantResult("equivalent", note="The gate is the same either way round.")
        quick = self._likeliest_first(mutant, [test for test in tests if test not in self._need_order])
        result, is_idle = self._try(mutant, quick, run)
        ordered = self._need_order.intersection(tests).difference(self.left_out)
        if ordered and not result.killed_by:
            last = next(test for test in reversed(self.seconds) if test in ordered)
            quick = self._suite_up_to(last)
            quick_note = result.note if result.status == "survived" else ""
            result, is_idle = self._try(mutant, quick, run, note=quick_note)
        changed_in = self._changed_in.pop(mutant, set())
        if not result.killed_by and all(test in self.left_out for test in tests):
            return None
        if not result.killed_by:
            self._tried.pop(mutant, None)
        if result.status != "survived" or result.note:
            return result
        if is_idle and _may_rest_on_the_inputs(mutant):
            return MutantResult("survived", note=_why_hidden(mutant))
        if is_idle:
            return MutantResult("equivalent", note="The changed gate does what the gate did.")
        usable = [test for test in quick if test not in self.left_out]
        return self._examine(mutant, usable, changed_in, run, keeps_order=bool(ordered))

    def _examine(
        self, mutant: Mutant, tests: list[str], changed_in: set[str], run: Run, *, keeps_order: bool
    ) -> MutantResult:
        """One test mostly shows a difference. All are needed only if the mutant may prove equivalent."""
        if keeps_order:
            batches = [tests]
        else:
            # The same order for each mutant of a function, so that they share the originals.
            tests = sorted(tests, key=lambda test: (self.seconds[test], test))
            telling = sorted(tests, key=lambda test: (test not in changed_in, "[" in test))
            rest = telling[:_NUM_TESTS_EXAMINED] if mutant.from_caller == "gate" else tests
            batches = [telling[:1], rest] if len(tests) > 1 else [tests]
        result = self._examiner.examine(mutant, batches, run, keeps_order=keeps_order)
        if result.status == "equivalent" and mutant.from_caller == "gate":
            return MutantResult(
                "survived", note=_why_hidden(mutant) if len(batches[-1]) == len(tests) else ""
            )
        return result

    def confirm(self, catches: Mapping[str, Mutant], run: Run) -> None:
        """Leave out each test that no longer passes without a mutant, given one mutant that it caught.

        A mutant may have left something where the sandbox does not reach, which then failed the test.
        """
        tests = [test for test in self.seconds if test in catches]
        if not tests:
            return
        ran = run(Job(catches[tests[0]], tests, is_applied=False))
        passed = {
            test for test, (outcome, _) in zip(tests, ran.outcomes, strict=False) if outcome in _NO_CATCH
        }
        if len(passed) < len(tests):
            self._standings.clear()
        for test in tests:
            if test not in passed:
                self._is_believed(catches[test], [test], "caught", run)

    def _try(self, mutant: Mutant, tests: list[str], run: Run, note: str = "") -> tuple[MutantResult, bool]:
        result, is_idle = MutantResult("survived", note=note), True
        while tests := [test for test in tests if test not in self.left_out]:
            ran = run(Job(mutant, tests))
            is_idle &= ran.is_idle
            self._changed_in[mutant].update(ran.changed_in)
            self._tried[mutant].update(tests[: len(ran.outcomes)])
            for position, (outcome, message) in enumerate(ran.outcomes):
                is_news = outcome in ("caught", "timeout") or result.status == "survived"
                if outcome in _NO_CATCH or not is_news:
                    continue
                if self._is_believed(mutant, tests[: position + 1], outcome, run):
                    result = _result(tests[position], outcome, message)
                    if result.killed_by:
                        self._catches[mutant.site, tests[position]] += 1
                        self._preferred.add(tests[position])
                        if self.seconds[tests[position]] < _QUICK_SECONDS:
                            self._last_catcher[mutant.site.file] = tests[position]
                        return result, False
            tests = tests[len(ran.outcomes) :]
        return result, is_idle

    def _is_believed(self, mutant: Mutant, tests: list[str], outcome: Outcome, run: Run) -> bool:
        """Tell whether the last of `tests` passes, without the mutant, after the others."""
        test = tests[-1]
        if test in self.left_out:
            return False
        at_first = _CONTROL_RUNS_IF_QUICK if self.seconds[test] < _QUICK_SECONDS else _CONTROL_RUNS
        usual = 1 if test in self._steady else at_first
        num_runs = _CONTROL_RUNS_IN_DOUBT if outcome == "unsteady" else usual
        standing = self._standing(mutant, tests, num_runs, run)
        if standing == "passes":
            self._steady.add(test)
            return True
        if standing == "fails":
            standing = self._standing(mutant, self._suite_up_to(test), _CONTROL_RUNS, run)
        if standing == "passes":
            self._need_order.add(test)
        else:
            self.left_out[test] = standing
        return False

    def _standing(self, mutant: Mutant, tests: list[str], num_runs: int, run: Run) -> _Standing:
        key = tuple(tests)
        num_done, standing = self._standings.get(key, (0, "passes"))
        if standing == "passes" and num_done < num_runs:
            standing = _control(Job(mutant, tests, is_applied=False), num_runs, run)
            self._standings[key] = num_runs, standing
        return standing

    def _suite_up_to(self, last: str) -> list[str]:
        tests = list(self.seconds)
        return [test for test in tests[: tests.index(last) + 1] if test not in self.left_out]

    def _likeliest_first(self, mutant: Mutant, tests: list[str]) -> list[str]:
        """Start with the preferred tests, and the cheapest case of each function. Then go by file.

        The last quick catcher in the mutant's file goes first. It has caught what the tests before it missed,
        and each new catcher costs trial runs.
        """
        catches = self._catches

        def promise(test: str) -> tuple[object, ...]:
            return (
                test != self._last_catcher.get(mutant.site.file),
                -catches[mutant.site, test],
                test not in self._preferred,
                test not in mutant.direct_tests,
                self.seconds[test],
            )

        first: dict[str, str] = {}
        for test in sorted(tests, key=promise):
            first.setdefault(test if test in self._preferred else test.partition("[")[0], test)
        head = list(first.values())[:_NUM_FIRST_TRIES]
        # The tests of a file stay together, so that what they share is set up once.
        files: dict[str, list[str]] = {}
        for test in sorted(set(tests).difference(head), key=lambda test: (self.seconds[test], test)):
            files.setdefault(test.partition("::")[0], []).append(test)
        return head + [test for group in files.values() for test in group]


def _may_rest_on_the_inputs(mutant: Mutant) -> bool:
    """Tell whether a change that did nothing to any gate of the tests may do something to another."""
    if mutant.from_caller == "angle":
        return (mutant.method, mutant.change.gate) not in _SAME_AT_EVERY_ANGLE
    return mutant.from_caller == "gate"


def _why_hidden(mutant: Mutant) -> str:
    if mutant.change.kind.endswith("-values"):
        return _HIDDEN.format("set of values")
    is_adding = mutant.method.startswith(("dag.apply", "dag._apply"))
    if mutant.method.startswith("dag.") and not is_adding and mutant.change.kind == "drop":
        return "The tests' circuits do the same without this edit, and no test asks whether it was made."
    return _HIDDEN.format(mutant.from_caller)


def _control(job: Job, num_runs: int, run: Run) -> _Standing:
    """Find how the job's last test fares. One that cannot run twice in a process gets fresh ones."""
    position = len(job.tests) - 1

    def last_outcomes(num_repeats: int) -> list[Outcome]:
        ran = run(job._replace(tests=[*job.tests, *[job.tests[-1]] * num_repeats]))
        return [outcome for outcome, _ in ran.outcomes[position:]] or ["crashed"]

    first = last_outcomes(num_runs - 1)
    if all(outcome in _NO_CATCH for outcome in first):
        return "passes"
    if first[0] == "unavailable":
        return "unavailable"
    passes = first[0] in _NO_CATCH
    num_fresh_runs = max(_FRESH_RUNS, num_runs) if passes else _CONTROL_RUNS
    for _ in range(0 if first[0] == "timeout" else num_fresh_runs):
        if (last_outcomes(0)[0] in _NO_CATCH) != passes:
            return "flaky"
    if passes:
        return "passes"
    return "flaky" if any(outcome in _NO_CATCH for outcome in first) else "fails"


def _result(test: str, outcome: Outcome, message: str) -> MutantResult:
    if outcome in ("caught", "timeout"):
        return MutantResult("killed" if outcome == "caught" else "timeout", (test,), message)
    if outcome == "unsteady":
        return MutantResult("survived", note=f"{test} caught it once, but not when it ran again.")
    return MutantResult("invalid", note=f"{_WHY_INVALID[outcome]}. {message}".strip())
