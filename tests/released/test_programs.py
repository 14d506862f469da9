"""The programs that a release's manual showed still run, as they were or after an upgrade step."""

import functools
from pathlib import Path

import pytest

from tests.pages import run_page
from tests.released.programs import pages_of, program_of

ROOT = Path(__file__).parents[2]
STORED = Path(__file__).with_name("stored")
PINNED = [path.relative_to(STORED).as_posix() for path in sorted(STORED.glob("*/programs/*.txt"))]

UPGRADE_STEPS = {
    "0.2.0/programs/how-to-choose-an-expectation.txt": [
        (
            '"10": 20}, Distribution({"00": 0.5, "11": 0.5}))',
            '"10": 20}, Distribution({"00": 0.5, "11": 0.5}), max_device_error=0.1)',
        )
    ],
}
"""For a pinned program, pairs of old and new text. Each follows an upgrade step in CHANGELOG.md."""


@functools.cache
def todays_programs():
    return [program_of(page) for page in pages_of(ROOT)]


@pytest.mark.parametrize("name", PINNED)
def test_a_pinned_program_runs(name, tmp_path):
    """`tests/test_docs.py` runs today's pages, so what one of them starts with is not run again."""
    program = (STORED / name).read_text(encoding="utf-8")
    for old, new in UPGRADE_STEPS.get(name, ()):
        assert old in program
        program = program.replace(old, new)
    if not any(today.startswith(program) for today in todays_programs()):
        page = tmp_path / Path(name).name
        page.write_text(program, encoding="utf-8")
        run_page(page, tmp_path)


def test_a_program_keeps_its_exit_codes_and_tallies_but_not_its_wording(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("Prose.\n```text\nx\n```\n```console\n$ pytest  # fails\nE  BUG\n... 1 failed ...\n```\n")
    assert program_of(page) == "```console\n$ pytest  # fails\n... 1 failed ...\n```\n\n"
