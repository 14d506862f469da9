"""What the report shows of a check that did not pass, bounded in size whatever the circuit."""

import heapq
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

from pytest_qomino._core.installed import is_installed
from pytest_qomino._core.judged import Judged
from pytest_qomino._core.message import finite
from pytest_qomino._core.verdict import Look, Verdict
from pytest_qomino._report.drawing import Excerpt
from pytest_qomino._report.suspects import gather_suspects

MAX_COUNTS = 12
MAX_LOOKS = 64
MAX_CALLERS = 10
MAX_LINES = 40
MAX_LINE_LENGTH = 1000


def gather_details(judged: Judged, root: Path) -> Callable[[], dict[str, Any]]:
    """Take now what the test may yet change, and return a function that does the slow rest.

    Most of the failures that Hypothesis meets are dropped before anyone calls it.
    """
    verdict, settings, places = judged.verdict, judged.settings, _calling_lines(root)
    excerpt = None if judged.circuit is None else Excerpt(judged.circuit)
    looks, suspects = verdict.looks[-MAX_LOOKS:], gather_suspects(judged, root)
    return lambda: {
        "place": places[0] if places else None,
        "callers": places[1:],
        "counterexample_text": _in_words(verdict.counterexample),
        "oracle": settings.oracle,
        "gamma": float(settings.gamma),
        "expected_bits": verdict.expected_bits,
        "undone": verdict.undone,
        "counts": _strongest_counts(verdict),
        "num_counted": int(sum(verdict.counts.values())),
        "num_bitstrings": len(verdict.counts),
        "looks": [_described(look) for look in looks],
        "num_looks": len(verdict.looks),
        "diagnosis": _bounded(verdict.diagnosis),
        "suspects": suspects(),
        "notes": _bounded(verdict.notes),
        "circuit": excerpt and excerpt.described(),
    }


def _in_words(counterexample: Mapping[str, int] | None) -> str | None:
    """JavaScript would round an integer of more than 53 bits."""
    if counterexample is None:
        return None
    return ", ".join(f"{register}={value}" for register, value in counterexample.items())


def _described(look: Look) -> dict[str, Any]:
    margins = {"margin": finite(look.margin), "needed_margin": finite(look.needed_margin)}
    return {"stage": look.stage, "shots": int(look.shots), "decision": look.decision, **margins}


def _bounded(lines: Sequence[str]) -> list[str]:
    """Return the start of `lines`, and of each line, marking what was cut."""
    kept = [
        line[:MAX_LINE_LENGTH] + "…" if len(line) > MAX_LINE_LENGTH else line for line in lines[:MAX_LINES]
    ]
    return [*kept, "…"] if len(lines) > MAX_LINES else kept


def _strongest_counts(verdict: Verdict) -> list[dict[str, Any]]:
    """Half of the rows are kept for expected outcomes, however rare they were."""
    counts = verdict.counts
    expected = dict.fromkeys(filter(None, (verdict.expected_bits, *verdict.expected_outcomes)))
    kept = list(expected)[: MAX_COUNTS // 2] if counts else []
    others = (bits for bits in counts if bits not in kept)
    shown = kept + heapq.nlargest(MAX_COUNTS - len(kept), others, key=counts.__getitem__)
    rows = [{"bits": bits, "count": int(counts.get(bits, 0)), "expected": bits in expected} for bits in shown]
    return sorted(rows, key=itemgetter("count"), reverse=True)


def _calling_lines(root: Path) -> list[str]:
    """Return the line that made the check, and then the lines that led there from the test or fixture."""
    places: list[str] = []
    for frame, line in traceback.walk_stack(sys._getframe()):
        package, file = str(frame.f_globals.get("__name__")).partition(".")[0], Path(frame.f_code.co_filename)
        if package == "_pytest":
            break
        is_in_project = file.is_relative_to(root) and not is_installed(file)
        if package != "pytest_qomino" and (is_in_project or not places):
            places.append(
                f"{file.relative_to(root).as_posix() if file.is_relative_to(root) else file.name}:{line}"
            )
    return list(dict.fromkeys(places))[: 1 + MAX_CALLERS]
