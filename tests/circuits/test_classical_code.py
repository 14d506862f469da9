"""Classical code gives on every simulated device what Python gives, or is refused."""

import random
from unittest import mock

import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import Clbit
from qiskit.circuit.classical import expr, types
from qiskit.transpiler import StagedPassManager
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2 as AerSampler

from pytest_qomino import Distribution, UsageError, check
from pytest_qomino._devices.sampling.bitwise import bitwise
from tests.twins.circuits import BELL, ghz

# An expression in the registers a and b, and its value for the numbers x and y under the mask m.
EXPRESSIONS = {
    "less": (expr.less, lambda x, y, m: x < y),
    "less or equal": (expr.less_equal, lambda x, y, m: x <= y),
    "greater": (expr.greater, lambda x, y, m: x > y),
    "greater or equal": (expr.greater_equal, lambda x, y, m: x >= y),
    "unequal": (expr.not_equal, lambda x, y, m: x != y),
    "truth": (expr.logic_and, lambda x, y, m: bool(x and y)),
    "falsehood": (lambda a, b: expr.logic_not(a), lambda x, y, m: not x),
    "index": (lambda a, b: expr.index(a, 1), lambda x, y, m: x >> 1 & 1),
    "narrowed": (lambda a, b: expr.cast(a, types.Uint(1)), lambda x, y, m: x & 1),
    "xor": (lambda a, b: expr.bit_xor(a, expr.bit_not(b)), lambda x, y, m: x ^ y ^ m),
    "or": (expr.bit_or, lambda x, y, m: x | y),
    "left": (lambda a, b: expr.shift_left(a, 1), lambda x, y, m: x << 1 & m),
    "right": (lambda a, b: expr.shift_right(a, 1), lambda x, y, m: x >> 1),
    "sum": (expr.add, lambda x, y, m: x + y & m),
    "difference": (expr.sub, lambda x, y, m: x - y & m),
}


def holding(width, x, y):
    a, b = ClassicalRegister(width, "a"), ClassicalRegister(width, "b")
    circuit = QuantumCircuit(QuantumRegister(3), a, b)
    circuit.x(1)
    for place, clbit in enumerate(circuit.clbits):
        circuit.measure((x | y << width) >> place & 1, clbit)
    return circuit, a, b


def on_aer(circuit):
    (key,) = AerSimulator().run(bitwise(circuit), shots=2).result().data(0)["counts"]
    return int(key, 16) % 2**circuit.num_clbits


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_aer_computes_each_expression_rightly(name):
    make, value = EXPRESSIONS[name]
    draw = random.Random(name)
    for width, x, y in [(2, 0, 0), (2, 3, 1), (3, 2, 7), (34, draw.getrandbits(34), draw.getrandbits(34))]:
        circuit, a, b = holding(width, x, y)
        variable = circuit.add_var("v", make(a, b))
        circuit.store(a, expr.cast(variable, types.Uint(width)))
        assert on_aer(circuit) == value(x, y, 2**width - 1) | y << width


@pytest.mark.parametrize("x", range(4))
def test_aer_takes_the_right_branches(x):
    circuit, a, b = holding(2, x, 0)
    with circuit.switch(expr.bit_xor(a, 1)) as case:
        with case(0, 3):
            circuit.store(b[0], True)
        with case(case.DEFAULT):
            circuit.x(2)
    with circuit.if_test((a, 4 + x)):  # No two bits hold that.
        circuit.x(2)
    inner = QuantumCircuit([circuit.qubits[2]], list(a))
    with inner.if_test((a[0], 1)):
        inner.x(0)
    circuit.if_test((b[1], 0), inner, [2], [a[1], a[0]])  # Crossed: the inner a[0] is the outer a[1].
    with circuit.for_loop(range(3)):
        circuit.x(2)
        with circuit.if_test((a[0], 1)):
            circuit.break_loop()
    with circuit.while_loop(expr.lift(a[1])):
        circuit.store(a[1], False)
    circuit.measure(2, b[1])
    is_case = x in (1, 2)
    assert on_aer(circuit) == x & 1 | is_case << 2 | ((not is_case) ^ x >> 1 ^ 1) << 3


@pytest.mark.parametrize("backend", ["ideal", AerSimulator(), AerSampler()])
def test_a_store_obeys_a_condition_on_scattered_clbits(backend):
    bits = [Clbit() for _ in range(4)]
    circuit = QuantumCircuit(QuantumRegister(1), bits, ClassicalRegister(bits=[bits[2], bits[0]], name="c"))
    circuit.x(0)
    circuit.measure(0, 0)
    with circuit.if_test((bits[0], 0)):
        circuit.store(bits[1], True)
    circuit.store(bits[3], True)
    assert check(circuit, Distribution({"1001": 1}), backend=backend, exact=False).passed


def test_what_aer_cannot_compute_is_refused():
    circuit, a, b = holding(2, 1, 1)
    circuit.store(a, expr.mul(a, b))
    with pytest.raises(UsageError, match="Shots of the classical expression"):
        bitwise(circuit)


@pytest.mark.parametrize(
    "error", [KeyError("x"), type("PanicException", (BaseException,), {"__module__": "pyo3_runtime"})("x")]
)
@pytest.mark.parametrize(
    ("kind", "who"), [(StagedPassManager, "Qiskit cannot"), (AerSimulator, "could not run")]
)
def test_a_crash_of_a_library_is_a_refusal(error, kind, who):
    crashing = mock.patch.object(kind, "run", side_effect=error)
    with crashing, pytest.raises(UsageError, match=f"{who}.*no verdict"):
        check(ghz(2), BELL, backend=AerSimulator())
