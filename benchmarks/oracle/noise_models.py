"""Noise models of many kinds, each at a given strength: about the chance of an error in one CX."""

from collections.abc import Callable

import numpy as np
from qiskit.circuit.library import RXGate, RYGate, RZGate, RZXGate
from qiskit_aer import noise


def _model(*errors: tuple[object, list[str]], readout: tuple[float, float] | None = None) -> noise.NoiseModel:
    model = noise.NoiseModel()
    for error, gates in errors:
        model.add_all_qubit_quantum_error(error, gates)
    if readout:
        up, down = readout
        model.add_all_qubit_readout_error([[1 - up, up], [down, 1 - down]])
    return model


def _on_all_gates(error: Callable[[float], noise.QuantumError], strength: float) -> noise.NoiseModel:
    pair = error(strength / 2).tensor(error(strength / 2))
    return _model((error(strength / 5), ["x", "sx"]), (pair, ["cx"]))


def _rotation(gate: type, strength: float) -> noise.QuantumError:
    return noise.coherent_unitary_error(gate(2 * strength**0.5).to_matrix())


def _sometimes(gate: object, chance: float) -> noise.QuantumError:
    return noise.mixed_unitary_error([(gate.to_matrix(), chance), (np.eye(2), 1 - chance)])


_depolarizing = noise.depolarizing_error

MODELS: dict[str, Callable[[float], noise.NoiseModel]] = {
    "depolarizing": lambda s: _model(
        (_depolarizing(s / 10, 1), ["x", "sx"]), (_depolarizing(s, 2), ["cx"]), readout=(s, s)
    ),
    "one-qubit gates only": lambda s: _model((_depolarizing(s / 2, 1), ["x", "sx"])),
    "u1, u2, u3": lambda s: _model((_depolarizing(s, 1), ["u1", "u2", "u3"]), (_depolarizing(s, 2), ["cx"])),
    "noisy rz, cz": lambda s: _model((_depolarizing(s / 8, 1), ["rz", "sx"]), (_depolarizing(s, 2), ["cz"])),
    "amplitude damping": lambda s: _on_all_gates(noise.amplitude_damping_error, s),
    "phase damping": lambda s: _on_all_gates(noise.phase_damping_error, 2 * s),
    "warm qubits": lambda s: _on_all_gates(lambda t: noise.thermal_relaxation_error(1, 0.7, t, 0.3), s),
    "bit flips": lambda s: _on_all_gates(lambda p: noise.pauli_error([("X", p), ("I", 1 - p)]), s),
    "random resets": lambda s: _on_all_gates(lambda p: noise.reset_error(p / 4, p), s),
    "rare rotations": lambda s: _on_all_gates(lambda p: _sometimes(RXGate(1.0), 2 * p), s),
    "biased readout": lambda s: _model(readout=(s / 4, 4 * s)),
    "coherent gates": lambda s: _model(
        (_rotation(RZXGate, s / 50), ["cx"]), (_rotation(RZGate, s / 500), ["x", "sx"])
    ),
    "coherent measure": lambda s: _model((_rotation(RYGate, s / 4), ["measure"])),
    "decay in measure": lambda s: _model((noise.amplitude_damping_error(3 * s), ["measure"])),
}
