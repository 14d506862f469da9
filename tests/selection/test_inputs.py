"""Files, variables, packages and settings select their readers; what cannot be seen always runs."""

import builtins
import contextlib
import importlib.util
import json
import os
import sqlite3
import sys

import pytest

HEADER = "import glob, os, pathlib, pkgutil, shutil, subprocess, sys\n"


def one_test(expression):
    tests = f"def test_reader(tmp_path):\n    assert {expression}\ndef test_neighbour(): pass"
    return {"test_a.py": HEADER + tests}


READS = {
    "read_text": "pathlib.Path('pkg/n.txt').read_text() == '1'",
    "os.open": "(os.read(fd := os.open(b'pkg/n.txt', os.O_RDONLY), 9), os.close(fd))[0] == b'1'",
    "package data": "pkgutil.get_data('pkg', 'n.txt') == b'1'",
    "copy": "pathlib.Path(shutil.copy('pkg/n.txt', tmp_path)).read_text() == '1'",
    "link": "[os.symlink(os.getcwd() + '/pkg', tmp_path / 'p'), (tmp_path/'p/n.txt').read_text()][1] == '1'",
    "size": "os.path.getsize('pkg/n.txt') == 1 and not open('pkg/n.txt').close()",
}


@pytest.mark.parametrize("expression", READS.values(), ids=READS)
def test_a_data_file_selects_the_tests_that_read_it(breaks, expression):
    files = one_test(expression) | {"pkg/n.txt": "1", "pkg/__init__.py": ""}
    breaks(files, ("pkg/n.txt", "1", "22"), {"test_reader"})


def test_a_data_file_that_is_read_on_import_selects_every_importer(breaks):
    files = {
        "n.txt": "1",
        "lib.py": "import pathlib\nVALUE = pathlib.Path('n.txt').read_text()",
        "test_a.py": "import lib\ndef test_a(): assert lib.VALUE == '1'",
        "test_b.py": "import lib\ndef test_b(): assert lib.VALUE == '1'",
    }
    breaks(files, ("n.txt", "1", "2"), {"test_a", "test_b"})


LOOKS = {
    "exists": "not os.path.exists('data/b.txt')",
    "access": "not os.access('data/b.txt', os.R_OK)",
    "glob": "len(glob.glob('data/*')) == 1",
    "glob without a wildcard": "not glob.glob('data/b.txt')",
}


@pytest.mark.parametrize("expression", LOOKS.values(), ids=LOOKS)
def test_a_new_file_selects_the_tests_that_looked_for_it(project, breaks, expression):
    breaks(
        one_test(expression) | {"data/a.md": ""}, lambda: project.write({"data/b.txt": ""}), {"test_reader"}
    )


def test_a_new_file_that_gives_a_new_case_is_collected(project):
    tests = """
        import glob, pytest
        @pytest.mark.parametrize("f", glob.glob("*.in"))
        def test_f(f): assert f == "a.in"
    """
    project.write({"test_a.py": tests, "a.in": ""})
    project.record()
    project.write({"b.in": ""})
    assert project.affected().failed == {"test_f[b.in]"}


def test_a_database_selects_the_tests_that_opened_it(project, breaks):
    def store(version):
        with contextlib.closing(sqlite3.connect(project.path / "d.db")) as database:
            database.execute(f"PRAGMA user_version = {version}")

    store(1)
    tests = """
        import contextlib, sqlite3
        def test_database():
            with contextlib.closing(sqlite3.connect("d.db")) as database:
                assert database.execute("PRAGMA user_version").fetchone() == (1,)
    """
    breaks({"test_a.py": tests}, lambda: store(2), {"test_database"})


def test_files_that_a_test_makes_for_itself_are_not_inputs(project):
    tests = """
        import os, pathlib, shutil, tempfile, uuid
        def test_scratch(tmp_path):
            with tempfile.TemporaryDirectory() as folder:
                os.mkdir(os.path.join(folder, "inner"))
                for file in (tmp_path / "a", pathlib.Path("out.txt"), pathlib.Path(folder, "inner", "a")):
                    file.write_text(uuid.uuid4().hex)
                    assert file.read_text()
            os.remove("out.txt")
    """
    project.write({"test_a.py": tests})
    project.record()
    assert project.affected().ran == set()


VARIABLES = {
    "getenv": "os.getenv('FLAVOUR') is None",
    "in": "'FLAVOUR' not in os.environ",
    "copy": "'FLA' + 'VOUR' not in os.environ.copy()",
    "scan": "not [name for name in os.environ if name.startswith('FLAV')]",
}


@pytest.mark.parametrize("expression", VARIABLES.values(), ids=VARIABLES)
def test_a_variable_selects_the_tests_that_read_it(breaks, monkeypatch, expression):
    breaks(one_test(expression), lambda: monkeypatch.setenv("FLAVOUR", "b"), {"test_reader"})


def test_a_variable_that_is_read_on_import_selects_every_importer(breaks, monkeypatch):
    monkeypatch.setenv("FLAVOUR", "a")
    files = {
        "lib.py": "from os import environ\nFLAVOUR = environ['FLAVOUR']",
        "test_a.py": "import lib\ndef test_a(): assert lib.FLAVOUR == 'a'",
        "test_b.py": "import lib\ndef test_b(): assert lib.FLAVOUR == 'a'",
    }
    breaks(files, lambda: monkeypatch.setenv("FLAVOUR", "b"), {"test_a", "test_b"})


def test_a_variable_that_a_library_reads_once_counts_for_later_tests(project, monkeypatch):
    project.write(
        {
            "pytest.ini": "[pytest]\npythonpath = site-packages",
            "site-packages/library.py": "import os\nMODE = os.getenv('MODE')",
            "test_a.py": "import library\ndef test_a(): pass",
            "test_b.py": "import library\ndef test_b(): assert library.MODE is None",
        }
    )
    project.record()
    monkeypatch.setenv("MODE", "b")
    assert project.affected().failed == {"test_b"}


def test_variables_of_the_ci_job_select_nothing_unless_a_test_names_them(project, monkeypatch):
    tests = """
        import os
        from unittest import mock
        def test_copy(): assert dict(os.environ) == os.environ.copy()
        def test_named(): os.getenv("GITHUB_RUN_ID")
        def test_patch(monkeypatch):
            monkeypatch.setenv("GITHUB_RUN_ID", "0")
            with mock.patch.dict(os.environ, A="1"): pass
    """
    project.write({"test_a.py": tests})
    monkeypatch.setenv("GITHUB_RUN_ID", "1")
    project.record()
    monkeypatch.setenv("GITHUB_RUN_ID", "2")
    assert project.affected().ran == {"test_named"}


def test_the_history_holds_neither_the_value_of_a_variable_nor_an_absolute_path(project, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2-value")
    project.write(
        one_test("os.environ['TOKEN'] and pathlib.Path('n.txt').resolve().read_text()") | {"n.txt": "1"}
    )
    project.record()
    content = project.history.read_bytes()
    assert b"env:TOKEN" in content
    assert b"file:n.txt" in content
    assert b"hunter2" not in content
    assert project.path.name.encode() not in content


def test_a_package_that_changes_selects_every_test(arithmetic):
    arithmetic.write({"qiskat-1.0.dist-info/METADATA": ""})
    arithmetic.record()
    (arithmetic.path / "qiskat-1.0.dist-info").rename(arithmetic.path / "qiskat-1.1.dist-info")
    assert set(arithmetic.reasons().values()) == {"package qiskat changed from 1.0 to 1.1"}


@pytest.mark.parametrize(
    "origin", [json.dumps({"url": "file:///src", "dir_info": {}}), ""], ids=["folder", "index"]
)
def test_a_package_that_is_rebuilt_under_the_same_version_selects_every_test(arithmetic, origin):
    arithmetic.write(
        {"mine-1.dist-info/direct_url.json": origin, "mine-1.dist-info/RECORD": "mine.py,sha256=a,1"}
    )
    arithmetic.record()
    arithmetic.edit("mine-1.dist-info/RECORD", "=a", "=b")
    assert len(arithmetic.affected().ran) == 3


SETTINGS = [
    (["--qomino-seed=3"], "flag --qomino-seed changed"),
    (["-o", "qomino_shots=300"], "setting qomino_shots changed"),
    (["-o", "xfail_strict=true"], "setting xfail_strict changed"),
    (["--slow"], "flag --slow changed"),
    (["-W", "ignore::UserWarning"], "flag --pythonwarnings changed"),
    (["-p", "no:tmpdir"], "flag -p changed"),
    (["-s"], "flag --capture changed, and 1 more"),
    (["--confcutdir=.."], "flag --confcutdir changed"),
    (["-o", "python_functions=test_ check_"], "setting python_functions changed"),
    (["-x", "--tb=long", "--durations=1", "--junitxml=a.xml"], "nothing that it depends on changed"),
]


def test_settings_select_every_test_unless_they_only_choose_or_report(arithmetic):
    arithmetic.write(
        {"conftest.py": "def pytest_addoption(parser): parser.addoption('--slow', action='store_true')"}
    )
    arithmetic.record()
    for arguments, reason in SETTINGS:
        assert set(arithmetic.reasons(*arguments).values()) == {reason}


def test_what_cannot_be_seen_always_runs(project):
    tests = """
        import multiprocessing, os, socket, subprocess, sys
        def test_subprocess(): subprocess.run([sys.executable, "-S", "-c", ""], check=True)
        def test_system(): os.system("exit 0")
        def test_multiprocessing():
            process = multiprocessing.get_context("fork").Process(target=int)
            process.start()
            process.join()
        def test_network():
            with socket.create_server(("127.0.0.1", 0)) as server, socket.socket() as client:
                client.connect(server.getsockname())
        def test_plain(): pass
    """
    project.write({"test_a.py": tests})
    project.record(fresh_process=True)
    reasons = project.run("--qomino-explain", fresh_process=True).output
    assert "kept 4 of 5 tests" in reasons
    assert "test_multiprocessing: it starts a process (multiprocessing)" in reasons
    assert "test_network: it uses the network" in reasons
    assert "omit  test_a.py::test_plain" in reasons


def test_a_test_that_displaces_the_tracer_is_not_lost_and_nor_are_later_ones(breaks):
    tests = """
        import lib, sys
        def test_displacing():
            sys.settrace(None), sys.setprofile(None)
            assert lib.f() == 1
        def test_later(): assert lib.f() == 1
        def test_neither(): pass
    """
    files = {"lib.py": "def f():\n    return 1", "test_a.py": tests}
    breaks(files, ("lib.py", "1", "2"), {"test_displacing", "test_later"})


def test_a_test_that_puts_the_tracer_back_is_not_lost(breaks):
    tests = """
        import lib, sys
        def test_borrowing():
            tracer = sys.gettrace()
            sys.settrace(None)
            value = lib.f()
            sys.settrace(tracer)
            assert value == 1
        def test_neither(): pass
    """
    files = {"lib.py": "def f():\n    return 1", "test_a.py": tests}
    breaks(files, ("lib.py", "1", "2"), {"test_borrowing"})


def test_ignored_inputs_select_nothing(project, monkeypatch):
    expression = "os.system('exit 0') == 0 and not os.getenv('BUILD') and not os.path.exists('logs/a')"
    project.write(one_test(expression))
    project.write({"pytest.ini": "[pytest]\nqomino_ignore =\n process:*\n env:BUIL?\n file:logs/*"})
    project.record()
    monkeypatch.setenv("BUILD", "2")
    project.write({"logs/a": ""})
    assert project.affected().ran == set()


def test_watched_inputs_select_every_test(arithmetic, monkeypatch):
    arithmetic.write({"native/a/b.c": "1"})
    arithmetic.edit("pytest.ini", "]", "]\nqomino_watch =\n file:native/**/*.c\n env:RAYON_*")
    arithmetic.record()
    arithmetic.edit("native/a/b.c", "1", "2")
    assert set(arithmetic.reasons().values()) == {"native/a/b.c changed"}
    arithmetic.edit("native/a/b.c", "2", "1")
    monkeypatch.setenv("RAYON_SEED", "1")
    assert set(arithmetic.reasons().values()) == {"environment variable RAYON_* changed"}


def test_a_skipped_test_is_tried_again(project):
    project.write({"test_a.py": "import pytest\ndef test_skipped(): pytest.skip()\ndef test_plain(): pass"})
    project.record()
    assert project.affected().ran == {"test_skipped"}


def test_recording_leaves_the_interpreter_as_it_was(project):
    def state():
        return (
            os.stat,
            type(os.environ),
            builtins.__import__,
            importlib.util.find_spec,
            sys.gettrace(),
            set(os.supports_fd),
        )

    before = state()
    project.write(one_test("os.stat in os.supports_fd and repr(os.environ).startswith('environ(')"))
    project.record()
    assert state() == before


def test_recording_does_not_disturb_a_tests_mocks(breaks):
    tests = """
        import os, pickle
        from unittest import mock
        def test_mocks():
            with mock.patch("builtins.open") as opened, mock.patch("os.getcwd") as asked:
                import lib
                size = os.stat("n.txt").st_size
            assert not opened.called and not asked.called
            assert pickle.loads(pickle.dumps(os.stat)) is os.stat
            assert size == 1
    """
    files = {"lib.py": "", "n.txt": "1", "test_a.py": tests}
    breaks(files, ("n.txt", "1", "22"), {"test_mocks"}, also={"test_bystander"})  # Nothing opens the file.
