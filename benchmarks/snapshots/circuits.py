"""100 circuits, half from Qiskit's library and half from mqt.bench. Each Qiskit builds them anew."""

import functools
from collections.abc import Callable

import numpy as np
from mqt.bench.benchmarks import create_circuit
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Gate, Parameter, library
from qiskit.circuit.library import data_preparation
from qiskit.quantum_info import SparsePauliOp
from qiskit.synthesis import SuzukiTrotter
from qiskit.transpiler import CouplingMap

_NARROW = {
    "ae": 8, "bmw_quark_cardinality": 6, "bmw_quark_copula": 6, "bv": 8, "cdkm_ripple_carry_adder": 8,
    "dj": 8, "draper_qft_adder": 8, "dynamic_qft": 6, "full_adder": 8, "ghz": 8, "ghz_dynamic": 7,
    "graphstate": 8, "grover": 6, "half_adder": 7, "hhl": 6, "hrs_cumulative_multiplier": 9, "iqpe": 5,
    "modular_adder": 8, "multiplier": 8, "qaoa": 6, "qft": 8, "qftentangled": 8, "qnn": 6, "qpeexact": 8,
    "qpeinexact": 8, "qwalk": 6, "randomcircuit": 8, "rg_qft_multiplier": 8, "seven_qubit_steane_code": 13,
    "shors_nine_qubit_code": 17, "vbe_ripple_carry_adder": 7, "vqe_real_amp": 6, "vqe_su2": 6,
    "vqe_two_local": 6, "wstate": 8,
}  # fmt: skip
_WIDE = {
    "bv": 60, "cdkm_ripple_carry_adder": 30, "dj": 60, "draper_qft_adder": 16, "full_adder": 30, "ghz": 100,
    "graphstate": 60, "half_adder": 31, "modular_adder": 16, "qaoa": 20, "qft": 16, "qpeexact": 16,
    "vbe_ripple_carry_adder": 31, "vqe_real_amp": 60, "wstate": 60,
}  # fmt: skip


def _algorithm(name: str, width: int) -> QuantumCircuit:
    return create_circuit(name, width, **({"seed": 0} if name == "graphstate" else {}))


def _vector(size: int) -> np.ndarray:
    vector = np.random.default_rng(size).normal(size=(size, 2)) @ [1, 1j]
    return vector / np.linalg.norm(vector)


def _matrix(size: int, seed: int = 0) -> np.ndarray:
    return np.linalg.qr(np.random.default_rng(seed).normal(size=(size, size, 2)) @ [1, 1j])[0]


def _chain(width: int) -> SparsePauliOp:
    terms = [(2 * letter, [k, k + 1], 0.3 + 0.01 * k) for letter in "XYZ" for k in range(width - 1)]
    return SparsePauliOp.from_sparse_list(terms, width)


_LIBRARY: dict[str, Callable[[], Gate | QuantumCircuit]] = {
    "QFTGate": lambda: library.QFTGate(8),
    "MCXGate": lambda: library.MCXGate(6, ctrl_state=5),
    "MCPhaseGate": lambda: library.MCPhaseGate(0.7, 6),
    "MCMTGate": lambda: library.MCMTGate(library.RYGate(0.4), 3, 3),
    "controlled RY": lambda: library.RYGate(0.9).control(5, annotated=False),
    "controlled QFTGate": lambda: library.QFTGate(3).control(2, annotated=False),
    "HalfAdderGate": lambda: library.HalfAdderGate(3),
    "FullAdderGate": lambda: library.FullAdderGate(3),
    "ModularAdderGate": lambda: library.ModularAdderGate(4),
    "MultiplierGate": lambda: library.MultiplierGate(2),
    "IntegerComparatorGate": lambda: library.IntegerComparatorGate(5, 11),
    "WeightedSumGate": lambda: library.WeightedSumGate(3, [1, 2, 3]),
    "LinearPauliRotationsGate": lambda: library.LinearPauliRotationsGate(4, 0.3, 0.1),
    "PolynomialPauliRotationsGate": lambda: library.PolynomialPauliRotationsGate(4, [0.1, 0.2, 0.3]),
    "PiecewiseLinearPauliRotationsGate": lambda: library.PiecewiseLinearPauliRotationsGate(
        3, [0, 3], [0.2, 0.5], [0.1, 0.4]
    ),
    "ExactReciprocalGate": lambda: library.ExactReciprocalGate(3, 0.125),
    "AndGate": lambda: library.AndGate(4, [1, -1, 0, 1]),
    "OrGate": lambda: library.OrGate(4),
    "InnerProductGate": lambda: library.InnerProductGate(4),
    "PhaseOracleGate": lambda: library.PhaseOracleGate("(a | b) & (~c ^ d)"),
    "grover_operator": lambda: library.grover_operator(_circuit(library.PhaseOracleGate("a & b & ~c & d"))),
    "DiagonalGate": lambda: library.DiagonalGate(np.exp(1j * np.arange(32) ** 2)),
    "PermutationGate": lambda: library.PermutationGate([3, 0, 5, 1, 2, 4]),
    "LinearFunction": lambda: library.LinearFunction(np.tril(np.ones((6, 6), dtype=bool))),
    "UCRYGate": lambda: library.UCRYGate([0.1 * k * k for k in range(16)]),
    "UCGate": lambda: library.UCGate([_matrix(2, seed) for seed in range(8)]),
    "UnitaryGate": lambda: library.UnitaryGate(_matrix(8)),
    "StatePreparation": lambda: library.StatePreparation(_vector(32)),
    "UniformSuperpositionGate": lambda: data_preparation.UniformSuperpositionGate(21, 5),
    "PauliEvolutionGate": lambda: library.PauliEvolutionGate(
        _chain(6), Parameter("t"), synthesis=SuzukiTrotter(2, reps=2)
    ),
    "efficient_su2": lambda: library.efficient_su2(40, reps=1),
    "excitation_preserving": lambda: library.excitation_preserving(4, reps=1),
    "zz_feature_map": lambda: library.zz_feature_map(5),
    "qaoa_ansatz": lambda: library.qaoa_ansatz(_chain(5)[8:], reps=2),
    "quantum_volume": lambda: library.quantum_volume(6, seed=0),
}
_ROUTED = (
    "QFTGate", "MCXGate", "MCPhaseGate", "MCMTGate", "HalfAdderGate", "ModularAdderGate",
    "IntegerComparatorGate", "grover_operator", "DiagonalGate", "LinearFunction", "UnitaryGate",
    "PauliEvolutionGate", "efficient_su2", "zz_feature_map", "quantum_volume",
)  # fmt: skip


def _circuit(given: Gate | QuantumCircuit) -> QuantumCircuit:
    if isinstance(given, QuantumCircuit):
        return given
    circuit = QuantumCircuit(given.num_qubits)
    circuit.append(given, circuit.qubits)
    return circuit


def _of_library(name: str) -> QuantumCircuit:
    return _circuit(_LIBRARY[name]())


def _routed(build: Callable[[], QuantumCircuit]) -> QuantumCircuit:
    circuit = build()
    circuit.remove_final_measurements()
    return transpile(
        circuit,
        basis_gates=["rz", "sx", "x", "cz"],
        coupling_map=CouplingMap.from_grid(2, (circuit.num_qubits + 1) // 2),
        optimization_level=2,
        seed_transpiler=0,
        qubits_initially_zero=False,
    )


CIRCUITS: dict[str, Callable[[], QuantumCircuit]] = {
    **{name: functools.partial(_of_library, name) for name in _LIBRARY},
    **{
        f"{name}, routed": functools.partial(_routed, functools.partial(_of_library, name))
        for name in _ROUTED
    },
    **{name: functools.partial(_algorithm, name, width) for name, width in _NARROW.items()},
    **{
        f"{name} {width}, routed": functools.partial(_routed, functools.partial(_algorithm, name, width))
        for name, width in _WIDE.items()
    },
}
