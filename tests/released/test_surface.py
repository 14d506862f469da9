"""Whatever a release offered is still offered. Additions are allowed."""

import importlib
import pkgutil
import re
import runpy
import tomllib
from pathlib import Path

import pytest
from qiskit import QuantumCircuit

import isingcore
import pytest_qomino
from tests.released import surface
from tests.released.documents import read

HERE = Path(__file__).parent
RELEASES = {"0.1.0": read(HERE / "surface.json"), "0.2.0": read(HERE / "stored/0.2.0/surface.json")}
PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
COMMANDS = ("isingcore", "qtcs")
# The default, if it is one value, and other values that were accepted.
SETTINGS = {
    "backend": ("ideal",),
    "oracle": ("adaptive", "paper"),
    "gamma": (0.0, 0.99),
    "delta": (0.05, 0.99),
    "shots": (64, 1, 10_000_000),
    "retry_budget": (8128, 0, 10_000_000),
    "seed": (0, "random"),
    "exact": ("auto", True, False),
    "min_fidelity": (0.999999, 1),
    "global_phase": ("ignore", "check"),
    "optimization_level": (1, 0, 2, 3),
    "readout": ("symmetric", "calibrated"),
    "on_noise": ("fail", "skip", "xfail"),
    "error_budget": ("noise", "always"),
}
NAMES = [
    (version, package, name)
    for version, release in RELEASES.items()
    for package, names in release["packages"].items()
    for name in names
]


@pytest.fixture(params=RELEASES)
def release(request):
    return RELEASES[request.param]


def assert_flags_kept(old, new):
    assert old.keys() <= new.keys()
    for name, flag in old.items():
        now = new[name]
        assert [now[key] for key in ("nargs", "default")] == [flag["nargs"], flag["default"]], name
        assert now["repeats"] >= flag["repeats"], name
        assert now["required"] <= flag["required"], name
        assert now["choices"] is None or set(flag["choices"] or [None]) <= set(now["choices"]), name
    assert [name for name in new.keys() - old.keys() if new[name]["required"]] == []


@pytest.mark.parametrize(("version", "package", "name"), NAMES)
def test_a_public_name_keeps_its_arguments_and_members(version, package, name):
    module = importlib.import_module(package)
    assert name in module.__all__
    old, new = RELEASES[version]["packages"][package][name], surface.describe(getattr(module, name))
    assert surface.broken_arguments(old["arguments"] or [], new["arguments"] or []) == []
    assert set(old.get("bases", ())) <= set(new.get("bases", ()))
    assert set(old.get("abstract", ())) >= set(new.get("abstract", ()))
    for member, arguments in old.get("members", {}).items():
        assert member in new["members"]
        if "attribute" in (arguments, new["members"][member]):
            assert new["members"][member] == arguments, member
        else:
            assert surface.broken_arguments(arguments, new["members"][member]) == [], member


def test_objects_keep_their_attributes(release):
    new = surface.attributes_of_instances()
    gone = [f"{cls}.{name}" for cls, old in release["instances"].items() for name in {*old} - {*new[cls]}]
    assert gone == []


@pytest.mark.parametrize(
    ("changed", "is_kept"),
    [
        (lambda a, b=1, c=0, *, k=2, new=3, **rest: 0, True),
        (lambda a=0, b=1, k=2, **others: 0, True),
        (lambda a, *, k=2, **rest: 0, False),
        (lambda x, b=1, *, k=2, **rest: 0, False),
        (lambda a, c=0, b=1, *, k=2, **rest: 0, False),
        (lambda a, *, b=1, k=2, **rest: 0, False),
        (lambda a, /, b=1, *, k=2, **rest: 0, False),
        (lambda a, b=2, *, k=2, **rest: 0, False),
        (lambda a, b=1, *, k, **rest: 0, False),
        (lambda a, b=1, *, k=2, new, **rest: 0, False),
        (lambda a, b=1, *, k=2: 0, False),
    ],
)
def test_the_comparison_allows_additions_and_nothing_else(changed, is_kept):
    old = surface.arguments_of(lambda a, b=1, *, k=2, **rest: 0)
    assert (surface.broken_arguments(old, surface.arguments_of(changed)) == []) == is_kept


def test_the_plugin_keeps_its_flags_ini_keys_and_markers(release, pytestconfig):
    old, new = release["plugin"], surface.describe_plugin(pytestconfig)
    assert_flags_kept(old["flags"], new["flags"])
    assert old["ini"].items() <= new["ini"].items()
    assert set(old["markers"]) <= set(new["markers"])


@pytest.mark.parametrize("name", SETTINGS)
def test_a_setting_keeps_its_values_and_its_default(name, pytestconfig):
    for value in SETTINGS[name]:
        assert pytest_qomino.check(QuantumCircuit(1), pytest_qomino.Resources(max_depth=1), **{name: value})
    help_text = pytestconfig._parser._inidict[f"qomino_{name}"][0]
    assert re.search(rf"default: {SETTINGS[name][0]}[,)]", help_text)


@pytest.fixture(scope="session")
def shared_assert(qomino_assert):
    return qomino_assert


@pytest.mark.qomino_always
@pytest.mark.ideal(seed=3)
def test_the_fixture_serves_any_scope_and_obeys_the_marker_ideal(shared_assert):
    verdict = shared_assert(QuantumCircuit(1), "0")
    assert (verdict.outcome, verdict.backend, verdict.seed) == ("pass", "ideal", 3)
    assert surface.arguments_of(shared_assert) == surface.arguments_of(pytest_qomino.qomino_assert)


@pytest.mark.parametrize(
    "backend",
    [
        pytest.param("fake_cairo", marks=pytest.mark.noisy),
        pytest.param("fake_manila", marks=pytest.mark.noisy("fake_manila")),
        pytest.param("fake_manila", marks=pytest.mark.noisy(backend="fake_manila", shots=128)),
    ],
)
def test_the_marker_noisy_names_the_backend(qomino_assert, backend):
    assert qomino_assert(QuantumCircuit(1), "0").backend == backend


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_keeps_its_subcommands_and_flags(release, command):
    new = surface.describe_command(PROJECT["scripts"][command])
    for subcommand, flags in release["commands"][command].items():
        assert_flags_kept(flags, new[subcommand])


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_runs_as_a_module(command, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", [command, "--help"])
    with pytest.raises(SystemExit, match="0"):
        runpy.run_module(command, run_name="__main__")
    assert f"usage: {command}" in capsys.readouterr().out


def test_the_entry_points_and_registered_names_stay(release):
    assert PROJECT["name"] == "pytest-qomino"
    assert pkgutil.resolve_name(PROJECT["entry-points"]["pytest11"]["qomino"]).pytest_addoption
    assert "QAOA" in PROJECT["entry-points"]["isingcore.solvers"]
    for name in ("BruteForce", "CIM", "GA", "QAOA", "SA"):
        assert isingcore.get_solver(name).name == name
    for name in ("WAOd", "WAOr", "WAOr_Budget"):
        assert isingcore.get_problem(name).name == name
    qaoa = surface.arguments_of(isingcore.get_solver("QAOA"))
    assert surface.broken_arguments(release["QAOA"], qaoa) == []
