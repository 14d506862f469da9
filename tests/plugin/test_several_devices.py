"""One run on several devices."""

import shlex

import pytest

from pytest_qomino._report.comparison import DeviceComparison, lines_of

BOTH = "--qomino-backend=fake_manila, Fake_Perth"


def backends(result):
    return {test: [check["backend"] for check in checks] for test, checks in result.checks.items()}


def test_tests_with_the_fixture_or_the_marker_repeat_and_others_take_each_device_in_one_call(project):
    project.write("""
        @pytest.mark.parametrize("n", [1])
        def test_fixture(qomino_assert, n):
            right()
            right(backend="fake_lima")

        @pytest.mark.noisy
        def test_marker(): right()

        @pytest.mark.ideal
        def test_ideal(qomino_assert): right()

        def test_import(): right()

        def test_plain(): pass

        @pytest.mark.noisy
        class TestOld(unittest.TestCase):
            def test_it(self): right()
    """)
    result = project.run(BOTH)
    assert backends(result) == {
        "test_fixture[1-fake_manila]": ["fake_manila", "fake_lima"],
        "test_fixture[1-fake_perth]": ["fake_perth", "fake_lima"],
        "test_marker[fake_manila]": ["fake_manila"],
        "test_marker[fake_perth]": ["fake_perth"],
        "test_ideal": ["ideal"],
        "test_import": ["fake_manila", "fake_perth"],
        "test_plain": [],
        "TestOld::test_it": ["fake_manila", "fake_perth"],
    }
    result.stdout.fnmatch_lines(
        [
            "outcome and device_error*fake_manila*fake_perth*best",
            "test_it.py::TestOld::test_it*pass 0.0*pass 0.0*fake_*",
            "test_it.py::test_fixture[[]1[]]*pass 0.0*pass 0.0*fake_*",
            "test_it.py::test_marker *",
            "Best device: fake_*, ahead in 4 of 4 tests.",
        ]
    )


@pytest.mark.parametrize("order", ["ideal,fake_manila", "fake_manila,ideal"])
def test_a_check_that_one_device_fails_fails_wherever_it_is_made(project, order):
    project.write("""
        from pytest_qomino import MostLikely

        AT_IMPORT = check(bell(), BELL, gamma=0.95)

        @pytest.fixture(scope="module")
        def shared(): right(gamma=0.95)

        def test_at_import(): assert (AT_IMPORT.outcome, AT_IMPORT.backend) == ("noise", "fake_manila")

        def test_import(): right(gamma=0.95)

        def test_excused(): right(gamma=0.95, on_noise="skip")

        def test_shared(shared, qomino_assert): pass

        def test_counts(): qomino_assert({"0": 100}, MostLikely("0"))

        class TestOld(unittest.TestCase):
            def test_it(self): right(gamma=0.95)

        class TestSetUp(unittest.TestCase):
            @classmethod
            def setUpClass(cls): right(gamma=0.95)

            def test_it(self): pass
    """)
    result = project.run(f"--qomino-backend={order}")
    result.assert_outcomes(passed=2, failed=2, errors=3, skipped=1)
    assert backends(result)["test_counts"] == ["given counts"]
    outcomes = {
        check["backend"]: (check["outcome"], check["raised"]) for check in result.checks["test_import"]
    }
    assert outcomes == {"ideal": ("pass", False), "fake_manila": ("noise", True)}


def test_a_dry_run_counts_for_each_device_and_shows_none_as_passing(project):
    project.write("def test_it(qomino_assert): right()")
    result = project.run(BOTH, "--qomino-dry-run")
    result.stdout.fnmatch_lines(["fake_manila *1,024 to 9,152", "fake_perth *1,024 to 9,152"])
    assert "outcome and device_error" not in result.output


def test_a_single_device_keeps_the_ids(project):
    project.write("@pytest.mark.noisy(['fake_manila', 'fake_manila'])\ndef test_it(): right()")
    assert backends(project.run()) == {"test_it": ["fake_manila"]}


def test_a_marker_takes_objects_and_the_quieter_one_is_named(project):
    project.write("""
        from qiskit_aer.noise import NoiseModel, depolarizing_error

        def model(error):
            model = NoiseModel()
            model.add_all_qubit_quantum_error(depolarizing_error(error, 2), "cx")
            return model

        @pytest.mark.noisy([model(0.2), model(0.02), "ideal"])
        def test_it(): right()
    """)
    result = project.run()
    assert list(result.checks) == ["test_it[NoiseModel_1]", "test_it[NoiseModel_2]", "test_it[ideal]"]
    result.stdout.fnmatch_lines(["Best device: NoiseModel_2, ahead in 1 of 1 test."])
    assert "cannot tell" not in result.output


def test_a_hypothesis_method_runs_on_each(project, monkeypatch):
    monkeypatch.setenv("PYTEST_PLUGINS", "pytest_qomino._plugin,_hypothesis_pytestplugin")
    project.write("""
        from hypothesis import given, settings, strategies as st

        class TestIt:
            @settings(max_examples=1, database=None, derandomize=True)
            @given(st.none())
            def test_it(self, qomino_assert, nothing): right()
    """)
    project.run(BOTH).assert_outcomes(passed=2)


def test_the_replay_command_finds_the_test_and_fails_alike(project):
    project.write("def test_it(qomino_assert): right(gamma=0.99)")
    (first,) = project.run(BOTH).checks["test_it[fake_perth]"]
    again = project.run(*shlex.split(first["replay"])[1:])
    assert again.checks == {"test_it[fake_perth]": [first]}


def test_a_call_takes_one_device_and_a_typo_stops_the_run(project):
    project.write("def test_it(): right(backend=['fake_manila', 'fake_perth'])")
    project.run().stdout.fnmatch_lines(["*UsageError: backend=* names several devices*@pytest.mark.noisy*"])
    result = project.run("--qomino-backend=fake_manila,fake_pert")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "fake_perth" in result.output


def test_the_table_goes_by_the_whole_test_whichever_part_of_it_failed(project):
    project.write("""
        @pytest.fixture
        def verdict(qomino_assert):
            right()
            return check(QuantumCircuit(1), "1")

        def test_from_a_fixture(verdict): assert verdict

        @pytest.mark.xfail
        def test_known_bug(qomino_assert):
            right()
            qomino_assert(QuantumCircuit(1), "1")

        @pytest.mark.xfail
        def test_known_failure(qomino_assert):
            right()
            assert False

        def test_negative(verdict): assert not verdict
    """)
    project.run(BOTH).stdout.fnmatch_lines(
        [
            "test_it.py::test_from_a_fixture *bug 0*bug 0* -",
            "test_it.py::test_known_bug *bug 0*bug 0* -",
            "test_it.py::test_known_failure *failed 0*failed 0*",
            "test_it.py::test_negative *pass 0*pass 0*",
        ]
    )


def table_of(*cells):
    """Each cell is a test, a device, an outcome, and an error that is known to within 0.01."""
    comparison = DeviceComparison()
    for test, device, outcome, error in cells:
        record = {
            "outcome": "pass" if outcome == "failed" else outcome,
            "raised": outcome not in ("pass", "failed"),
            "device_error": error,
            "device_error_low": error and error - 0.01,
            "device_error_high": error and error + 0.01,
            "compared": {"test": test, "device": device, "devices": ["a", "b"]},
        }
        comparison.add([record], has_failed=outcome != "pass")
    (table,) = comparison.tables()
    return table


def test_the_best_passes_most_and_then_errs_least_whatever_the_unit():
    close = [
        ("t", "a", "pass", 0.1),
        ("t", "b", "pass", 0.3),
        ("u", "a", "pass", 9.0),
        ("u", "b", "pass", 8.0),
    ]
    assert (table_of(*close)["best"], [row["best"] for row in table_of(*close)["tests"]]) == ("a", ["a", "b"])
    for miss in ([("v", "a", "noise", 0.5)], [("v", "a", "failed", 0.1)]):
        assert table_of(*close, *miss, ("v", "b", "pass", 0.5))["best"] == "b"
    assert table_of(*close, ("v", "b", "pass", 0.5))["best"] == "a"


def test_a_test_that_was_left_out_on_a_device_does_not_count_against_it_but_an_error_does(project):
    project.write("""
        def test_small(qomino_assert): right()

        def test_wide(qomino_assert):
            circuit = QuantumCircuit(6)
            circuit.x(range(6))
            qomino_assert(circuit, "111111")
    """)
    result = project.run(BOTH, "-k", "small and manila")
    result.stdout.fnmatch_lines(["Not compared: 1 test that did not run on every device."])
    assert "Best device" not in result.output
    result = project.run(BOTH, "-k", "wide or manila")
    result.stdout.fnmatch_lines(
        [
            "test_it.py::test_small *pass 0.0*no verdict *-",
            "test_it.py::test_wide *failed *pass 0.*fake_perth",
            "Best device: fake_perth, ahead in 1 of 1 test.",
        ]
    )


def test_a_lead_within_the_intervals_is_called_that_and_a_bug_names_no_device():
    table = table_of(("t", "a", "pass", 0.11), ("t", "b", "pass", 0.1))
    assert "These shots cannot tell it from a. Raise --qomino-shots." in list(lines_of(table))
    assert table_of(("t", "a", "bug", None), ("t", "b", "bug", None))["best"] is None
