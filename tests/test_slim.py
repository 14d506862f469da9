"""The slim distribution: in step with the full one, and working with the other packages hidden."""

import json
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from isingcore.internal.packages import EXTRAS

ROOT = Path(__file__).parent.parent
FULL, SLIM = (
    tomllib.loads((ROOT / name / "pyproject.toml").read_text())["project"] for name in (".", "slim")
)


def test_the_two_distributions_differ_only_in_what_they_bring():
    for key in ("version", "license", "requires-python", "entry-points", "scripts"):
        assert SLIM[key] == FULL[key]
    extras = dict(SLIM["optional-dependencies"])
    assert Requirement(*extras.pop("all")).extras == set(extras)
    assert sorted(sum(extras.values(), SLIM["dependencies"])) == sorted(FULL["dependencies"])
    assert {extra: {Requirement(one).name for one in own} for extra, own in extras.items()} == {
        extra: {Requirement(one).name for one in own.values()} for extra, own in EXTRAS.items()
    }


@pytest.fixture
def slim(pytester, monkeypatch, tmp_path):
    hidden = [module for packages in EXTRAS.values() for module in packages]
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.modules.update(dict.fromkeys({hidden}))")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "pytest_qomino._plugin")
    return pytester


def test_the_main_jobs_run_and_the_others_name_their_package(slim):
    slim.makepyfile(
        builders="""
        from qiskit import QuantumCircuit

        def plus():
            circuit = QuantumCircuit(1)
            circuit.h(0)
            return circuit
        """,
        test_it="""
        import pytest
        from builders import plus
        from pytest_qomino import Computes, UsageError, check
        from qiskit.providers.fake_provider import GenericBackendV2
        from qiskit.synthesis import adder_ripple_c04

        def test_right(qomino_assert):
            qomino_assert(plus(), "+")

        def test_primitives(qomino_sampler, qomino_estimator, qomino_backend):
            circuit = plus()
            assert qomino_estimator.run([(circuit, "X")]).result()[0].data.evs > 0.99
            circuit.measure_all()
            circuit.reset(0)
            assert qomino_sampler.run([circuit]).result()[0].data.meas.num_shots == 1024
            assert len(qomino_backend.run(circuit).result().get_counts()) == 2
            with pytest.raises(UsageError, match=r"qiskit-aer.*\\[noise"):
                type(qomino_sampler)(GenericBackendV2(2)).run([circuit])

        def test_suspects():
            assert check(plus().compose(plus()), "+").suspects

        def test_advice(capsys):
            import isingcore.__main__, qtcs

            for circuit, settings, package in [
                (plus(), {"backend": "fake_fez"}, r"qiskit-ibm-runtime.*\\[noise"),
                (plus(), {"exact": False}, r"qiskit-aer.*\\[noise"),
                (plus(), {"backend": GenericBackendV2(2)}, r"qiskit-aer.*\\[noise"),
                (plus(), {"backend": "idael"}, "mean 'ideal'"),
                ("OPENQASM 3; qubit q;", {}, r"openqasm3.*\\[qasm3"),
            ]:
                with pytest.raises(UsageError, match=package):
                    check(circuit, "+", **settings)
            with pytest.raises(UsageError, match=r"oxidd.*\\[proofs"):
                check(adder_ripple_c04(32, kind="fixed"), Computes(lambda a, b: {"b": (a + b) % 2**32}))
            with pytest.raises(ModuleNotFoundError, match=r"hypothesis.*\\[strategies"):
                import pytest_qomino.strategies
            with pytest.raises(qtcs.UsageError, match=r"moocore.*\\[selection"):
                qtcs.pareto_front(qtcs.Suite(costs=[1], covers=[[0]]))
            problem = isingcore.WAOr({"time": [1, 3], "rate": [1, 2]}, effectiveness="rate", cost="time")
            for solver in (isingcore.CIM, isingcore.SA):
                with pytest.raises(isingcore.UsageError, match=r"numba.*\\[selection"):
                    solver(problem)
            assert isingcore.__main__.main(["--help"]) == 2
            assert "pyyaml" in capsys.readouterr().err
        """,
    )
    reports = ["--qomino-report=report.json", "--qomino-report=report.html"]
    slim.runpytest_subprocess("--qomino-mutate", *reports).assert_outcomes(passed=4)
    assert "killed" in {
        m["status"] for m in json.loads((slim.path / "report.json").read_text())["mutation"]["mutants"]
    }
    slim.runpytest_subprocess("--qomino-select=affected").assert_outcomes(deselected=4)
