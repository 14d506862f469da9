"""QAOA-TCS as Trovato et al. print it: cluster the tests, and solve one QUBO for each cluster."""

import math
import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from isingcore import UsageError
from qtcs._cover.goals import Goal
from qtcs._cover.problem import NO_TESTS, Problem
from qtcs._cover.state import CoverState
from qtcs._front.points import Chain, chain
from qtcs._incidence import Floats, Ints
from qtcs._qaoa.hamiltonian import Qubo, bits_of
from qtcs._qaoa.proposers import VariationalQaoa
from qtcs._settings import OptimiserSettings
from qtcs._suite import Suite

ALPHA = 0.5
KMEANS_SEED = 43
DEFAULT_CAP = 16
DEFAULT_CAP_ON_SAMPLER = 7
MAX_TESTS = 20_000


def paper_prefixes(suite: Suite, problem: Problem, settings: OptimiserSettings) -> Chain:
    """The published front: the prefixes of the clusters' selections, laid end to end."""
    return chain(problem, NO_TESTS, _order_within(suite, problem, settings))


def paper_selection(suite: Suite, problem: Problem, budget: float, settings: OptimiserSettings) -> Ints:
    """The longest published prefix that fits, and then greedy additions for what it leaves uncovered."""
    order = _order_within(suite, problem, settings)
    state = CoverState(problem, order[problem.costs[order].cumsum() <= budget])
    Goal(budget=budget).fill(state)
    return state.tests


def published_order(suite: Suite, settings: OptimiserSettings) -> Ints:
    """Return the positions of the tests that QAOA selects, cluster by cluster."""
    if len(suite) > MAX_TESTS:
        raise UsageError(
            f'method="qaoa-paper" handles {MAX_TESTS:,} tests, but the suite has {len(suite):,}. Use "qaoa".'
        )
    cap = settings.max_qubits or (DEFAULT_CAP if settings.sampler is None else DEFAULT_CAP_ON_SAMPLER)
    qaoa = VariationalQaoa(
        num_layers=settings.num_layers or 1,
        shots=settings.shots or 1024,
        max_evaluations=100 if settings.max_steps is None else settings.max_steps,
        device=settings.device(),
    )
    rng = np.random.default_rng(settings.seed)
    chosen = [NO_TESTS]
    if len(suite):
        for tests in clusters(features(suite), cap, settings.num_clusters):
            qubo = printed_qubo(suite, tests)
            states = np.unique(qaoa(qubo, rng))
            chosen.append(tests[bits_of(states[[qubo.energies(states).argmin()]], len(tests))[0] == 1])
            settings.on_step()
    return np.concatenate(chosen)


def features(suite: Suite) -> Floats:
    """Each test's cost, fault flag and number of statements, as z-scores."""
    faults = suite._faults.sizes
    return StandardScaler().fit_transform(np.c_[suite.costs, faults > 0, suite._requirements.sizes - faults])


def clusters(points: Floats, cap: int, num_clusters: int | None) -> list[Ints]:
    """K-means. A cluster keeps its first `cap` tests; each other one joins the nearest that has room."""
    fewest = math.ceil(len(points) / cap)
    size = num_clusters or min(2 * fewest, len(points))
    if not fewest <= size <= len(points):
        raise UsageError(
            f"num_clusters={size} cannot hold {len(points)} tests in clusters of 1 to max_qubits={cap}. "
            f"Give a number from {fewest} to {len(points)}."
        )
    # Threads would add up the centres in a varying order. Equal tests can leave clusters empty, harmlessly.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = KMeans(size, random_state=KMEANS_SEED).fit(points)
    members: list[list[int]] = [[] for _ in range(size)]
    extra: list[int] = []
    for test, label in enumerate(model.labels_.tolist()):
        (members[label] if len(members[label]) < cap else extra).append(test)
    room = cap - np.array([len(tests) for tests in members])
    for test in extra:
        distances = np.linalg.norm(model.cluster_centers_ - points[test], axis=1)
        nearest = int(np.argmin(np.where(room > 0, distances, np.inf)))
        members[nearest].append(test)
        room[nearest] -= 1
    return [np.array(tests) for tests in members if tests]


def printed_qubo(suite: Suite, tests: Ints) -> Qubo:
    """H = sum_i l_i x_i + P sum_k ((m_k - 1)^2 - 1), where m_k selected tests cover statement k.

    l_i = alpha c_i / max(c) - (1 - alpha) e_i, and P = 1 + max(0, max l). The penalty asks for exactly one
    test on each statement, which is why the method loses coverage.
    """
    linear = ALPHA * suite.costs[tests] / (suite.costs.max() or 1) - (1 - ALPHA) * (
        suite._faults.sizes[tests] > 0
    )
    penalty = 1 + max(0.0, linear.max())
    entries, sizes = suite._requirements.gather(tests)
    covers = np.zeros((len(tests), suite._requirements.num_columns))
    covers[np.arange(len(tests)).repeat(sizes), entries] = 1
    shared = covers[:, : suite.num_statements] @ covers[:, : suite.num_statements].T
    return Qubo(np.diag(linear - penalty * shared.diagonal()) + 2 * penalty * np.triu(shared, 1))


def _order_within(suite: Suite, problem: Problem, settings: OptimiserSettings) -> Ints:
    order = published_order(suite, settings)
    return problem.origins.searchsorted(order[np.isin(order, problem.origins)])
