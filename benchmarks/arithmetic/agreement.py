"""Each way of deciding against the dense twin, and each traced function against itself on plain integers."""

import math
from collections import Counter

from tqdm import tqdm

from benchmarks._runner import RESULTS, run_tasks
from pytest_qomino._core.errors import LimitError, Unfit
from pytest_qomino._questions.functions import ComputesFunction
from pytest_qomino._questions.planner import engines_for
from tests.twins.arithmetic import function_source
from tests.twins.boolean import asked, traced_and_plain


def _outcomes(seed):
    question, test = asked(seed)
    outcomes = {}
    for engine in engines_for(ComputesFunction):
        name = type(engine).__name__
        if name == "SingleInputs" and seed % 20:  # It is slow, and only passes inputs on.
            continue
        question.findings.was_tested = False
        try:
            found = engine.answer(question, math.inf).value
            test(found)
            outcomes[name] = "right pass" if found.comparison.fault is None else "right bug"
        except (Unfit, LimitError):
            outcomes[name] = "declined"
        except AssertionError:
            outcomes[name] = f"WRONG on the seed {seed}"
    return {"outcomes": outcomes}


def circuits(seeds):
    rows = run_tasks(_outcomes, [{"seed": seed} for seed in seeds], RESULTS / "arithmetic-circuits.jsonl")
    tally = Counter(pair for row in rows for pair in row["outcomes"].items())
    for (name, outcome), count in sorted(tally.items()):
        print(f"{name:<20}{outcome:<12}{count:>7,}")


def functions(seeds):
    tally = Counter()
    for seed in tqdm(seeds):
        try:
            traced, plain = traced_and_plain(seed)
        except Unfit as reason:
            tally[f"not traced: {reason}"] += 1
            continue
        tally["agree" if traced == plain else f"WRONG: {function_source(seed)}"] += 1
    for outcome, count in tally.most_common():
        print(f"{count:>7,} {outcome}")
