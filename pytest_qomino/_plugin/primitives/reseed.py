"""`--qomino-reseed N`: after the tests, run each that passed on shots under N other seeds.

`--qomino-replay-seed SEED` runs the tests under one of those.
"""

import contextlib
from collections.abc import Generator, Iterator
from typing import Any, Literal, TypedDict

import pytest

from pytest_qomino._core.message import plural
from pytest_qomino._plugin import options
from pytest_qomino._plugin.checks import Checks
from pytest_qomino._plugin.hypothesis_internals import make_repeatable
from pytest_qomino._plugin.primitives.seeding import Reseeding, patch_simulators, seed_from
from pytest_qomino._plugin.report_keys import ReportKey, add_to_report

_REPORTING_HOOKS = (
    "pytest_runtest_logstart", "pytest_runtest_logreport", "pytest_runtest_logfinish",
    "pytest_exception_interact", "pytest_warning_recorded",
)  # fmt: skip
_MAX_REASON = 150
_OTHER_CAUSES = {
    "always": "It also fails when it runs again with its own seeds, so the seeds are not the cause.",
    "unsteady": "It passed when that seed was tried again, so something other than the shots is random.",
}


class Reruns(TypedDict):
    """A test's reruns, in built-in types for xdist. `seed` is the first under which it failed."""

    test: str
    num_failed: int
    cause: Literal["seed", "always", "unsteady"]
    seed: int
    replaced: list[list[int]]
    reason: str
    replay: str


def register(config: pytest.Config, scope: Checks) -> None:
    """Refuse the flags that do not go with reseeding, and start it."""
    flags = config.option
    if options.asks_for_history(flags) or flags.qomino_dry_run or flags.qomino_allow_hardware:
        raise pytest.UsageError(
            "Reseeding runs tests under seeds that are not their own, so it cannot record, select, mutate or"
            " use real devices. Give it a run of its own."
        )
    if flags.qomino_reseed is not None and flags.qomino_replay_seed is not None:
        raise pytest.UsageError("--qomino-replay-seed repeats one run of --qomino-reseed. Give one of them.")
    if flags.qomino_reseed is not None:
        plugin: Seeds = Reseed(config, scope, _whole(flags.qomino_reseed, "--qomino-reseed"))
    else:
        plugin = ReplaySeed(config, scope, _whole(flags.qomino_replay_seed, "--qomino-replay-seed"))
    config.pluginmanager.register(plugin, "qomino-reseed")


def _whole(given: str, flag: str) -> int:
    if not given.strip().isdecimal() or not int(given):
        raise pytest.UsageError(f"{flag} {given!r} is not allowed. Give a whole number from 1.")
    return int(given)


class Seeds:
    """Stands between the tests and every seed of their shots."""

    def __init__(self, config: pytest.Config, scope: Checks) -> None:
        self._config, self._scope = config, scope
        self._reseeding: Reseeding | None = None
        patch = pytest.MonkeyPatch()
        config.add_cleanup(patch.undo)
        patch_simulators(patch, self._on_shots)
        patch.setattr(scope, "reseeded", self._on_shots)

    def _on_shots(self, seed: Any) -> Any:
        if turns := self._scope.turns():
            turns[-1].note_shots()
        return seed if self._reseeding is None else self._reseeding.replacement(seed)


class ReplaySeed(Seeds):
    def __init__(self, config: pytest.Config, scope: Checks, seed: int) -> None:
        super().__init__(config, scope)
        self._seed = seed

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._reseeding = Reseeding(self._seed)
        make_repeatable(item)


class Reseed(Seeds):
    """Under xdist each worker reruns its own tests, and hands its findings over at its end."""

    def __init__(self, config: pytest.Config, scope: Checks, num_seeds: int) -> None:
        super().__init__(config, scope)
        self._num_seeds = num_seeds
        self._candidates: dict[pytest.Item, bool] = {}  # With whether a shared fixture of theirs drew shots.
        self._doctest_globals: dict[pytest.Item, dict[str, Any]] = {}
        self._not_passed: set[str] = set()
        self._failures: list[str] | None = None  # Of the rerun in progress.
        self._findings: list[Reruns] = []
        self._num_rerun = 0
        self._is_complete = self._has_lost_worker = False
        add_to_report(config, ReportKey("reseeding", lambda _: self._described()))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        """A doctest forgets its module's names once it has run."""
        if isinstance(item, pytest.DoctestItem):
            names = self._doctest_globals.setdefault(item, dict(item.dtest.globs))
            item.dtest.globs.update(names)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        report = yield
        if self._failures is None and call.when == "call":
            turns = self._scope.turns()
            if any(turn.has_drawn_shots for turn in turns):
                self._candidates[item] = any(turn.has_drawn_shots and turn.is_shared for turn in turns)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._failures is None:
            if not report.passed or hasattr(report, "wasxfail"):
                self._not_passed.add(report.nodeid)
        elif report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            self._failures.append(str(crash.message if crash else report.longrepr).strip().partition("\n")[0])

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        result = yield
        items = [item for item in self._candidates if item.nodeid not in self._not_passed]
        with self._unreported():
            for item, following in zip(items, [*items[1:], None], strict=False):
                self._show_progress(len(items))
                self._rerun(item, following)
                self._num_rerun += 1
        self._is_complete = True
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput["qomino_reseed"] = (self._num_rerun, self._findings)
        return result

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if (output := getattr(node, "workeroutput", {}).get("qomino_reseed")) is None:
            self._has_lost_worker = True
        else:
            self._num_rerun += output[0]
            self._findings += output[1]

    @contextlib.contextmanager
    def _unreported(self) -> Iterator[None]:
        """Let only this plugin hear of the reruns, which are no results of the run."""
        manager = self._config.pluginmanager
        others = [plugin for plugin in manager.get_plugins() if plugin is not self]
        with pytest.MonkeyPatch.context() as patch:
            for name in _REPORTING_HOOKS:
                caller = manager.subset_hook_caller(name, remove_plugins=others)
                for hooks in (self._config.hook, manager.hook):
                    patch.setattr(hooks, name, caller)
            yield

    def _show_progress(self, total: int) -> None:
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if terminal is None or hasattr(self._config, "workerinput"):
            return
        if not self._num_rerun:
            terminal.write(f"\n\nqomino: reseeding {plural(total, 'test')} ")
        terminal.write(".", flush=True)

    def _rerun(self, item: pytest.Item, following: pytest.Item | None) -> None:
        make_repeatable(item)
        # A shared fixture that drew shots is set up afresh for each seed, and the others are kept.
        is_shared = self._candidates[item]
        between = None if is_shared else item.parent
        last = None if is_shared or following is None or self._candidates[following] else following
        seeds = [seed_from(self._scope.settings({}).seed, number) for number in range(self._num_seeds)]
        failed: list[tuple[Reseeding, str]] = []
        for seed in seeds:
            reseeding = Reseeding(seed)
            if failures := self._run(item, reseeding, last if seed == seeds[-1] else between):
                failed.append((reseeding, failures[0]))
        if failed:
            self._findings.append(self._finding(item, failed, last))

    def _finding(
        self, item: pytest.Item, failed: list[tuple[Reseeding, str]], last: pytest.Item | None
    ) -> Reruns:
        first, reason = failed[0]
        cause: Literal["seed", "always", "unsteady"] = "seed"
        if len(failed) == self._num_seeds and self._run(item, None, last):
            cause = "always"
        elif not self._run(item, Reseeding(first.seed), last):
            cause = "unsteady"
        return Reruns(
            test=item.nodeid,
            num_failed=len(failed),
            cause=cause,
            seed=first.seed,
            replaced=[[old, new] for old, new in first.numbers.items()],
            reason=reason[:_MAX_REASON],
            replay=f"{self._scope.replay_of(item)} --qomino-replay-seed {first.seed}",
        )

    def _run(self, item: pytest.Item, reseeding: Reseeding | None, following: Any) -> list[str]:
        """Run `item`, tear down what `following` does not need, and return how it failed."""
        failures: list[str] = []
        self._reseeding, self._failures = reseeding, failures
        try:
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        finally:
            self._reseeding = self._failures = None
        return failures

    def _described(self) -> dict[str, Any]:
        return {
            "num_seeds": self._num_seeds,
            "num_tests": self._num_rerun,
            "is_complete": self._is_complete and not self._has_lost_worker,
            "tests": sorted(self._findings, key=lambda finding: (-finding["num_failed"], finding["test"])),
        }

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        write, described = terminalreporter.line, self._described()
        terminalreporter.section("qomino reseed")
        if not described["is_complete"]:
            write("The run stopped early, so not every test was reseeded.", yellow=True)
        lucky = sum(finding["cause"] == "seed" for finding in self._findings)
        write(
            f"{plural(self._num_rerun, 'test')} passed on shots, and ran again under"
            f" {plural(self._num_seeds, 'other seed')}: {lucky:,} passed by luck."
        )
        for finding in described["tests"]:
            failed, tried = finding["num_failed"], self._num_seeds
            share = f"{failed:,} of {tried:,} seeds ({failed / tried:.0%})"
            label = "LUCKY" if finding["cause"] == "seed" else "UNSTEADY"
            write(f"{label} {finding['test']}: fails under {share}", yellow=True)
            write(f"  {_seeds_in_words(finding)}: {finding['reason']}")
            write(f"  {_OTHER_CAUSES.get(finding['cause']) or 'Replay: ' + finding['replay']}")


def _seeds_in_words(finding: Reruns) -> str:
    changes = [f"{new} in place of {old}" for old, new in finding["replaced"]]
    return f"With the seed {' and '.join(changes) or finding['seed']}"
