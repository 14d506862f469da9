"""Choose the tests to run: those that may have changed, then those that keep the coverage and the catches."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from pytest_qomino._core.bits import ones_of
from pytest_qomino._selection.choosing.snapshot import EDITED, REACHED, UNCHANGED, Facts, Snapshot
from pytest_qomino._selection.options import Budget

# The optimiser may take about this share of the recorded duration of the tests among which it chooses.
_EFFORT_SHARE = 0.02
_SECONDS_PER_STEP, _SECONDS_PER_CIM_STEP = 0.0015, 0.004
_MIN_STEPS, _MAX_STEPS = 10, 5000
_MAX_ROUNDS = 3


@dataclass(kw_only=True)
class Choice:
    """The tests on offer and those chosen.

    Attributes:
        facts: What is known about each test on offer, recorded or not.
        faults: The past faults that each found, for those that found any.
        mutants: The same for the mutants that each caught.
        selected: The tests to run.
    """

    facts: dict[str, Facts]
    faults: dict[str, list[str]]
    mutants: dict[str, list[str]]
    pinned: Collection[str]
    selected: set[str] = field(default_factory=set)
    budget_seconds: float | None = None
    notes: list[str] = field(default_factory=list)

    def seconds(self, tests: Iterable[str]) -> float:
        """Return the recorded duration of running these tests together."""
        own, fixtures = 0.0, dict[str, float]()
        for facts in map(self.facts.__getitem__, sorted(tests)):
            own += facts.seconds
            fixtures |= facts.fixtures
        return own + sum(fixtures.values())


def choose(
    snapshot: Snapshot,
    tests: list[str],
    *,
    method: str,
    budget: Budget | None,
    pinned: Collection[str],
    asked_for: dict[str, str],
    linked: dict[str, str] | None = None,
) -> Choice:
    """`asked_for` gives a reason for each test that counts as changed because the user wants it run.

    `linked` does the same for the unchanged tests that share state with a changed one.
    """
    from statistics import median  # It is slow to load, and a run that only records needs none.

    tests = sorted(set(tests))  # Whatever the order of collection, the answer is the same.
    known = snapshot.tests
    usual_seconds = median([known[test].seconds for test in tests if test in known] or [0.0])
    new = Facts(EDITED, "there is no history" if snapshot.note else "it is new", usual_seconds, {}, [], [])
    facts = {test: known.get(test, new) for test in tests}
    for test, reason in asked_for.items():
        facts[test] = facts[test]._replace(risk=min(facts[test].risk, EDITED), reason=reason)
    for test, reason in (linked or {}).items():
        facts[test] = facts[test]._replace(risk=REACHED, reason=reason)
    mutants = {test: snapshot.mutants[test] for test in tests if test in snapshot.mutants}
    choice = Choice(
        facts=facts, faults=snapshot.faults_of(tests), mutants=mutants, pinned=pinned, selected=set(pinned)
    )
    if snapshot.note:
        choice.notes.append(snapshot.note)
    changed = [test for test in tests if facts[test].reason and test not in pinned]
    unchanged = [test for test in tests if facts[test].risk == UNCHANGED and test not in pinned]
    optimiser = None if method == "affected" else _Optimiser(snapshot, choice, method)
    if budget is not None and any(test in known for test in tests):
        choice.budget_seconds = budget.seconds(choice.seconds(tests))
    if _fits(choice, changed):
        choice.selected.update(changed)
        if optimiser is not None:
            optimiser.add_from(unchanged)
        return choice
    changed.sort(key=lambda test: (facts[test].risk, facts[test].seconds))
    _admit(choice, [test for test in changed if facts[test].risk < REACHED])
    if optimiser is not None:
        optimiser.add_catchers(changed, set(snapshot.edited_mutants))
        optimiser.add_from([test for test in changed if test not in choice.selected])
    _admit(choice, changed)
    if optimiser is not None:
        optimiser.add_from(unchanged)
    return choice


def add_victims(choice: Choice, victims: list[str], *, yet_to_run: Iterable[str]) -> None:
    """Select the victims for which the changed tests leave room. Unchanged tests give way to them."""
    if choice.budget_seconds is None:
        choice.selected.update(victims)
        return
    spare = [test for test in yet_to_run if not (choice.facts[test].reason or test in choice.pinned)]
    choice.selected.difference_update(spare)
    _admit(choice, [*victims, *spare])


def _fits(choice: Choice, tests: Iterable[str]) -> bool:
    return (
        choice.budget_seconds is None or choice.seconds({*choice.selected, *tests}) <= choice.budget_seconds
    )


def _admit(choice: Choice, tests: list[str]) -> None:
    """Select each of these tests, in turn, if the budget still has room for it."""
    assert choice.budget_seconds is not None
    room = choice.budget_seconds - choice.seconds(choice.selected)
    paid = {fixture for test in choice.selected for fixture in choice.facts[test].fixtures}
    for test in tests:
        facts = choice.facts[test]
        cost = facts.seconds + sum(seconds for key, seconds in facts.fixtures.items() if key not in paid)
        if test not in choice.selected and cost <= room:
            room -= cost
            paid.update(facts.fixtures)
            choice.selected.add(test)


class _Optimiser:
    """Hands qtcs what the tests that are already selected leave uncovered."""

    def __init__(self, snapshot: Snapshot, choice: Choice, method: str) -> None:
        self._coverage, self._choice, self._method = snapshot.coverage, choice, method

    def add_from(self, candidates: list[str]) -> None:
        self._add(candidates, *self._uncovered(candidates))

    def add_catchers(self, candidates: list[str], mutants: set[str]) -> None:
        """Spend the budget on these mutants alone."""
        choice = self._choice
        numbers = {mutant: number for number, mutant in enumerate(sorted(mutants - self._caught()))}
        candidates = [test for test in candidates if test not in choice.selected]
        covers = {t: [numbers[m] for m in choice.mutants.get(t, ()) if m in numbers] for t in candidates}
        self._add(candidates, covers, {test: [] for test in candidates})

    def _caught(self) -> set[str]:
        """What an edited test caught before the edit cannot be counted on."""
        choice = self._choice
        trusted = (test for test in choice.selected if choice.facts[test].risk != EDITED)
        return {mutant for test in trusted for mutant in choice.mutants.get(test, ())}

    def _add(self, candidates: list[str], covers: dict[str, list[int]], faults: dict[str, list[str]]) -> None:
        choice = self._choice
        candidates = [test for test in candidates if covers[test] or faults[test]]
        budget = choice.budget_seconds
        room = None if budget is None else budget - choice.seconds(choice.selected)
        if not candidates or (room is not None and room <= 0):
            return
        import qtcs

        costs = self._costs(candidates)
        suite = qtcs.Suite(
            costs=costs,
            covers=[covers[test] for test in candidates],
            faults=[faults[test] for test in candidates],
            ids=candidates,
        )
        # Effort follows the recorded duration, never the clock, so that the answer can be repeated.
        step_seconds = _SECONDS_PER_CIM_STEP if self._method == "cim" else _SECONDS_PER_STEP
        max_steps = min(max(int(_EFFORT_SHARE * sum(costs) / step_seconds), _MIN_STEPS), _MAX_STEPS)
        # Within a budget, one past fault weighs as much as all that the broadest test covers.
        fault_weight = max(1, *(len(covers[test]) for test in candidates))
        for _ in range(_MAX_ROUNDS):
            try:
                found = qtcs.select(
                    suite, method=self._method, budget=room, max_steps=max_steps, fault_weight=fault_weight
                )
            except qtcs.UsageError as error:
                choice.notes.append(f"{error} The method 'greedy' chose instead.")
                self._method = "greedy"
                found = qtcs.select(suite, method="greedy", budget=room, fault_weight=fault_weight)
            chosen = list(map(str, found.selected))
            if room is None or choice.budget_seconds is None or _fits(choice, chosen):
                choice.selected.update(chosen)
                return
            # A fixture costs its whole set-up however few of its users run, so try again with less.
            excess = choice.seconds({*choice.selected, *chosen}) - choice.budget_seconds
            room = max(found.cost - excess, found.cost / 2)
        _admit(choice, sorted(chosen, key=lambda test: (not faults[test], -len(covers[test]), test)))

    def _costs(self, candidates: list[str]) -> list[float]:
        """Share the set-up of each fixture that is not yet paid for among its users."""
        facts = self._choice.facts
        paid = {fixture for test in self._choice.selected for fixture in facts[test].fixtures}
        num_users = Counter(fixture for test in candidates for fixture in facts[test].fixtures)
        return [
            facts[test].seconds
            + sum(
                seconds / num_users[key] for key, seconds in facts[test].fixtures.items() if key not in paid
            )
            for test in candidates
        ]

    def _uncovered(self, candidates: list[str]) -> tuple[dict[str, list[int]], dict[str, list[str]]]:
        choice = self._choice
        # What an edited test covered before the edit cannot be counted on.
        trusted = [choice.facts[test] for test in choice.selected if choice.facts[test].risk != EDITED]
        done = covered_statements(self._coverage, trusted)
        features = {feature for facts in trusted for feature in facts.features}
        found = {fault for test in choice.selected for fault in choice.faults.get(test, ())}
        caught = self._caught()
        numbers: dict[object, int] = {}
        by_part: dict[str, list[int]] = {}
        covers: dict[str, list[int]] = {}
        for test in candidates:
            facts = choice.facts[test]
            covers[test] = [numbers.setdefault(f, len(numbers)) for f in facts.features if f not in features]
            uncaught = (mutant for mutant in choice.mutants.get(test, ()) if mutant not in caught)
            covers[test] += [numbers.setdefault(("mutant", mutant), len(numbers)) for mutant in uncaught]
            for part in facts.covers:
                if part not in by_part:
                    by_part[part] = [
                        numbers.setdefault((function, bit), len(numbers))
                        for function, mask in self._coverage[part].items()
                        for bit in ones_of(mask & ~done.get(function, 0))
                    ]
                covers[test] += by_part[part]
        return covers, {t: [f for f in choice.faults.get(t, ()) if f not in found] for t in candidates}


def covered_statements(coverage: dict[str, dict[str, int]], tests: Iterable[Facts]) -> dict[str, int]:
    """Return, for each function, the mask of the statements that any of these tests ran."""
    masks: dict[str, int] = {}
    for part in {part for facts in tests for part in facts.covers}:
        for function, mask in coverage[part].items():
            masks[function] = masks.get(function, 0) | mask
    return masks
