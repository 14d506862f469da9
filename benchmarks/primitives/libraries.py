"""Three libraries, unchanged, on our primitives: `python -m benchmarks.primitives.libraries`.

It needs qiskit-algorithms, qiskit-machine-learning and qiskit-experiments.
"""

import warnings

import numpy as np
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from qiskit.quantum_info import SparsePauliOp, Statevector
from qiskit_algorithms import VQE
from qiskit_algorithms.optimizers import COBYLA
from qiskit_experiments.library import T1
from qiskit_machine_learning.kernels import FidelityQuantumKernel
from qiskit_machine_learning.state_fidelities import ComputeUncompute

from benchmarks._runner import cpu_seconds
from pytest_qomino.primitives import Backend, Estimator, Sampler

HYDROGEN = SparsePauliOp(["II", "IZ", "ZI", "ZZ", "XX"], [-1.0524, 0.3979, -0.3979, -0.0113, 0.1809])


def vqe(device: str) -> str:
    estimator = Estimator(device, seed=1)
    solver = VQE(estimator, real_amplitudes(2, reps=1), COBYLA(maxiter=100), initial_point=np.full(4, 0.5))
    energy = solver.compute_minimum_eigenvalue(HYDROGEN).eigenvalue
    exact = np.linalg.eigvalsh(HYDROGEN.to_matrix())[0]
    return f"{energy:.4f} after {len(estimator.calls)} calls; exactly {exact:.4f}"


def kernel(device: str) -> str:
    features, points = zz_feature_map(3), np.random.default_rng(1).uniform(0, 1, (10, 3))
    fidelity = ComputeUncompute(Sampler(device, seed=1))
    matrix = FidelityQuantumKernel(feature_map=features, fidelity=fidelity).evaluate(points)
    states = np.array([Statevector(features.assign_parameters(point)).data for point in points])
    return f"10 by 10; off by at most {np.abs(matrix - np.abs(states @ states.conj().T) ** 2).max():.3f}"


def t1(device: str, way: str) -> str:
    backend = Backend(device, seed=1)
    stated = backend.qubit_properties(2).t1
    experiment, sampler = T1([2], delays=np.linspace(0.01, 3, 20) * stated), Sampler(device, seed=1)
    options = {"sampler": sampler} if way == "sampler" else {"backend_run": True}
    fitted = experiment.run(backend, **options).block_for_results().analysis_results("T1", dataframe=True)
    calls = len(sampler.calls) + len(backend.calls)
    return f"{fitted.value.iloc[0] * 1e6:.0f} us from {calls} circuits; stated {stated * 1e6:.0f} us"


def main() -> None:
    warnings.simplefilter("ignore")
    cases = [
        (name, device, work)
        for name, work in (("VQE", vqe), ("kernel", kernel))
        for device in ("ideal", "fake_fez")
    ]
    cases.append(("T1, sampler=", "fake_fez", lambda device: t1(device, "sampler")))
    cases.append(("T1, backend_run=True", "fake_fez", lambda device: t1(device, "backend")))
    print("| program | device | result | time |")
    for name, device, work in cases:
        seconds, result = cpu_seconds(lambda: work(device))  # noqa: B023
        print(f"| {name} | {device} | {result} | {seconds:.1f} s |", flush=True)


if __name__ == "__main__":
    main()
