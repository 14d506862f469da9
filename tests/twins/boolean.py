"""Hold the Boolean engines and the tracer against their slow twins. The benchmark runs these at length."""

import math

import numpy as np

from pytest_qomino._boolean.functions.algebra import Point
from pytest_qomino._boolean.functions.columns import Columns, columns_of
from pytest_qomino._boolean.functions.diagrams import Diagrams
from pytest_qomino._boolean.functions.polynomials import Polynomials
from pytest_qomino._boolean.paths import Tracer
from pytest_qomino._boolean.specification import Specification
from pytest_qomino._check import Check
from pytest_qomino._core.settings import Settings
from tests.twins import arithmetic

ALGEBRAS = {
    "columns": lambda width: Columns(columns_of(range(2**width), width), 2**width),
    "polynomials": Polynomials,
    "diagrams": lambda width: Diagrams(range(width), 2**16),
}


def asked(seed):
    """Return the question about a random case, and a test of an answer's value."""
    one = arithmetic.case(seed)
    question = Check.read(one.circuit, one.expected, None, None, None, Settings()).assertion.question()

    def test(found):
        fault = found.comparison.fault
        assert one.is_right in (None, fault is None)
        assert fault is None or fault.point.bits in one.fails_on

    question.task.specification.changes(0)  # As if others had declined, so that every engine tries.
    question.findings.is_entangled = True
    return question, test


def traced_and_plain(seed):
    """Return what a random function gives on each input, when it is traced and when it is called."""
    function = eval(arithmetic.function_source(seed), {"np": np, "math": math})
    specification = Specification(
        num_qubits=18,
        arguments={"a": (0, 1, 2), "b": (3, 4, 5)},
        function=function,
        qubits_named=lambda _: tuple(range(6, 18)),
        originals=[function],
    )
    algebra = list(ALGEBRAS.values())[seed % 3](6)
    ends = Tracer(specification, algebra).wanted().ends[6:]
    traced = [algebra.values(ends, Point(bits)) for bits in range(64)]
    return traced, [function(bits % 8, bits // 8)["c"] for bits in range(64)]
