"""A traced function means what it means on plain integers, or it is not traced."""

import functools
import math

import numpy as np
import pytest
from qiskit import QuantumCircuit, QuantumRegister

from pytest_qomino import Computes, UsageError, check
from tests.twins.arithmetic import function_source
from tests.twins.boolean import traced_and_plain

RARE = 0xDEADBEEF


def idle():
    return QuantumCircuit(QuantumRegister(40, "a"))


def test_random_functions_agree_with_themselves_on_plain_integers():
    for seed in range(150):
        traced, plain = traced_and_plain(seed)
        assert traced == plain, function_source(seed)


def is_plain(number):
    return type(number) is int


def catches(a):
    try:
        np.bitwise_and(a, 1)
    except TypeError:
        return {}
    return {"a": 0} if a == RARE else {}


class Tells:
    def rare(self, a):
        return a == RARE and type(a) is int

    def is_odd(self, a):
        try:
            return bool(np.bitwise_and(a, 1))
        except TypeError:
            return False

    def asks_itself(self, a):
        return self.is_odd(a)

    @staticmethod
    def is_plain(a):
        return type(a) is int


TELLS = Tells()
BY_NAME = {"tests": [is_plain]}


@pytest.mark.parametrize(
    "function",
    [
        lambda a: {"a": 0} if type(a) is int and a == RARE else {},
        lambda a: {"a": 0} if is_plain(a) and a == RARE else {},
        lambda a: {"a": 0} if Tells().rare(a) else {},
        lambda a: {"a": 0} if a & 1 is ONE and a == RARE else {},
        lambda a: {"a": 0} if TELLS.is_odd(a) and a == RARE else {},
        lambda a: {"a": 0} if TELLS.asks_itself(a) and a == RARE else {},
        lambda a: {"a": 0} if Tells.is_plain(a) and a == RARE else {},
        lambda a: {"a": 0} if BY_NAME["tests"][0](a) and a == RARE else {},
        catches,
    ],
)
def test_code_that_could_tell_a_traced_integer_gets_no_proof(function):
    with pytest.raises(UsageError, match=r"type\(\)|'is'|a try"):
        check(idle(), Computes(function), exact=True)


ONE = 1


@pytest.mark.parametrize(
    "is_rare",
    [
        lambda a: isinstance(a, int) and a == RARE,
        lambda a: getattr(a, "value", a) == RARE,
        lambda a: (-a) // 7 == -RARE // 7 and a % -7 == RARE % -7,
        lambda a: ~a >> 1 == ~RARE >> 1 and a & 1,
        lambda a: a in [RARE, -1],
    ],
)
def test_one_input_in_2_to_the_40_is_found(is_rare):
    verdict = check(idle(), Computes(lambda a: {"a": 0} if is_rare(a) else {}))
    assert verdict.counterexample == {"a": RARE}


@pytest.mark.parametrize("product", [6, 14, 18, 21, 24, 28, 36])
def test_a_float_rounds_as_on_plain_integers_where_the_exact_value_is_the_same(product):
    floats = [x / 10 * y for x in range(16) for y in range(16) if x * y == product]
    usual = max(floats, key=floats.count)

    def function(a):
        x, y = a & 15, a >> 4 & 15
        return {"a": 0} if x * y == product and x / 10 * y != usual else {}

    assert check(idle(), Computes(function)).outcome == "bug"


def test_a_method_of_an_object_with_tables_and_registers_is_proved():
    class Model:
        def __init__(self):
            self.register, self.table, self.circuit = QuantumRegister(40), np.arange(8), idle()

        def low(self, a):
            return self.table[a & 7].item()

        def step(self, a):
            return {"a": (a - (a & 7) + self.low(a)) % 2**self.register.size % 2**self.circuit.num_qubits}

    assert check(idle(), Computes(Model().step)).proved


def test_a_function_that_remembers_is_refused():
    calls = []

    def counts(a):
        calls.append(a)
        return {"a": len(calls)}

    with pytest.raises(UsageError, match="its arguments alone"):
        check(idle(), Computes(counts))


def test_a_cache_that_kept_traced_integers_still_gives_plain_results():
    @functools.cache
    def double(low):
        return low * 2

    assert check(idle(), Computes(lambda a: {"a": a - (a & 7) + double(a & 7) // 2})).proved
    assert [double(low) + 1 for low in range(8)] == list(range(1, 17, 2))


def test_an_exception_on_one_path_is_the_users_to_hear():
    with pytest.raises(UsageError, match=rf"ZeroDivisionError.* on a={RARE}\. "):
        check(idle(), Computes(lambda a: {"a": a + 0 // (a - RARE)}))


def test_a_phase_is_traced_only_while_floats_can_hold_it():
    circuit = idle()
    for place in range(40):
        circuit.p(math.tau / 2 ** (40 - place), place)
    assert check(circuit, Computes(lambda a: {}, phase=lambda a: 2 * np.pi * a / 2**40)).proved
    assert not check(circuit, Computes(lambda a: {}, phase=lambda a: -2 * np.pi * a / 2**40))
    with pytest.raises(UsageError, match="take the remainder in integers"):
        check(circuit, Computes(lambda a: {}, phase=lambda a: math.pi * a))
