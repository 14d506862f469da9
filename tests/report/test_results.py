"""What kind of result each is: proved or tested, expected or not, and by luck."""

import re

import pytest

from pytest_qomino._report.names import as_typed
from tests.plugin.project import needs_subtests
from tests.report.test_document import report_of
from tests.report.test_reading import boxes, opened, without_scripts

EXPECTED = """
    def test_right(): right()

    def test_negated():
        assert not check(bell(), "00")

    @pytest.mark.xfail
    def test_known(): bug()

    def test_raises():
        with pytest.raises(AssertionError):
            bug()
"""


def test_expected_failures_do_not_look_like_bugs(project, browser):
    project.write(EXPECTED)
    result = project.run("--qomino-report=report.html")
    assert "4 checks on ideal: 1 pass, 3 expected failures; 0 shots" in result.output
    assert "BUG" not in result.output
    browser.open(project.path / "report.html")
    assert browser.texts("h1") == ["1 check passed · 3 expected failures"]
    assert browser.texts(".tile b") == ["0", "0", "0", "1", "3"]
    assert browser.texts(".badge") == ["expected"] * 3 + ["pass"]
    without_scripts(project, browser)
    assert "BUG" not in browser.texts("pre")[0]


def test_a_failure_that_its_test_asserts_later_is_not_expected(project):
    project.write("""
        @pytest.fixture
        def verdict(): return check(bell(), "00")

        def test_it(verdict): assert verdict.passed
    """)
    assert "1 check on ideal: 1 bug;" in project.run().output
    assert [check["expected"] for check in report_of(project)["checks"]] == [False]


def test_a_pass_says_whether_it_is_proved_and_a_counterexample_keeps_every_digit(project, browser):
    source = """
        from qiskit import QuantumRegister
        from pytest_qomino import Computes

        def test_proved(): right()
        def test_tested(): right(backend="fake_manila", exact=False)
        def test_wide():
            circuit = QuantumCircuit(QuantumRegister(70, "a"), QuantumRegister(1, "flag"))
            circuit.ccx(0, 69, 70)
            qomino_assert(circuit, Computes(lambda a: {"flag": 0}))
    """
    opened(project, browser, source)
    assert f"a={2**69 + 1}" in browser.texts(".facts dd")[0]
    assert browser.texts(".tile.pass .small") == ["1 proved · 1 tested on samples"]
    assert [text.partition(" · ")[0] for text in browser.texts(".aside")[1:]] == [
        "proved",
        "tested, not proved",
    ]
    browser.search("not proved test_te")
    assert browser.texts(".name") == ["test_it.py::test_tested"]


def test_a_test_that_passes_by_luck_is_listed_with_its_replay(project, browser):
    source = """
        from qiskit.primitives import StatevectorSampler

        def test_it():
            circuit = bell()
            circuit.measure_all()
            draw = lambda seed: StatevectorSampler(seed=seed).run([circuit], shots=30).result()[0].data.meas
            assert "".join(draw(1).get_bitstrings()) == FIRST.setdefault(0, "".join(draw(1).get_bitstrings()))

        FIRST = {}
    """
    (finding,) = opened(project, browser, source, "--qomino-reseed=3")["reseeding"]["tests"]
    assert browser.texts("h1") == ["1 test passed by luck"]
    assert browser.texts(".row .badge, .row .small") == ["lucky", "fails under 3 of 3 seeds"]
    assert browser.texts(".replay code") == [finding["replay"]]
    without_scripts(project, browser)
    assert "LUCKY test_it.py::test_it: fails under 3 other seeds" in browser.texts("pre")[0]


def test_a_check_in_a_helper_names_its_caller(project, browser):
    (check,) = opened(project, browser, "def test_it():\n    bug()")["checks"]
    lines = (project.path / "test_it.py").read_text().splitlines()
    places = [check["details"]["place"], *check["details"]["callers"]]
    sources = [lines[int(place.removeprefix("test_it.py:")) - 1].strip() for place in places]
    assert sources == ['return qomino_assert(bell(), "00", **settings)', "bug()"]
    assert browser.texts(".facts dd")[-2:] == places


@needs_subtests
def test_with_subtests_the_totals_are_those_of_pytest(project, browser):
    project.write("""
        def test_fixture(subtests):
            for number in range(3):
                with subtests.test(number=number):
                    bug() if number else right()

        class TestClass(unittest.TestCase):
            def test_it(self):
                with self.subTest(1):
                    bug()
    """)
    result = project.run("--qomino-report=report.html", "-v")
    browser.open(project.path / "report.html")
    counted = re.compile(r"\d+ (?:subtests )?(?:passed|failed)")
    assert counted.findall(browser.texts(".totals")[0]) == counted.findall(result.outlines[-1]) != []
    assert browser.texts("h1")[0].startswith("2 of 2 tests failed, and 3 subtests")


def test_the_focus_ring_of_a_row_lies_inside_the_list(project, browser):
    opened(project, browser, "def test_it(): right()")
    browser.evaluate("document.querySelector('input').focus()")
    browser.press("Tab", 9)
    style = "getComputedStyle(document.activeElement)"
    width, offset = browser.evaluate(f"[{style}.outlineWidth, {style}.outlineOffset].map(parseFloat)")
    (row,), (rows,) = boxes(browser, "summary:focus-visible"), boxes(browser, ".rows")
    assert width > 0
    assert row["left"] - offset - width > rows["left"]
    assert row["top"] - offset - width > rows["top"]


@pytest.mark.parametrize(
    ("typed", "is_shown"),
    [
        ("👩\u200d🔬", True),
        ("量子\u3000回路", True),
        ("a\u00a0b", True),
        ("a\u202eb", False),
        ("a\u200bb", False),
    ],
)
def test_joiners_and_wide_spaces_are_shown_but_not_what_hides_or_turns_text(typed, is_shown):
    escaped = f"test_it.py::test_it[{typed.encode('unicode_escape').decode()}]"
    assert as_typed(escaped) == (f"test_it.py::test_it[{typed}]" if is_shown else escaped)


def test_a_snapshot_shows_its_change_in_cost(project, browser):
    source = """
        from pytest_qomino import Snapshot

        def test_a_right(): right()
        def test_b_pinned():
            circuit = bell()
            circuit.cx([0] * {}, 1)
            qomino_assert(circuit, Snapshot())
    """
    project.write(source.format(2))
    project.run("--qomino-update-snapshots")
    opened(project, browser, source.format(40))
    assert browser.texts(".name")[0] == "test_it.py::test_b_pinned"
    assert "Same behaviour; two-qubit gates 3 to 41" in browser.texts("body")[0]
