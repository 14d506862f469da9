"""What a run did with snapshots: which it stored, which no test used, and the summary of both."""

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from pytest_qomino._core.errors import UsageError
from pytest_qomino._core.message import plural
from pytest_qomino._core.snapshots import FLAG, SUFFIX, Shelf, file_word, folder_of, read_file
from pytest_qomino._plugin.replay import names_of
from pytest_qomino._plugin.several_devices import name_without_device

_MAX_LISTED = 20


def name_of(item: pytest.Item) -> str:
    """Return a test's name within its file. Its repeats on several devices have one name."""
    return "::".join([*names_of(item)[:-1], name_without_device(item)])


class Ledger:
    """Its `facts` are sets of built-in values, which xdist can send, and which add up over workers.

    - "used": Files that a check read.
    - "stored": (file, what changed), and "withheld": files that a failed test did not replace.
    - "owned": (file, a test that has its name), and "whole": tests that passed with nothing skipped.
    - "ownerless": (file, its test file) where no test has its name.
    - "partial": It is not empty if tests were deselected.
    """

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        names = ("used", "stored", "withheld", "owned", "whole", "ownerless", "partial")
        self.facts: dict[str, set[Any]] = {name: set() for name in names}
        self.cost_changes: set[tuple[str, str]] = set()
        self._unused: list[str] = []
        self._doubtful: list[str] = []
        self._removed: list[str] = []

    def add(self, facts: dict[str, set[Any]]) -> None:
        """Take in a worker's."""
        for name, values in facts.items():
            self.facts[name] |= values

    def store(self, shelf: Shelf, *, has_failed: bool) -> str | None:
        """Write what a test has left, and return what went wrong. A test that failed replaces nothing."""
        self.facts["used"].update(map(str, shelf.used))
        changes = {path: change for path, change in shelf.changes.items() if change is not None}
        if has_failed:
            self.facts["withheld"].update(str(path) for path, change in changes.items() if change.news)
            changes = {path: change for path, change in changes.items() if not change.news}
        if not changes:
            return None
        import isingcore
        from isingcore.internal.files import write_atomically

        try:
            write_atomically({path: shelf.text_of(change) for path, change in changes.items()})
        except isingcore.UsageError as error:
            return f"The snapshot was not stored. {str(error).removesuffix(' Choose another path.')}"
        self.facts["stored"].update((str(path), change.news) for path, change in changes.items())
        return None

    def survey(
        self,
        folders: Iterable[Path],
        collectors: Sequence[pytest.Collector],
        uncollected: Collection[str],
        items: Sequence[pytest.Item],
        whole: Collection[str],
        session: pytest.Session,
    ) -> None:
        """Find the test of each file in `folders`. `items` are all that were collected, deselected or not."""
        config, facts = self._config, self.facts
        is_narrowed = config.getoption("lf", False) or any("::" in argument for argument in config.args)
        if is_narrowed or len(session.items) < len(items):
            facts["partial"].add(True)
        files = {one.path for one in collectors if isinstance(one, pytest.File)}
        broken = {one.path for one in collectors if one.nodeid in uncollected}
        tests: dict[Path, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for item in items:
            tests[item.path][file_word(name_of(item))].append(item.nodeid)
        for test_file in files:
            for path in folder_of(test_file).glob(f"*{SUFFIX}"):
                owners = tests[test_file].get(path.name.partition(".")[0], [])
                facts["owned"].update((str(path), test) for test in owners)
                facts["whole"].update(test for test in owners if test in whole)
                if not owners and not is_narrowed and test_file not in broken:
                    facts["ownerless"].add((str(path), str(test_file)))
        facts["ownerless"].update((str(path), "") for path in self._without_test_file(folders))

    def _without_test_file(self, folders: Iterable[Path]) -> Iterator[Path]:
        start = self._config.invocation_params.dir
        named = [Path(os.path.abspath(start / argument)) for argument in self._config.args]
        for folder in folders:
            if any(map(folder.is_relative_to, named)):
                for path in folder.glob(f"*/*{SUFFIX}"):
                    stem = folder.parent / path.parent.name
                    if not stem.is_file() and not Path(f"{stem}.py").exists():
                        yield path

    def settle_unused(self, session: pytest.Session) -> None:
        """Find the unused files. An update that ran every test without a failure removes the sure ones."""
        facts = self.facts
        in_use = facts["used"] | {path for path, test in facts["owned"] if test not in facts["whole"]}
        may_remove = self._config.option.qomino_update_snapshots and not facts["partial"]
        may_remove &= session.exitstatus == pytest.ExitCode.OK
        candidates = {path: "" for path, _ in facts["owned"]} | dict(facts["ownerless"])
        for path in sorted(candidates.keys() - in_use):
            if not _is_surely_unused(Path(path), candidates[path]):
                self._doubtful.append(path)
            elif may_remove and _remove(Path(path)):
                self._removed.append(path)
            else:
                self._unused.append(path)

    def write_summary(self, terminal: Any) -> None:
        stored = sorted(self.facts["stored"])
        groups = {
            "{} passed at another cost:": [
                f"{test}: same behaviour; {change}" for test, change in sorted(self.cost_changes)
            ],
            "{} stored:": [self._shown(path) for path, news in stored if not news],
            "{} replaced:": [f"{self._shown(path)}: {news}" for path, news in stored if news],
            "{} not replaced, since the test failed or is expected to:": [
                self._shown(path) for path in sorted(self.facts["withheld"])
            ],
            "{} unused, and removed:": list(map(self._shown, self._removed)),
            f"{{}} unused. A whole, passing run with {FLAG} removes such files:": [
                self._shown(path) for path in self._unused
            ],
            "{} unused in this run, but perhaps not in another. Delete what you do not need:": [
                self._shown(path) for path in self._doubtful
            ],
        }
        if any(groups.values()):
            terminal.section("qomino snapshots")
        for heading, lines in groups.items():
            if lines:
                terminal.line(heading.format(plural(len(lines), "snapshot")))
            most = len(lines) if self._config.get_verbosity() > 0 else _MAX_LISTED
            for line in lines[:most]:
                terminal.line(f"  {line}")
            if len(lines) > most:
                terminal.line(f"  and {len(lines) - most:,} more, which -v lists")

    def _shown(self, file: str) -> str:
        path, start = Path(file), self._config.invocation_params.dir
        return str(path.relative_to(start) if path.is_relative_to(start) else path)


def _is_surely_unused(path: Path, test_file: str) -> bool:
    """`test_file` is given where no test has the file's name.

    If the function is still there, another platform or flag may give it those parameters. A file that is
    damaged is left alone.
    """
    try:
        contents = read_file(path)
        if contents is None or not test_file:
            return contents is not None
        source = Path(test_file).read_text(encoding="utf-8", errors="replace")
    except (UsageError, OSError):
        return False
    # A test that is inherited or generated does not stand in the source, but its class does.
    outermost = re.split(r"::|\[", contents.test)[0]
    return outermost.isidentifier() and not re.search(rf"\b{outermost}\b", source)


def _remove(path: Path) -> bool:
    with contextlib.suppress(OSError):
        path.unlink()
        path.parent.rmdir()  # Each goes only if it is empty.
        path.parent.parent.rmdir()
    return not path.exists()
