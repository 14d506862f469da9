"""The scope of a pytest run, and the hooks that follow its tests. What only checks need is imported late."""

import contextlib
import os
import sys
from collections.abc import Generator, Mapping
from typing import TYPE_CHECKING, Any

import pytest

from pytest_qomino._core.errors import UsageError
from pytest_qomino._core.scope import Scope, entered
from pytest_qomino._core.settings import IDEAL, devices_of, overridden
from pytest_qomino._plugin import options

if TYPE_CHECKING:
    from pytest_qomino._core.judged import Judged
    from pytest_qomino._core.turns import Turn
    from pytest_qomino._plugin.item_checks import ItemChecks
    from pytest_qomino._plugin.summary import Summary
    from pytest_qomino._plugin.turns import Turns


class Checks(Scope):
    """The scope of a pytest run.

    The hooks that surround users' code are `hookwrapper`s, which unlike `wrapper`s stay out of tracebacks.
    """

    how_to_allow_hardware = "Pass --qomino-allow-hardware to run it."

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._flags, self._ini = options.flag_settings(config), options.ini_settings(config)
        worker = getattr(config, "workerinput", {})
        self._random_seed: int = worker.get("qomino_random_seed", int.from_bytes(os.urandom(4)))
        cap, num_workers = options.max_hardware_shots(config), worker.get("workercount", 1)
        if config.getoption("qomino_allow_hardware"):
            from pytest_qomino._core.hardware import HardwareAllowance

            how_to_raise = "Raise --qomino-max-hardware-shots."
            if num_workers > 1:
                how_to_raise += f" Each of the {num_workers} xdist workers has an equal part of it."
            self.hardware = HardwareAllowance(cap // num_workers, how_to_raise)
            if worker.get("qomino_worker_number", 0) >= num_workers:
                self.hardware = HardwareAllowance(
                    0, "This xdist worker replaces a crashed one, which may have spent its part of the cap."
                )
        self._num_workers_started = 0
        self._item: pytest.Item | None = None
        self._collected_file = ""
        self._shared_fixtures: list[pytest.FixtureRequest] = []  # Those being set up or torn down.
        self._turns: Turns | None = None
        self.is_in_test_body = self._has_failed = self._has_drawn_seed = False
        self._checks: ItemChecks | None = None
        self._summary: Summary | None = None
        stack = contextlib.ExitStack()
        stack.enter_context(entered(self))
        config.add_cleanup(stack.close)
        self._terminal: int | None = None
        with contextlib.suppress(OSError):  # Now, unlike during a test, it is not captured.
            self._terminal = os.dup(2)
            stack.callback(os.close, self._terminal)

    @property
    def names_a_device(self) -> bool:
        """Whether the flags or the ini file do."""
        return (self._ini | self._flags).get("backend", IDEAL) != IDEAL

    def inherited(self) -> Mapping[str, Any]:
        values = self._settings_of(self.node)
        if len(devices_of(values.get("backend"))) == 1:
            return values
        from pytest_qomino._plugin.several_devices import for_node

        return for_node(values, self.node)

    @property
    def node(self) -> Any:
        """The current test, or what a shared fixture that is being set up or torn down belongs to."""
        return self._shared_fixtures[-1].node if self._shared_fixtures else self._item

    def _settings_of(self, node: Any) -> Mapping[str, Any]:
        """Return what the run and the markers set for `node`. That may name several devices."""
        if node is None or not any(marker.name in options.MARKERS for marker in node.iter_markers()):
            return overridden(self._ini, self._flags)
        from pytest_qomino._plugin.markers import settings_of

        return settings_of(node, self._ini, self._flags)

    def random_seed(self) -> int:
        seed = self._flags.get("seed")
        self._has_drawn_seed = not isinstance(seed, int)
        return seed if isinstance(seed, int) else self._random_seed

    def turns(self) -> list["Turn"]:
        if self._turns is None:
            from pytest_qomino._plugin.turns import Turns

            self._turns = Turns()
        shared = self._shared_fixtures[-1] if self._shared_fixtures else None
        return self._turns.current(self._item, shared, self._collected_file)

    def record(self, judged: "Judged") -> None:
        if self._item is None:
            return
        from pytest_qomino._plugin.item_checks import ItemChecks

        self._checks = self._checks or ItemChecks(self._item)
        compared, backend = None, self._settings_of(self.node).get("backend")
        meets_device = judged.circuit is not None and self.foresee is None  # A dry run sends nothing.
        if len(devices_of(backend)) > 1 and meets_device:
            from pytest_qomino._plugin.several_devices import place_of_check

            compared = place_of_check(judged.settings.backend, backend, self.node, self._item)
        self._checks.add(judged, None if judged.verdict.passed else self.replay(judged), compared)

    def say(self, progress: str) -> None:
        if self._terminal is not None:
            where = f"{self._item.nodeid}: " if self._item else ""
            os.write(self._terminal, f"\nqomino: {where}{progress}".encode(errors="replace") + b" ")

    def replay(self, judged: "Judged") -> str | None:
        if self._item is None:
            return None
        if self._turns is not None and any(
            turn.has_drawn_shots for turn in self._turns.shared_by(self._item)
        ):
            return self.replay_of(self._item)
        # What the call itself names, it will name again. As a flag, that would move the test's other checks.
        seed = self._random_seed if judged.settings.seed == self._random_seed else self.settings({}).seed
        devices = self._settings_of(self.node).get("backend", IDEAL)  # All of them, or the id would change.
        backend = {"backend": devices} if isinstance(devices, str) else {}
        others = {name: value for name, value in self._flags.items() if name != "seed"}
        return self._command(self._item, others | backend | {"seed": seed})

    def replay_of(self, item: pytest.Item) -> str:
        """Return the command that runs `item` alone. As flags, its markers would move its shared fixtures."""
        settings = self.run_settings()
        if self._settings_of(item).get("seed") == "random":
            settings["seed"] = self._random_seed
        return self._command(item, settings)

    def _command(self, item: pytest.Item, settings: Mapping[str, Any]) -> str:
        from pytest_qomino._plugin.replay import names_of, replay_command

        return replay_command(self._config, item.path, names_of(item), settings)

    def run_settings(self) -> dict[str, Any]:
        """Return the flags that give a test the settings of this run again."""
        is_random = (self._ini | self._flags).get("seed") == "random" or self._has_drawn_seed
        return self._flags | ({"seed": self._random_seed} if is_random else {})

    def excuse(self, judged: "Judged", message: str) -> None:
        if self._checks is None:
            return super().excuse(judged, message)
        return self._checks.excuse(judged, message)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["qomino_random_seed"] = self._random_seed
        node.workerinput["qomino_worker_number"] = self._num_workers_started
        self._num_workers_started += 1

    def pytest_report_header(self) -> str | None:
        values = self._ini | self._flags
        if values.get("seed") == "random":
            values["seed"] = f"{self._random_seed} (random)"
        return "qomino: " + ", ".join(f"{name}={value}" for name, value in values.items()) if values else None

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        self._collected_file = collector.path.name

    @pytest.hookimpl(trylast=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        test = metafunc.definition
        if not options.FIXTURES.isdisjoint(metafunc.fixturenames) or test.get_closest_marker("noisy"):
            with contextlib.suppress(UsageError):  # A bad marker is an error of its own test, in set-up.
                if len(devices := devices_of(self._settings_of(test).get("backend"))) > 1:
                    from pytest_qomino._plugin.several_devices import repeat_on

                    repeat_on(devices, metafunc)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None]:
        self._item, self._has_drawn_seed = item, False
        yield
        self._item = self._checks = None
        if self._turns is not None:
            self._turns.end_test()

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._has_failed = False
        try:
            self.inherited()  # So that a bad marker is an error even if no check follows.
        except UsageError as error:
            raise pytest.fail.Exception(f"UsageError: {error}", pytrace=False) from None
        if hasattr(getattr(item, "function", None), "is_hypothesis_test"):
            from pytest_qomino._plugin.hypothesis_internals import lift_deadline

            lift_deadline(item)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, request: pytest.FixtureRequest) -> Generator[None]:
        """Let a shared fixture obey the markers of its class or module, not those of its first test."""
        if request.scope == "function":
            yield
            return
        requests = self._shared_fixtures
        request.addfinalizer(self._end_fixture)  # Finalizers run in reverse, so two surround its tear-down.
        requests.append(request)
        yield
        requests.pop()
        request.addfinalizer(lambda: requests.append(request))

    def _end_fixture(self) -> None:
        request = self._shared_fixtures.pop()
        if self._turns is not None:
            self._turns.end_fixture(request)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Generator[None]:
        self.is_in_test_body = True
        yield
        self.is_in_test_body = False

    @pytest.hookimpl(specname="pytest_runtest_makereport")
    def pytest_runtest_makereport_traceback(self, call: pytest.CallInfo[None]) -> None:
        """Come after the unittest plugin has supplied the exception, and before pytest formats it."""
        is_in_use = "pytest_qomino._api" in sys.modules or self._turns is not None
        if call.excinfo and is_in_use and not self._config.getoption("fulltrace", False):
            from pytest_qomino._plugin.tracebacks import drop_our_frames

            drop_our_frames(call.excinfo.value)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        self._has_failed |= report.failed
        if self._checks is not None:
            self._checks.settle(report, call, is_subtest=self.is_in_test_body, has_failed=self._has_failed)
        if self._turns is not None and self._item is not None:
            self._turns.settle(self._item, report, call, self.replay_of)
        is_unexplained = report.failed and self.foresee is None and not hasattr(report, "qomino_checks")
        if is_unexplained and self._item is not None and (place := self._place_of_repeated(self._item)):
            report.qomino_failed_on = place
        return report

    def _place_of_repeated(self, item: pytest.Item) -> dict[str, Any] | None:
        """Return the row and the column of a test that runs on each of several devices."""
        with contextlib.suppress(UsageError):
            if len(devices_of(backend := self._settings_of(item).get("backend"))) > 1:
                from pytest_qomino._plugin.several_devices import place_of_repeated

                return place_of_repeated(item, backend)
        return None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        is_ours = hasattr(report, "qomino_checks") or hasattr(report, "qomino_failed_on")
        if is_ours and self._summary is None and not hasattr(self._config, "workerinput"):
            from pytest_qomino._plugin.report_keys import ReportKey, add_to_report
            from pytest_qomino._plugin.summary import Summary

            summary = self._summary = Summary(self._random_seed)
            add_to_report(self._config, ReportKey("devices", lambda _: summary.device_tables() or None))
        if self._summary is not None:
            self._summary.add(report)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summary is not None:
            self._summary.write(terminalreporter)
