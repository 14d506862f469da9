"""What goes into the report, and how it reaches its file."""

import json
import re
from pathlib import Path

import pytest

from pytest_qomino._report import details
from tests.plugin.project import needs_subtests

REFERENCE = Path(__file__).parents[2] / "docs/reference/report.md"


def report_of(project, *arguments):
    project.run("--qomino-report=out/report.json", *arguments)
    return json.loads((project.path / "out/report.json").read_text(encoding="utf-8"))


def keys_in(value):
    if isinstance(value, dict):
        # The reference of `ErrorBudget` has its keys, some of which are the names of gates.
        return set(value).union(*(keys_in(part) for key, part in value.items() if key != "error_budget"))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def test_a_run_is_told_whole_and_the_page_holds_the_same_data(project):
    project.write("""
        def test_right():
            right()

        def test_noise():
            noise(on_noise="skip")

        def test_bug():
            circuit = bell()
            try:
                qomino_assert(circuit, "00")  # Here.
            finally:
                circuit.sdg(0)

        def test_counts():
            from pytest_qomino import Distribution
            assert not check({"0": 1000}, Distribution({"1": 1}))

        def test_usage():
            right(gamma=2)
    """)
    report = report_of(project, "--qomino-report=report.HTML", "--qomino-seed=3")
    assert (report["format_version"], report["exit_code"], report["cut_short"]) == (1, 1, False)
    assert report["settings"] == {"seed": 3}
    assert report["num_checks"] == {"bug": 2, "undecided": 0, "noise": 1, "pass": 1}
    assert {k: n for k, n in report["num_tests"].items() if n} == {"failed": 2, "skipped": 1, "passed": 2}
    bug, counts, noise, right = report["checks"]

    lines = (project.path / "test_it.py").read_text().splitlines()
    assert lines[int(bug["details"]["place"].removeprefix("test_it.py:")) - 1].endswith("# Here.")
    assert bug["details"]["diagnosis"]
    assert bug["replay"] == "pytest test_it.py::test_bug --qomino-backend ideal --qomino-seed 3 -W error"
    assert "┤ H ├" in bug["details"]["circuit"]["drawing"]
    assert "Sdg" not in bug["details"]["circuit"]["drawing"]
    assert (counts["details"]["circuit"], counts["test_status"]) == (None, "passed")
    assert noise["details"]["counts"][0]["bits"] == noise["details"]["expected_bits"] == "00"
    assert sum(row["count"] for row in noise["details"]["counts"]) == noise["details"]["num_counted"]
    assert noise["details"]["looks"][-1]["margin"] == noise["margin"]
    assert right["details"] is None
    (failure,) = report["other_failures"]
    assert (failure["test"], failure["when"]) == ("test_it.py::test_usage", "call")
    assert "gamma=2" in failure["message"]

    page = (project.path / "report.HTML").read_text(encoding="utf-8")
    assert json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1]) == report
    documented = set(re.findall(r"`\"?([\w-]+)\"?`", REFERENCE.read_text(encoding="utf-8")))
    assert keys_in(report) - documented == set()


def test_details_are_gathered_only_for_a_report(project, monkeypatch):
    monkeypatch.setattr(details, "gather_details", None)
    project.write("def test_it(): bug()")
    (check,) = project.run().checks["test_it"]
    assert (check["outcome"], check["details"]) == ("bug", None)


@needs_subtests
def test_a_failed_subtest_is_named_and_listed_once(project):
    project.write("""
        def test_it(subtests):
            with subtests.test(width=2):
                bug()
    """)
    report = report_of(project)
    assert [(c["subtest"], c["test_status"]) for c in report["checks"]] == [("(width=2)", "failed")]
    assert report["other_failures"] == []


def test_the_selection_is_included(project):
    project.write("def test_old(): pass")
    project.run("--qomino-record")
    project.write("def test_new(): pass", "test_new.py")
    for flag in ("--qomino-explain", "--qomino-select=affected"):
        tests = report_of(project, flag)["selection"]["tests"]
        assert [(test["id"], test["selected"]) for test in tests] == [
            ("test_new.py::test_new", True),
            ("test_it.py::test_old", False),
        ]
        (project.path / "out/report.json").unlink()


@pytest.mark.parametrize(
    ("source", "arguments", "num_checks", "message"),
    [
        ("def test_a(): right(); raise KeyboardInterrupt", [], 0, None),
        ("def test_a(): bug()\ndef test_b(): bug()", ["-x"], 1, None),
        ("import no_such_module", [], 0, "No module named 'no_such_module'"),
    ],
)
def test_a_run_that_is_cut_short_says_so(project, source, arguments, num_checks, message):
    project.write(source)
    project.pytester.inline_run("--qomino-report=report.json", *arguments, no_reraise_ctrlc=True)
    report = json.loads((project.path / "report.json").read_text(encoding="utf-8"))
    assert report["cut_short"]
    assert len(report["checks"]) == num_checks
    assert [message in failure["message"] for failure in report["other_failures"]] == [True] * bool(message)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("test_it.py", "End the name in .html or .json"),
        (".", "it is not a file"),
        ("", "it is not a file"),
        ("test_it.py/report.html", "it cannot be written"),
        ("x" * 300 + ".html", "it cannot be written"),
    ],
    ids=["source file", "folder", "empty", "under a file", "too long"],
)
def test_a_bad_path_is_refused_before_any_test(project, path, cause):
    project.write("def test_it(): open('ran', 'w').close()")
    result = project.run(f"--qomino-report={path}")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert cause in result.output
    assert not (project.path / "ran").exists()


def test_an_old_report_survives_a_full_disk_and_runs_of_nothing(project, monkeypatch):
    project.write("def test_it(): right()")
    old = project.path / "out/report.html"
    old.parent.mkdir()
    old.write_text("old")
    project.run("--qomino-report=out/report.html", "--collect-only")
    project.run("--qomino-report=out/report.html", "no_such_test.py")

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    result = project.run("--qomino-report=out/report.html")
    assert result.ret == pytest.ExitCode.INTERNAL_ERROR
    result.stdout.fnmatch_lines(
        ["qomino could not write *report.html, and left it as it was: *No space left*"]
    )
    assert [(file, file.read_text()) for file in old.parent.iterdir()] == [(old, "old")]


def test_the_path_is_fixed_at_the_start_and_any_text_can_be_written(project):
    project.write("""
        def test_it():
            import os
            os.chdir("..")
            raise ValueError("\\udc80 é")
    """)
    assert report_of(project, "--tb=no", "-rN")["other_failures"][0]["message"] == "ValueError: \udc80 é"


def test_another_part_of_the_plugin_adds_a_key_and_a_warning(project):
    project.write("def test_it(): right()")
    project.pytester.makeconftest("""
        from pytest_qomino._plugin.report_keys import ReportKey, add_to_report

        def pytest_configure(config):
            add_to_report(config, ReportKey("size", lambda run: len(run["checks"]), lambda n: [f"Only {n}."]))
    """)
    report = report_of(project)
    assert (report["size"], report["warnings"]) == (1, ["Only 1."])
