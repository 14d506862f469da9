"""Runs in processes of their own, with the plugins loaded as a user's are."""

import json
import os
import re
import subprocess
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from tests.plugin.hardware import MOCK_DEVICE, shots_sent
from tests.plugin.project import HEADER

SUITE = """
@pytest.mark.parametrize("n", range(6))
def test_hardware(n):
    on_hardware()

@pytest.mark.parametrize("n", range(4))
def test_right(n):
    right()

@pytest.mark.xdist_group("alone")
def test_bug():
    bug()

def test_excused():
    right(backend=StatevectorSampler(), oracle="paper", exact=True, gamma=0.99, shots=10, on_noise="xfail")
"""


def run_pytest(folder, arguments):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_", "COV_", "COVERAGE_"))}
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-W",
        "error",
        "-p",
        "no:unraisableexception",
        *arguments.split(),
    ]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=200)
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """One run beside xdist, cov, randomly and timeout. Each worker costs seconds, so the tests share it."""
    folder = tmp_path_factory.mktemp("crowded")
    (folder / "test_it.py").write_text(HEADER + MOCK_DEVICE + SUITE)
    output = run_pytest(
        folder,
        "-n 2 --dist loadgroup --cov=. --timeout=150 --randomly-seed=3 --junitxml=junit.xml "
        "--qomino-seed=random --qomino-allow-hardware --qomino-max-hardware-shots=250 "
        "--qomino-report=r.json --qomino-report=r.html",
    )
    assert "6 passed" in output, output
    report = json.loads((folder / "r.json").read_text(encoding="utf-8"))
    return SimpleNamespace(folder=folder, output=output, report=report)


def test_it_works_beside_four_other_plugins_without_a_warning(crowded):
    assert re.search(r"= 5 failed, 6 passed, 1 xfailed in ", crowded.output)
    assert re.search(r"^test_it.py +\d+ +\d+ +\d+%", crowded.output, re.MULTILINE)
    assert "Warning" not in crowded.output


def test_the_summary_junit_and_the_report_gather_all_workers(crowded):
    assert "8 checks on Device, StatevectorSampler, ideal: 6 pass, 1 bug, 1 undecided;" in crowded.output
    assert crowded.report["num_checks"] == {"bug": 1, "undecided": 1, "noise": 0, "pass": 6}
    assert "┤ H ├" in crowded.report["checks"][0]["details"]["circuit"]["drawing"]
    properties = ElementTree.parse(crowded.folder / "junit.xml").iter("property")
    outcomes = [element.get("value") for element in properties if element.get("name") == "qomino_outcome"]
    assert sorted(outcomes) == ["bug", *["pass"] * 6, "undecided"]


def test_all_workers_use_the_random_seed_that_is_printed(crowded):
    (seed,) = {check["seed"] for check in crowded.report["checks"]}
    assert f"seed={seed} (random)" in crowded.output
    replay = f"pytest test_it.py::test_bug --qomino-backend ideal --qomino-seed {seed} --randomly-seed 3 "
    assert crowded.report["checks"][0]["replay"].startswith(replay)


def test_workers_together_stay_under_the_hardware_cap(crowded):
    assert shots_sent(crowded.folder) == 200
    assert "Each of the 2 xdist workers has an equal part" in crowded.output


def test_a_run_that_makes_no_check_imports_no_heavy_library(tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\nqomino_backend = fake_cairo")
    (tmp_path / "conftest.py").write_text(
        "import sys\n"
        "def pytest_unconfigure():\n"
        "    print('loaded:', [*{'pytest_qomino', 'qiskit', 'numpy', 'sklearn'} & set(sys.modules)])"
    )
    (tmp_path / "test_it.py").write_text(
        "import pytest\nfrom pytest_qomino import check, qomino_assert\n"
        "@pytest.mark.noisy\ndef test_passes(qomino_assert): pass\ndef test_fails(): assert False"
    )
    output = run_pytest(tmp_path, "-p no:randomly")
    assert "1 failed, 1 passed" in output
    assert "loaded: ['pytest_qomino']" in output
    assert "= qomino =" not in output
