"""A circuit as text, and back."""

import math
import operator
import random

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit import Gate, Parameter, ParameterVector
from qiskit.circuit.classical import expr, types
from qiskit.circuit.library import C3XGate, QFTGate
from qiskit.quantum_info import Operator, random_unitary

from pytest_qomino import Equivalent, check
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.gates import STANDARD_GATES
from pytest_qomino._circuits.program import ends_of, read_program
from pytest_qomino._circuits.text.angles import Angles, angle_text
from pytest_qomino._circuits.text.reading import read_lines
from pytest_qomino._circuits.text.writing import lines_of
from pytest_qomino._core.errors import Unfit
from tests.twins import awkward


def text_of(circuit):
    return lines_of(read_program(circuit, Binding(), "It", keeps_opaque=True))


def there_and_back(circuit):
    lines = text_of(circuit)
    back = read_lines(lines).circuit
    assert text_of(back) == lines
    return back


def test_every_gate_keeps_its_matrix_to_the_last_bit_and_the_phase():
    rng, circuit = random.Random(0), QuantumCircuit(5, global_phase=0.1 + 0.2)
    for gate in STANDARD_GATES.values():
        angles = [rng.uniform(-9, 9) * 10.0 ** rng.randint(-20, 1) for _ in gate.params]
        circuit.append(gate.base_class(*angles), rng.sample(range(5), gate.num_qubits))
    circuit.append(C3XGate(), [3, 1, 0, 2])
    circuit.mcx([4, 0, 2, 1], 3)
    circuit.unitary(random_unitary(4, seed=1), [3, 0])
    back = there_and_back(circuit)
    assert [one.params for one in back.data[1:-1]] == [one.params for one in circuit.data[:-1]]
    assert np.array_equal(back[-1].operation.params[0], circuit[-1].operation.params[0])
    assert np.allclose(Operator(back).data, Operator(circuit).data, rtol=0, atol=1e-12)


def test_awkward_dynamic_circuits_keep_their_meaning():
    for seed in range(60):
        generator = awkward.Awkward(random.Random(seed), None)
        generator.block(4)
        circuit = Binding(generator.parameters, generator.circuit).bind(generator.circuit, "It")
        assert check(there_and_back(circuit), Equivalent(circuit)), seed


def dynamic():
    qubits, clbits = QuantumRegister(2), ClassicalRegister(3)
    circuit = QuantumCircuit(qubits, clbits)
    part = QuantumCircuit(1, global_phase=0.5)
    part.t(0)
    count = circuit.add_var("count", expr.lift(2, types.Uint(4)))
    circuit.measure(0, 0)
    with circuit.if_test((clbits, 1)) as otherwise:
        circuit.append(part.to_gate(), [1])
    with otherwise:
        circuit.store(count, expr.bit_and(expr.shift_left(count, 1), expr.cast(clbits, types.Uint(4))))
    with circuit.while_loop(expr.logic_and(expr.logic_not(clbits[1]), expr.index(count, 1))):
        circuit.h(1)
        circuit.measure(1, 1)
        with circuit.if_test((clbits[0], 0)):
            circuit.break_loop()
    with circuit.switch(clbits) as case:
        with case(1, 2):
            circuit.reset(0)
        with case(case.DEFAULT):
            circuit.delay(16, 0)
    circuit.append(Gate("my 'pulse'\n", 2, [0.25]), [1, 0])
    return circuit


DYNAMIC = r"""
qubits(2)
clbits(3)
store(var(0, uint4), uint4(2))
measure 0 -> 0
if(bits(0, 1, 2) is 1) 1
  global_phase(0.5)
  t 1
else
  store(var(0, uint4), (var(0, uint4) << uint1(1)) & uint4(bits(0, 1, 2)))
end
while(not(bit(1)) && index(var(0, uint4), uint1(1))) 1
  h 1
  measure 1 -> 1
  if(bit(0) is 0) 1
    break_loop
  end
end
switch(bits(0, 1, 2)) 0
case(1, 2)
  reset 0
case(default)
  delay(16, dt) 0
end
opaque("my 'pulse'\n", 0.25) 1 0
"""


def test_the_format():
    assert text_of(there_and_back(dynamic())) == DYNAMIC.strip().split("\n")


def test_a_layout_survives():
    circuit = QuantumCircuit(4)
    circuit.append(QFTGate(4), range(4))
    line = [[wire, wire + 1] for wire in range(5)]
    routed = transpile(circuit, basis_gates=["u", "cx"], coupling_map=line, initial_layout=[5, 0, 2, 3])
    back = there_and_back(routed)
    assert ends_of(back) == ends_of(routed)
    assert check(back, Equivalent(circuit))


NAMES = [Parameter(name) for name in ("a", "a + 1", "'", 'sin("', "ϕ", "φ", "\\\n)", "1")]
NAMES += ParameterVector("θ", 2)


def random_angle(rng, depth):
    if not depth:
        return rng.choice(NAMES)
    inner, form = random_angle(rng, depth - 1), rng.random()
    if form < 0.25:
        return getattr(inner, rng.choice(["sin", "cos", "arctan", "abs"]))()
    other = rng.choice([rng.uniform(-3, 3), 2, random_angle(rng, rng.randrange(depth))])
    if form < 0.35:
        return rng.choice([inner**2, (inner.abs() + 1) ** 0.3, 1.5 ** inner.sin(), (inner**2 + 1).log()])
    sign = rng.choice([operator.add, operator.sub, operator.mul, operator.truediv])
    return sign(inner, other) if rng.random() < 0.5 else sign(other, inner)


def value_of(angle):
    if isinstance(angle, (int, float)):
        return angle
    return complex(angle.bind({one: random.Random(one.name).uniform(0.2, 1) for one in angle.parameters}))


def test_angles_keep_their_values():
    rng, num_tried = random.Random(0), 0
    for _ in range(400):
        try:
            value = value_of(angle := random_angle(rng, rng.randint(0, 4)))
        except ZeroDivisionError:
            continue
        (back,) = Angles().read(angle_text(angle))
        assert value_of(back) == pytest.approx(value, rel=1e-10, abs=1e-12), angle_text(angle)
        num_tried += 1
    assert num_tried > 350


def test_what_cancels_is_left_out():
    a, b = Parameter("a"), Parameter("b")
    texts = [angle_text(angle) for angle in (a + 0, 0 * a + b, 2 - a, (a + b) * math.pi, (1j * a).exp())]
    assert texts[:3] == ["'a'", "'b'", "2 - 'a'"]
    assert "3.141592653589793" in texts[3]
    assert float(angle_text(a - a)) == 0
    assert value_of(*Angles().read(texts[4])) == value_of((1j * a).exp())


@pytest.mark.parametrize(
    "line",
    ["cx 0", "h 2", "rz 0", "end", "if(bit(0)) 0", "nonsense", "rz(__import__('os')) 0", "rz((1) 0", "?"],
)
def test_what_is_no_instruction_is_refused(line):
    with pytest.raises(Unfit, match="cannot be read"):
        read_lines(["qubits(2)", "clbits(1)", line])
