"""The page as a reader meets it."""

import json

import pytest

from pytest_qomino._report.page import render_page

MARKUP = "</script><!--<script><img src=x.png><b id=made>$style &amp;"


@pytest.fixture
def report(project):
    project.write(f"""
        @pytest.mark.parametrize("name", [{MARKUP!r}])
        def test_bug(name):
            circuit = bell()
            circuit.x(0, label="<b id=made>")
            qomino_assert(circuit, BELL)

        def test_noise():
            noise(on_noise="xfail")

        def test_right():
            right()

        def test_plain():
            raise ValueError({MARKUP!r})
    """)
    project.run("--qomino-report=report.html", "--qomino-report=report.json", "--qomino-select=affected")
    return json.loads((project.path / "report.json").read_text(encoding="utf-8"))


def test_the_page_shows_each_part_and_treats_users_text_as_text(project, report, browser):
    browser.open(project.path / "report.html")
    assert browser.texts("h1") == ["2 of 4 tests failed · 1 of 3 checks did not pass · 1 excused as noise"]
    assert browser.texts(".tile b") == ["1", "0", "1", "1"]
    assert browser.texts(".name")[0] == f"test_it.py::test_bug[{MARKUP}]"
    assert "<b id=made>" in browser.texts(".drawing")[0]

    noise = report["checks"][1]
    browser.click("details:nth-child(2) summary")
    assert browser.texts(".counts code") == [row["bits"] for row in noise["details"]["counts"]]
    assert len(browser.texts("svg .look")) == len(noise["details"]["looks"])
    assert noise["details"]["diagnosis"][0] in browser.texts("details:nth-child(2)")[0]
    assert browser.texts(".replay code") == [check["replay"] for check in report["checks"][:2]]
    browser.click(".replay button")
    assert browser.evaluate("getSelection().toString()") == report["checks"][0]["replay"]
    browser.click("details:nth-child(3) summary")
    assert report["checks"][2]["reason"] in browser.texts("details:nth-child(3)")[0]
    assert browser.texts("#made, img") == []

    browser.click("#show-failures")
    assert browser.texts(".row pre") == [f"ValueError: {MARKUP}"]
    browser.click("#show-selection")
    assert browser.texts(".name") == [test["id"] for test in report["selection"]["tests"]]
    assert browser.texts(".row p") == [test["reason"] for test in report["selection"]["tests"]]
    assert browser.texts("#made, img") == []


def test_ten_thousand_checks_are_paged_filtered_and_searched(project, report, browser):
    bug, noise, right = report["checks"]
    kinds = [bug] * 3000 + [noise] * 2000 + [right] * 5000
    report["checks"] = [check | {"test": f"test_many[{n:05}]"} for n, check in enumerate(kinds)]
    report["num_checks"] = {"bug": 3000, "undecided": 0, "noise": 2000, "pass": 5000}
    (project.path / "many.html").write_text(render_page(report), encoding="utf-8")
    browser.open(project.path / "many.html")
    assert browser.texts(".status") == ["100 of 10,000 checks"]
    assert browser.evaluate("document.querySelectorAll('*').length") < 1000
    browser.click(".tile.noise")
    browser.click(".more")
    assert browser.texts(".name") == [f"test_many[{n:05}]" for n in range(3000, 3200)]
    browser.search("MANY 09999")
    assert browser.texts(".empty") == ["No check here matches the search."]
    browser.click(".tile.noise")
    assert browser.texts(".name") == ["test_many[09999]"]


def test_a_run_without_checks_has_a_page(project, browser):
    project.run("--qomino-report=report.html")
    browser.open(project.path / "report.html")
    assert browser.texts("h1") == ["No checks were made"]


def test_without_scripts_the_page_lists_the_failures(project, report, browser):
    browser.call("Emulation.setScriptExecutionDisabled", value=True)
    browser.open(project.path / "report.html")
    browser.call("Emulation.setScriptExecutionDisabled", value=False)
    assert f"BUG test_it.py::test_bug[{MARKUP}]: " in browser.texts("pre")[0]
