"""Flags, ini keys and markers, and which of them wins."""

import re

import pytest

from pytest_qomino import Verdict, _check
from pytest_qomino._core import settings as _settings
from pytest_qomino._core.judged import Judged
from pytest_qomino._core.scope import current_scope

VALUES = {
    "backend": "fake_manila",
    "oracle": "paper",
    "gamma": 0.25,
    "delta": 0.01,
    "max_device_error": 0.125,
    "shots": 200,
    "retry_budget": 0,
    "seed": 7,
    "exact": False,
    "min_fidelity": 0.5,
    "atol": 0.25,
    "global_phase": "check",
    "optimization_level": 2,
    "readout": "calibrated",
    "noise": "realistic",
    "error_budget": "always",
    "on_noise": "xfail",
}
TOML = "\n".join(f"qomino_{name} = {value!r}".replace("False", "false") for name, value in VALUES.items())
QUOTED = "\n".join(f"qomino_{name} = '{value}'" for name, value in VALUES.items())


@pytest.fixture
def seen(monkeypatch):
    """The settings of each check, which passes without being made."""
    found = []

    def judge(circuit, expected, initial, qubits, parameters, settings, scope, clbits):
        found.append(settings)
        return Judged(Verdict(outcome="pass", reason=""), settings, None)

    monkeypatch.setattr(_check, "judge", judge)
    return found


def from_pytest(version, *values):
    return pytest.param(
        *values, marks=pytest.mark.skipif(pytest.version_tuple < version, reason="older pytest")
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", "[pytest]\n" + QUOTED.replace("'", "")),
        (
            "pytest.ini",
            "[pytest]\naddopts = " + " ".join(f"{_settings.flag(k)} {v}" for k, v in VALUES.items()),
        ),
        ("pyproject.toml", f"[tool.pytest.ini_options]\n{TOML}"),
        from_pytest((9,), "pyproject.toml", f"[tool.pytest]\n{QUOTED}"),
        from_pytest((9, 2), "pyproject.toml", f"[tool.pytest]\n{TOML}"),
        (
            "conftest.py",
            f"def pytest_itemcollected(item): item.add_marker(__import__('pytest').mark.noisy(**{VALUES}))",
        ),
    ],
    ids=["ini", "flags", "ini_options", "native quoted", "native", "marker"],
)
def test_every_setting_can_be_given_in_every_place(project, seen, name, text):
    assert VALUES.keys() == set(_settings.NAMES)
    project.write("def test_it(): right()")
    (project.path / name).write_text(text)
    project.run("--strict-config", "--strict-markers").assert_outcomes(passed=1)
    assert seen == [_settings.Settings(**VALUES, is_min_fidelity_given=True)]


def test_the_call_beats_the_marker_then_the_flag_then_the_ini_except_for_backend_and_seed(project, seen):
    project.pytester.makeini("""
        [pytest]
        qomino_gamma = 0.1
        qomino_delta = 0.1
        qomino_shots = 1
        qomino_retry_budget = 1
        qomino_backend = fake_lima
        qomino_seed = 1
    """)
    project.write("""
        @pytest.mark.noisy("fake_perth", gamma=0.3, delta=0.3, seed=3)
        def test_it():
            right(gamma=0.4)
            right(backend="fake_quito", seed=4)
    """)
    flags = ["--qomino-gamma=0.2", "--qomino-delta=0.2", "--qomino-shots=2"]
    project.run(*flags)
    project.run(*flags, "--qomino-backend=fake_manila", "--qomino-seed=2")
    assert (seen[0].gamma, seen[0].delta, seen[0].shots, seen[0].retry_budget) == (0.4, 0.3, 2, 1)
    assert [(settings.backend, settings.seed) for settings in seen] == [
        ("fake_perth", 3),
        ("fake_quito", 4),
        ("fake_manila", 2),
        ("fake_quito", 4),
    ]


def test_the_nearest_marker_wins_and_settings_add_up(project, seen):
    project.write("""
        pytestmark = pytest.mark.noisy("fake_lima", gamma=0.1, shots=5)

        def test_module():
            right()

        @pytest.mark.noisy(backend="fake_perth", gamma=0.2)
        class TestClass:
            @pytest.mark.noisy(gamma=0.3)
            @pytest.mark.parametrize("n", [
                0,
                pytest.param(1, marks=pytest.mark.noisy(gamma=0.4)),
                pytest.param(2, marks=pytest.mark.ideal),
            ])
            def test_function(self, n):
                right()

        @pytest.mark.noisy("fake_perth")
        class Base(unittest.TestCase):
            __test__ = False

            def test_inherited(self):
                right()

        @pytest.mark.ideal(gamma=0.5)
        class TestChild(Base):
            __test__ = True

            @pytest.mark.noisy
            def test_noisy_again(self):
                right()
    """)
    project.run().assert_outcomes(passed=6)
    assert {settings.shots for settings in seen} == {5}
    assert [(settings.backend, settings.gamma) for settings in seen] == [
        ("fake_lima", 0.1),
        ("fake_perth", 0.3),
        ("fake_perth", 0.4),
        ("ideal", 0.3),
        ("ideal", 0.5),
        ("fake_perth", 0.5),
    ]


@pytest.mark.parametrize(
    ("arguments", "plain", "noisy"),
    [
        ([], "ideal", "fake_cairo"),
        (["-o", "qomino_backend=ideal"], "ideal", "fake_cairo"),
        (["-o", "qomino_backend=fake_lima"], "fake_lima", "fake_lima"),
        (["--qomino-backend", "Fake_Lima"], "fake_lima", "fake_lima"),
        (["--qomino-backend", "ideal"], "ideal", "ideal"),
    ],
)
def test_the_backend_of_plain_noisy_and_ideal_tests(project, seen, arguments, plain, noisy):
    project.write("""
        def test_plain(): right()

        @pytest.mark.noisy
        def test_noisy(): right()

        @pytest.mark.ideal
        def test_ideal(): right()
    """)
    project.run(*arguments)
    assert [settings.backend for settings in seen] == [plain, noisy, "ideal"]


def test_a_shared_fixture_does_not_depend_on_which_test_comes_first(project, seen):
    project.write("""
        pytestmark = pytest.mark.noisy(shots=1)

        @pytest.fixture(scope="module")
        def shared():
            right()
            yield
            right()

        @pytest.fixture(scope="module")
        def broken():
            raise KeyError

        @pytest.fixture
        def own():
            right()

        def test_broken(broken): pass

        @pytest.mark.noisy(shots=2)
        def test_it(shared, own): right()
    """)
    project.run().assert_outcomes(passed=1, errors=1)
    assert [settings.shots for settings in seen] == [1, 2, 2, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--qomino-gamma=1"], "gamma='1' in the command line is not allowed. Give a number from 0"),
        (["--qomino-shots=1.5"], "shots='1.5' in the command line"),
        (["-o", "qomino_delta=nan"], "delta='nan' in the ini file"),
        (["--qomino-backend=fake_cario"], "Did you mean 'fake_cairo'?"),
        (["--qomino-backend="], "backend='' is not a known device"),
        (["--qomino-max-hardware-shots=-1"], "max_hardware_shots='-1' is not allowed"),
        (["--qomino-max-hardware-shots="], "max_hardware_shots='' is not allowed"),
    ],
)
def test_a_bad_value_stops_the_run_before_any_test(project, arguments, message):
    before = current_scope()
    result = project.run(*arguments)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert message in result.output
    assert current_scope() is before


def test_a_bad_marker_is_an_error_of_its_test_and_no_verdict(project):
    project.write("""
        @pytest.mark.parametrize("n", [
            pytest.param(0, marks=pytest.mark.noisy(gama=0.1)),
            pytest.param(1, marks=pytest.mark.noisy(delta=2)),
            pytest.param(2, marks=pytest.mark.noisy("fake_lima", backend="fake_perth")),
            pytest.param(3, marks=pytest.mark.ideal("fake_lima")),
            4,
        ])
        def test_it(n):
            pass
    """)
    result = project.run()
    result.assert_outcomes(errors=4, passed=1)
    result.stdout.fnmatch_lines(
        [
            "UsageError: 'gama' in @pytest.mark.noisy is not a setting. Did you mean 'gamma'?*",
            "UsageError: delta=2 in @pytest.mark.noisy is not allowed.*",
            "UsageError: @pytest.mark.noisy got the arguments ('fake_lima',).*",
            "UsageError: @pytest.mark.ideal takes no backend.*",
        ]
    )
    assert "During handling" not in result.output
    assert "= qomino =" not in result.output


def test_a_random_seed_is_drawn_once_a_run_and_printed(project):
    project.write("def test_a(): right()\ndef test_b(): right()")
    seeds = []
    for _ in range(2):
        result = project.run("--qomino-seed=random")
        seeds += {checks[0]["seed"] for checks in result.checks.values()}
        assert re.findall(r"seed=(\d+) \(random\)|seed was (\d+)", result.output) == [
            (str(seeds[-1]), ""),
            ("", str(seeds[-1])),
        ]
    assert len(seeds) == len(set(seeds)) == 2
