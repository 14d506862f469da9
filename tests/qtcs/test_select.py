import os
import re
import subprocess
import sys

import numpy as np
import pytest

from qtcs import Suite, UsageError, select
from qtcs._api import problem_of
from qtcs._cover import exact, problem
from qtcs._cover.goals import Goal
from qtcs._cover.problem import NO_TESTS
from qtcs._cover.state import CoverState
from qtcs._settings import METHODS
from tests.qtcs.suites import all_subsets, measures, random_suite, reported, trap


@pytest.mark.parametrize("seed", range(10))
def test_qaoa_and_exact_equal_brute_force(seed):
    suite, required = random_suite(seed), [2] * (seed % 2)
    subsets = all_subsets(suite, required)
    for budget in (None, suite.costs[2] + seed / 2):
        fitting = [each for each in subsets if budget is None or each[0] <= budget]
        best = min((-statements - 3 * faults, cost) for cost, statements, faults, _ in fitting)
        for method in ("qaoa", "exact"):
            found = select(suite, method=method, budget=budget, required=required, fault_weight=3)
            assert (-found.num_statements - 3 * found.num_faults, found.cost) == best
        assert found.proved_optimal


@pytest.mark.parametrize("method", METHODS)
def test_every_method_keeps_the_promises(method):
    suite = random_suite(1, 30, 60, 0.12)
    whole = select(suite, method=method, required=[3, 4], max_steps=12)
    assert reported(whole) == measures(suite, whole.selected)
    assert (whole.num_statements, whole.num_faults) == (suite.num_statements, suite.num_faults)
    assert not whole.lost_statements | whole.lost_faults
    part = select(suite, method=method, required=[3, 4], budget="15%", max_steps=12)
    assert part.cost <= 0.15 * suite.total_cost
    assert {3, 4} <= set(whole.selected) & set(part.selected)
    kept = set().union(*(suite.covers[test] for test in part.selected))
    assert part.lost_statements == set().union(*suite.covers) - kept != set()


@pytest.mark.parametrize("method", METHODS)
def test_suites_with_nothing_to_decide(method):
    assert select(Suite([], []), method=method).selected == ()
    assert select(Suite([1, 2], [["x"], ["y"]]), method=method, budget=0).selected == ()
    assert select(Suite([0, 0], [["x"], ["y"]]), method=method, budget=0).selected == (0, 1)
    assert select(Suite([1, 2], [[], []]), method=method, required=[1]).selected == (1,)


@pytest.mark.parametrize("method", ["qaoa", "cim", "exact"])
def test_optimisers_escape_the_trap_that_greedy_falls_into(method):
    assert select(trap(), method="greedy").selected == (2, 3, 4)
    assert select(trap(), method=method, max_steps=0).selected == (2, 3, 4)
    assert select(trap(), method=method, max_steps=20).selected == (0, 1)


def test_qaoa_closes_most_of_the_gap_that_greedy_leaves():
    suite = random_suite(3, 70, 120, 0.08, cheapest=4)
    optimum = select(suite, method="exact").cost
    gap = select(suite, method="greedy").cost - optimum
    assert optimum <= select(suite).cost < optimum + gap / 4  # A local search: some seeds stop just short.


def test_one_dear_test_beats_many_with_a_better_ratio():
    covers = [[0, 1], [2, 3], range(4, 20)]
    for method in ("greedy", "qaoa"):
        assert select(Suite([1, 1, 10], covers), method=method, budget=10).selected == (2,)


def test_fault_weight_decides_between_statements_and_a_fault():
    suite = Suite([1, 1], [[1, 2, 3], [4]], faults=[[], ["bug"]])
    assert select(suite, budget=1).lost_faults == {"bug"}
    assert select(suite, budget=1, fault_weight=3).selected == (1,)
    assert select(Suite([1, 1], [["x"], []], faults=[0, 1]), fault_weight=0).selected == (0, 1)


@pytest.mark.parametrize("method", METHODS)
def test_rounding_never_breaks_the_budget(method):
    suite = Suite([0.1, 0.2, 0.3, 1e-17, 5], [["a"], ["b"], ["c"], ["d"], ["e"]])
    for budget in (0.3, 0.6, 0.1 + 0.2, 0.4):
        assert select(suite, method=method, budget=budget, required=[0], max_steps=5).cost <= budget


@pytest.mark.parametrize("scale", [1e-12, 1e15])
def test_the_unit_of_cost_does_not_matter(scale):
    suite = Suite(trap().costs * scale, trap().covers)
    assert select(suite).selected == select(suite, method="exact").selected == (0, 1)


@pytest.mark.parametrize("budget", [None, "12%"])
def test_max_steps_caps_the_whole_effort(budget):
    steps = []
    select(random_suite(3, 70, 120, 0.08), budget=budget, max_steps=9, on_step=lambda: steps.append(1))
    assert 0 < len(steps) <= 9


def test_reduction_of_a_large_suite_keeps_the_optimum(monkeypatch):
    base = random_suite(5, 30, 40, 0.1)
    suite = Suite([*base.costs, *base.costs[::-1]], base.covers * 2)
    optimum = select(suite, method="exact").cost
    monkeypatch.setattr(problem, "_MAX_COMPARED_CELLS", 0)
    assert select(suite, method="exact").cost == optimum


def test_a_changing_state_equals_one_built_afresh():
    merged = problem_of(random_suite(2, 20, 50), fault_weight=2).after(NO_TESTS)
    state, rng = CoverState(merged), np.random.default_rng(0)
    for test in rng.integers(20, size=60).tolist():
        (state.remove if state.chosen[test] else state.add)(test)
        if test % 5 < 2:
            (state.keep, state.revert)[test % 5]()
        fresh = CoverState(merged, state.tests)
        for name in ("counts", "owners", "gains", "losses", "missing", "cost"):
            np.testing.assert_array_equal(getattr(state, name), getattr(fresh, name), name)


def test_lazy_greedy_equals_the_obvious_one():
    suite = random_suite(4, 40, 80, 0.1, cheapest=1)
    left, expected = set().union(*suite.covers), []
    while left:
        useful = [test for test in suite.ids if suite.covers[test] & left]
        expected.append(min(useful, key=lambda test: suite.costs[test] / len(suite.covers[test] & left)))
        left -= suite.covers[expected[-1]]
    assert Goal().fill(CoverState(problem_of(suite, fault_weight=0).after(NO_TESTS))) == expected


def test_one_seed_gives_one_answer_in_every_process_and_imports_stay_light():
    script = """
import random, sys, qtcs
rng = random.Random(0)
suite = qtcs.Suite([1] * 80, [{f"line {rng.randrange(90)}" for _ in range(8)} for _ in range(80)])
for seed in (1, 2):
    print(qtcs.select(suite, seed=seed, max_steps=40).selected)
print({"numba", "scipy", "sklearn", "qiskit", "pandas"} & set(sys.modules))
"""
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script],
            env=os.environ | {"PYTHONHASHSEED": number, "OMP_NUM_THREADS": number},
            text=True,
        ).splitlines()
        for number in "12"
    )
    assert first == second
    assert first[0] != first[1]
    assert first[2] == "set()"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "qoaa"}, "Did you mean 'qaoa'"),
        ({"budget": -1}, "budget=-1 is not a budget"),
        ({"budget": "half"}, "budget='half'"),
        ({"budget": float("nan")}, "budget=nan"),
        ({"budget": 3, "required": [0, 1]}, "required tests cost 4, which is above the budget of 3"),
        ({"required": [9]}, "required test 9 is not in the suite"),
        ({"required": "0"}, "list of test ids"),
        ({"seed": -1}, "seed=-1"),
        ({"seed": None}, "seed=None"),
        ({"max_steps": 1.5}, "max_steps=1.5"),
        ({"max_qubits": 31}, "max_qubits=31 is too many"),
        ({"shots": 10**9}, "above the limit"),
        ({"method": "greedy", "shots": 5}, "shots has no effect"),
        ({"pass_manager": object()}, "Pass sampler too"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        select(trap(), **settings)


def test_exact_refuses_what_is_too_large(monkeypatch):
    monkeypatch.setattr(exact, "MAX_TESTS", 4)
    with pytest.raises(UsageError, match="but 5 and 12 remain"):
        select(trap(), method="exact")


def test_no_method_of_the_plugin_loads_a_compiler_and_exact_loads_scipy_only_to_solve():
    """So a fresh machine pays for no compilation, and cannot choose other tests than a warm one."""
    script = """if True:
        import sys, qtcs
        qtcs.select(qtcs.Suite([1, 1], [["a"], ["b"]]), method="exact")
        ring = qtcs.Suite([1] * 70, [[i, (i + 1) % 70, (i + 3) % 70] for i in range(70)])
        for method in "greedy", "qaoa", "cim":
            qtcs.select(ring, method=method, max_steps=5)
            qtcs.select(ring, method=method, max_steps=5, budget="20%")
        print("scipy" in sys.modules, end=" ")
        qtcs.select(ring, method="exact", max_steps=1)
        print("scipy" in sys.modules, "numba" in sys.modules)
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [
        "False",
        "True",
        "False",
    ]
