"""Each way of deciding against the dense twin, and each traced function against itself on plain integers."""

import math
from collections import Counter

from pytest_qomino._core.errors import LimitError, Unfit
from pytest_qomino._questions.functions import ComputesFunction
from pytest_qomino._questions.planner import engines_for
from tests.twins.arithmetic import function_source
from tests.twins.boolean import asked, traced_and_plain


def circuits(seeds):
    tally = Counter()
    for seed in seeds:
        question, test = asked(seed)
        for engine in engines_for(ComputesFunction):
            name = type(engine).__name__
            if name == "SingleInputs" and seed % 20:  # It is slow, and only passes inputs on.
                continue
            question.findings.was_tested = False
            try:
                found = engine.answer(question, math.inf).value
                test(found)
                tally[name, "right pass" if found.comparison.fault is None else "right bug"] += 1
            except (Unfit, LimitError):
                tally[name, "declined"] += 1
            except AssertionError:
                tally[name, "WRONG"] += 1
                print(f"{name} is wrong on the seed {seed}")
    for (name, outcome), count in sorted(tally.items()):
        print(f"{name:<20}{outcome:<12}{count:>7,}")


def functions(seeds):
    tally = Counter()
    for seed in seeds:
        try:
            traced, plain = traced_and_plain(seed)
        except Unfit as reason:
            tally[f"not traced: {reason}"] += 1
            continue
        tally["agree" if traced == plain else f"WRONG: {function_source(seed)}"] += 1
    for outcome, count in tally.most_common():
        print(f"{count:>7,} {outcome}")
