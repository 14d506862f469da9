"""The tab of the mutants."""

import json

from pytest_qomino._gate_calls.call import Site
from pytest_qomino._gate_calls.changes import Change
from pytest_qomino._mutation.mutants import Mutant, MutantResult
from pytest_qomino._mutation.summary import describe
from pytest_qomino._report.page import render_page
from pytest_qomino._report.warnings import warnings_of
from pytest_qomino._selection.mutants import Statement
from tests.report.test_reading import boxes, without_scripts

SOURCE = "def build(c):\n    c.h(0)  # </script><b id=made>\n    c.x(0)\n"


def test_the_source_is_shown_as_text_with_its_survivors(project, browser):
    def mutant(line, method):
        site, statement = Site("lib.py", line, 4, (line, 10)), Statement("lib.py", "build", "", 1)
        return Mutant(f"id{line}", site, method, Change("drop"), statement, False, frozenset())

    evidence = {"test": "test_it", "circuit": "build()", "input": "+", "check": "qomino_assert(build(), '0')"}
    results = {
        mutant(2, "h"): MutantResult("survived", evidence=evidence),
        mutant(3, "x"): MutantResult("killed", ("test_it",)),
    }
    project.write("def test_it(): pass")
    project.run("--qomino-report=report.json")
    report = json.loads((project.path / "report.json").read_bytes())
    report["mutation"] = describe(results, {"lib.py": SOURCE}, {"test_red": "failed"})
    report["mutation"]["is_complete"] = False
    report["warnings"] = warnings_of(report)
    (project.path / "report.html").write_text(render_page(report), encoding="utf-8")
    browser.open(project.path / "report.html")
    unfinished, without = browser.texts("header .warning")
    assert "more may survive" in unfinished
    assert "without 1 test" in without
    assert browser.texts(".tile b") == ["1", "1", "0", "0", "0"]

    (search,), source = boxes(browser, "input"), boxes(browser, ".source-line")
    assert search["bottom"] < source[0]["top"]
    browser.search("survived")
    assert browser.texts("summary .name") == ["lib.py:2 h: dropped"]
    assert browser.texts(".source-line.survived code:first-child") == ["2"]
    assert browser.texts(".advice .replay code") == [evidence["check"]]

    browser.search("lib.py")
    browser.click("#show-files")
    assert browser.texts("summary.row .badge") == ["50%"]
    assert browser.texts(".source-line code:last-child") == SOURCE.splitlines()
    assert browser.texts(".source-line.survived code:first-child") == ["2"]
    assert browser.texts(".source-line.killed code:first-child") == ["3"]
    browser.click(".survivor summary")
    assert browser.texts(".survivor .replay code") == [evidence["check"]]
    assert browser.texts("#made") == []

    without_scripts(project, browser)
    assert browser.texts("h1") == ["1 mutant survived"]
    assert (
        f"SURVIVED lib.py:2 h: dropped\n    This check would notice: {evidence['check']}"
        in browser.texts("pre")[0]
    )
    assert len(browser.texts(".warning")) == 2
