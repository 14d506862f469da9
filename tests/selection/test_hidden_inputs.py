"""Inputs that raise no audit event, or that something reads once for many tests."""

import importlib
import os
import zipfile

import pytest

MODES = {
    "stat": "not os.stat('data/run').st_mode & 0o100",
    "access": "not os.access('data/run', os.X_OK)",
    "an entry of a listing": "not any([entry.stat().st_mode & 0o100 for entry in list(os.scandir('data'))])",
}


@pytest.mark.parametrize("expression", MODES.values(), ids=MODES)
def test_a_files_mode_counts_for_those_who_ask_for_it(project, breaks, expression):
    tests = f"import os\ndef test_mode(): assert {expression}\ndef test_exists(): os.path.exists('data/run')"
    breaks({"data/run": "", "test_a.py": tests}, lambda: os.chmod("data/run", 0o755), {"test_mode"})


def test_a_pattern_that_ends_in_a_plain_name_sees_a_new_file(project, breaks):
    tests = "import pathlib\ndef test_glob(): assert not list(pathlib.Path('cases').glob('*/in.txt'))"
    files = {"cases/a/readme": "", "test_a.py": tests}
    breaks(files, lambda: project.write({"cases/a/in.txt": ""}), {"test_glob"})


def test_a_test_for_a_file_that_goes_round_stat_is_seen(project, breaks, monkeypatch):
    monkeypatch.setattr(os.path, "isfile", lambda path, native=os.access: native(path, os.F_OK))
    tests = "from os.path import isfile\ndef test_flag(): assert not isfile('flag')"
    breaks({"test_a.py": tests}, lambda: project.write({"flag": ""}), {"test_flag"})


def test_each_way_to_meet_a_new_file_is_seen(project, breaks):
    tests = """
        import os, pathlib, pytest
        def test_resolve(): pytest.raises(OSError, pathlib.Path("data/new").resolve, True)
        def test_create(): open("data/new", "x").close(), os.remove("data/new")
        def test_descriptor(): pytest.raises(OSError, os.stat, "new", dir_fd=os.open("data", os.O_RDONLY))
        def test_cache(): assert not os.path.exists(".circuit_cache/new")
    """
    new, broken = {"data/new": "", ".circuit_cache/new": ""}, ("resolve", "create", "descriptor", "cache")
    breaks({"data/old": "", "test_a.py": tests}, lambda: project.write(new), {f"test_{b}" for b in broken})


def test_the_working_folder_counts_for_those_who_use_it(project, breaks, monkeypatch):
    tests = """
        import pathlib
        def test_relative(): pathlib.Path("data").read_text()
        def test_asks(): (pathlib.Path.cwd() / "data").read_text()
        def test_absolute(): (pathlib.Path(__file__).parents[1] / "data").read_text()
    """
    breaks({"data": "", "a/test_a.py": tests}, lambda: monkeypatch.chdir("a"), {"test_relative", "test_asks"})


def test_a_setting_that_only_reports_counts_for_those_who_read_it(project):
    tests = """
        def test_flag(pytestconfig): assert not pytestconfig.getoption("-k")
        def test_attribute(request): assert not request.config.option.keyword
        def test_key(pytestconfig): assert pytestconfig.getini("junit_suite_name") == "pytest"
        def test_other(pytestconfig): assert not pytestconfig.option.markexpr
    """
    project.write({"test_a.py": tests})
    project.record()
    run = project.affected("-k", "test", "-o", "junit_suite_name=mine")
    assert run.ran == run.failed == {"test_flag", "test_attribute", "test_key"}


def test_a_test_that_writes_needs_the_folder(project, breaks):
    tests = "import os\ndef test_write(): open('out/a', 'w').close(), os.remove('out/a')"
    project.pytester.mkdir("out")
    breaks({"test_a.py": tests}, lambda: os.rmdir("out"), {"test_write"})


def test_a_file_that_a_library_reads_from_the_users_cache_counts(project, breaks, tmp_path_factory):
    file = tmp_path_factory.mktemp("home") / ".cache" / "n.txt"
    file.parent.mkdir()
    file.write_text("1")
    os.environ["HOME"] = str(file.parents[1])  # pytester puts it back.
    tests = (
        "import numpy, os\ndef test_cache(): assert numpy.loadtxt(os.path.expanduser('~/.cache/n.txt')) == 1"
    )
    project.write({"test_a.py": tests})
    project.record()
    file.write_text("2")
    assert project.affected().failed == {"test_cache"}


LIBRARY = """
    import functools, pathlib, pytest
    KNOWN = {}
    @pytest.fixture
    def snapshot(request):
        if request.path not in KNOWN:
            KNOWN[request.path] = request.path.with_suffix(".txt").read_text()
        return KNOWN[request.path]
    @functools.cache
    def load(name):
        return pathlib.Path(name).read_text()
"""


def test_a_file_that_a_plugin_reads_once_counts_for_the_later_users_of_its_fixtures(project, breaks):
    project.pytester.syspathinsert(project.path / "site-packages")
    tests = "def test_{0}1(snapshot): pass\ndef test_{0}2(snapshot): assert snapshot == '1'\n"
    tests += "def test_{0}3(): pass"
    files = {"site-packages/snaps.py": LIBRARY, "test_a.txt": "1", "test_b.txt": "1"}
    files |= {f"test_{name}.py": tests.format(name) for name in "ab"}
    breaks(files, ("test_a.txt", "1", "2"), {"test_a2"}, also={"test_a1"}, arguments=("-p", "snaps"))


def test_a_file_that_a_plugins_hook_reads_once_counts_for_every_later_test(project, breaks):
    project.pytester.syspathinsert(project.path / "site-packages")
    plugin = """
        import pathlib
        LIMITS = []
        def pytest_runtest_call(item):
            LIMITS[:] = LIMITS or [pathlib.Path("limits").read_text()]
            assert item.name not in LIMITS
    """
    files = {"site-packages/limits.py": plugin, "limits": "", "test_a.py": "def test_a(): pass"}
    edit = lambda: project.write({"limits": "test_a"})  # noqa: E731
    breaks(files, edit, {"test_a"}, also={"test_bystander"}, arguments=("-p", "limits"))


def test_a_file_that_a_cached_function_of_a_library_reads_counts_for_later_tests(project):
    project.pytester.syspathinsert(project.path / "site-packages")
    tests = "import snaps\n" + "".join(f"def test_{n}(): assert snaps.load('n.txt') == '1'\n" for n in "ab")
    project.write({"site-packages/snaps.py": LIBRARY, "n.txt": "1", "test_a.py": tests})
    project.record()
    project.write({"n.txt": "2"})
    assert project.affected().failed == {"test_a", "test_b"}


def test_a_file_counts_for_those_who_append_to_it_only_if_they_look(project, breaks):
    tests = """
        def test_position():
            with open("log", "a") as file: assert file.tell() == 0
        def test_reads():
            open("log", "a").close()
            with open("log") as file: assert not file.read()
        def test_only_appends(): open("log", "a").close()
    """
    breaks(
        {"log": "", "test_a.py": tests}, lambda: project.write({"log": "x"}), {"test_position", "test_reads"}
    )


def test_what_a_test_makes_only_if_it_is_missing_counts_when_it_is_there(project, breaks):
    tests = """
        import os, pathlib
        def test_folder():
            os.makedirs("out", exist_ok=True)
            assert not os.listdir("out")
            os.rmdir("out")
        def test_file():
            open("log", "a").close()
            assert not pathlib.Path("log").read_text()
            os.remove("log")
    """
    breaks(
        {"test_a.py": tests}, lambda: project.write({"out/a": "", "log": "x"}), {"test_folder", "test_file"}
    )


def test_a_modules_size_counts_for_those_who_ask_for_it(project, breaks):
    tests = """
        import os, pathlib, lib
        def test_getsize(): assert os.path.getsize(lib.__file__) == 0
        def test_stat(): assert pathlib.Path(lib.__file__).stat().st_size == 0
        def test_resolve(): assert pathlib.Path(lib.__file__).resolve().exists()
    """
    breaks(
        {"lib.py": "", "test_a.py": tests},
        lambda: project.write({"lib.py": "#"}),
        {"test_getsize", "test_stat"},
    )


def test_a_file_counts_for_those_who_use_it_without_opening_it(project, breaks):
    tests = """
        import contextlib, os, pathlib, sqlite3
        def test_link(tmp_path): os.link("a b", tmp_path / "link")
        def test_chmod(): os.chmod("a b", 0o644)
        def test_uri():
            sqlite3.connect(pathlib.Path("a b").absolute().as_uri() + "?mode=ro", uri=True).close()
    """
    breaks({"a b": "", "test_a.py": tests}, lambda: os.remove("a b"), {"test_link", "test_chmod", "test_uri"})


def test_a_module_that_is_loaded_by_its_path_counts_while_it_is_missing(project, breaks):
    tests = """
        import importlib.util as util, pytest
        def test_load():
            spec = util.spec_from_file_location("local", "local.py")
            pytest.raises(OSError, spec.loader.exec_module, util.module_from_spec(spec))
    """
    breaks({"test_a.py": tests}, lambda: project.write({"local.py": ""}), {"test_load"})


def test_an_archive_that_a_conftest_file_puts_on_the_path_counts(project, breaks):
    def pack(text):
        with zipfile.ZipFile("lib.zip", "w") as archive:
            archive.writestr("zipped.py", text)
        importlib.invalidate_caches()

    pack("VALUE = 1")
    files = {"conftest.py": "import sys\nsys.path.append('lib.zip')"}
    files["test_a.py"] = "import zipped\ndef test_value(): assert zipped.VALUE == 1"
    breaks(files, lambda: pack("VALUE = 2"), {"test_value"}, also={"test_bystander"})
