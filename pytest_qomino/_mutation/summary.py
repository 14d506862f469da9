"""Say what became of the mutants: as JSON values, and as lines for the terminal."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pytest_qomino._core.message import first_few, plural
from pytest_qomino._mutation.mutants import STATUSES, Mutant, MutantResult, score

FORMAT_VERSION = 1
_MAX_SURVIVORS_LISTED = 60
_MAX_TESTS_NAMED = 3
_MAX_FILES_NAMED = 20
_WHY_LEFT_OUT = {
    "failed": "failed without any mutant",
    "flaky": "failed in some runs without any mutant",
    "fails": "failed when run again without any mutant and without hardware",
    "unavailable": "needed the network, a device, another program or a refused write, or was not collected",
}

Report = dict[str, Any]


def describe(
    results: Mapping[Mutant, MutantResult],
    sources: Mapping[str, str],
    left_out: Mapping[str, str],
    unmutated: Sequence[str] = (),
) -> Report:
    """`results` are in the order of the source. `left_out` gives a key of `_WHY_LEFT_OUT` for each test.

    `unmutated` are the files that handle circuits, but have no mutant.
    """
    mutants = [_entry(mutant, result) for mutant, result in results.items()]
    by_path = defaultdict(list)
    for mutant in mutants:
        by_path[mutant["path"]].append(mutant)
    return {
        "format_version": FORMAT_VERSION,
        **_tally(mutants),
        "files": [{"path": path, **_tally(own), "source": sources[path]} for path, own in by_path.items()],
        "mutants": mutants,
        "left_out": [{"test": test, "reason": _WHY_LEFT_OUT[why]} for test, why in sorted(left_out.items())],
        "files_without_mutants": list(unmutated),
        "notes": [*_unmutated_notes(unmutated), *_left_out_notes(left_out)],
    }


def percent(value: float | None) -> str:
    """Round down, so that no score looks as if it reached a limit that it missed."""
    return "none" if value is None else f"{math.floor(round(value * 10, 6)) / 10:g}%"


def lines(report: Report, *, lists_all: bool) -> Iterator[str]:
    """Yield the survivors, the timeouts, and then the score by file."""
    survivors = [mutant for mutant in report["mutants"] if mutant["status"] == "survived"]
    listed = survivors if lists_all else survivors[:_MAX_SURVIVORS_LISTED]
    groups = defaultdict(list)
    for mutant in listed:
        advice = mutant["check"] or mutant["id"], mutant["circuit"] or mutant["test"]
        groups[mutant["path"], advice].append(mutant)
    # Advice is about all the lines above it, so the survivors without any come last.
    for group in sorted(groups.values(), key=lambda group: not any(_advice(group))):
        yield from (_headline(mutant) for mutant in group)
        yield from (f"    {line}" for line in _advice(group))
    if len(listed) < len(survivors):
        yield f"and {len(survivors) - len(listed):,} more survivors, which -v or --qomino-report lists"
    if any(mutant["check"] for mutant in listed):
        yield "A suggested check holds what the code does now. Make sure that is right before you paste it."
    timeouts = [mutant for mutant in report["mutants"] if mutant["status"] == "timeout"]
    for mutant in timeouts:
        yield _headline(mutant)
        yield f"    {', '.join(mutant['killed_by'])}: {mutant['note']}"
    if survivors or timeouts:
        yield ""
    if report["mutants"]:
        yield from _table(report)


def lines_for_one(mutant: Report) -> Iterator[str]:
    yield _headline(mutant)
    yield from (f"    caught by {test}" for test in mutant["killed_by"])
    yield from (f"    {line}" for line in _advice([mutant]))


def survivors_by_line(report: Report) -> Iterator[tuple[str, int, str, str]]:
    """Yield the path, the line, a title and the details for each line that has survivors."""
    by_line = defaultdict(list)
    for mutant in report["mutants"]:
        if mutant["status"] == "survived":
            by_line[mutant["path"], mutant["line"]].append(mutant)
    for (path, line), survivors in by_line.items():
        details = [f"No test notices {mutant['change']} [{mutant['id']}]" for mutant in survivors]
        details += _advice([next((mutant for mutant in survivors if mutant["check"]), survivors[0])])
        yield path, line, f"{plural(len(survivors), 'mutant')} survived", "\n".join(details)


def _entry(mutant: Mutant, result: MutantResult) -> Report:
    return {
        "id": mutant.id,
        "path": mutant.statement.path,
        "line": mutant.site.line,
        "column": mutant.site.column,
        "end": list(mutant.site.end),
        "kind": mutant.change.kind,
        "change": mutant.words,
        "status": result.status,
        "killed_by": list(result.killed_by),
        "note": result.note or None,
        **(dict.fromkeys(("test", "circuit", "input", "check")) | (result.evidence or {})),
    }


def _tally(mutants: list[Report]) -> Report:
    counts = Counter(mutant["status"] for mutant in mutants)
    return {"score": score(counts.elements()), "num_mutants": {status: counts[status] for status in STATUSES}}


def _headline(mutant: Report) -> str:
    return f"{mutant['status'].upper()} {mutant['path']}:{mutant['line']} {mutant['change']} [{mutant['id']}]"


def _advice(group: list[Report]) -> Iterator[str]:
    first = group[0]
    for mutant in group:
        yield from (mutant["note"] or "").splitlines()
    circuit = first["circuit"] or f"a circuit of {first['test'] or 'an import'}"
    sentences = []
    if first["input"] is not None:
        sentences.append(
            f"The input {first['input']} shows {'it' if len(group) == 1 else 'them'} in {circuit}."
        )
    if first["check"]:
        sentences.append("This check would notice:")
    if sentences:
        yield " ".join(sentences)
    yield from (f"    {line}" for line in (first["check"] or "").splitlines())


def _table(report: Report) -> Iterator[str]:
    rows = [["file", "score", *STATUSES]]
    total: Report = report | {"path": "total"}
    for row in (*report["files"], total):
        rows.append([row["path"], percent(row["score"]), *(f"{n:,}" for n in row["num_mutants"].values())])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])


def _unmutated_notes(paths: Sequence[str]) -> Iterator[str]:
    if paths:
        which = "handles circuits, but has" if len(paths) == 1 else "handle circuits, but have"
        names = ", ".join(paths[:_MAX_FILES_NAMED])
        if len(paths) > _MAX_FILES_NAMED:
            names += f" and {len(paths) - _MAX_FILES_NAMED:,} more, which --qomino-report lists"
        yield f"The score leaves out {plural(len(paths), 'file')} that {which} no mutant: {names}."


def _left_out_notes(left_out: Mapping[str, str]) -> Iterator[str]:
    for why, text in _WHY_LEFT_OUT.items():
        if tests := sorted(test for test in left_out if left_out[test] == why):
            yield f"Left out {plural(len(tests), 'test')} that {text}: {first_few(tests, _MAX_TESTS_NAMED)}."
