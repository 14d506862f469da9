"""The example projects pass as their READMEs say, with no install of their own."""

import shutil
from pathlib import Path

import pytest

# An in-process run forgets the modules that it was first to import, and compiled ones cannot load twice.
import qiskit_aer  # noqa: F401
import qiskit_ibm_runtime.fake_provider  # noqa: F401

import pytest_qomino._check  # noqa: F401

EXAMPLES = Path(__file__).parents[1] / "example_projects"


@pytest.fixture
def run(pytester):
    """Run a copy of an example from two folders above it, as from the repository's root."""

    def run(name, *flags):
        folder = Path("example_projects", name)
        shutil.copytree(EXAMPLES / name, folder, ignore=shutil.ignore_patterns(".*", "__pycache__"))
        return pytester.runpytest_inprocess(folder, "-p", "no:randomly", "-W", "error", "--tb=short", *flags)

    return run


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("algorithms", []),
        ("algorithms", ["--qomino-backend", "fake_cairo"]),
        ("arithmetic", []),
        ("library", []),
        ("vqe", []),
    ],
)
def test_every_test_passes(run, name, flags):
    outcomes = run(name, *flags).parseoutcomes()
    assert outcomes.keys() == {"passed"}


def test_the_planted_bugs_are_found_and_explained(run):
    result = run("algorithms", "--plant-bug", "-rA")
    failed = {
        line.split()[1].rpartition("/")[2].partition("::")[0]
        for line in result.outlines
        if line.startswith("FAILED")
    }
    assert failed == {path.name for path in (EXAMPLES / "algorithms" / "tests").glob("test_*.py")}
    errors = [line for line in result.outlines if line.startswith("E ") and "Error" in line]
    assert len(errors) == result.parseoutcomes()["failed"]
    assert all("AssertionError: BUG" in line for line in errors)
    result.stdout.fnmatch_lines_random(
        [
            "*Hint: *bit order*",
            "PASSED *::test_all_bits_agree",
            "PASSED *::test_equal_weights",
            "PASSED *::test_zero_angles_do_nothing",
            "PASSED *::test_a_round_leaves_a_sound_state_alone",
            "PASSED *::test_zeros_become_the_uniform_superposition",
            "PASSED *::test_the_marked_item_is_the_most_likely?101?",
            "FAILED *::test_the_state_arrives_under_noise*",
        ]
    )
