"""The process that runs mutants: pytest once more, with a plugin that takes its jobs from the leader."""

import contextlib
import gc
import importlib
import json
import os
import sys
import warnings
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Any, NoReturn

import numpy.testing  # noqa: F401 - in NumPy 2.0 its import starts a program, which the guard would refuse.
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Instruction, InstructionSet
from qiskit.dagcircuit import DAGCircuit, DAGOpNode
from qiskit.passmanager.base_tasks import Task
from qiskit.quantum_info import Operator, Statevector
from qiskit.transpiler import PassManager

from pytest_qomino._api import check
from pytest_qomino._core.scope import entered
from pytest_qomino._gate_calls.listening import DAG_EDITS, listening, parameter_names
from pytest_qomino._mutation import comparing, mutating, watching
from pytest_qomino._mutation.project import Project
from pytest_qomino._mutation.sites import SiteFinder
from pytest_qomino._mutation.survivors import Quiet
from pytest_qomino._plugin import options
from pytest_qomino._plugin.mutation import family
from pytest_qomino._plugin.mutation.guard import Guard
from pytest_qomino._plugin.mutation.job_run import JobRun
from pytest_qomino._plugin.mutation.project_copy import ProjectCopy
from pytest_qomino._plugin.mutation.sandbox import Sandbox
from pytest_qomino._plugin.replay import replay_command
from pytest_qomino._selection.history import stored_id

_WARM_UP_ROUNDS = 10
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
# Flags that would distribute, narrow or repeat the tests, wait for a person, or write the user's files.
_SWITCHED_OFF: dict[str, Any] = {
    **dict.fromkeys(("lf", "failedfirst", "newfirst", "stepwise", "stepwise_skip", "cacheclear"), False),
    **dict.fromkeys(("usepdb", "trace", "distload", "forked", "testmon", "update_snapshots"), False),
    **dict.fromkeys(("xmlpath", "report_log", "htmlpath", "debug", "splits", "group"), None),
    **{"numprocesses": 0, "dist": "no", "tx": [], "maxfail": 0, "reruns": 0, "cov_source": []},
    **{"log_file": os.devnull, "tbstyle": "native", "qomino_update_snapshots": False},
}


def main(plan: dict[str, Any], sandbox: Sandbox | ProjectCopy) -> None:
    """Messages go through copies of the standard streams, which the tests then cannot touch."""
    channel = _Channel(os.dup(0), os.dup(1))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    runner = Runner(plan, channel, sandbox)
    pytest.main(plan["arguments"], plugins=[runner])
    _exit()


class _Channel:
    def __init__(self, jobs: int, answers: int) -> None:
        self.jobs, self._answers = os.fdopen(jobs, "rb"), os.fdopen(answers, "wb")
        self._encode = json.JSONEncoder().encode

    def send(self, message: dict[str, Any]) -> None:
        self._answers.write(f"\n{self._encode(message)}\n".encode())
        self._answers.flush()


class Runner:
    def __init__(self, plan: dict[str, Any], channel: _Channel, sandbox: Sandbox | ProjectCopy) -> None:
        self._plan, self._channel, self._sandbox = plan, channel, sandbox
        self._guard = Guard()
        if plan["works_in_a_copy"]:
            self._guard.refuse_writes(plan["copied"], once_sealed=plan["covered"], but=plan["folder"])
        self._project, self._finder = Project(*plan["project"]), SiteFinder()
        self._listening = contextlib.ExitStack()
        self._job: JobRun | None = None
        self._files: set[Path] = set()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, Any, Any]:
        self._set_flags(early_config.known_args_namespace)
        if self._plan["is_early"]:
            _import(name for name in self._plan["late_imports"] if name.startswith("pytest_qomino."))
            self._job = self._await_job(early_config)
            self._files = {early_config.rootpath / test.partition("::")[0] for test in self._job.tests}
        else:
            self._listening.enter_context(listening(self._finder.on_call, self._is_own, mutating.METHODS))
        try:
            return (yield)
        except Exception as error:
            if self._job is None:
                raise
            self._job.fail_on_import(error.__cause__ or error)
            _exit()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, Any]:
        self._set_flags(config.option)
        return (yield)

    def pytest_ignore_collect(self, collection_path: Path, config: pytest.Config) -> bool | None:
        is_needless = self._files and collection_path not in self._files and collection_path.is_file()
        is_named_from_root = is_needless and all(file.exists() for file in self._files)
        return True if is_named_from_root else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> NoReturn:
        items = {stored_id(item.nodeid): item for item in session.items}
        if identity := self._plan["identity"]:  # For the fixtures that keep workers' files and ports apart.
            session.config.workerinput = identity | {"testrunuid": str(os.getppid())}  # type: ignore[attr-defined]
        if self._job is None:
            _import(self._plan["late_imports"])
            self._listening.close()
            _warm_up(session.config)
            self._job = self._await_job(session.config)
        self._job.run(items)
        _exit()

    def _is_own(self, file: str) -> bool:
        return self._project.is_own(self._sandbox.original(file))

    def _set_flags(self, flags: Any) -> None:
        ours = dict.fromkeys(options.RUN_FLAG_NAMES) | {"qomino_allow_hardware": False}
        basetemp = {"basetemp": os.path.join(self._plan["temporary"], "tests")}
        for name, value in (_SWITCHED_OFF | ours | basetemp | self._plan["options"]).items():
            if hasattr(flags, name):
                setattr(flags, name, value)

    def _await_job(self, config: pytest.Config) -> JobRun:
        """Return, once for each job, in a fork. Without forks, return once."""
        can_fork = hasattr(os, "fork") and _is_the_only_thread() and self._sandbox.prepare_forks()
        sites = [[self._sandbox.original(file), *end] for (file, _, _, end), *_ in self._finder.take()]
        gc.freeze()  # A collection would write to every page, which each fork would have to copy.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        self._channel.send({"can_fork": can_fork, "sites": sites})
        for line in self._channel.jobs:
            if not can_fork or self._fork():
                job_run = JobRun(
                    json.loads(line),
                    guard=self._guard,
                    send=self._channel.send,
                    is_own=self._is_own,
                    original=self._sandbox.original,
                )
                config.pluginmanager.register(job_run, "qomino-job")
                return job_run
            self._channel.send({"is_ready": True})
        _exit()

    def _fork(self) -> bool:
        """Return True in the fork. Return False here, once none of its processes or files is left."""
        family.adopt_orphans()
        earlier_children = family.children()
        self._sandbox.before_job()
        if (child := os.fork()) == 0:
            family.tie_to_parent()
            self._sandbox.in_job()
            return True
        os.waitpid(child, 0)
        family.end_children(but=earlier_children)
        self._sandbox.after_job()
        return False


def _is_the_only_thread() -> bool:
    """Native threads count too. If they cannot be counted, there may be some."""
    with contextlib.suppress(OSError):
        return len(os.listdir("/proc/self/task")) == 1
    with contextlib.suppress(ImportError):
        import psutil

        return psutil.Process().num_threads() == 1
    return False


def _import(names: Any) -> None:
    """Import once, before the forks, what each would import."""
    with warnings.catch_warnings(action="ignore"):
        for name in names:
            with contextlib.suppress(Exception):
                importlib.import_module(name)


def _warm_up(config: pytest.Config) -> None:
    """Fill, before the forks, the caches that each would fill. None of the project's code may run here."""
    circuit = QuantumCircuit(2)
    circuit.h(0)
    circuit.mcp(1, [0], 1)
    for method in DAG_EDITS:  # To read a native signature, Python goes through all of `sys.modules`.
        with contextlib.suppress(AttributeError, TypeError, ValueError):
            parameter_names(method)
    if stevedore := sys.modules.get("stevedore"):  # It lists Qiskit's plugins. This group loads none.
        stevedore.ExtensionManager("pytest_qomino.empty")
    for _ in range(_WARM_UP_ROUNDS):  # Python adapts code to its use after a few runs, and so writes to it.
        Operator((PassManager().run(circuit).inverse() & circuit).to_gate())
        Statevector(circuit).sample_counts(1)
    with entered(Quiet()):
        makes_checks = "pytest_qomino._check" in sys.modules
        watching.encode(circuit)
        comparing.are_idle([(circuit, circuit.reverse_bits())], phase_counts=False)
        if makes_checks:
            _import(f"pytest_qomino._plugin.{name}" for name in ("report_keys", "summary", "tracebacks"))
            replay_command(config, config.rootpath, [], {})
            str(check(circuit, "00", initial="01"))
    _warm_up_abstract_classes()


def _warm_up_abstract_classes() -> None:
    """The first time that a class proves not to be of one, each subclass of that one is asked."""
    for kind in (list, type(None), QuantumCircuit, InstructionSet, DAGCircuit, DAGOpNode):
        issubclass(kind, (Task, Instruction))
    tasks: list[type] = [Task]
    for task in tasks:
        tasks += type.__subclasses__(task)
        issubclass(task, Iterable)


def _exit() -> NoReturn:
    """Leave without pytest's end of session, in which plugins write their reports."""
    with contextlib.suppress(Exception):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(0)
