"""The page does not mislead someone who reads it, searches it, or cannot run its script."""

import pytest

from tests.report.test_document import report_of

GREEN = "rgb(24, 122, 72)"


def opened(project, browser, source, *arguments):
    project.write(source)
    report = report_of(project, "--qomino-report=report.html", *arguments)
    browser.open(project.path / "report.html")
    return report


def without_scripts(project, browser):
    browser.call("Emulation.setScriptExecutionDisabled", value=True)
    browser.open(project.path / "report.html")
    browser.call("Emulation.setScriptExecutionDisabled", value=False)


def boxes(browser, selector):
    nodes = f"[...document.querySelectorAll({selector!r})]"
    return browser.evaluate(f"{nodes}.map(node => node.getBoundingClientRect().toJSON())")


def test_a_narrow_lead_lies_under_the_line_and_all_expected_outcomes_are_marked(project, browser):
    source = """
        from pytest_qomino import MostLikely
        def test_it(): qomino_assert({"00": 5200, "11": 4000, "01": 3800}, MostLikely("00", "11"))
    """
    opened(project, browser, source)
    assert browser.texts(".reason")[0].startswith("11 leads 01 too narrowly: it has 51.3%")
    assert browser.texts(".counts code.expected") == ["00", "11"]
    assert "undone" not in browser.texts(".body")[0]
    (dot,), (line,) = boxes(browser, "svg .look"), boxes(browser, "svg .goal")
    assert dot["top"] > line["bottom"]
    assert "at +0.060: there 11 has 55% of the shots on the two" in browser.texts(".body")[0]


def test_a_check_that_failed_after_a_good_margin_says_why_and_shows_no_green(project, browser):
    source = "def test_it(): right(backend='fake_manila', max_device_error=0.001)"
    report = opened(project, browser, source)
    assert report["checks"][0]["details"]["looks"][0]["decision"] == "pass"
    assert "Counts, after the expected state was undone" in browser.texts("h3")
    assert 0 < report["checks"][0]["own_error"] < report["checks"][0]["device_error"]
    assert "of that, the circuit's own" in browser.texts("dt")
    assert "max_device_error came after it, and failed the check" in browser.texts(".remark")[0]
    colours = browser.evaluate("[...document.querySelectorAll('.look')].map(n => getComputedStyle(n).fill)")
    assert (
        browser.evaluate("getComputedStyle(document.documentElement).getPropertyValue('--pass')") == "#187a48"
    )
    assert colours
    assert GREEN not in colours


FAILS_LATE = """
    @pytest.mark.parametrize("name", ["ψ", "量子"])
    def test_it(name):
        right()
        assert name == "ψ", "no such state"
"""


def test_a_test_that_fails_after_a_good_check_looks_failed_with_and_without_scripts(project, browser):
    (failure,) = opened(project, browser, FAILS_LATE)["other_failures"]
    assert browser.texts("h1") == ["1 of 2 tests failed · 2 checks passed"]
    assert browser.texts(".place") + browser.texts(".replay code") == [failure["place"], failure["replay"]]
    browser.click("#show-checks")
    assert browser.texts(".badge") == ["test failed", "pass"]
    assert browser.texts(".name") == ["test_it.py::test_it[量子]", "test_it.py::test_it[ψ]"]
    assert f"failed at {failure['place']}: AssertionError: no such state" in browser.texts(".reason")[0]
    without_scripts(project, browser)
    assert browser.texts("h1") == ["1 of 2 tests failed · 2 checks passed"]
    for text in ("FAILED test_it.py::test_it[量子]: AssertionError", failure["place"], failure["replay"]):
        assert text in browser.texts("pre")[0]


def test_the_search_covers_outcome_and_place_and_leads_to_hidden_matches(project, browser):
    report = opened(project, browser, FAILS_LATE + "\n    def test_wrong(): bug()")
    for words in ("BUG", report["checks"][0]["details"]["place"]):
        browser.search(words)
        assert (browser.texts(".name"), browser.texts(".hidden-matches *")) == (
            ["test_it.py::test_wrong"],
            [],
        )
    browser.click(".tile.bug")
    browser.search("量子")
    ways = ["The filter “bug” hides 1 match: show all", "1 match in Other failures"]
    assert (browser.texts(".name"), browser.texts(".hidden-matches button")) == ([], ways)
    browser.click(".hidden-matches button")
    assert browser.texts(".name") == ["test_it.py::test_it[量子]"]
    browser.click(".hidden-matches button")
    assert browser.evaluate("[location.hash, document.activeElement.value]") == ["#failures", "量子"]
    assert browser.texts(".hidden-matches button") == ["1 match in Checks"]


def test_the_tab_survives_a_reload_and_follows_the_back_button(project, browser):
    opened(project, browser, FAILS_LATE)
    browser.click("#show-checks")
    browser.reload()
    assert browser.texts("nav [aria-pressed=true]") == ["Checks (2)"]
    browser.evaluate("new Promise(done => { addEventListener('hashchange', () => done()); history.back() })")
    assert browser.texts("nav [aria-pressed=true]") == ["Other failures (1)"]


def test_the_keyboard_carries_on_from_the_first_new_row(project, browser):
    opened(project, browser, "def test_it(): [right() for _ in range(102)]")
    browser.evaluate("document.querySelector('.more').focus()")
    position = "[...document.querySelectorAll('summary')].indexOf(document.activeElement)"
    browser.press("Enter", 13)
    assert browser.evaluate(position) == 100
    browser.press("Tab", 9)
    assert browser.evaluate(position) == 101


def test_the_warning_of_a_budget_is_on_the_first_screen(project, browser):
    source = "@pytest.mark.parametrize('n', range(3))\ndef test_it(n): right()"
    project.write(source)
    project.run("--qomino-record")
    report = opened(
        project, browser, f"{source}; assert n < 3", "--qomino-select=affected", "--qomino-budget=50%"
    )
    assert report["selection"]["num_changed_left_out"]
    for _ in ("with scripts", "without"):
        assert "that may have changed did not fit the budget" in browser.texts(".warning")[0]
        assert boxes(browser, ".warning")[0]["bottom"] < 300
        without_scripts(project, browser)


@pytest.mark.parametrize("has_scripts", [True, False])
def test_a_run_that_another_plugin_failed_does_not_look_clean(project, browser, has_scripts):
    project.pytester.makeconftest("def pytest_sessionfinish(session): session.exitstatus = 1")
    opened(project, browser, "def test_it(): right()")
    if not has_scripts:
        without_scripts(project, browser)
    assert browser.texts("h1")[0].startswith("The run did not pass")
    assert "exit code 1" in browser.texts(".warning")[0]
