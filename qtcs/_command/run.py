"""Carry out a parsed command. Results go to standard output, and all else to standard error."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from isingcore import UsageError
from isingcore.internal.files import read_text, write_atomically
from qtcs._api import pareto_front, select
from qtcs._command import report
from qtcs._command.arguments import SETTINGS
from qtcs._readers import read_records
from qtcs._suite import Suite, suite_of

EXAMPLE = Path(__file__).with_name("example.json")
_IMAGE_FORMATS = (".png", ".svg", ".pdf")


def run(arguments: Namespace) -> int:
    source = EXAMPLE if arguments.example else arguments.suite
    _check_outputs(arguments, source)
    records = read_records(source, arguments.junit)
    suite = suite_of(records)
    for message in records.warnings:
        print(f"qtcs: warning: {message}", file=sys.stderr)
    settings = {name: value for name in SETTINGS if (value := getattr(arguments, name)) is not None}
    settings["required"] = _required(arguments, suite)
    from tqdm import tqdm

    with tqdm(desc="Optimising", unit=" steps", delay=2, leave=False, disable=arguments.quiet or None) as bar:
        if arguments.command == "select":
            output, files, summary = _select(arguments, suite, settings, bar)
        else:
            output, files, summary = _front(arguments, suite, settings, bar, source)
    write_atomically(files)
    _print(output)
    if not arguments.quiet:
        notes = []
        if records.costs is None:
            notes.append("No costs were given, so each test costs 1; --junit adds durations.")
        print(summary, *notes, *(f"Wrote {path}." for path in files), sep="\n", file=sys.stderr)
    return 0


def _print(output: str) -> None:
    """An id with a character replaced would name no test, so none is."""
    try:
        print(output, end="", flush=True)
    except UnicodeEncodeError as error:
        raise UsageError(
            f"Standard output is in {error.encoding}, which lacks the character {output[error.start]!a} of "
            "a test's id. Write the ids to a file with -o, or set PYTHONUTF8=1."
        ) from None


_Outcome = tuple[str, dict[Path, str | bytes], str]  # Standard output, the files to write, and the summary.


def _select(arguments: Namespace, suite: Suite, settings: dict[str, Any], bar: Any) -> _Outcome:
    settings |= {"budget": arguments.budget, "fault_weight": arguments.fault_weight}
    selection = select(suite, **settings, on_step=bar.update)
    files: dict[Path, str | bytes] = {}
    if arguments.output:
        files[arguments.output] = report.id_lines(selection)
    if arguments.json:
        files[arguments.json] = report.selection_json(selection, settings)
    if not selection.selected:
        print("qtcs: warning: No test is selected. Given no ids, most runners run them all.", file=sys.stderr)
    return "" if arguments.output else report.id_lines(selection), files, report.summary(selection)


def _front(arguments: Namespace, suite: Suite, settings: dict[str, Any], bar: Any, source: Path) -> _Outcome:
    settings |= {"max_points": arguments.max_points}
    front = pareto_front(suite, **settings, on_step=bar.update)
    files: dict[Path, str | bytes] = {}
    if arguments.json:
        files[arguments.json] = report.front_json(suite, front, settings)
    if arguments.plot:
        from qtcs._command.plot import plot_front

        title = f"{source.name}: {len(front):,} selections by {arguments.method}"
        image_format = arguments.plot.suffix[1:].lower()
        files[arguments.plot] = plot_front(suite, front, title=title, image_format=image_format)
    summary = f"The front has {len(front):,} selections" + (
        "." if arguments.json else "; --json lists their tests."
    )
    return report.front_table(suite, front), files, summary


def _required(arguments: Namespace, suite: Suite) -> list[Any]:
    names = list(arguments.require)
    if arguments.require_from:
        names += filter(None, map(str.strip, read_text(arguments.require_from).splitlines()))
    by_text = {str(test): test for test in suite.ids}
    if len(by_text) < len(suite):
        twice = next(test for test in suite.ids if by_text[str(test)] != test)
        raise UsageError(f"The id {twice} stands once as a number and once as text. Rename one of them.")
    return [by_text.get(name, name) for name in names]


def _check_outputs(arguments: Namespace, source: Path) -> None:
    """Refuse before the work starts what would fail, or do harm, after it."""
    used = {path.resolve() for path in (source, *arguments.junit, arguments.require_from) if path}
    for flag in ("output", "json", "plot"):
        if path := getattr(arguments, flag, None):
            if path.resolve() in used:
                raise UsageError(f"--{flag} {path} would overwrite another file of this command. Rename it.")
            if str(path) == "-" or (path.exists() and not path.is_file()):
                raise UsageError(f"--{flag} {path} is not a regular file. Give the name of one.")
            if flag == "plot" and path.suffix.lower() not in _IMAGE_FORMATS:
                raise UsageError(f"--plot {path} has no known ending. Use {', '.join(_IMAGE_FORMATS)}.")
            used.add(path.resolve())
