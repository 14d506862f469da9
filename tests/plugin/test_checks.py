"""Where checks can be made, and what they do to a test."""

from xml.etree import ElementTree

import pytest

from tests.plugin.project import needs_subtests


def outcomes(checks):
    return [(check["outcome"], check["raised"]) for check in checks]


def junit_properties(path):
    cases = ElementTree.parse(path).iter("testcase")
    return {c.get("name"): [(p.get("name"), p.get("value")) for p in c.iter("property")] for c in cases}


def test_the_fixture_the_function_and_unittest_classes_obey_the_run(project):
    project.write("""
        def test_fixture(qomino_assert):
            assert qomino_assert(bell(), BELL).backend == "fake_manila"

        def test_function():
            assert right().shots > 0

        def test_thread():
            from concurrent.futures import ThreadPoolExecutor
            with ThreadPoolExecutor() as pool:
                pool.submit(bug).result()

        class TestCase(unittest.TestCase):
            def test_right(self):
                self.assertEqual(right().backend, "fake_manila")

            def test_wrong(self):
                bug()

        AT_IMPORT = right()
        assert AT_IMPORT.backend == "fake_manila"
    """)
    result = project.run("--qomino-backend", "fake_manila")
    result.assert_outcomes(passed=3, failed=2, warnings=0)
    assert outcomes(result.checks["test_fixture"]) == [("pass", False)]
    assert outcomes(result.checks["test_thread"]) == [("bug", True)]
    assert outcomes(result.checks["TestCase::test_wrong"]) == [("bug", True)]
    assert result.checks["test_function"][0]["features"] == [
        "backend:fake_manila",
        "width:2",
        "gate:cx",
        "gate:h",
    ]


def test_only_the_check_that_decides_a_test_counts_as_raised(project):
    project.write("""
        def test_caught():
            with pytest.raises(AssertionError) as caught:
                bug()
            assert caught.value.verdict.outcome == "bug"

        def test_not_asserted():
            assert not check(bell(), "00")

        def test_noise_then_a_plain_failure():
            noise(on_noise="skip")
            assert False

        @pytest.mark.xfail
        def test_known():
            bug()
    """)
    result = project.run()
    result.assert_outcomes(passed=2, failed=1, xfailed=1)
    assert {name: outcomes(checks) for name, checks in result.checks.items()} == {
        "test_caught": [("bug", False)],
        "test_not_asserted": [("bug", False)],
        "test_noise_then_a_plain_failure": [("noise", False)],
        "test_known": [("bug", True)],
    }
    result.stdout.no_fnmatch_line("BUG test_it.py*")


def test_checks_in_fixtures_count_once_and_give_one_set_of_junit_properties(project):
    project.write("""
        @pytest.fixture
        def around(request):
            request.node.user_properties.append(("own", "kept"))
            right()
            yield
            check(bell(), "00")

        @pytest.fixture
        def broken():
            bug()

        def test_around(around):
            right(backend="fake_manila", oracle="paper", shots=100)

        def test_broken(broken):
            pass

        def test_classical():
            pass
    """)
    result = project.run("--junitxml=junit.xml")
    result.assert_outcomes(passed=2, errors=1)
    assert outcomes(result.checks["test_broken"]) == [("bug", True)]
    properties = junit_properties(project.path / "junit.xml")
    assert properties["test_classical"] == []
    measured = [
        f"qomino_{name}" for name in ("fidelity", "device_error", "device_error_low", "device_error_high")
    ]
    numbers = [float(value) for name, value in properties["test_around"] if name in measured]
    assert numbers == pytest.approx([0.5, 0.05, 0.02, 0.1], abs=0.05)
    assert numbers[0] == pytest.approx(0.5)
    assert [pair for pair in properties["test_around"] if pair[0] not in measured] == [
        ("own", "kept"),
        ("qomino_outcome", "bug"),
        ("qomino_backend", "ideal"),
        ("qomino_seed", "0"),
        ("qomino_exact", "True"),
        ("qomino_checks", "3"),
        ("qomino_shots", "100"),
    ]
    result.stdout.fnmatch_lines(
        [
            "*= qomino =*",
            "4 checks on fake_manila, ideal: 2 pass, 1 bug, 1 expected failure; 100 shots",
            "1 check had no exact stage*",
            "BUG test_it.py::test_broken: *",
        ]
    )


@pytest.mark.parametrize(("on_noise", "excused"), [("skip", "skipped"), ("xfail", "xfailed")])
def test_on_noise_marks_a_test_at_its_end_and_never_hides_a_bug(project, on_noise, excused):
    project.write("""
        @pytest.fixture
        def noisy_setup():
            noise()

        def test_noise():
            assert noise().outcome == "noise"
            right()

        def test_undecided():
            assert noise(exact=False).outcome == "undecided"

        def test_noise_in_a_fixture(noisy_setup):
            pass

        class TestCase(unittest.TestCase):
            def test_noise(self):
                noise()

        def test_next_is_untouched():
            right()

        def test_bug_after_noise(noisy_setup):
            noise()
            bug()

        def test_call_wins():
            noise(on_noise="fail")
    """)
    result = project.run(f"--qomino-on-noise={on_noise}", "-rsx", "--junitxml=junit.xml")
    result.assert_outcomes(passed=1, failed=2, **{excused: 4})
    assert outcomes(result.checks["test_noise"]) == [("noise", True), ("pass", False)]
    assert outcomes(result.checks["test_noise_in_a_fixture"]) == [("noise", True)]
    assert outcomes(result.checks["test_bug_after_noise"]) == [("noise", False)] * 2 + [("bug", True)]
    result.stdout.fnmatch_lines(["BUG test_it.py::test_bug_after_noise*", "NOISE test_it.py::test_noise: *"])
    result.stdout.re_match_lines(["(SKIPPED|XFAIL) .*NOISE: the logic is right"])
    assert len(list(ElementTree.parse(project.path / "junit.xml").iter("skipped"))) == 4


@needs_subtests
def test_subtests_count_each_check_once_and_noise_hides_none_of_their_bugs(project):
    project.write("""
        def test_noise_then_bug(subtests):
            for step in (noise, bug, right):
                with subtests.test(step.__name__):
                    step(on_noise="skip")

        def test_plain_failure_then_noise(subtests):
            with subtests.test():
                assert False
            noise(on_noise="skip")

        def test_noise_alone(subtests):
            with subtests.test():
                noise(on_noise="skip")

        class TestCase(unittest.TestCase):
            def test_steps(self):
                for step in (bug, right, bug):
                    with self.subTest():
                        step()
    """)
    result = project.run("-v", "--junitxml=junit.xml")
    result.stdout.fnmatch_lines(
        [
            "*::test_noise_then_bug FAILED*",
            "*::test_plain_failure_then_noise FAILED*",
            "*::test_noise_alone SKIPPED*",
        ]
    )
    assert outcomes(result.checks["test_noise_then_bug"]) == [
        ("bug", True),
        ("pass", False),
        ("noise", False),
    ]
    assert outcomes(result.checks["TestCase::test_steps"]) == [("bug", True), ("pass", False), ("bug", True)]
    properties = junit_properties(project.path / "junit.xml")["test_steps"]
    assert [value for name, value in properties if name == "qomino_checks"] == ["3"]


def test_a_property_test_keeps_only_its_smallest_failure_and_has_no_deadline(project):
    project.write("""
        from datetime import timedelta
        from hypothesis import given, settings, strategies as st

        @settings(derandomize=True, database=None, deadline=timedelta(milliseconds=200), max_examples=20)
        @given(st.integers(1, 6))
        def test_widths(qomino_assert, width):
            assert settings().deadline is None
            qomino_assert(QuantumCircuit(width), int(width > 2))
    """)
    result = project.run()
    result.assert_outcomes(failed=1)
    (failure,) = [check for check in result.checks["test_widths"] if check["outcome"] != "pass"]
    assert failure["raised"]
    assert "width:3" in failure["features"]


def test_the_summary_lists_bugs_first_and_is_cut_short(project):
    project.write("""
        def test_a_noise():
            noise()

        @pytest.mark.parametrize("n", range(21))
        def test_bug(n):
            bug()
    """)
    result = project.run("--tb=no", "-rN")
    assert sum(line.startswith("BUG ") for line in result.outlines) == 20
    result.stdout.fnmatch_lines(["22 checks on fake_manila, ideal: 21 bug, 1 noise; * shots", "and 2 more"])


def test_the_device_error_reaches_junit_and_a_faint_pass_the_summary(project):
    project.write("""
        from qiskit_aer.noise import NoiseModel

        def test_faint():
            flips = NoiseModel()
            flips.add_all_qubit_readout_error([[0.75, 0.25], [0.25, 0.75]])
            qomino_assert(QuantumCircuit(10), 0, backend=flips, shots=2000)
            right(backend="fake_manila")
    """)
    result = project.run("--junitxml=junit.xml")
    result.stdout.fnmatch_lines(["1 check passed with the right result in under a tenth of the shots*"])
    properties = dict(junit_properties(project.path / "junit.xml")["test_faint"])
    low, error, high = (float(properties[f"qomino_device_error{end}"]) for end in ("_low", "", "_high"))
    assert 0.9 < low < error < high < 0.98
    assert error == pytest.approx(1 - 0.75**10, abs=0.02)


def test_a_long_check_shows_progress_past_the_capture(project, monkeypatch, capfd):
    monkeypatch.setattr("pytest_qomino._core.progress.FIRST_SECONDS", 0)
    project.write("def test_long(): right(backend='fake_manila')")
    result = project.pytester.inline_run("-p", "no:cacheprovider", "--capture=fd")
    result.assertoutcome(passed=1)
    assert "qomino: test_it.py::test_long: 0 of 1 inputs, after 0 s" in capfd.readouterr().err
