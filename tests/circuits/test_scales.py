"""The scale of a parameter in a gate that has no definition until it is bound."""

import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, Parameter

from pytest_qomino import Equivalent, UsageError, check
from pytest_qomino._circuits import misbinding

HERTZ = Parameter("hertz")


class Drive(Gate):
    def __init__(self, width, hertz, sign):
        super().__init__("drive", width, [hertz])
        self.sign = sign

    def _define(self):
        self.definition = QuantumCircuit(self.num_qubits)
        if not getattr(self.params[0], "parameters", None):
            self.definition.rx(self.sign * 1e-6 * float(self.params[0]), 0)
        else:
            self.definition = None


def driven(width, sign):
    circuit = QuantumCircuit(width)
    circuit.append(Drive(width, HERTZ, sign), range(width))
    return circuit


@pytest.mark.parametrize("width", [2, 7])
def test_a_slow_parameter_is_found_in_a_gate_that_takes_only_numbers(width):
    assert check(driven(width, -1), Equivalent(driven(width, 1))).outcome == "bug"


def test_such_a_gate_is_refused_if_it_is_too_wide_to_simulate():
    with pytest.raises(UsageError, match="no definition until 'hertz' is bound"):
        check(driven(11, -1), Equivalent(driven(11, 1)))


def test_a_sum_that_qiskit_binds_wrongly_is_never_a_bug():
    a, b = Parameter("a"), Parameter("b")
    whole, apart = QuantumCircuit(1), QuantumCircuit(1)
    whole.rz(a.cos() + b.cos(), 0)
    apart.rz(a.cos(), 0)
    apart.rz(b.cos(), 0)
    assert check(whole, Equivalent(apart)).passed
    if misbinding._has_the_fault():
        with pytest.raises(UsageError, match="binds wrongly"):
            check(whole, Equivalent(apart), parameters=[0, 0])
    else:
        assert check(whole, Equivalent(apart), parameters=[0, 0]).passed
