"""Write JSON documents as a user would, and compare them with those that a release wrote."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


def read(path):
    return json.loads(Path(path).read_bytes())


def run_pytest(*arguments):
    """pytester would unload the libraries that other tests here import, and some cannot be loaded twice."""
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-pqomino", *arguments], env=environment
    ).returncode


def report_of(*arguments):
    Path("out/report.json").unlink(missing_ok=True)
    run_pytest("--qomino-report=out/report.json", *arguments)
    return read("out/report.json")


def assert_holds(new, old, *, varying=(), place=""):
    """Every old key is there with its value or, if it is `varying`, with one of that type."""
    if isinstance(old, dict):
        assert old.keys() <= new.keys(), place
        for key, value in old.items():
            if key in varying:
                assert type(new[key]) is type(value), f"{place}/{key}"
            else:
                assert_holds(new[key], value, varying=varying, place=f"{place}/{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), place
        for index, value in enumerate(old):
            assert_holds(new[index], value, varying=varying, place=f"{place}/{index}")
    else:
        assert new == (pytest.approx(old) if isinstance(old, float) else old), place
        assert isinstance(new, bool) == isinstance(old, bool), place
