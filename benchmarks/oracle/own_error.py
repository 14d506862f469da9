"""`own_error` beside the true infidelity of the circuit alone: `python -m benchmarks.oracle.own_error`."""

import pandas as pd
from qiskit import transpile
from qiskit.quantum_info import Statevector, state_fidelity
from qiskit_aer import AerSimulator

from benchmarks._runner import RESULTS, Row, run_tasks
from benchmarks.oracle.algorithms import HALVES, source
from benchmarks.oracle.noise_models import MODELS
from pytest_qomino import check

NOISES = ("depolarizing", "amplitude damping", "phase damping")
STRENGTH = 0.005


def measure(algorithm: str, width: int, noise: str) -> Row:
    """Expect the amplitudes of a circuit. Aer's density matrix of the same gates gives the truth."""
    circuit = transpile(source(algorithm, width), basis_gates=["rz", "sx", "x", "cx"], optimization_level=1)
    state, model = Statevector(circuit), MODELS[noise](STRENGTH)
    verdict = check(circuit, state.data, backend=model, shots=4096, optimization_level=0)
    circuit.save_density_matrix()
    noisy = AerSimulator(noise_model=model, method="density_matrix").run(circuit).result().data()
    true = 1 - state_fidelity(noisy["density_matrix"], state, validate=False)
    return {"true": true, "device_error": verdict.device_error, "own_error": verdict.own_error}


def main() -> None:
    """Print how many times the truth each figure is."""
    tasks = [
        {"algorithm": algorithm, "width": width, "noise": noise}
        for algorithm in HALVES["held-out"]
        for width in range(3, 7)
        for noise in NOISES
        if (circuit := source(algorithm, width)) is not None and not circuit.num_clbits
    ]
    rows = pd.DataFrame(run_tasks(measure, tasks, RESULTS / "own-error.jsonl"))
    rows = rows[rows["true"] >= 0.01]  # The shots cannot resolve less.
    ratios = rows[["device_error", "own_error"]].div(rows["true"], axis=0)
    print(ratios.describe(percentiles=[0.05, 0.5, 0.95]).round(2))


if __name__ == "__main__":
    main()
