"""Stim's generated codes as Qiskit circuits: is the distance Stim's, and how long does it take to prove?

python -m benchmarks.codes.speed
"""

import resource

import stim
from qiskit.circuit.library import CXGate

from benchmarks._runner import cpu_seconds
from benchmarks.codes.circuits import generated, long_range_cx
from pytest_qomino import Detectors, Equivalent, Flows, check
from tests.twins.stim_judge import as_stim, distance_of, with_detectors

CODES = [
    *[("repetition_code:memory", size) for size in (3, 11, 25)],
    *[("surface_code:rotated_memory_z", size) for size in (3, 5, 7, 11, 15)],
    *[("surface_code:rotated_memory_x", size) for size in (3, 7, 11)],
    *[(f"surface_code:unrotated_memory_{basis}", size) for basis in "xz" for size in (3, 7)],
    *[("color_code:memory_xyz", size) for size in (3, 5, 7)],
]


def code_row(name, size):
    circuit, expected = generated(name, size)
    noisy = with_detectors(circuit, expected, 0.001)
    if name.startswith("color"):
        peer, distance = cpu_seconds(lambda: distance_of(noisy))
    else:
        peer, distance = cpu_seconds(
            lambda: len(noisy.shortest_graphlike_error(canonicalize_circuit_errors=True))
        )

    def outcome(claim):
        return check(
            circuit, Detectors(expected.detectors, observables=expected.observables, distance=claim)
        ).outcome

    own, at_stims = cpu_seconds(lambda: outcome(distance))
    cells = (size, circuit.num_qubits, distance, at_stims, outcome(distance + 1), f"{own:.2f}", f"{peer:.2f}")
    print(f"| {name} | {' | '.join(map(str, cells))} | {own / peer:.1f} |", flush=True)


def teleportation_row(width):
    circuit, end = long_range_cx(width), width - 1
    flows = Flows(
        f"X0 -> X0*X{end}", "Z0 -> Z0", f"X{end} -> X{end}", f"Z{end} -> Z0*Z{end}", zeros=range(1, end)
    )
    by_flows, first = cpu_seconds(lambda: check(circuit, flows).outcome)
    by_gate, second = cpu_seconds(lambda: check(circuit, Equivalent(CXGate()), qubits=[0, end]).outcome)

    def stim_alone():
        converted = stim.Circuit(f"R {' '.join(map(str, flows.zeros))}") + as_stim(circuit)[0].without_noise()
        return converted.has_all_flows([stim.Flow(flow) for flow in flows.flows])

    peer, _ = cpu_seconds(stim_alone)
    print(f"| {width} | {first} | {by_flows:.3f} | {second} | {by_gate:.3f} | {peer:.3f} |", flush=True)


def main():
    check(*generated("repetition_code:memory", 3))  # The imports are no part of any row.
    check(long_range_cx(6), Equivalent(CXGate()), qubits=[0, 5])
    print("| code | size | qubits | Stim's distance | at that | at one more | ours, s | Stim, s | ratio |")
    print("|---" * 9 + "|")
    for name, size in CODES:
        code_row(name, size)
    print("\n| CX by teleportation, qubits | Flows | s | Equivalent | s | translation and has_all_flows, s |")
    print("|---" * 6 + "|")
    for width in (12, 60, 250, 1000):
        teleportation_row(width)
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
