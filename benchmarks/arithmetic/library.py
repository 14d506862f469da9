"""Qiskit's arithmetic against its documented functions: each synthesis method, and each gate."""

import functools
import random

from qiskit import QuantumCircuit, synthesis, transpile
from qiskit.circuit import library

from benchmarks.arithmetic.speed import timed
from pytest_qomino import Computes, UsageError, check


def _adds(n, kind):
    first = 1 if kind == "full" else 0
    width = n if kind == "fixed" else n + 1
    registers = {"x": range(first, first + n), "y": range(first + n, first + n + width)}
    if kind == "full":
        return Computes(
            lambda cin, x, y: {"y": cin + x + y}, where=lambda y: y < 2**n, registers=registers | {"cin": 0}
        )
    return Computes(lambda x, y: {"y": (x + y) % 2**width}, where=lambda y: y < 2**n, registers=registers)


def _multiplies(n, width):
    registers = {"x": range(n), "y": range(n, 2 * n), "z": range(2 * n, 2 * n + width)}
    return Computes(lambda x, y: {"z": x * y % 2**width}, registers=registers)


def _bound(n):
    return random.Random(n).getrandbits(n)


def _compares(n, geq):
    bound = _bound(n)
    return Computes(lambda x: {"flag": (x >= bound) == geq}, registers={"x": range(n), "flag": n})


def _weighted(n):
    rng = random.Random(n)
    return library.WeightedSumGate(n, [rng.randrange(8) for _ in range(n)])


def _sums(n):
    weights, width = _weighted(n).params, _weighted(n).num_sum_qubits
    return Computes(
        lambda x: {"total": sum(int(weight) * (x >> place & 1) for place, weight in enumerate(weights))},
        registers={"x": range(n), "total": range(n, n + width)},
    )


def _holding(gate, spare=0):
    circuit = QuantumCircuit(gate.num_qubits + spare)
    circuit.append(gate, range(gate.num_qubits))
    return circuit


def _with_ancillas(gate):
    """Return what `transpile` makes of the gate, with clean qubits to borrow."""
    circuit = _holding(gate, spare=gate.num_qubits)
    marked = circuit.copy_empty_like()
    marked.x([*range(gate.num_qubits)] * 2)  # So that it takes no input for a clean ancilla.
    return transpile(marked.compose(circuit), basis_gates=["u", "cx"], optimization_level=0)


def cases():
    """Yield a name, the widest size to try, and functions from a size to the circuit and its expectation."""
    partial = functools.partial
    for method in (synthesis.adder_ripple_c04, synthesis.adder_ripple_v95, synthesis.adder_qft_d00):
        for kind in ("fixed", "half") if method is synthesis.adder_qft_d00 else ("fixed", "half", "full"):
            yield f"{method.__name__}, {kind}", 64, partial(method, kind=kind), partial(_adds, kind=kind)
    yield "adder_ripple_r25", 64, synthesis.adder_ripple_r25, partial(_adds, kind="half")
    yield "adder_modular_v17", 64, synthesis.adder_modular_v17, partial(_adds, kind="fixed")
    for method, widest in (
        (synthesis.synth_integer_comparator_2s, 64),
        (synthesis.synth_integer_comparator_greedy, 12),
    ):
        for geq in (True, False):
            build = partial(lambda n, method, geq: method(n, _bound(n), geq), method=method, geq=geq)
            yield f"{method.__name__}, geq={geq}", widest, build, partial(_compares, geq=geq)
    yield "synth_weighted_sum_carry", 64, lambda n: synthesis.synth_weighted_sum_carry(_weighted(n)), _sums
    for method, widest in ((synthesis.multiplier_cumulative_h18, 64), (synthesis.multiplier_qft_r17, 16)):
        yield method.__name__, widest, method, lambda n: _multiplies(n, 2 * n)
        truncated = partial(lambda n, method: method(n, n + 1), method=method)
        yield f"{method.__name__}, truncated", widest, truncated, lambda n: _multiplies(n, n + 1)
    gates = [
        (library.ModularAdderGate, 64, partial(_adds, kind="fixed")),
        (library.HalfAdderGate, 64, partial(_adds, kind="half")),
        (library.FullAdderGate, 64, partial(_adds, kind="full")),
        (lambda n: library.IntegerComparatorGate(n, _bound(n)), 12, partial(_compares, geq=True)),
        (_weighted, 64, _sums),
        (library.MultiplierGate, 16, lambda n: _multiplies(n, 2 * n)),
    ]
    for gate, widest, expected in gates:
        for way, build in (("as defined", _holding), ("transpiled", _with_ancillas)):
            circuit = partial(lambda n, gate, build: build(gate(n)), gate=gate, build=build)
            yield f"{type(gate(4)).__name__}, {way}", widest, circuit, expected


def run(only=""):
    for name, widest, circuit, expected in cases():
        for size in (4, widest) if only in name else ():
            try:
                verdict, seconds = timed(functools.partial(check, circuit(size), expected(size)))
            except UsageError as error:
                print(f"{name}, {size} bits: refused. {error}", flush=True)
                continue
            how = "proved" if verdict.proved else "tested"
            outcome = how if verdict.passed else f"BUG {verdict.reason}"
            print(f"{name}, {size} bits: {outcome}, {seconds:.1f} s", flush=True)
