"""Run the checks of one faulty source file, and rank its lines: as `--qomino-locate` does, and by Ochiai."""

import math
import sys
import time
import types

from benchmarks.locate.applying import failed_repairs, findings_kept
from pytest_qomino import UsageError, check
from pytest_qomino._gate_calls.recording import recording
from pytest_qomino._suspects.ranking import Ranking, votes_of

FILE = "<faulty>"


def loaded(source):
    module = types.ModuleType("faulty")
    exec(compile(source, FILE, "exec"), vars(module))
    return module


def fails_by_verdict(cases):
    """Tell whether some check finds a bug, and none raises. A traceback would name its line already."""
    try:
        verdicts = [check(circuit, expected, **more) for circuit, expected, more in (c() for c in cases)]
        return not all(verdicts)
    except (Exception, UsageError):
        return False


def ranked(cases, right, file=FILE):
    """Return how soon each ranking reaches a `right` line, and what the searches cost and claimed."""
    ranking, spectra, seconds, repairs, failures, alone = Ranking(), [], [], 0, 0, []
    for number, case in enumerate(cases):
        with recording(lambda name: "" if name == file else None):
            (circuit, expected, settings), covered = _covering(case, file)
        verdict = check(circuit, expected, **settings)
        spectra.append((covered, verdict.passed))
        if verdict.passed:
            continue
        with findings_kept() as kept:
            start = time.process_time()
            suspects = verdict.suspects
            seconds.append(time.process_time() - start)
        ranking.add(str(number), votes_of(suspects))
        alone.append(_rank([suspect.place for suspect in suspects], right))
        repairs += sum(suspect.is_repair for suspect in suspects)
        failures += failed_repairs(kept[0], expected, settings)
    return {
        "rank": _rank([line.place for line in ranking.best()], right),
        "ranks_alone": alone,
        "ochiai": [_ochiai_chance(spectra, right, top) for top in (1, 3)],
        "seconds": seconds,
        "repairs": repairs,
        "failed_repairs": failures,
    }


def table(groups):
    """Return a Markdown table with a row for each named list of results."""
    lines = [
        "| | Faults | First | In the first three | Ochiai, first | Ochiai, first three |",
        "|---" * 6 + "|",
    ]
    for name, rows in groups.items():
        ours = [sum(0 < row["rank"] <= top for row in rows) for top in (1, 3)]
        theirs = [sum(row["ochiai"][index] for row in rows) for index in (0, 1)]
        if rows:
            lines.append(
                f"| {name} | {len(rows)} | "
                + " | ".join(f"{n / len(rows):.0%}" for n in ours + theirs)
                + " |"
            )
    return "\n".join(lines)


def totals(rows):
    seconds = sorted(value for row in rows for value in row["seconds"])
    alone = [rank for row in rows for rank in row["ranks_alone"]]
    first, three = (sum(0 < rank <= top for rank in alone) / len(alone) for top in (1, 3))
    return (
        f"Each of the {len(alone)} failed checks alone: first {first:.0%}, in the first three {three:.0%}.\n"
        f"CPU seconds of a search: median {seconds[len(seconds) // 2]:.2f}, most {seconds[-1]:.2f}.\n"
        f"Stated repairs: {sum(row['repairs'] for row in rows)};"
        f" failed when applied: {sum(row['failed_repairs'] for row in rows)}."
    )


def _rank(places, right):
    """Return the position of the first right line, from 1; or 0."""
    return next((i for i, place in enumerate(places, 1) if place and int(place[1:]) in right), 0)


def _covering(case, file):
    covered = set()

    def trace(frame, event, _):
        if frame.f_code.co_filename != file:
            return None
        if event == "line":
            covered.add(frame.f_lineno)
        return trace

    sys.settrace(trace)
    try:
        return case(), covered
    finally:
        sys.settrace(None)


def _ochiai_chance(spectra, right, top):
    """Return the chance that a right line is among the first `top`, with ties broken at random."""
    failed = sum(not passed for _, passed in spectra)
    scores = {}
    for line in set().union(*(covered for covered, _ in spectra)):
        outcomes = [passed for covered, passed in spectra if line in covered]
        scores[line] = round(outcomes.count(False) / math.sqrt(failed * len(outcomes)), 9)
    best = max((scores[line] for line in right if line in scores), default=0)
    tied = [line for line, score in scores.items() if score == best]
    room = min(len(tied), top - sum(score > best for score in scores.values()))
    if not best or room <= 0:
        return 0.0
    return 1 - math.comb(len(set(tied) - right), room) / math.comb(len(tied), room)
