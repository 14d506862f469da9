"""How far Stim's twirled noise lies from the exact model: `python -m benchmarks.devices.twirl`."""

from collections import Counter

from qiskit import QuantumCircuit

from benchmarks.devices.circuits import Check, ghz, memory
from pytest_qomino._devices.experiment import Z_BASIS, Experiment, Request
from pytest_qomino._devices.finding import find_device

SHOTS = 100_000


def undone(width: int) -> Check:
    """A GHZ state and its inverse, as a check runs them."""
    circuit, _ = ghz(width)
    inverse = circuit.inverse()
    circuit.barrier()
    return circuit.compose(inverse), {"qubits": range(width)}


def waiting() -> Check:
    """0s, which decay leaves alone, in a long wait. A twirl would flip them."""
    circuit = QuantumCircuit(4)
    circuit.delay(50, unit="us")
    return circuit, {"qubits": range(4)}


def distance(first: Counter[int], second: Counter[int]) -> float:
    """Return the total variation distance."""
    return (first - second).total() / first.total()


def main() -> None:
    """Print the share of right shots from each sampler, their distance, and that between two exact runs."""
    cases = {
        "GHZ-8": undone(8),
        "repetition code, 9 qubits, 3 rounds": memory("repetition_code:memory", 5, 3),
        "surface code, distance 3, 1 round": memory("surface_code:rotated_memory_z", 3, 1),
        "four 0s that wait 50 us": waiting(),
    }
    print("| circuit | device | right, exact | right, twirled | distance | between exact runs |")
    for label, (circuit, arguments) in cases.items():
        for name in ("fake_boston", "fake_cairo"):
            device = find_device(name, "symmetric")
            compiled = device.compiler.compile(
                Experiment(circuit=circuit, measured=tuple(arguments["qubits"])), 1
            )
            requests, samplers = (
                [Request(compiled, (Z_BASIS,) * len(compiled.measured), SHOTS)],
                device.samplers(compiled),
            )
            exact, again, twirled = (
                device.sample(sampler, requests, seed)[0]
                for seed, sampler in enumerate([samplers.direct, samplers.direct, samplers.clifford])
            )
            shares = f"{exact[0] / SHOTS:.1%} | {twirled[0] / SHOTS:.1%}"
            distances = f"{distance(exact, twirled):.3f} | {distance(exact, again):.3f}"
            print(f"| {label} | {name} | {shares} | {distances} |")


if __name__ == "__main__":
    main()
