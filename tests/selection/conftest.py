"""A small project that tests can write, edit and run pytest on."""

import shutil
import textwrap
from dataclasses import dataclass

# pytester unloads what a run in this process imports, so load once what is slow or cannot be loaded twice.
import coverage.tracer  # noqa: F401
import numpy.random  # noqa: F401
import pytest

import pytest_qomino._plugin.selection.startup  # noqa: F401
import qtcs  # noqa: F401

# Loading pytest's own plugins takes most of a small run's time.
UNUSED = ("unraisableexception", "threadexception", "faulthandler", "pastebin", "legacypath", "logging")
COMMON_ARGUMENTS = (*(f"-pno:{name}" for name in UNUSED), "--assert=plain", "-v", "--tb=line", "-Werror")
COMMON_ARGUMENTS += ("-Wignore:Module already imported",)  # By the pytest that runs these tests.
CONFTEST_FOR_COSTS = """
    import pytest

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(item, call):
        report = yield
        mark = item.get_closest_marker("takes")
        report.duration = mark.args[0] if mark and call.when == "call" else 0.0
        return report

    def pytest_configure(config):
        config.addinivalue_line("markers", "takes")
"""


@dataclass
class Run:
    """`ran` and `failed` hold the names of tests, without their files and classes."""

    exit_code: int
    order: list
    failed: set
    output: str

    @property
    def ran(self):
        return set(self.order)


class Project:
    def __init__(self, pytester):
        self.pytester = pytester
        self.path = pytester.path
        self.history = pytester.path / ".qomino" / "history.sqlite"
        self.write({"pytest.ini": "[pytest]\npythonpath = .\n"})

    def write(self, files):
        for name, text in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")

    def edit(self, name, old, new):
        text = (self.path / name).read_text(encoding="utf-8")
        assert text.count(old) == 1, f"{old!r} must occur once in {name}"
        (self.path / name).write_text(text.replace(old, new), encoding="utf-8")

    def with_set_costs(self):
        """Let the mark `takes` set a test's duration."""
        self.write({"conftest.py": CONFTEST_FOR_COSTS})

    def run(self, *arguments, fresh_process=False, **keywords):
        # Bytecode would outlive an edit that keeps a file's size within one second.
        for folder in list(self.path.rglob("__pycache__")):
            shutil.rmtree(folder)
        runner = self.pytester.runpytest_subprocess if fresh_process else self.pytester.runpytest_inprocess
        result = runner(*COMMON_ARGUMENTS, *arguments, **keywords)
        order, failed = [], set()
        for line in result.outlines:
            words = line.split()
            tests = [word for word in words if "::" in word]
            verdicts = {"PASSED", "FAILED", "ERROR", "SKIPPED", "XFAIL"}.intersection(words)
            if tests and verdicts and line.rstrip().endswith(("%]", tests[0])) and "%]" in line:
                name = tests[0].rpartition("::")[2]
                order += [name] * (name not in order)
                if verdicts & {"FAILED", "ERROR"}:
                    failed.add(name)
        return Run(int(result.ret), order, failed, "\n".join(result.outlines + result.errlines))

    def record(self, *arguments, **keywords):
        run = self.run("--qomino-record", *arguments, **keywords)
        assert run.exit_code == 0, run.output
        return run

    def affected(self, *arguments, **keywords):
        return self.run("--qomino-select=affected", *arguments, **keywords)

    def reasons(self, *arguments):
        """Return what --qomino-explain says of each test, by name."""
        lines = self.run("--qomino-explain", *arguments).output.splitlines()
        pairs = (line[6:].split(": ", 1) for line in lines if line.startswith(("run   ", "omit  ")))
        return {test.rpartition("::")[2]: reason for test, reason in pairs}


@pytest.fixture
def project(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.setenv("PYTEST_PLUGINS", "pytest_qomino._plugin")
    return Project(pytester)


@pytest.fixture
def arithmetic(project):
    """Three tests of three functions, in two files."""
    project.write(
        {
            "lib.py": """
                def add(a, b):
                    return a + b

                def double(a):
                    return 2 * a

                def negate(a):
                    return -a
            """,
            "test_one.py": """
                import lib

                def test_add():
                    assert lib.add(1, 2) == 3

                def test_double():
                    assert lib.double(4) == 8
            """,
            "test_two.py": """
                import lib

                def test_negate():
                    assert lib.negate(1) == -1
            """,
        }
    )
    return project


@pytest.fixture
def breaks(project):
    """Record, edit, and check that exactly the tests in `broken` fail and only those in `also` run too."""

    def check(files, edit, broken, *, also=(), arguments=()):
        project.write({"other/test_bystander.py": "def test_bystander(): pass", **files})
        project.record(*arguments)
        if callable(edit):
            assert project.affected(*arguments).ran == set()
            edit()
        else:
            project.edit(*edit)
        run = project.affected(*arguments)
        assert run.failed == set(broken), run.output
        assert run.ran == {*broken, *also}, run.output

    return check
