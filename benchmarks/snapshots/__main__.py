"""Store snapshots under an old Qiskit, and check them under this one: as they are, and with a fault.

    python -m benchmarks.snapshots --old-python OLD_VENV/bin/python

That environment needs this checkout, and the same version of mqt.bench.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[2]
_TESTS = """
import os
import pytest
from benchmarks.snapshots.circuits import CIRCUITS
from pytest_qomino import Snapshot, check

@pytest.mark.parametrize("name", CIRCUITS)
def test_circuit(name):
    circuit = CIRCUITS[name]()
    if os.environ["FAULTS"]:
        from benchmarks.snapshots.faults import with_a_fault
        circuit = with_a_fault(circuit, name)
    check(circuit, Snapshot())
"""


def run(title: str, python: str, folder: Path, *flags: str, has_faults: bool = False) -> None:
    """Run the tests in `folder`, and print what became of them."""
    report = folder / f"{title}.json"
    command = [python, "-m", "pytest", "-pqomino", "-q", "--tb=no", "--no-summary", "-Wignore", *flags]
    environment = {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "FAULTS": "1" * has_faults}
    subprocess.run([*command, f"--qomino-report={report}"], cwd=folder, env=os.environ | environment)
    document = json.loads(report.read_bytes())
    checks, expected = document["checks"], "bug" if has_faults else "pass"
    tally = Counter(one["outcome"] for one in checks) + Counter(errors=len(document["other_failures"]))
    print(f"\n{title}, Qiskit {document['versions']['qiskit']}: {dict(tally)}")
    print(f"  by {dict(Counter(one['method'] for one in checks))}")
    print(f"  {sum(bool(one['cost_change']) for one in checks)} at another cost")
    for one in checks:
        if one["outcome"] != expected:
            print(f"  {one['test']}: {one['outcome']}: {one['reason']}")
    for failure in document["other_failures"]:
        print(f"  {failure['test']}: {failure['message']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--old-python", required=True, help="The Python of the environment that stores them.")
    parser.add_argument("--folder", type=Path, help="Keep the snapshots and the reports here.")
    parser.add_argument("-k", default="", help="Take only these circuits, as pytest would.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, only = (arguments.folder or Path(scratch)).absolute(), f"-k={arguments.k}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "pytest.ini").touch()
        (folder / "test_circuits.py").write_text(_TESTS, encoding="utf-8")
        run("stored", os.path.abspath(arguments.old_python), folder, only, "--qomino-update-snapshots")
        run("upgraded", sys.executable, folder, only)
        run("with a fault", sys.executable, folder, only, has_faults=True)


if __name__ == "__main__":
    main()
