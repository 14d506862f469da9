"""Under GitHub Actions: put findings on the lines of a pull request, and keep users' text from being obeyed.

The runner takes a line of output for a command if it starts with ``::``, or holds ``##[`` anywhere. The rules
are those of ActionCommand.cs in actions/runner.
"""

import os
import re
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pytest

_MAX_OF_A_LEVEL = 10  # A step shows no more.
_MAX_MESSAGE_LENGTH = 4000  # The runner cuts one at 4,096.
_COMMAND = re.compile(r"(?:^|(?<=[\r\n]))(\s*:)(?=:)|(##)(?=\[)")
_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


class Annotation(NamedTuple):
    file: Path
    line: int
    title: str
    message: str


class _Command(str):
    """The one kind of text of ours that is written as it is."""

    __slots__ = ()


def defused(text: str) -> str:
    """Return the text with a space inside whatever would start a command."""
    return _COMMAND.sub(lambda found: f"{found[0]} ", text)


class Defuser:
    """Defuses what we write to the terminal, and what pytest writes there of a failed check."""

    def __init__(self) -> None:
        self._of_checks: set[str] = set()

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if not session.config.pluginmanager.has_plugin("terminalreporter"):
            return
        writer = session.config.get_terminal_writer()
        original = writer.write

        def write(msg: str, **markup: Any) -> None:
            if not isinstance(msg, _Command) and _COMMAND.search(msg) and self._is_ours(msg):
                msg = defused(msg)
            original(msg, **markup)

        writer.write = write  # type: ignore[method-assign]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed and getattr(report, "qomino_checks", None):
            lines = (line.removeprefix("E ").strip() for line in report.longreprtext.splitlines())
            self._of_checks.update(line for line in lines if _COMMAND.search(line))

    def _is_ours(self, text: str) -> bool:
        frames = traceback.walk_stack(sys._getframe(2))
        modules = (str(frame.f_globals.get("__name__")) for frame, _ in frames)
        is_written_by_us = any(module.startswith("pytest_qomino.") for module in modules)
        return is_written_by_us or any(line in text for line in self._of_checks)


def annotate(
    terminal: "pytest.TerminalReporter", level: Literal["error", "warning"], annotations: Sequence[Annotation]
) -> None:
    """Show the first annotations, and say how many more there are. Call it in `pytest_terminal_summary`."""
    if not terminal.config.pluginmanager.has_plugin("qomino-github") or hasattr(
        terminal.config, "workerinput"
    ):
        return
    placed = [(path, each) for each in annotations if (path := _in_repository(each.file))]
    for path, each in placed[:_MAX_OF_A_LEVEL]:
        terminal.write_line(_command(level, each.message, file=path, line=str(each.line), title=each.title))
    if (num_left := len(placed) - _MAX_OF_A_LEVEL) > 0:
        message = f"GitHub shows {_MAX_OF_A_LEVEL} lines. The log and --qomino-report have {num_left:,} more."
        terminal.write_line(_command("notice", message, title="qomino"))


def _command(level: str, message: str, **properties: str) -> _Command:
    listed = ",".join(f"{name}={value.translate(_PROPERTY_ESCAPES)}" for name, value in properties.items())
    return _Command(f"::{level} {listed}::{message[:_MAX_MESSAGE_LENGTH].translate(_MESSAGE_ESCAPES)}")


def _in_repository(file: Path) -> str | None:
    """The repository is the workspace, or a folder in it. Without git, a checkout has no ``.git``."""
    file = Path(os.path.realpath(file))
    folders = [folder for folder in file.parents if (folder / ".git").exists()]
    workspace = Path(os.path.realpath(os.environ.get("GITHUB_WORKSPACE", "")))
    if file.is_relative_to(workspace) and (workspace in folders or not folders):
        folders = [workspace]
    return file.relative_to(folders[0]).as_posix() if folders and file.is_file() else None
