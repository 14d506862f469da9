"""Realistic noise: `python -m benchmarks.devices.realistic {aer,effect,blame}`.

`aer` holds our shots against Aer's density matrix, and times both. `effect` shows what each kind of noise
does to a check. `blame` counts the right circuits that are called a bug from counts alone.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from qiskit.circuit.library import efficient_su2
from qiskit.circuit.random import random_circuit
from scipy.stats import kstest

from benchmarks._runner import RESULTS, Row, cpu_seconds, run_tasks
from pytest_qomino import check
from pytest_qomino._devices.experiment import Z_BASIS, Request
from pytest_qomino._devices.finding import find_device
from tests.laws import cases
from tests.laws.kinds import KINDS
from tests.twins.circuits import ghz
from tests.twins.noisy_twin import aers_probabilities, compiled_for, fit

DEVICES = ("fake_almaden", "fake_sherbrooke", "fake_boston")
SHOTS = 4096


def ansatz(width, seed):
    circuit = efficient_su2(width, reps=2, entanglement="linear")
    return circuit.assign_parameters(np.random.default_rng(seed).uniform(0, 6, circuit.num_parameters))


def agreement(device: str, width: int, seed: int) -> Row:
    realistic = find_device(device, "calibrated", realistic_seed=seed)
    compiled = compiled_for(realistic, random_circuit(width, 3, max_operands=2, seed=seed), range(width))
    request = Request(compiled, (Z_BASIS,) * width, 50_000)
    (counts,) = realistic.run([request], seed)
    stated = find_device(device, "calibrated")
    return {
        "p": fit(counts, aers_probabilities(realistic, request)),
        "p without realistic noise": fit(counts, aers_probabilities(stated, request)),
    }


def speed(device: str, width: int) -> Row:
    """Both start from the compiled circuit. Aer gets our schedule, and a model of the used qubits alone."""
    realistic = find_device(device, "symmetric", realistic_seed=0)
    for size in (2, width):  # The first warms both up.
        request = Request(compiled_for(realistic, ansatz(size, 0), range(size)), (Z_BASIS,) * size, SHOTS)
        ours, _ = cpu_seconds(lambda request=request: realistic.run([request], 0))
        by_shots, _ = cpu_seconds(lambda request=request: realistic.sample(None, [request], 0))
        by_density, _ = cpu_seconds(lambda request=request: aers_probabilities(realistic, request))
    aer = min(by_shots, by_density)
    return {"ours": ours, "Aer": aer, "ratio": aer / ours}


def effect(device: str, width: int) -> Row:
    def error(**settings):
        return check(ghz(width), ghz(width), backend=device, shots=SHOTS, **settings).device_error

    days = [error(noise="realistic", seed=seed) for seed in range(20)]
    return {
        "stated": error(),
        "with waiting": error(max_device_error=1),
        **dict(zip(("best day", "median day", "worst day"), np.percentile(days, [0, 50, 100]), strict=True)),
    }


def blame(kind: str, seed: int) -> Row:
    subject, arguments, _ = cases.build(kind, seed, True, [], 0)
    arguments |= {"backend": DEVICES[seed % 3], "noise": "realistic", "seed": seed, "exact": False}
    with warnings.catch_warnings(action="ignore"):
        return cases.outcome_of(check, subject, arguments)


def main() -> None:
    """Print the tables of one part."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("aer", "effect", "blame"))
    parser.add_argument("--seeds", type=int, default=30, help="of each kind, for blame (default: 30)")
    options = parser.parse_args()

    def table(measure, tasks):
        return pd.DataFrame(run_tasks(measure, tasks, RESULTS / f"realistic-{measure.__name__}.jsonl"))

    if options.part == "aer":
        rows = table(
            agreement, [{"device": DEVICES[s % 3], "width": 3 + s % 4, "seed": s} for s in range(60)]
        )
        print(f"{len(rows)} circuits. Least p: {rows['p'].min():.3g}.")
        print(f"The p-values are uniform with p = {kstest(rows['p'], 'uniform').pvalue:.2g}.")
        print(f"The stated model is rejected at 1e-4 in {(rows['p without realistic noise'] < 1e-4).sum()}.")
        rows = table(speed, [{"device": d, "width": w} for d in DEVICES[1:] for w in (4, 8, 10)])
    elif options.part == "effect":
        rows = table(effect, [{"device": d, "width": w} for d in DEVICES for w in (4, 10)])
    else:
        rows = table(blame, [{"kind": k, "seed": s} for s in range(options.seeds) for k in KINDS])
        rows = pd.crosstab(rows["kind"], rows["outcome"], margins=True).reset_index()
    print(rows.round(3).to_string(index=False))


if __name__ == "__main__":
    main()
