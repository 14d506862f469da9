"""How large and how quick the report's page is with 10,000 checks: `python -m benchmarks.report`.

A real run gives one check that passes and one that meets noise, and these are repeated under new names. The
peer is the same page with 100 checks, which is one screenful of rows. It needs `chromium` on the PATH.
"""

import importlib
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from pytest_qomino._report.page import render_page

SOURCE = """
import pytest
from qiskit import QuantumCircuit

@pytest.mark.parametrize("gamma", [0.86, 0])
def test_ghz(qomino_assert, gamma):
    circuit = QuantumCircuit(4)
    circuit.h(0)
    circuit.cx([0, 1, 2], [1, 2, 3])
    qomino_assert(circuit, {"0000": 0.5**0.5, "1111": 0.5**0.5}, backend="fake_almaden", gamma=gamma)
"""


def repeated(report: dict[str, Any], num_checks: int, num_failed: int) -> dict[str, Any]:
    """Return `report` with that many checks."""
    failed, passed = report["checks"]
    kinds = [failed] * num_failed + [passed] * (num_checks - num_failed)
    checks = [check | {"test": f"test_it.py::test_ghz[{number}]"} for number, check in enumerate(kinds)]
    totals = {"noise": num_failed, "pass": num_checks - num_failed}
    return report | {"checks": checks, "num_checks": report["num_checks"] | totals}


def seconds_of(browser: Any, page: Path) -> tuple[float, float]:
    """Return the CPU time of the page's thread to load it, and to search it once."""

    def clock() -> float:
        browser.evaluate("document.body.offsetHeight")  # Layout is part of the wait.
        metrics = browser.call("Performance.getMetrics")["metrics"]
        return float(next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration"))

    browser.open(page)
    loaded = clock()  # It starts from 0 with each page.
    browser.search("99")
    return loaded, clock() - loaded


def main() -> None:
    """Print the table."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / "test_it.py").write_text(SOURCE, encoding="utf-8")
        command = [sys.executable, "-m", "pytest", "--qomino-report=report.json"]
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=False)
        report = json.loads((folder / "report.json").read_text(encoding="utf-8"))
        browser = importlib.import_module("tests.report.chromium").Chromium(folder / "profile")
        browser.call("Performance.enable", timeDomain="threadTicks")
        print(
            "| checks | did not pass | page | load | over the first row's | one search |\n" + "|---" * 6 + "|"
        )
        peer = None
        for num_checks, num_failed in ((100, 10), (10_000, 1000), (10_000, 10_000)):
            page = folder / f"{num_failed}.html"
            page.write_text(render_page(repeated(report, num_checks, num_failed)), encoding="utf-8")
            runs = [seconds_of(browser, page) for _ in range(3)]
            load, search = map(statistics.median, zip(*runs, strict=True))
            peer = peer or load
            print(
                f"| {num_checks:,} | {num_failed:,} | {page.stat().st_size / 1e6:.1f} MB | {load:.2f} s"
                f" | {load / peer:.1f} | {search:.2f} s |"
            )
        browser.close()


if __name__ == "__main__":
    main()
