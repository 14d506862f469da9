"""Failures that no verdict raised."""

from types import SimpleNamespace

import pytest

from pytest_qomino._plugin.failures import failures_on
from pytest_qomino._report.names import as_typed
from tests.plugin.project import needs_subtests
from tests.report.test_document import report_of


def line_at(project, place):
    file, number = place.split(":")
    return (project.path / file).read_text().splitlines()[int(number) - 1].strip()


def test_each_has_the_last_line_of_the_projects_own_code(project):
    (project.path / "library.py").write_text("import json\ndef load(): json.loads('{')  # library")
    (project.path / "test_import.py").write_text("import os\nimport no_such_module  # import")
    (project.path / "test_syntax.py").write_text("import os\ndef f(:  # syntax")
    project.write("""
        import library

        @pytest.fixture
        def broken():
            yield
            raise OSError  # teardown

        def helper():
            __tracebackhide__ = True
            pytest.fail("contains 1 failed subtest", pytrace=False)

        def test_contains():
            helper()  # contains

        def test_library():
            library.load()

        def test_teardown(broken):
            pass

        def test_usage():
            qomino_assert(bell(), BELL, gamma=2)  # usage

        @pytest.mark.xfail(strict=True)  # strict
        def test_strict():
            pass

        def test_fixture(missing):  # fixture
            pass

        class TestOld(unittest.TestCase):
            def test_unittest(self):
                self.assertEqual(1, 2)  # unittest

        def test_group():
            errors = []
            for step in (bug, lambda: 1 / 0):  # group
                try:
                    step()
                except Exception as error:
                    errors.append(error)
            raise ExceptionGroup("both", errors)
    """)
    failures = report_of(project, "--continue-on-collection-errors")["other_failures"]
    assert len(failures) == 10
    for failure in failures:
        name = failure["test"].rpartition("test_")[2].removesuffix(".py")
        assert line_at(project, failure["place"]).endswith(f"# {name}")
        assert failure["replay"].startswith(f"pytest {failure['test']} ")


@needs_subtests
def test_each_failed_subtest_is_named_and_the_echo_is_left_out(project):
    project.write("""
        def test_it(subtests):
            for width in (1, 2, 3):
                with subtests.test(width=width):
                    assert width == 2
    """)
    failures = report_of(project)["other_failures"]
    assert [(f["subtest"], line_at(project, f["place"])) for f in failures] == [
        ("(width=1)", "assert width == 2"),
        ("(width=3)", "assert width == 2"),
    ]


def test_the_crash_of_a_worker_has_a_replay_command(project):
    config = project.pytester.parseconfigure()
    report = SimpleNamespace(failed=True, nodeid="test_it.py::test_it[a@b]", longrepr="worker 'gw0' crashed")
    (failure,) = failures_on(report, config, config.pluginmanager.get_plugin("qomino-checks"))
    assert (failure["message"], failure["place"]) == (report.longrepr, None)
    assert failure["replay"] == "pytest 'test_it.py::test_it[a@b]' -W error"


def test_parameters_are_named_as_typed_but_bytes_and_invisible_characters_stay_escaped(project):
    texts = ["ψ", "量子", "é😀", "\\u03c8", "\u202e", b"\xe9"]
    project.write(f"@pytest.mark.parametrize('name', {texts!a})\ndef test_it(name): pass")
    names = report_of(project)["typed_names"]
    assert sorted(names.values()) == sorted(f"test_it.py::test_it[{text}]" for text in texts[:4])


@pytest.mark.parametrize("test", ["a\\xe9.py::test", "a.py::test[\\Uffffffff]", "a.py::test[\\ud800\\n]"])
def test_what_is_no_escaped_letter_is_left_alone(test):
    assert as_typed(test) == test
