"""What we take from other libraries' private attributes. A release that moves one fails here, by name."""

import sys
from datetime import timedelta

import hypothesis.strategies
import pytest

from pytest_qomino._plugin import hypothesis_internals, pytest_internals


def test_pytest_lists_its_flags_and_the_ini_keys_that_are_set(pytester):
    pytester.makeini("[pytest]\npython_files = check_*.py")
    config = pytester.parseconfig("-o", "python_classes=Check")
    assert ("collect", "--import-mode", "importmode", "prepend") in pytest_internals.flags(config)
    assert pytest_internals.ini_keys_set(config) == {"python_files", "python_classes"}


@pytest.mark.parametrize("number", [1], scope="module")
def test_pytest_tells_the_scope_of_a_parameter_and_the_fixtures_asked_for_late(request, number):
    assert pytest_internals.parameter_scopes(request.node) == {"module"}
    assert "recwarn" not in pytest_internals.fixture_names(request.node)
    request.getfixturevalue("recwarn")
    assert "recwarn" in pytest_internals.fixture_names(request.node)


def test_pytest_tells_which_packages_define_a_tests_fixtures(request, qomino_assert):
    assert "pytest_qomino" in pytest_internals.fixture_packages(request.node)


def test_hypothesis_takes_a_tests_settings_from_the_attribute_that_we_set():
    deadlines = []

    @hypothesis.settings(deadline=200, max_examples=1, database=None)
    @hypothesis.given(hypothesis.strategies.none())
    def test(_):
        deadlines.append(hypothesis.settings().deadline)

    test()
    hypothesis_internals.lift_deadline(
        type("Item", (), {"function": test, "fixturenames": ["qomino_assert"]})
    )
    test()
    assert deadlines == [timedelta(milliseconds=200), None]


def test_a_plain_run_leaves_the_import_system_alone_and_compiles_little_of_ours(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    script = """
        import sys, pytest
        class Watched(type(sys)):
            def __setattr__(self, name, value):
                assert name != "meta_path"
                super().__setattr__(name, value)
        sys.__class__ = Watched
        open("conftest.py", "w").write(
            "import pytest; pytest.register_assert_rewrite('pytest_qomino')\\n"
            "pytest_plugins = 'pytest_qomino._plugin'"
        )
        pytest.main(["-q"])
        print(sorted(n for n, m in sys.modules.items() if "qomino" in n and "Rewriting" in str(m.__loader__)))
    """
    result = pytester.run(sys.executable, pytester.makepyfile(script))
    assert result.outlines[-1] == "['pytest_qomino', 'pytest_qomino._plugin']"
