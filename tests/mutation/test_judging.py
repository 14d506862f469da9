"""Which failures are believed, with made-up tests in place of processes."""

import itertools
import json
import time
from types import SimpleNamespace

import pytest
from qiskit import QuantumCircuit

from pytest_qomino._gate_calls.call import Site
from pytest_qomino._gate_calls.changes import Change
from pytest_qomino._mutation.campaign import Campaign
from pytest_qomino._mutation.jobs import JobResult
from pytest_qomino._mutation.judging import MutantJudge
from pytest_qomino._mutation.memory import MutantMemory
from pytest_qomino._mutation.mutants import Mutant, MutantResult
from pytest_qomino._plugin.mutation.outcomes import of_failure
from pytest_qomino._selection.history import Contents
from pytest_qomino._selection.mutants import Statement


def judged(tests, num_mutants=1, seconds=1, covering=(), memory=None):
    """Each test is a function of the mutant's number, or None, and of the tests that ran before it."""

    def run(job):
        result, number = JobResult(), job.mutant.site.line if job.is_applied else None
        for position, test in enumerate(job.tests):
            outcome = tests[test](number, job.tests[:position])
            result.outcomes.append((outcome, ""))
            if outcome == "caught" and job.is_applied:
                break
        return result

    statement, sites = Statement("lib.py", "f", "", 1), [Site("", n, 0, (0, 0)) for n in range(num_mutants)]
    mutants = [Mutant(str(site), site, "h", Change("drop"), statement, False, frozenset()) for site in sites]
    judge = MutantJudge({test: seconds * (len(tests) - position) for position, test in enumerate(tests)})
    memory = memory or MutantMemory(Contents(), lambda _: True)
    campaign = Campaign({mutant: list(tests) for mutant in mutants}, judge, memory)
    campaign.run([run], lambda: None, lambda: covering)
    results = [campaign.results[mutant] for mutant in mutants]
    return [result and (result.status, *result.killed_by) for result in results], campaign.left_out


def passing(*_):
    return "passed"


def test_a_test_that_also_fails_without_the_mutant_is_not_believed():
    turns = itertools.cycle(["caught", "passed"])
    assert judged({"weak": passing, "flaky": lambda *_: next(turns)}) == ([("survived",)], {"flaky": "flaky"})


def test_a_quick_test_that_fails_now_and_then_is_found_out():
    turns = itertools.cycle(["passed"] * 7 + ["caught"])
    tests = {"flaky": lambda number, _: next(turns) if number is None else "caught"}
    assert judged(tests, seconds=0.01) == ([None], {"flaky": "flaky"})


def test_a_catch_is_taken_back_once_its_test_proves_flaky():
    turns = itertools.chain(["passed"] * 3, itertools.cycle(["passed", "passed", "caught"]))

    def flaky(number, _):
        return next(turns) if number is None else ["caught", "unsteady"][number]

    assert judged({"weak": passing, "flaky": flaky}, 2) == ([("survived",)] * 2, {"flaky": "flaky"})


def test_a_test_that_needs_another_before_it_still_catches_and_only_what_it_notices():
    def second(number, earlier):
        return "passed" if "first" in earlier and number != 1 else "caught"

    assert judged({"first": passing, "second": second}, 2) == ([("survived",), ("killed", "second")], {})


def test_a_catch_outweighs_a_refusal_and_noise_is_neither():
    def on_mutants(*outcomes):
        return lambda number, _: "passed" if number is None else outcomes[number]

    tests = {"b": on_mutants("caught", "passed", "passed"), "a": on_mutants("raised", "raised", "excused")}
    assert judged(tests, 3)[0] == [("killed", "b"), ("invalid",), ("survived",)]


def test_catches_are_taken_back_if_a_mutant_has_broken_their_test_for_good():
    leftovers = []

    def untidy(number, _):
        leftovers.extend([number] if number == 1 else [])
        return "caught" if number == 0 or leftovers else "passed"

    assert judged({"weak": passing, "untidy": untidy}, 3) == ([("survived",)] * 3, {"untidy": "fails"})


@pytest.mark.parametrize(("seconds_between", "expected"), [(1000, []), (-1, ["killed"])])
def test_an_interrupted_run_stores_no_catch_of_a_broken_test(monkeypatch, seconds_between, expected):
    monkeypatch.setattr("pytest_qomino._mutation.campaign._SECONDS_BETWEEN_CONFIRMATIONS", seconds_between)
    monkeypatch.setattr("pytest_qomino._mutation.campaign._WORK_PER_CONFIRMATION", 0)
    leftovers, memory, stored = [], MutantMemory(Contents(), lambda _: False), Contents()

    def untidy(number, _):
        time.sleep(0.002)  # The other thread notes what is done.
        leftovers.extend([number] if number == 2 else [])
        return "caught" if leftovers else "passed"

    def sound(number, _):
        time.sleep(0.002)
        if number == 4:
            raise KeyboardInterrupt
        return "caught" if number == 0 else "passed"

    with pytest.raises(KeyboardInterrupt):
        judged({"untidy": untidy, "sound": sound}, 5, memory=memory)
    memory.save(stored.update)
    catches = [finding for finding in stored.mutants.values() if finding.killers]
    assert [(finding.status, finding.killers) for finding in catches] == [(s, ["sound"]) for s in expected]


def catching(*numbers):
    return lambda number, _: "caught" if number in numbers else "passed"


def test_a_test_that_a_selection_keeps_anyway_is_tried_first():
    tests = {"kept": catching(0), "quicker": catching(0)}
    assert judged(tests, seconds=0.01, covering={"kept"})[0] == [("killed", "kept")]


def test_a_later_catcher_is_tried_on_the_mutants_of_a_test_that_it_could_spare():
    tests = {"broad": catching(0, 1), "narrow": catching(0)}
    assert judged(tests, 2, seconds=0.01)[0] == [("killed", "broad", "narrow"), ("killed", "broad")]


def test_a_test_that_caught_what_others_missed_goes_first():
    tests = {"broad": catching(0, 1, 2), "narrow": catching(0, 2)}
    assert judged(tests, 3, seconds=0.01)[0][1:] == [("killed", "broad"), ("killed", "broad")]


def test_an_edited_test_loses_its_catch_though_another_still_holds_the_mutant():
    site, statement = Site("", 1, 0, (0, 0)), Statement("lib.py", "f", "", 1)
    mutant = Mutant("id", site, "h", Change("drop"), statement, False, frozenset())
    stored = Contents(tests={"same": SimpleNamespace(parts="part")})
    memory = MutantMemory(stored, lambda _: False)
    for test in ("edited", "same"):
        memory.remember(mutant, [test], MutantResult("killed", (test,)), {})
    memory.save(stored.update)
    memory, saved = MutantMemory(stored, lambda parts: not parts), []
    assert memory.recall(mutant, ["edited", "same"]).result.killed_by == ("same",)
    memory.save(saved.append)
    assert [stored.mutants[key].killers for key in saved[0].dropped_mutants] == [["edited"]]


@pytest.mark.parametrize(
    ("checks", "outcome"),
    [
        (["noise"], "excused"),
        (["pass", "undecided"], "excused"),
        (["noise", "bug"], "caught"),
        ([], "caught"),
    ],
)
def test_noise_is_no_catch(checks, outcome):
    records = [{"outcome": each, "shots": 64, "backend": "ideal"} for each in checks]
    assert of_failure(AssertionError(), records)[0] == outcome


@pytest.mark.parametrize(
    ("work", "outcome"),
    [
        (lambda: QuantumCircuit(1).cx(0, 0), "raised"),
        (lambda: QuantumCircuit(1).data[0], "caught"),
        (lambda: QuantumCircuit(1)[0], "caught"),
        (lambda: {"00": 5}["11"], "caught"),
        (lambda: SimpleNamespace().counts, "caught"),
    ],
)
def test_only_qiskits_own_errors_are_refusals(work, outcome):
    try:
        work()
    except Exception as error:
        found = of_failure(error)[0]
    assert found == outcome


@pytest.mark.parametrize(("stored_as", "is_trusted"), [({}, False), ({"is_confined": True}, True)])
def test_a_result_that_was_reached_without_a_sandbox_is_not_trusted(stored_as, is_trusted):
    site, statement = Site("", 1, 0, (0, 0)), Statement("lib.py", "f", "", 1)
    mutant, stored = Mutant("id", site, "h", Change("drop"), statement, False, frozenset()), Contents()
    memory = MutantMemory(Contents(), lambda _: False)
    memory.remember(mutant, ["a"], MutantResult("killed", ("a",)), {})
    memory.save(stored.update)
    details = json.dumps({"note": "", "evidence": None, "left_out": {}} | stored_as)
    stored.mutants = {key: finding._replace(details=details) for key, finding in stored.mutants.items()}
    known = MutantMemory(stored, lambda _: False).recall(mutant, ["a"])
    assert known.untried == ([] if is_trusted else ["a"])


@pytest.mark.parametrize("second", [MutantResult("survived"), MutantResult("killed", ("b",))])
def test_shards_that_ran_different_tests_add_up(second):
    site, statement = Site("", 1, 0, (0, 0)), Statement("lib.py", "f", "", 1)
    mutant, merged = Mutant("id", site, "h", Change("drop"), statement, False, frozenset()), Contents()
    for test, result in {"a": MutantResult("survived"), "b": second}.items():
        shard = MutantMemory(Contents(), lambda _: False)
        shard.remember(mutant, [test], result, {})
        shard.save(merged.update)
    known = MutantMemory(merged, lambda _: False).recall(mutant, ["a", "b", "new"])
    assert (known.result, known.untried) == (second, [] if second.killed_by else ["new"])
