"""The history survives moves, merges, interruptions and damage, and never calls an unrun test fresh."""

import contextlib
import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_qomino._selection import history
from pytest_qomino._selection.history import Contents, Record
from pytest_qomino._selection.parts import Part

ALL = {"test_add", "test_double", "test_negate"}


def execute(path, statement):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement).fetchall()


def change_every_function(project):
    project.write({"lib.py": (project.path / "lib.py").read_text().replace("return", "return 0 +")})


def records(names, recorded_at=1.0):
    return Contents(tests={name: Record("passed", 1.0, "", "", False, "", recorded_at) for name in names})


def test_without_a_history_everything_runs_and_is_recorded(arithmetic):
    run = arithmetic.run("--qomino-select=qaoa", "--qomino-budget=1%")
    assert run.ran == ALL
    assert "There is no history at .qomino/history.sqlite yet, so every test runs." in run.output
    assert arithmetic.affected().ran == set()
    assert sorted(file.name for file in arithmetic.history.parent.iterdir()) == [
        ".gitignore",
        "history.sqlite",
    ]


DAMAGE = {
    "not a database": (lambda path: path.write_text("text " * 100), "is damaged"),
    "cut short": (lambda path: path.write_bytes(path.read_bytes()[:6000]), "is damaged"),
    "a lost table": (lambda path: execute(path, "DROP TABLE faults"), "is damaged"),
    "a bad duration": (lambda path: execute(path, "UPDATE tests SET seconds = 'x'"), "is damaged"),
    "a bad part": (
        lambda path: execute(path, "UPDATE parts SET body = '[' WHERE kind = 'covered'"),
        "is damaged",
    ),
    "newer": (lambda path: execute(path, "PRAGMA user_version = 99"), "format version 99, newer"),
    "another program's": (lambda path: execute(path, "PRAGMA application_id = 7"), "not a qomino history"),
}


def test_with_a_bad_history_everything_runs_and_the_file_stays(arithmetic):
    arithmetic.record()
    sound = arithmetic.history.read_bytes()
    cases = [("--qomino-record", "not a database"), *(("--qomino-select=affected", name) for name in DAMAGE)]
    for flag, name in cases:
        damage, note = DAMAGE[name]
        arithmetic.history.write_bytes(sound)
        damage(arithmetic.history)
        before = arithmetic.history.read_bytes()
        run = arithmetic.run(flag)
        assert (run.ran, run.exit_code) == (ALL, 0), name
        assert note in run.output, name
        assert arithmetic.history.read_bytes() == before, name


@pytest.mark.parametrize(("version", "recorder"), [(1, ""), (3, ',"recorder:":"2"')])
def test_a_released_history_is_migrated_when_written_and_its_tests_run_once_more(
    arithmetic, version, recorder
):
    arithmetic.record()
    [(old, body)] = execute(
        arithmetic.history, "SELECT id, body FROM parts WHERE kind = 'context' AND name = ''"
    )
    context = Part("context", "", "", body.replace(',"recorder:":"3"', recorder))
    history.add(arithmetic.history, Contents(parts={context.id(): context}))
    execute(arithmetic.history, f"UPDATE tests SET parts = replace(parts, '{old}', '{context.id()}')")
    for statement in ("DROP TABLE outputs", "DROP TABLE mutants", "PRAGMA user_version = 1"):
        if version == 1:
            execute(arithmetic.history, statement)
    assert set(arithmetic.reasons().values()) == {"an earlier release recorded it, which watched less"}
    assert execute(arithmetic.history, "PRAGMA user_version") == [(version,)]
    assert arithmetic.affected().ran == ALL
    assert execute(arithmetic.history, "PRAGMA user_version") == [(history.FORMAT_VERSION,)]
    assert arithmetic.affected().ran == set()


def test_a_test_whose_part_is_lost_runs(arithmetic):
    arithmetic.record()
    execute(arithmetic.history, "DELETE FROM parts WHERE kind = 'covered' AND body LIKE '%double%'")
    assert arithmetic.affected().ran == {"test_double"}


def test_the_history_moves_with_the_project_and_its_bytecode(arithmetic, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    arithmetic.record("--assert=rewrite")
    moved = shutil.copytree(arithmetic.path, tmp_path / "deeper" / "copy")
    monkeypatch.chdir(moved)
    assert arithmetic.affected("--assert=rewrite").ran == set()
    arithmetic.record("--assert=rewrite")
    (moved / "test_two.py").write_text((moved / "test_two.py").read_text().replace("== -1", "== 100"))
    assert arithmetic.affected("--assert=rewrite").ran == {"test_negate"}


@pytest.mark.parametrize(
    "arguments", [["-k", "add"], ["test_one.py::test_add"], ["--deselect=test_two.py", "-k", "not double"]]
)
def test_a_partial_run_neither_loses_nor_refreshes_the_rest(arithmetic, arguments):
    arithmetic.record()
    arithmetic.edit("lib.py", "2 * a", "3 * a")
    assert arithmetic.record(*arguments).ran == {"test_add"}
    assert arithmetic.affected().ran == {"test_double"}


def test_a_test_that_was_never_run_is_not_passed_over_with_its_file(arithmetic):
    arithmetic.record("-k", "not double")
    assert arithmetic.affected().ran == {"test_double"}


def test_last_failed_loses_nothing_and_an_old_failure_does_not_come_back(arithmetic):
    arithmetic.edit("lib.py", "2 * a", "3 * a")
    arithmetic.run("--qomino-record")
    arithmetic.edit("lib.py", "3 * a", "2 * a")
    assert arithmetic.affected("--lf").ran == {"test_double"}
    assert arithmetic.affected().ran == set()
    assert len(history.read(arithmetic.history).tests) == 3


def test_tests_after_the_first_failure_stay_changed(arithmetic):
    arithmetic.record()
    change_every_function(arithmetic)
    arithmetic.edit("lib.py", "a + b", "a - b")
    assert arithmetic.affected("-x").ran == {"test_add"}
    assert arithmetic.affected().ran == ALL


@pytest.mark.parametrize("flag", ["--collect-only", "--setup-only"])
def test_a_run_that_calls_no_test_refreshes_none(arithmetic, flag):
    arithmetic.record()
    change_every_function(arithmetic)
    arithmetic.record(flag)
    assert arithmetic.affected().ran == ALL


def test_ctrl_c_keeps_what_ran_and_refreshes_nothing_else(arithmetic):
    fixture = "import pytest\n@pytest.fixture(scope='session', autouse=True)\ndef wide():\n    yield"
    arithmetic.write({"conftest.py": fixture})
    arithmetic.record()
    change_every_function(arithmetic)
    arithmetic.edit("lib.py", "def double(a):", "def double(a):\n    raise KeyboardInterrupt")
    assert arithmetic.affected(no_reraise_ctrlc=True).exit_code == pytest.ExitCode.INTERRUPTED
    arithmetic.edit("lib.py", "    raise KeyboardInterrupt\n", "")
    assert arithmetic.affected().ran == {"test_double", "test_negate"}


def test_a_failure_in_set_up_tear_down_or_a_subtest_counts(project):
    tests = """
        import pytest, unittest
        @pytest.fixture
        def before(): raise ValueError
        @pytest.fixture
        def after():
            yield
            raise ValueError
        def test_before(before): pass
        def test_after(after): pass
        @pytest.mark.xfail
        def test_expected(): assert False
        class TestParts(unittest.TestCase):
            def test_parts(self):
                for number in range(3):
                    with self.subTest(number):
                        assert number != 1
    """
    project.write({"test_a.py": tests})
    project.run("--qomino-record")
    reasons = project.reasons()
    assert reasons.pop("test_expected") == "nothing that it depends on changed"
    assert reasons == dict.fromkeys(["test_before", "test_after", "test_parts"], "it failed last time")


def test_a_kill_in_the_middle_of_a_write_loses_nothing(arithmetic):
    arithmetic.record()
    before = history.read(arithmetic.history)
    script = f"""if True:
        import os, pathlib
        from pytest_qomino._selection import history
        class Fatal(dict):
            def items(self):  # Enough rows to overflow SQLite's cache, so that the file itself is changed.
                for n in range(5000):
                    yield str(n), history.Record("passed", 1.0, "", "", False, "x" * 900, 1.0)
                os.kill(os.getpid(), 9)
        history.add(pathlib.Path({str(arithmetic.history)!r}), history.Contents(tests=Fatal()))
    """
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -signal.SIGKILL
    assert arithmetic.history.stat().st_size > 1_000_000
    assert arithmetic.affected().ran == set()
    assert history.read(arithmetic.history) == before


def test_a_full_disk_loses_nothing_and_fails_no_test(arithmetic, monkeypatch):
    arithmetic.record()
    before = history.read(arithmetic.history)
    many = "import pytest\n@pytest.mark.parametrize('n', range(150))\ndef test_n(n): pass"
    arithmetic.write({"test_many.py": many})
    connect = sqlite3.connect

    def connect_without_room(*arguments, **keywords):
        database = connect(*arguments, **keywords)
        database.execute("PRAGMA max_page_count = 1")  # The file may keep its size, but not grow.
        return database

    monkeypatch.setattr(history.sqlite3, "connect", connect_without_room)
    run = arithmetic.affected()
    assert run.exit_code == 0
    assert "cannot be written (database or disk is full)" in run.output
    assert history.read(arithmetic.history) == before


def test_writers_at_the_same_time_all_get_their_records_in(tmp_path):
    path = tmp_path / "new" / "history.sqlite"
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: history.add(path, records([f"test_{n}"])), range(24)))
    assert history.read(path).tests.keys() == {f"test_{n}" for n in range(24)}


def test_a_record_replaces_one_from_a_machine_whose_clock_was_ahead(arithmetic):
    arithmetic.record()
    execute(arithmetic.history, "UPDATE tests SET recorded_at = recorded_at + 1e6")
    change_every_function(arithmetic)
    arithmetic.affected()
    assert arithmetic.affected().ran == set()


def test_the_history_does_not_grow_with_the_number_of_edits(arithmetic):
    arithmetic.record()
    first = len(history.read(arithmetic.history).parts)
    for _ in range(2):
        change_every_function(arithmetic)
        arithmetic.affected()
    assert len(history.read(arithmetic.history).parts) <= 1.25 * first
    assert arithmetic.affected().ran == set()


@pytest.mark.parametrize("shards", [["two.db", "one.db"], ["*.db"]])
def test_shards_merge_in_any_order_and_an_old_failure_does_not_come_back(arithmetic, shards):
    arithmetic.edit("lib.py", "2 * a", "3 * a")
    arithmetic.run("--qomino-record")
    arithmetic.edit("lib.py", "3 * a", "2 * a")
    arithmetic.edit("lib.py", "-a", "0 - a")
    for name in ("one", "two"):
        shutil.copy(arithmetic.history, arithmetic.path / f"{name}.db")
        arithmetic.affected(f"--qomino-history={name}.db", f"test_{name}.py")
    assert arithmetic.run("--qomino-merge", *shards).exit_code == 0
    run = arithmetic.affected()
    assert run.ran == set()
    assert "0 of 1 past fault" in run.output


@pytest.mark.parametrize(
    ("flag", "name", "message"),
    [
        ("--qomino-merge", "lib.py", "is damaged"),
        ("--qomino-merge", "absent.db", "'absent.db' names none"),
        ("--qomino-import-junit", "lib.py", "lib.py"),
    ],
)
def test_one_bad_file_adds_nothing(arithmetic, flag, name, message):
    arithmetic.record("--qomino-history=good.db")
    run = arithmetic.run("--qomino-merge=good.db", f"{flag}={name}")
    assert run.exit_code == pytest.ExitCode.USAGE_ERROR
    assert message in run.output
    assert not arithmetic.history.exists()


def test_failures_in_old_junit_xml_become_past_faults(project):
    tests = """
        import os, pytest
        class TestOld:
            @pytest.mark.parametrize("name", ["a.b/c", "d"])
            def test_it(self, name): assert name == "d" or os.path.exists("fixed")
    """
    project.write({"sub/test_a.py": tests})
    project.run("--junitxml=old.xml")
    project.write({"fixed": ""})
    for _ in range(2):
        assert "imported 1 failure" in project.run("--qomino-import-junit", "old.xml").output
    assert len(project.affected().ran) == 2
    run = project.run("--qomino-select=greedy")
    assert run.ran == {"test_it[a.b/c]"}
    assert "1 of 1 past fault" in run.output


def test_failures_from_noise_in_junit_xml_are_not_faults(project):
    cases = "".join(
        f'<testcase classname="test_a" name="test_{word}"><failure message="AssertionError: NOISE: x"/>'
        f'<properties><property name="qomino_outcome" value="{word}"/></properties></testcase>'
        for word in ("noise", "undecided", "bug")
    )
    project.write({"old.xml": f"<testsuite>{cases}</testsuite>"})
    assert "imported 1 failure" in project.run("--qomino-import-junit", "old.xml").output


def test_odd_names_stay_text(project):
    names = ["'); DROP TABLE tests; --", "é::@x"]
    tests = f"import pytest\n@pytest.mark.parametrize('a', {names})\ndef test_a(a): pass"
    project.write({"ü b/test_a.py": tests})
    project.record()
    assert "kept 0 of 2 tests" in project.affected("-k", "test_a").output
