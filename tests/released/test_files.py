"""Files of release 0.1.0 open whole, and what we only write keeps each key of version 1 and its meaning."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml

import isingcore.__main__
import qtcs.__main__
from tests.released.documents import assert_holds, read, report_of

TIMES = ("execution_time", "ising_model_calculation_time")


def test_the_report_and_junit_xml_keep_their_keys(stored):
    stored("report")
    new, old = report_of("--junitxml=out/junit.xml"), read("report.json")
    wording = ("reason", "diagnosis", "notes", "drawing")
    assert_holds(
        new, old, varying=("project", "started_at", "duration_seconds", "pytest-qomino", "qiskit", *wording)
    )
    assert new["project"] == Path.cwd().name
    assert new["checks"][1]["details"]["diagnosis"]
    case = ElementTree.parse("out/junit.xml").find(".//testcase[@name='test_counts']")
    properties = {each.get("name"): each.get("value") for each in case.iter("property")}
    expected = {"outcome": "bug", "backend": "given counts", "seed": "7", "exact": "False", "margin": "-0.8"}
    expected |= {"checks": "1", "shots": "1000"}
    assert_holds(properties, {f"qomino_{name}": value for name, value in expected.items()})
    assert ElementTree.parse("out/junit.xml").find(".//property[@name='qomino_fidelity']") is not None


def test_a_suite_in_json_opens_whole(stored):
    stored("qtcs")
    suite, old = qtcs.Suite.load("suite.json"), read("suite.json")
    assert (list(suite.ids), suite.costs.tolist()) == (old["ids"], old["cost"])
    assert list(map(sorted, suite.covers)) == old["covers"]
    assert list(map(sorted, suite.faults)) == old["fault_versions"]


@pytest.mark.parametrize(
    ("file", "command"),
    [("selection.json", "select suite.json --budget 6 --require bell"), ("front.json", "front suite.json")],
)
def test_the_json_of_qtcs_keeps_its_keys(stored, file, command):
    stored("qtcs")
    assert qtcs.__main__.main([*command.split(), "--method", "exact", "--json", "new.json"]) == 0
    assert_holds(read("new.json"), read(file))


def test_a_config_repeats_its_experiment_and_the_result_keeps_its_keys(stored):
    stored("isingcore")
    config = Path("results/config.yaml")
    old_config, old_result = yaml.safe_load(config.read_bytes()), read("results/result.json")
    Path("results/result.json").unlink()
    assert isingcore.__main__.main(["test", "--yaml", str(config)]) == 0
    assert_holds(read("results/result.json"), old_result, varying=TIMES)
    new_config = yaml.safe_load(config.read_bytes())
    assert_holds(new_config, old_config, varying=("format_version",))
    assert new_config["format_version"] >= old_config["format_version"] == 1


@pytest.mark.parametrize(
    ("problem", "flags", "energy", "offset"),
    [
        (
            "WAOr_Budget",
            "scaling=true --problem-param effectiveness=rate cost=time budget=50",
            -4.0290266,
            4.2190052,
        ),
        ("Dense", "--plugin models.py", -5.125, 3),
        ("Sparse", "--plugin models.py", -4, -2),
    ],
)
def test_a_cached_model_opens_whole(stored, problem, flags, energy, offset):
    """A cache's name is a hash of the problem's source, so a first run tells where the old file must lie."""
    stored("isingcore")
    command = (
        f"test --custom tests.csv --problem {problem} --solver BruteForce --ising-param load_save_path=new"
    )
    arguments = [*command.split(), *flags.split()]
    assert isingcore.__main__.main(arguments) == 0
    (cache,) = Path("new").iterdir()
    with np.load(cache) as arrays:
        assert arrays["format_version"] >= 1
    cache.write_bytes(Path("cache", f"{problem}.npz").read_bytes())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(isingcore.BaseProblem, "calc_ising", lambda *_, **__: pytest.fail("It was built anew."))
        assert isingcore.__main__.main(arguments) == 0
    result = read("results/result.json")["BruteForce"]
    assert (result["lowest_energy"], result["energy_offset"]) == pytest.approx((energy, offset))
