"""Work out the sizes of realistic noise from the calibrations that IBM and Google ship.

pip install --no-deps --target FOLDER qiskit-ibm-runtime==0.30.0 cirq-google==1.7.0
python -m benchmarks.devices.noise_sizes FOLDER
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.stats import median_abs_deviation

from pytest_qomino._devices.noise.properties import figures_of
from pytest_qomino._devices.providers.fakes import calibration_of, fake_folders
from pytest_qomino._devices.targets import live_links


def errors_in(file: Path) -> tuple[str, dict]:
    properties = json.loads(file.read_bytes())
    errors = {
        (name, qubit): figures_of(entries).get(name)
        for qubit, entries in enumerate(properties["qubits"])
        for name in ("T1", "T2", "readout_error")
    }
    for gate in properties["gates"]:
        error = figures_of(gate["parameters"]).get("gate_error", 1)
        if gate["gate"] in ("sx", "cx", "ecr", "cz") and error < 1:
            errors["gate", *gate["qubits"]] = error
    return properties["last_update_date"][:10], {key: value for key, value in errors.items() if value}


def drift(folder: Path) -> None:
    changes = []
    for name, new in fake_folders().items():
        for old in (folder / "qiskit_ibm_runtime/fake_provider/backends" / new.name).glob("props_*.json"):
            (then, before), (now, after) = errors_in(old), errors_in(new / old.name)
            if then != now:
                print(f"{name}: {then} and {now}")
                changes += [np.log(after[key] / before[key]) for key in before.keys() & after.keys()]
    print(f"Drift: {median_abs_deviation(changes, scale='normal'):.2f}, from {len(changes):,} figures")


def wrong_angles(folder: Path) -> None:
    (file,) = folder.glob("cirq_google/devices/calibrations/willow*_calibration.json")
    metrics = defaultdict(dict)
    for metric in json.loads(file.read_bytes())["metrics"]["metrics"]:
        link = frozenset(metric.get("targets", ()))
        metrics[metric["name"].rpartition("xeb_")[2]][link] = metric["values"][0].get("doubleVal")
    errors, angles = metrics["pauli_error_per_cycle"], metrics["entangler_phi_error_per_cycle"]
    coherent = sum(3 * angles[link] ** 2 / 16 for link in errors)  # The infidelity of a controlled phase.
    print(f"Coherent share: {coherent / sum(errors.values()):.3f}, from {len(errors)} links in {file.name}")


def zz() -> None:
    by_gate = defaultdict(list)
    for name in fake_folders():
        target, _, measured = calibration_of(name)
        by_gate["cz" if "cz" in live_links(target) else "cx or ecr"] += filter(None, measured.values())
    for gate, hertz in by_gate.items():
        print(f"ZZ with {gate}: median {np.median(hertz) / 1000:.1f} kHz, from {len(hertz):,} links")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    drift(folder)
    wrong_angles(folder)
    zz()
