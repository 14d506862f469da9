"""The optimiser's share, budgets, order, and what the run says about itself."""

import json
import re

import pytest
from qiskit import QuantumCircuit

import qtcs
from pytest_qomino import check

LIB = "".join(f"def {name}():\n    return 1\n" for name in "abcd")
METHODS = ["qaoa", "greedy", "exact", "cim"]


@pytest.fixture(scope="module", autouse=True)
def _libraries():
    """Load compiled modules first: pytester unloads what a run imports, and they load only once."""
    for method in METHODS:
        qtcs.select(qtcs.Suite(costs=[1, 1, 1], covers=[[0, 1], [1, 2], [2, 0]]), method=method, max_steps=1)
    check(QuantumCircuit(2), "00")


def suite(project, tests, header=""):
    """`tests` gives each test's duration and the functions that it calls."""
    project.with_set_costs()
    template = "@pytest.mark.takes({})\ndef test_{}():\n    assert all([{}])\n"
    bodies = [
        template.format(seconds, name, ", ".join(f"lib.{function}()" for function in calls))
        for name, (seconds, calls) in tests.items()
    ]
    project.write({"lib.py": LIB, "test_a.py": f"import lib, pytest\n{header}" + "".join(bodies)})
    project.record()


OVERLAPPING = {"all": (10, "abcd"), "ab": (2, "ab"), "cd": (3, "cd"), "bc": (1, "bc"), "d": (4, "d")}


@pytest.mark.parametrize("method", METHODS)
def test_each_method_keeps_the_cheapest_tests_that_cover_everything(project, method):
    suite(project, OVERLAPPING)
    run = project.run(f"--qomino-select={method}")
    assert run.ran == {"test_ab", "test_cd"}
    assert (
        f"qomino {method}: kept 2 of 5 tests (2 for coverage and past faults), "
        "saving 15.0 s of 20.0 s (75%), with 100% of the coverage"
    ) in run.output
    assert "2 passed, 3 deselected" in run.output


def test_the_optimiser_only_completes_what_the_changed_tests_cover(project):
    suite(project, {"a": (9, "a"), "ab": (9, "ab"), "b": (1, "b"), "c": (1, "c"), "c_again": (2, "c")})
    project.edit("lib.py", "def a():\n    return 1", "def a():\n    return 2")
    assert project.run("--qomino-select=qaoa").ran == {"test_a", "test_ab", "test_c"}


def test_coverage_counts_statements_and_not_only_functions(project):
    project.with_set_costs()
    tests = """
        import lib, pytest
        @pytest.mark.takes(1)
        def test_up(): lib.sign(1)
        @pytest.mark.takes(2)
        def test_down(): lib.sign(-1)
        @pytest.mark.takes(3)
        def test_up_again(): lib.sign(2)
    """
    project.write(
        {"lib.py": "def sign(x):\n    if x > 0:\n        return 1\n    return -1", "test_a.py": tests}
    )
    project.record()
    assert project.run("--qomino-select=greedy").ran == {"test_up", "test_down"}


def test_the_features_of_circuits_count_as_coverage(project):
    project.with_set_costs()
    tests = """
        import pytest, qiskit
        def flips(width):
            circuit = qiskit.QuantumCircuit(width)
            circuit.x(range(width))
            return circuit
        @pytest.mark.takes(1)
        def test_narrow(qomino_assert): qomino_assert(flips(2), "11")
        @pytest.mark.takes(2)
        def test_narrow_again(qomino_assert): qomino_assert(flips(2), "00", initial="11")
        @pytest.mark.takes(3)
        def test_wide(qomino_assert): qomino_assert(flips(3), "111")
    """
    project.write({"test_a.py": tests})
    project.record()
    assert project.run("--qomino-select=greedy").ran == {"test_narrow", "test_wide"}


def test_a_failed_test_runs_until_it_passes_and_is_then_kept_as_a_past_fault(project):
    suite(project, {"cheap": (1, "ab"), "dear": (9, "a")})
    project.edit("test_a.py", "all([lib.a()])", "all([lib.a() - 1])")
    assert project.affected().failed == {"test_dear"}
    assert project.reasons()["test_dear"] == "it failed last time"
    assert project.affected().failed == {"test_dear"}
    project.edit("test_a.py", " - 1", "")
    assert project.affected().ran == {"test_dear"}
    assert project.affected().ran == set()
    run = project.run("--qomino-select=qaoa")
    assert run.order == ["test_dear", "test_cheap"]
    assert "1 of 1 past fault" in run.output


def test_tests_that_one_edit_broke_hold_one_fault_between_them(project):
    suite(project, {"cover": (1, "abcd"), "a": (2, "a"), "a_again": (3, "a")})
    project.edit("lib.py", "def a():\n    return 1", "def a():\n    return 0")
    assert len(project.affected().failed) == 3
    project.edit("lib.py", "return 0", "return 1")
    project.affected()
    assert project.run("--qomino-select=greedy").ran == {"test_cover"}


@pytest.mark.parametrize(("outcome", "is_fault"), [("bug", True), ("noise", False), ("undecided", False)])
def test_only_a_bug_is_a_past_fault(project, monkeypatch, outcome, is_fault):
    conftest = f"""
        import pytest
        @pytest.hookimpl(wrapper=True)
        def pytest_runtest_makereport():
            report = yield
            report.qomino_checks = [dict(outcome="{outcome}", raised=True, features=[])] * report.failed
            return report
    """
    project.write(
        {"conftest.py": conftest, "test_a.py": "import os\ndef test_check(): assert not os.getenv('BROKEN')"}
    )
    project.edit("pytest.ini", "]", "]\naddopts = -p no:qomino-checks")
    monkeypatch.setenv("BROKEN", "1")
    project.run("--qomino-record")
    assert project.affected().failed == {"test_check"}
    monkeypatch.delenv("BROKEN")
    project.affected()
    assert project.run("--qomino-select=greedy").ran == ({"test_check"} if is_fault else set())


def test_a_pinned_test_runs_always_even_beyond_the_budget(project):
    suite(project, {"pinned": (5, ""), "other": (1, "a")}, header="@pytest.mark.qomino_always\n")
    assert project.affected().ran == {"test_pinned"}
    run = project.run("--qomino-budget=2s")
    assert run.ran == {"test_pinned"}
    assert "the pinned tests alone take 5.0 s, more than the budget of 2.0 s" in run.output


@pytest.mark.parametrize(
    ("budget", "expected"), [("25%", {"test_ab", "test_cd"}), ("1.5s", {"test_bc"}), ("0.5s", set())]
)
def test_a_budget_caps_the_run(project, budget, expected):
    suite(project, OVERLAPPING)
    run = project.run("--qomino-select=qaoa", "--qomino-budget", budget)
    assert (run.ran, run.exit_code) == (expected, 0)


@pytest.mark.parametrize("method", ["affected", "qaoa"])
def test_changed_tests_come_first_and_those_that_do_not_fit_stay_changed(project, method):
    suite(project, {"a": (2, "a"), "a_again": (2, "a"), "a_dear": (5, "a"), "bcd": (1, "bcd")})
    project.edit("lib.py", "def a():\n    return 1", "def a():\n    return 2")
    run = project.run(f"--qomino-select={method}", "--qomino-budget=4s")
    assert run.ran == {"test_a", "test_a_again"}
    assert "Warning: 1 test that may have changed did not fit the budget of 4.0 s" in run.output
    assert project.affected().ran == {"test_a_dear"}


def test_a_budget_counts_the_whole_set_up_of_a_shared_fixture(project):
    tests = """
        import lib, pytest, time
        @pytest.fixture(scope="module")
        def slow(): time.sleep(0.3)
        def test_a(slow): lib.a()
        def test_b(slow): lib.b(), lib.d()
        def test_c(): lib.c()
    """
    project.write({"lib.py": LIB, "test_a.py": tests})
    project.record()
    assert project.run("--qomino-budget=0.25s").ran == {"test_c"}


@pytest.mark.parametrize("budget", ["90", "0%", "101%", "-3s", "soon", "nan%", ""])
def test_a_bad_budget_is_refused(arithmetic, budget):
    run = arithmetic.run(f"--qomino-budget={budget}")
    assert run.exit_code == pytest.ExitCode.USAGE_ERROR
    assert f"--qomino-budget={budget!r}" in run.output


def test_a_bad_pattern_is_refused(arithmetic):
    run = arithmetic.affected("-o", "qomino_ignore=BUILD_ID")
    assert run.exit_code == pytest.ExitCode.USAGE_ERROR
    assert "'BUILD_ID', which is not KIND:PATTERN" in run.output


def test_nothing_to_run_is_success_but_nothing_to_find_is_not(arithmetic):
    arithmetic.record()
    run = arithmetic.affected()
    assert run.exit_code == 0
    assert "3 deselected" in run.output
    assert arithmetic.affected("-k", "nothing").exit_code == pytest.ExitCode.NO_TESTS_COLLECTED


def test_no_file_is_imported_until_something_is_edited(project):
    project.write(
        {f"{name}/test_{name}.py": f"print('loads {name}')\ndef test_{name}(): pass" for name in "ab"}
    )
    project.record("-s")
    assert "loads" not in project.affected("-s").output
    project.edit("a/test_a.py", "pass", "assert 1")
    output = project.affected("-s").output
    assert re.findall(r"loads (.)", output) == ["a", "b"]
    assert "kept 1 of 2 tests" in output
    assert "kept 0 of 1 test," in project.affected("-s", "b").output


def test_a_test_that_the_command_line_names_runs(arithmetic):
    arithmetic.record()
    assert arithmetic.affected("test_one.py::test_add", "test_two.py").ran == {"test_add"}


def test_explaining_gives_a_reason_for_each_test_and_changes_nothing(arithmetic):
    arithmetic.record()
    arithmetic.edit("lib.py", "2 * a", "3 * a")
    arithmetic.edit("test_two.py", "== -1", "< 0\n\ndef test_new():\n    pass")
    before = arithmetic.history.read_bytes()
    run = arithmetic.run("--qomino-explain")
    assert (run.exit_code, run.ran) == (0, set())
    assert [line for line in run.output.splitlines() if "::" in line] == [
        "run   test_two.py::test_negate: it was edited",
        "run   test_two.py::test_new: it is new",
        "run   test_one.py::test_double: double in lib.py changed",
        "omit  test_one.py::test_add: nothing that it depends on changed",
    ]
    assert arithmetic.history.read_bytes() == before


def test_likely_failures_run_first_without_splitting_a_file(arithmetic):
    arithmetic.write({"test_zero.py": "def test_fine(): pass\ndef test_broken(): assert False"})
    arithmetic.run("--qomino-record")
    order = arithmetic.affected("-o", "xfail_strict=true").order
    assert order == ["test_broken", "test_fine", "test_add", "test_double", "test_negate"]


def test_the_order_never_sets_a_parametrised_fixture_up_again(project):
    tests = """
        import pytest
        @pytest.fixture(scope="module", params="xy")
        def device(request):
            return request.param
        def test_a(device): pass
        def test_b(device): assert device == "x"
    """
    project.write({"test_a.py": tests})
    plain = project.run("--qomino-record").order
    assert project.affected("-o", "xfail_strict=true").order == plain


REPORTING = """
    import json, pathlib
    from pytest_qomino._plugin.selection import REPORT

    def pytest_terminal_summary(config):
        if not hasattr(config, "workerinput"):
            pathlib.Path("report.json").write_text(json.dumps(config.stash.get(REPORT, None)))
"""


def test_the_report_lists_each_test_with_its_group(arithmetic):
    arithmetic.write({"conftest.py": REPORTING})
    arithmetic.record()
    assert json.loads((arithmetic.path / "report.json").read_text()) is None
    arithmetic.edit("lib.py", "2 * a", "a + a")
    arithmetic.affected()
    report = json.loads((arithmetic.path / "report.json").read_text())
    assert (report["num_tests"], report["num_selected"], report["coverage_kept"]) == (3, 1, 1 / 3)
    assert [(test["id"], test["group"]) for test in report["tests"]] == [
        ("test_one.py::test_double", "changed"),
        ("test_one.py::test_add", "unchanged"),
        ("test_two.py::test_negate", "unchanged"),
    ]


def test_recording_and_affected_need_no_numpy(arithmetic):
    arithmetic.write({"test_zero.py": "import sys\ndef test_light(): assert 'numpy' not in sys.modules"})
    assert arithmetic.affected(fresh_process=True).exit_code == 0
