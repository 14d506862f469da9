"""`dynamic_circuits`."""

import pytest
import qiskit.circuit
from hypothesis import find, given, settings
from qiskit import transpile
from qiskit.circuit import library

from pytest_qomino import Equivalent, UsageError, check
from pytest_qomino import strategies as qs

QUICK = settings(max_examples=25, derandomize=True, database=None, deadline=None)


def test_every_construct_comes_prints_as_code_and_transpiles():
    seen = set()

    @QUICK
    @given(qs.dynamic_circuits(max_qubits=3))
    def holds(circuit):
        seen.update(circuit.count_ops())
        assert eval(repr(circuit), vars(qiskit.circuit) | vars(library)) == circuit
        assert check(transpile(circuit, basis_gates=["u", "cx", "if_else"]), Equivalent(circuit))

    holds()
    assert {"measure", "reset", "if_else"} <= seen


def test_a_pass_that_drops_conditions_is_caught_with_a_small_circuit():
    def breaks(circuit):
        result = circuit.copy_empty_like()
        result.data = [one for one in circuit.data if one.name != "if_else"]
        return not check(result, Equivalent(circuit))

    assert len(find(qs.dynamic_circuits(1, gates=["x"]), breaks, settings=QUICK).data) <= 2


def test_clbits_are_needed():
    with pytest.raises(UsageError, match="num_clbits"):
        qs.dynamic_circuits(num_clbits=0)
