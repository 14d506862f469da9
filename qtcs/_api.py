"""The two entry points: one selection, or the whole trade-off front."""

import math
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from isingcore import UsageError
from isingcore.internal.errors import whole_number
from isingcore.internal.packages import naming_packages
from qtcs._cover.goals import Goal, drop_weakest
from qtcs._cover.problem import NO_TESTS, Problem
from qtcs._cover.solve import best_within, cheapest_cover, greedy
from qtcs._cover.state import CoverState
from qtcs._incidence import Ints
from qtcs._selection import Selection, selection_of
from qtcs._settings import OptimiserSettings, required_positions, resolve_budget
from qtcs._suite import Suite

MAX_FAULT_WEIGHT = 10**6
MAX_FRONT_TESTS = 20_000


def select(
    suite: Suite,
    *,
    method: str = "qaoa",
    budget: float | str | None = None,
    required: Iterable[Hashable] = (),
    seed: int = 0,
    fault_weight: int = 1,
    max_steps: int | None = None,
    max_qubits: int | None = None,
    num_layers: int | None = None,
    shots: int | None = None,
    num_clusters: int | None = None,
    sampler: Any = None,
    pass_manager: Any = None,
    on_step: Callable[[], object] | None = None,
) -> Selection:
    """Choose a cheap subset that covers every statement and past fault, or the best one within a budget.

    Args:
        method: "qaoa", "qaoa-paper", "cim", "greedy" or "exact".
        budget: The most that the selection may cost: a number, or a share of the total such as "25%".
        required: Ids of tests that must be selected. They count against the budget.
        seed: The same suite, settings and seed give the same selection in every process.
        fault_weight: Under a budget, how many statements one past fault is worth; 0 ignores faults.
        max_steps: A cap on the optimiser's effort that does not depend on the clock.
        max_qubits: The most tests in one sub-problem.
        num_layers: QAOA's depth, p.
        shots: Measurements of each circuit.
        num_clusters: K-means' k, for "qaoa-paper".
        sampler: A Qiskit `SamplerV2` that runs the circuits in place of the built-in simulator.
        pass_manager: Transpiles each circuit for `sampler`.
        on_step: Called after each step of the optimiser, for a progress display.

    Examples:
        >>> from qtcs import Suite, select
        >>> select(Suite(costs=[3, 1, 1], covers=[{"a", "b"}, {"a"}, {"b"}])).selected
        (1, 2)
    """
    settings = OptimiserSettings(
        method=method,
        seed=seed,
        max_steps=max_steps,
        max_qubits=max_qubits,
        num_layers=num_layers,
        shots=shots,
        num_clusters=num_clusters,
        sampler=sampler,
        pass_manager=pass_manager,
        on_step=on_step or OptimiserSettings.on_step,
    )
    return select_with(suite, settings, budget=budget, required=required, fault_weight=fault_weight)


@naming_packages()
def select_with(
    suite: Suite,
    settings: OptimiserSettings,
    *,
    budget: float | str | None = None,
    required: Iterable[Hashable] = (),
    fault_weight: int = 1,
) -> Selection:
    taken = required_positions(suite, required)
    limit = resolve_budget(budget, suite.total_cost)
    fault_weight = whole_number("fault_weight", fault_weight, least=0, most=MAX_FAULT_WEIGHT)
    spent = math.fsum(suite.costs[taken])
    if spent > limit:
        raise UsageError(
            f"The {len(taken)} required tests cost {spent:g}, which is above the budget of {limit:g}. "
            "Raise the budget or require fewer tests."
        )
    problem = problem_of(suite, fault_weight=1 if budget is None else fault_weight).after(taken)
    room = math.inf if limit >= suite.total_cost else limit - spent
    if settings.method == "greedy":
        tests, proved = greedy(problem, Goal(budget=room)).tests, False
    elif settings.method == "qaoa-paper":
        from qtcs._paper import paper_selection

        tests, proved = paper_selection(suite, problem, room, settings), False
    elif room == math.inf:
        tests, proved = cheapest_cover(problem, settings.optimiser())
    else:
        tests, proved = best_within(problem, room, settings.optimiser())
    while True:
        selection = selection_of(
            suite, np.concatenate([taken, problem.origins[tests]]), proved_optimal=proved
        )
        if selection.cost <= limit:
            return selection
        tests, proved = _without_weakest(problem, tests), False  # Running sums were rounded in our favour.


def pareto_front(
    suite: Suite,
    *,
    method: str = "qaoa",
    required: Iterable[Hashable] = (),
    seed: int = 0,
    max_points: int = 10_000,
    max_steps: int | None = None,
    max_qubits: int | None = None,
    num_layers: int | None = None,
    shots: int | None = None,
    num_clusters: int | None = None,
    sampler: Any = None,
    pass_manager: Any = None,
    on_step: Callable[[], object] | None = None,
) -> list[Selection]:
    """Return selections that trade `cost` against `num_statements` and `num_fault_tests`, cheapest first.

    None of them is as good as another in all three. Past `max_points`, those that add the least
    hypervolume are left out. The other arguments are those of `select`.

    Examples:
        >>> from qtcs import Suite, pareto_front
        >>> front = pareto_front(Suite(costs=[3, 1, 1], covers=[{"a", "b"}, {"a"}, {"b"}]))
        >>> [(point.cost, point.num_statements) for point in front]
        [(1.0, 1), (2.0, 2)]
    """
    settings = OptimiserSettings(
        method=method,
        seed=seed,
        max_steps=max_steps,
        max_qubits=max_qubits,
        num_layers=num_layers,
        shots=shots,
        num_clusters=num_clusters,
        sampler=sampler,
        pass_manager=pass_manager,
        on_step=on_step or OptimiserSettings.on_step,
    )
    return front_with(suite, settings, required=required, max_points=max_points)


@naming_packages()
def front_with(
    suite: Suite, settings: OptimiserSettings, *, required: Iterable[Hashable] = (), max_points: int = 10_000
) -> list[Selection]:
    from qtcs._front import additional_greedy, points, polish, sweep

    taken = required_positions(suite, required)
    max_points = whole_number("max_points", max_points, least=2)
    if len(suite) > MAX_FRONT_TESTS:
        raise UsageError(
            f"A front can be drawn for {MAX_FRONT_TESTS:,} tests, but the suite has {len(suite):,}. "
            "Use select with the budgets that interest you."
        )
    problem = problem_of(suite, fault_weight=0).after(taken)
    flagged = suite._faults.sizes[problem.origins] > 0
    start = selection_of(suite, taken)
    if settings.method == "greedy":
        order = additional_greedy.order(problem, flagged, suite.num_statements, suite.num_fault_tests)
        chains: Iterable[points.Chain] = [points.chain(problem, NO_TESTS, order)]
    elif settings.method == "qaoa-paper":
        from qtcs._paper import paper_prefixes

        chains = [paper_prefixes(suite, problem, settings)]
    else:
        optimiser = settings.optimiser()
        lossless, _ = cheapest_cover(problem_of(suite, fault_weight=1).after(taken), optimiser, share=0.3)
        chains = sweep.sweep(problem, flagged, optimiser, lossless)
    front = points.best_of(chains, problem, flagged)
    complete = settings.method == "exact" and len(problem) <= polish.MAX_ENUMERATED_TESTS
    if settings.method in ("qaoa", "cim", "exact") and len(problem) <= polish.MAX_TESTS:
        front = polish.polished(front, problem, flagged, enumerate_all=complete)
    selections = [
        selection_of(
            suite,
            np.concatenate([taken, problem.origins[tests]]),
            num_statements=start.num_statements + weight,
            proved_optimal=complete,
        )
        for tests, weight in front.thinned(max_points, keep_empty=bool(len(taken)))
    ]
    # The front was filtered on running sums; exact sums can differ from them in the last digit.
    scores = np.array([(each.cost, each.num_statements, each.num_fault_tests) for each in selections])
    return [selections[index] for index in points.non_dominated(scores.reshape(-1, 3))]


def problem_of(suite: Suite, *, fault_weight: int) -> Problem:
    """Each statement is a requirement of weight 1, and each past fault one of `fault_weight`."""
    weights = np.repeat(np.array([1, fault_weight], np.int64), [suite.num_statements, suite.num_faults])
    return Problem(suite.costs, suite._requirements, weights, np.arange(len(suite)))


def _without_weakest(problem: Problem, tests: Ints) -> Ints:
    state = CoverState(problem, tests)
    drop_weakest(state)
    return state.tests
