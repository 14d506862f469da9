"""Local observables of wide circuits, exactly and under noise: `python -m benchmarks.oracle.cones`."""

import resource
from unittest import mock

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp, Statevector

from benchmarks._runner import cpu_seconds
from benchmarks.oracle.local import kicked_ising, qaoa
from pytest_qomino import Expectation, check
from pytest_qomino._oracles import runner

DEVICE = "fake_boston"


def by_hand(circuit: QuantumCircuit, observable: SparsePauliOp) -> float:
    """The peer: Qiskit's statevector of each term's cone, for circuits of H, RX and RZZ and terms of Z."""
    gates = [(one.operation, [circuit.find_bit(qubit).index for qubit in one.qubits]) for one in circuit.data]
    total = 0.0
    for letters, ends, coefficient in observable.to_sparse_list():
        live, mixed, kept = set(ends), set(), []
        for gate, wires in reversed(gates):
            if not (mixed if gate.name == "rzz" else live).isdisjoint(wires):
                kept.append((gate, wires))
                (live if gate.name == "rzz" else mixed).update(wires)
        order, cone = sorted(live), QuantumCircuit(len(live))
        for gate, wires in reversed(kept):
            cone.append(gate, [order.index(wire) for wire in wires])
        mean = Statevector(cone).expectation_value(SparsePauliOp(letters), [order.index(end) for end in ends])
        total += (coefficient * mean).real
    return total


def main() -> None:
    """Print the times, and how far shots of cones lie from those of the whole routed circuit."""
    check(QuantumCircuit(1), 0, backend=DEVICE)
    for name, (circuit, observable), backend in (
        ("QAOA, 100 qubits, 2 layers", qaoa(100, 2), "ideal"),
        ("kicked Ising, 115 qubits, 5 steps", kicked_ising(5), "ideal"),
        ("QAOA, 100 qubits, 1 layer", qaoa(100, 1), DEVICE),
        ("kicked Ising, 115 qubits, 3 steps", kicked_ising(3), DEVICE),
    ):
        peer, value = cpu_seconds(lambda: by_hand(circuit, observable))  # noqa: B023
        ours, verdict = cpu_seconds(lambda: check(circuit, Expectation(observable, value), backend=backend))  # noqa: B023
        error = "" if verdict.device_error is None else f", off by {verdict.device_error:.3g}"
        print(
            f"{name} on {backend}: {verdict.outcome} for {value:.4g}{error}; {verdict.shots} shots", end="; "
        )
        print(f"{ours:.1f} s, against {peer:.1f} s for the exact value by hand")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:.0f} MB")
    errors = []
    for seed in range(6):
        circuit, cost = qaoa(10, 1, seed)
        expected = Expectation(cost / len(cost), by_hand(circuit, cost) / len(cost))
        settings = {"backend": "fake_torino", "shots": 100_000, "retry_budget": 0}
        whole = check(circuit, expected, **settings).device_error
        with mock.patch.object(runner, "_QUICK_SECONDS", -1):
            errors.append((whole, check(circuit, expected, **settings).device_error))
    print(
        "Mean device error of a term of a 10-qubit QAOA, whole and in cones:",
        np.mean(errors, axis=0).round(4),
    )


if __name__ == "__main__":
    main()
