"""Once edited code has changed shared state, the tests that use that state run too."""

import pytest
import qiskit  # noqa: F401  # pytester unloads what a run imports.

from pytest_qomino._selection.choosing.choice import Choice, add_victims
from pytest_qomino._selection.choosing.snapshot import UNCHANGED, Facts

LIB = """
import decimal, functools, logging, os, sys
from qiskit import QuantumCircuit
TABLE = {"a": [1]}
ALIAS = [TABLE["a"]]
LIMIT = 1
LOG = logging.Logger("a")
CIRCUIT = QuantumCircuit(1); CIRCUIT.x(0)
class Device:
    sizes = [1]
@functools.cache
def cached():
    return [1]
def limit():
    return LIMIT
def work(given):
    global LIMIT, limit
    return 0
"""
# What the first test hands over, what the edit does, and what the second test holds to be true.
SPOILS = {
    "a fixture": ("shared", "given.append(2)", "shared == [1]"),
    "a global of the tests": ("OWN", "given.clear()", "OWN"),
    "a global that is passed in": ("lib.TABLE", "given['a'] = 2", "lib.TABLE['a'] == [1]"),
    "an object under another name": ("0", "TABLE['a'].pop()", "lib.ALIAS[0]"),
    "a constant": ("0", "LIMIT = 2", "lib.limit() == 1"),
    "a function": ("0", "limit = int", "lib.limit() == 1"),
    "an attribute of a class": ("0", "Device().sizes[0] = 2", "lib.Device().sizes == [1]"),
    "a gate": ("0", "CIRCUIT.data.pop(), CIRCUIT.h(0)", "lib.CIRCUIT.data[0].name == 'x'"),
    "a result in a cache": ("lib.cached()", "given.clear()", "lib.cached()"),
    "a logger": ("lib.LOG", "given.disabled = not given.disabled", "not lib.LOG.disabled"),
    "the environment": ("0", "os.environ['SPOILED'] = '1'", "'SPOILED' not in os.environ"),
}
TESTS = """
import lib, os, pytest
OWN = [1]
@pytest.fixture(scope="module")
def shared():
    return [1]
def test_before(shared): assert {check}
def test_spoils({first}): lib.work({given})
def test_victim({second}): assert {check}
def test_apart(): pass
"""


def files(given, check):
    fixture = "shared" if given == "shared" else ""
    return {"lib.py": LIB, "test_a.py": TESTS.format(given=given, check=check, first=fixture, second=fixture)}


@pytest.mark.parametrize("kind", SPOILS)
def test_the_victim_of_an_edit_runs_and_keeps_failing(project, monkeypatch, kind):
    given, statement, check = SPOILS[kind]
    project.write(files(given, check))
    project.record()
    project.edit("lib.py", "return 0", statement)
    for _ in range(2):
        monkeypatch.setenv("SPOILED", "")  # So that it is removed in the end.
        monkeypatch.delenv("SPOILED")
        run = project.affected()
        assert run.failed == {"test_victim"}, run.output
        assert "test_apart" not in run.ran or kind in ("a function", "the environment")


def test_an_edit_that_spoils_nothing_brings_back_no_test(project):
    project.write(files("shared", "shared == [1]"))
    project.record()
    project.edit("lib.py", "return 0", "return [*given, TABLE, CIRCUIT.copy().h(0)]")
    assert project.affected().ran == {"test_spoils"}


def test_the_summary_counts_a_victim_as_kept(project):
    project.write(files("shared", "shared == [1]"))
    project.record()
    project.edit("lib.py", "return 0", "given.clear()")
    output = project.affected().output
    assert "kept 2 of 4 tests" in output
    assert "1 failed, 1 passed, 2 deselected" in output


def test_a_victim_that_cannot_run_now_runs_next_time(project):
    project.write(files("lib.TABLE", "lib.TABLE"))
    project.record()
    project.edit("lib.py", "return 0", "given.clear()")
    assert project.affected("-k", "spoils").ran == {"test_spoils"}
    assert project.affected().failed == {"test_victim"}


@pytest.mark.parametrize(
    ("budget", "ran"),
    [("7s", {"test_victim", "test_covers"}), ("5s", {"test_victim"}), ("3.5s", {"test_covers"})],
    ids=["room", "an unchanged test gives way", "no room"],
)
def test_a_victim_comes_before_unchanged_tests_in_a_budget(project, budget, ran):
    tests = """
        import lib, pytest
        TABLE = [1]
        @pytest.mark.takes(1)
        def test_spoils(): lib.work(TABLE)
        @pytest.mark.takes(3)
        def test_victim(): assert TABLE
        @pytest.mark.takes(2)
        def test_covers(): lib.other()
    """
    project.with_set_costs()
    project.write({"lib.py": "def work(given):\n    return 0\ndef other():\n    pass", "test_a.py": tests})
    project.record()
    project.edit("lib.py", "return 0", "given.clear()")
    run = project.run("--qomino-select=greedy", f"--qomino-budget={budget}")
    assert (run.ran, run.failed) == ({"test_spoils", *ran}, ran & {"test_victim"})
    assert f"kept {len(run.ran)} of 3 tests" in run.output
    assert ("1 deselected in" in run.output) == (len(ran) == 1)
    assert ("Warning: edited code changed state" in run.output) == ("test_victim" not in ran)
    assert project.affected().failed == {"test_victim"}


def test_an_unchanged_test_that_has_run_leaves_no_room_for_a_victim():
    facts = {name: Facts(UNCHANGED, "", 2, {}, [], []) for name in ("ran", "victim")}
    choice = Choice(facts=facts, faults={}, mutants={}, selected={"ran"}, pinned=set(), budget_seconds=3)
    add_victims(choice, ["victim"], yet_to_run=[])
    assert choice.selected == {"ran"}


@pytest.mark.parametrize("kind", ["a fixture", "a constant"])
def test_under_xdist_the_victim_runs_at_once_in_the_worker_that_was_spoiled(project, kind):
    given, statement, check = SPOILS[kind]
    project.write(files(given, check))
    project.write(
        {"lib.py": "LIMIT = 1\ndef limit(): return LIMIT\ndef work(given):\n    global LIMIT\n    return 0"}
    )
    project.record("-p", "xdist")
    project.edit("lib.py", "return 0", statement)
    run = project.affected("-p", "xdist", "-n2")
    assert (run.exit_code, run.ran, run.failed) == (1, {"test_spoils", "test_victim"}, {"test_victim"})
    assert "kept 2 of 4 tests" in run.output
    assert "1 failed, 1 passed, 2 deselected" in run.output


def test_an_attribute_that_was_not_there_may_concern_any_later_test(breaks):
    lib = "class Base:\n    shots = 1\nclass Device(Base):\n    pass\ndef work(given):\n    return 0"
    written = files("0", "lib.Device().shots == 1") | {"lib.py": lib}
    breaks(
        written,
        ("lib.py", "return 0", "Device.shots = 2"),
        {"test_victim"},
        also={"test_spoils", "test_apart"},
    )


@pytest.mark.parametrize(
    ("statement", "check"),
    [
        ("os.remove('n.txt')", "open('n.txt').close() is None"),
        ("os.rename('n.txt', 'm.txt')", "os.path.exists('n.txt')"),
        ("open('m.txt', 'w').close()", "not os.path.exists('m.txt')"),
    ],
)
def test_a_file_that_edited_code_removes_or_makes_is_shared(breaks, statement, check):
    written = files("0", check) | {"lib.py": "import os\ndef work(given):\n    return 0", "n.txt": "1"}
    breaks(written, ("lib.py", "return 0", statement), {"test_victim"}, also={"test_spoils"})


def test_what_the_first_test_of_a_file_changes_is_not_put_down_to_the_collection(breaks):
    lib = "SIZES = [1]\ndef sizes():\n    return list(SIZES)\ndef work():\n    return 0"
    tests = """
        import lib
        def pytest_generate_tests(metafunc): lib.sizes()
        def test_spoils(): lib.work()
        def test_victim(): assert lib.sizes()
    """
    edit = ("lib.py", "return 0", "SIZES.clear()")
    breaks({"lib.py": lib, "test_a.py": tests}, edit, {"test_victim"}, also={"test_spoils"})


def test_the_tear_down_of_a_shared_fixture_has_victims_too(breaks):
    tests = """
        import lib, pytest
        @pytest.fixture(scope="module")
        def device():
            yield
            lib.close()
        def test_uses(device): pass
    """
    written = {
        "lib.py": "SIZES = [1]\ndef close():\n    return 0",
        "a/test_a.py": tests,
        "b/test_b.py": "import lib\ndef test_victim(): assert lib.SIZES",
        "c/test_c.py": "import pytest\n@pytest.mark.skip\ndef test_skipped(): pass",
    }
    breaks(
        written, ("lib.py", "return 0", "SIZES.clear()"), {"test_victim"}, also={"test_uses", "test_skipped"}
    )


def test_a_parameter_of_two_tests_is_shared(breaks):
    tests = """
        import lib, pytest
        @pytest.mark.parametrize("given", [[1]], ids=["one"])
        class TestA:
            def test_spoils(self, given): lib.work(given)
            def test_victim(self, given): assert given
    """
    edit = ("lib.py", "return 0", "given.clear()")
    breaks({"lib.py": LIB, "test_a.py": tests}, edit, {"test_victim[one]"}, also={"test_spoils[one]"})


@pytest.mark.parametrize(
    ("statement", "check"),
    [
        ("decimal.getcontext().prec = 2", "len(str(decimal.Decimal(1) / 3)) > 9"),
        ("log = logging.getLogger('a'); log.setLevel(1)", "not logging.getLogger('a').level"),
        ("old = decimal.setcontext(decimal.Context(2))", "len(str(decimal.Decimal(1) / 3)) > 9"),
        ("import csv; csv.field_size_limit(1)", "next(__import__('csv').reader(['ab']))"),
        ("os.chdir('..')", "os.path.exists('lib.py')"),
    ],
)
def test_a_setting_of_a_library_concerns_every_later_test(project, statement, check):
    project.write(files("0", check))
    project.edit("test_a.py", "import lib,", "import decimal, logging, lib,")
    project.write({"lib.py": "import decimal, logging, os\ndef work(given):\n    return 0"})
    project.record(fresh_process=True)
    project.edit("lib.py", "return 0", statement)
    run = project.affected(fresh_process=True)
    assert run.failed == {"test_victim"}, run.output


@pytest.mark.parametrize("folder", ["factory.mktemp('a')", "pathlib.Path()"], ids=["temporary", "project"])
def test_a_file_that_edited_code_overwrites_is_shared(breaks, folder):
    tests = f"""
        import lib, pathlib, pytest
        @pytest.fixture(scope="module")
        def folder(tmp_path_factory):
            factory = tmp_path_factory
            if not ((folder := {folder}) / "n.txt").exists():
                (folder / "n.txt").write_text("1")
            return folder
        def test_spoils(folder): lib.work(folder / "n.txt")
        def test_victim(folder): assert (folder / "n.txt").read_text() == "1"
    """
    edit = ("lib.py", "return 0", "given.write_text('22')")
    breaks({"lib.py": LIB, "n.txt": "1", "test_a.py": tests}, edit, {"test_victim"}, also={"test_spoils"})


def test_an_import_that_newly_sets_a_variable_concerns_every_test(project, breaks, monkeypatch):
    monkeypatch.setenv("MODE", "a")
    tests = {
        "test_a.py": "import os\ndef test_victim(): assert os.environ['MODE'] == 'a'",
        "test_b.py": "import os\ndef test_spoils(): pass",
    }
    edit = ("test_b.py", "import os", "import os; os.environ['MODE'] = 'b'")
    breaks(tests, edit, {"test_victim"}, also={"test_spoils", "test_bystander"})


def test_an_edited_test_meets_the_state_that_an_unchanged_one_leaves(breaks):
    tests = "ITEMS = []\ndef test_fills(): ITEMS.append(1)\ndef test_looks(): assert len(ITEMS) < 2"
    breaks({"test_a.py": tests}, ("test_a.py", "< 2", "< 1"), {"test_looks"}, also={"test_fills"})


def test_tests_that_each_set_the_seed_of_a_shared_generator_pass_nothing_on(breaks):
    lib = """
        import random
        class Globals:
            def __init__(self):
                self._seed = self._generator = None
            @property
            def seed(self):
                return self._seed
            @seed.setter
            def seed(self, seed):
                self._seed = seed
                self._generator = None
            def draw(self):
                self._generator = self._generator or random.Random(self._seed)
                return self._generator.random()
        GLOBALS = Globals()
        def twice():
            return GLOBALS.draw() + GLOBALS.draw()
    """
    tests = """
        import lib, unittest
        from lib import GLOBALS
        class TestA(unittest.TestCase):
            def setUp(self):
                super().setUp()
                lib.GLOBALS.seed = 7
            def test_first(self): assert lib.twice() > 0
            def test_second(self): assert lib.GLOBALS.draw()
        class TestB(unittest.TestCase):
            def tearDown(self):
                print("done")
                GLOBALS.seed = None
            def test_third(self): pass
    """
    breaks({"lib.py": lib, "test_a.py": tests}, ("lib.py", "() + G", "() * -G"), {"test_first"})


def test_an_edit_may_make_a_change_that_only_a_later_test_made(breaks):
    lib = "SHARED = []\ndef add(): SHARED.append(1)\ndef first(): return 0"
    tests = """
        import lib
        def test_first(): lib.first()
        def test_second(): assert not lib.SHARED
        def test_third(): lib.add()
    """
    files = {"lib.py": lib, "test_a.py": tests}
    breaks(files, ("lib.py", "return 0", "add()"), {"test_second"}, also={"test_first", "test_third"})
