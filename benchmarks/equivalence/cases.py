"""The algorithms of mqt.bench, transpiled for three devices, with and without a fault."""

import functools
import zlib
from collections.abc import Iterator

import numpy as np
from mqt.bench.benchmarks import create_circuit
from qiskit import QuantumCircuit, qpy, transpile
from qiskit_ibm_runtime import fake_provider

from benchmarks._mqt import ALGORITHMS, INSTALLED
from benchmarks._runner import RESULTS, Row

DEVICES = {"Heron": "FakeTorino", "Eagle": "FakeSherbrooke", "Nighthawk": "FakeNighthawk"}
WIDTHS = (30, 60, 90, 120)
MAX_SOURCE_CX = 2500
"""A case is narrowed, but not below 30 qubits, until its source has no more CX gates than this."""

TOO_LONG = ("grover", "shor")
"""At 30 qubits or more these have hundreds of thousands of CX gates, or far more."""

DYNAMIC = (
    "dynamic_qft",
    "ghz_dynamic",
    "iqpe",
    "mlqae",
    "quantum_metropolis",
    "seven_qubit_steane_code",
    "shors_nine_qubit_code",
    "teleportation",
)
"""These measure or reset in mid-circuit, so they are no unitaries."""

UNEQUAL = ("multiplier", "qwalk")
"""Qiskit transpiles `MultiplierGate`, and the widest `mcx` gates of the walk, to other unitaries."""

_OPTIONS = {"graphstate": {"seed": 0}, "qwalk": {"depth": 1}}


def cases() -> Iterator[Row]:
    """Yield each algorithm at each level, with the devices and widths in rotation.

    In alphabetical order, every other algorithm was held out of the tuning of version 0.3. Version 0.2 was
    tuned on nearly all of those, so neither half is blind.
    """
    names = [name for name in ALGORITHMS if name not in (*TOO_LONG, *DYNAMIC)]
    for index, algorithm in enumerate(names):
        if algorithm not in INSTALLED:
            continue
        for level in range(4):
            yield {
                "algorithm": algorithm,
                "half": ("tuning", "held out")[index % 2],
                "level": level,
                "device": list(DEVICES)[(index + level) % 3],
                "width": WIDTHS[(index // 2 + level) % 4],
            }


def circuits(case: Row, *, from_zeros: bool = False) -> tuple[QuantumCircuit, QuantumCircuit]:
    """Return the source and its transpiled form. `from_zeros` lets the transpiler assume that input."""
    name = "{algorithm}-{width}-{device}-{level}".format(**case) + ("-zeros" if from_zeros else "")
    path = RESULTS / "equivalence-circuits" / f"{name}.qpy"
    source = _source(case["algorithm"], case["width"])
    if not path.exists():
        compiled = transpile(
            source,
            _target(case["device"]),
            optimization_level=case["level"],
            seed_transpiler=0,
            qubits_initially_zero=from_zeros,
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".part").open("wb") as file:
            qpy.dump(compiled, file)
        path.with_suffix(".part").replace(path)
    with path.open("rb") as file:
        return source, qpy.load(file)[0]


def random_for(*key: object) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


@functools.cache
def _target(device: str) -> object:
    return getattr(fake_provider, DEVICES[device])()


@functools.cache
def _source(algorithm: str, width: int) -> QuantumCircuit:
    fitting = None
    for wanted in (30, 40, 50, 60, 90, 120):
        circuit = _nearest(algorithm, wanted) if wanted <= width else None
        if circuit is None or (fitting is not None and _count_cx(circuit) > MAX_SOURCE_CX):
            break
        fitting = circuit
        if _count_cx(circuit) > MAX_SOURCE_CX:
            break
    angles = random_for(algorithm).uniform(0, 2 * np.pi, fitting.num_parameters)
    return fitting.assign_parameters(angles).remove_final_measurements(inplace=False)


@functools.cache
def _nearest(algorithm: str, width: int) -> QuantumCircuit | None:
    """Return the algorithm at the nearest width that it admits."""
    for near in sorted(range(30, 121), key=lambda other: abs(other - width))[:7]:
        try:
            return create_circuit(algorithm, near, **_OPTIONS.get(algorithm, {}))
        except (ValueError, OverflowError):
            continue
    return None


def _count_cx(circuit: QuantumCircuit) -> int:
    lowered = transpile(circuit, basis_gates=["u", "cx"], optimization_level=0, qubits_initially_zero=False)
    return lowered.count_ops().get("cx", 0)
