"""An operation is known by what it is. What is not understood is refused, and nothing huge is expanded."""

import io
import math
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, qasm2, qasm3, qpy, transpile
from qiskit.circuit import (
    AnnotatedOperation,
    Barrier,
    BreakLoopOp,
    Clbit,
    Duration,
    Gate,
    IfElseOp,
    Instruction,
    Measure,
    Parameter,
    PowerModifier,
    Reset,
    library,
)
from qiskit.circuit.classical import expr, types
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Kraus, Operator, SparseObservable, SparsePauliOp, Statevector
from qiskit.synthesis import LieTrotter
from qiskit_aer import library as aer
from qiskit_aer.noise import pauli_error
from qiskit_ibm_runtime.circuit import MidCircuitMeasure

from pytest_qomino import Distribution, Resources, Unitary, UsageError, allow_hardware, check
from pytest_qomino._circuits.evolution import is_product_formula
from pytest_qomino._circuits.lowering import lower
from pytest_qomino._circuits.operations import with_device_names
from pytest_qomino._circuits.program import walk
from pytest_qomino._core import scope
from tests.twins.awkward import LOOPS_CAN_COUNT
from tests.twins.circuits import build

NAN = float("nan")
X = [[0, 1], [1, 0]]
EVERY_WAY = [{}, {"exact": False}, {"backend": "fake_manila", "exact": False}]


def holding(operation, *before):
    circuit = build(operation.num_qubits, *before, clbits=getattr(operation, "num_clbits", 0))
    circuit.append(operation, circuit.qubits, circuit.clbits, copy=False)
    return circuit


def changed(operation, **attributes):
    operation = operation.to_mutable()
    for name, value in attributes.items():
        setattr(operation, name, value)
    return operation


def defined(body, name="mine"):
    return changed(Instruction(name, body.num_qubits, body.num_clbits, []), definition=body)


def outcomes(circuit, *expected, **settings):
    return [check(circuit, one, **settings).outcome for one in expected]


def reads(circuit, bits, **settings):
    """The clbits end as `bits`, and the check can tell that from the last one flipped."""
    other = bits[:-1] + str(1 - int(bits[-1]))
    right, wrong = outcomes(circuit, Distribution({bits: 1}), Distribution({other: 1}), **settings)
    return right == "pass" and wrong != "pass"


@pytest.mark.parametrize("settings", EVERY_WAY[:2])
@pytest.mark.parametrize("name", ["h", "measure", "barrier", "unitary", "mcx", "if_else", "oracle_dg"])
def test_a_name_changes_nothing(name, settings):
    flip = build(1, ("x", 0))
    for gate in (library.XGate(), library.RXGate(math.pi), library.UnitaryGate(X), defined(flip)):
        assert outcomes(holding(changed(gate, name=name)), "1", "0", **settings) == ["pass", "bug"]
    assert check(holding(changed(Reset(), name=name), ("x", 0)), "0", **settings)
    assert check(holding(changed(Barrier(1), name=name), ("x", 0)), "1", **settings)
    assert check(holding(changed(library.MCXGate(3), name=name), ("x", [0, 1, 2])), "1111", **settings)
    circuit = holding(changed(Measure(), name=name), ("x", 0))
    circuit.append(changed(IfElseOp((circuit.clbits[0], 1), flip), name=name), [0])
    assert reads(circuit, "1", **settings)
    assert check(circuit, "0", qubits=[0], **settings)


def test_an_inverted_preparation_is_known_under_any_name():
    prepare = library.StatePreparation([0.6, 0.8j])
    assert check(changed(prepare.inverse(), name="undo"), "0", initial=[0.6, 0.8j])
    assert check(changed(prepare, name="mine_dg"), [0.6, 0.8j])


@pytest.mark.parametrize("settings", EVERY_WAY[:2])
def test_a_standard_gate_is_what_the_circuit_holds(settings):
    assert check(changed(library.XGate(), definition=build(1, ("h", 0))), "1", **settings)
    assert check(changed(library.RYGate(math.pi), name="rz"), "1", **settings)
    circuit = holding(library.RXGate(math.pi))
    circuit.data[0].operation.params[0] = 0.0
    assert Statevector(circuit).equiv([0, 1])
    assert check(circuit, "1", **settings)


def test_any_other_gate_is_its_definition():
    gate = library.MCXGate(3)
    assert gate.definition is not None
    assert lower(holding(gate)).count_ops() == {"mcx": 1}
    gate.definition = build(4, ("x", 0))
    assert outcomes(gate, "0001", "0000") == ["pass", "bug"]


class Harmless(library.XGate):
    pass


class OtherDefinition(library.XGate):
    def _define(self):
        self.definition = build(1, ("h", 0))


class OtherMatrix(library.RXGate):
    def __array__(self, dtype=None, copy=None):
        return np.eye(2, dtype=dtype)


class OtherUnitary(library.UnitaryGate):
    def __array__(self, dtype=None, copy=None):
        return np.eye(2, dtype=dtype)


class MeasureX(Measure):
    def _define(self):
        self.definition = build(1, ("h", 0), ("measure", 0, 0), clbits=1)


class ResetToOne(Reset):
    def _define(self):
        self.definition = build(1, ("reset", 0), ("x", 0))


class Directive(Instruction):
    _directive = True


class Doubling(Gate):
    def __init__(self, levels):
        super().__init__("doubling", 1, [])
        self.levels = levels

    def _define(self):
        self.definition = QuantumCircuit(1)
        for _ in range(2):
            self.definition.append(Doubling(self.levels - 1) if self.levels else library.XGate(), [0])


def test_what_is_known_to_do_nothing_is_dropped_and_a_harmless_subclass_is_read():
    assert check(holding(aer.SaveStatevector(1), ("x", 0)), "1")
    assert check(Harmless(), "1")
    assert check(changed(Directive("mine", 1, 0, []), definition=build(1, ("x", 0))), "1")
    assert check(Doubling(3), "0")


def in_if(body):
    circuit = QuantumCircuit(body.num_qubits, 1)
    circuit.if_test((circuit.clbits[0], 1), body, circuit.qubits, [])
    return circuit


def looping(values, angle, *, breaks=False):
    circuit = QuantumCircuit(1, 1)
    with circuit.for_loop(values) as counter:
        circuit.rx(angle(counter), 0)
        if breaks:
            with circuit.if_test((0, 1)):
                circuit.break_loop()
    return circuit


def nested_loops(*rounds):
    circuit = build(1, ("measure", 0, 0), clbits=1)
    with circuit.if_test((0, 1)):
        circuit.x(0)
    for count in rounds:
        circuit, body = QuantumCircuit(1, 1), circuit
        circuit.for_loop(range(count), None, body, [0], [0])
    return circuit


def doubled(levels, start):
    for _ in range(levels):
        inner, start = defined(start), QuantumCircuit(1)
        for _ in range(2):
            start.append(inner, [0], copy=False)
    return start


def doubled_qasm(version, levels):
    start = ['include "qelib1.inc"; qreg q[1];', 'OPENQASM 3; include "stdgates.inc"; qubit[1] q;'][
        version - 2
    ]
    gates = [f"gate g{level + 1} a {{ g{level} a; g{level} a; }}" for level in range(levels)]
    return f"{start} gate g0 a {{ x a; }} {' '.join(gates)} g{levels} q[0];"


def nested_ifs(depth):
    circuit = build(1, ("x", 0), clbits=1)
    for _ in range(depth):
        circuit, body = QuantumCircuit(1, 1), circuit
        circuit.if_test((circuit.clbits[0], 0), body, [0], [0])
    return circuit


def comparing(number):
    circuit = QuantumCircuit(1, 2)
    with circuit.if_test(expr.less(expr.cast(circuit.cregs[0], types.Float()), number)):
        circuit.x(0)
    return circuit


REFUSED = {
    "a subclass with another definition": (OtherDefinition, "tools disagree"),
    "a subclass with another matrix": (lambda: OtherMatrix(1.0), "tools disagree"),
    "a UnitaryGate with two matrices": (lambda: OtherUnitary(X), "tools disagree"),
    "a measurement with a definition": (MeasureX, "tools disagree"),
    "a reset with a definition": (ResetToOne, "tools disagree"),
    "an opaque measure": (lambda: Instruction("measure", 1, 1, []), "neither a definition"),
    "an opaque permutation": (lambda: Gate("permutation", 1, []), "neither a definition"),
    "an opaque x, annotated": (lambda: Gate("x", 1, []).inverse(annotated=True), "neither a definition"),
    "a directive": (lambda: Directive("mine", 1, 0, []), "neither a definition"),
    "set_statevector": (lambda: aer.SetStatevector([0, 1]), "initialize"),
    "set_unitary": (lambda: aer.SetUnitary(X), "initialize"),
    "kraus": (lambda: Kraus([np.diag([1, 0]), np.diag([0, 1])]).to_instruction(), "NoiseModel"),
    "noise": (lambda: pauli_error([("X", 0.5), ("I", 0.5)]).to_instruction(), "NoiseModel"),
    "an annotated reset": (lambda: AnnotatedOperation(Reset(), PowerModifier(2)), "gates alone"),
    "a matrix that is no unitary": (
        lambda: library.UnitaryGate(2 * np.eye(2), check_input=False),
        "no unitary",
    ),
    "a stray clbit": (lambda: holding(IfElseOp((Clbit(), 1), QuantumCircuit(1))), "neither a clbit"),
    "a stray break": (lambda: holding(BreakLoopOp(1, 0)), "outside any loop"),
    "a NaN phase": (lambda: QuantumCircuit(1, global_phase=NAN), "global phase nan"),
    "an infinite phase": (lambda: QuantumCircuit(1, global_phase=math.inf), "global phase nan"),
    "a NaN phase in a definition": (lambda: defined(QuantumCircuit(1, global_phase=NAN)), "phase nan"),
    "a NaN phase in a block": (lambda: in_if(QuantumCircuit(1, global_phase=NAN)), "phase nan"),
    "a NaN delay": (lambda: build(1, ("delay", NAN, 0, "s")), "duration nan"),
    "a NaN power": (lambda: AnnotatedOperation(library.XGate(), PowerModifier(NAN)), "power nan"),
    "a NaN in a condition": (lambda: comparing(NAN), "value nan"),
    "angles whose sum overflows": (lambda: library.UGate(1, 1e308, 1e308), "angle 1e"),
    "1/0 in a loop": (lambda: looping(range(2), lambda i: 1 / i), "for_loop"),
    "1/0 in a loop that breaks": (lambda: looping(range(2), lambda i: 1 / i, breaks=True), "for_loop"),
    "1/0 in OpenQASM": (lambda: 'include "qelib1.inc"; gate g(t) a { rx(1/t) a; } qreg q[1]; g(0) q;', "'g'"),
    "nested loops": (lambda: nested_loops(2000, 2000), "over 1,000,000"),
    "an endless range": (lambda: looping(range(2**62), lambda i: i), "over 1,000,000"),
    "doubling definitions": (lambda: doubled(60, build(1, ("x", 0))), "over 1,000,000"),
    "doubling nothing": (lambda: doubled(60, QuantumCircuit(1)), "over 1,000,000"),
    "a doubling class": (lambda: Doubling(60), "over 1,000,000"),
    "doubling OpenQASM 2": (lambda: doubled_qasm(2, 60), "over 1,000,000"),
    "doubling OpenQASM 2, loaded": (lambda: qasm2.loads(doubled_qasm(2, 60)), "over 1,000,000"),
    "doubling OpenQASM 3": (lambda: doubled_qasm(3, 60), "over 1,000,000"),
    "a definition without end": (lambda: Doubling(-1), "nested too deeply"),
    "deep blocks": (lambda: nested_ifs(60), "nested over 50"),
    "many Trotter steps": (
        lambda: library.PauliEvolutionGate(SparsePauliOp(["X", "Z"]), synthesis=LieTrotter(reps=10**9)),
        "over 1,000,000",
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refusals(case):
    make, cause = REFUSED[case]
    with pytest.raises(UsageError, match=cause):
        check(make(), "0")


def test_a_division_by_zero_names_the_parameters():
    with pytest.raises(UsageError, match=r"'t': 0\.0"):
        check(build(1, ("rx", 1 / Parameter("t"), 0)), "0", parameters=[0])


def test_nested_loops_share_one_limit_of_rounds(monkeypatch):
    monkeypatch.setattr("pytest_qomino._exact.mixture.MAX_ROUNDS_IN_ALL", 100)
    assert check(nested_loops(9, 9), "0")
    with pytest.raises(UsageError, match="100 rounds in all"):
        check(nested_loops(11, 11), "0")


def test_annotated_operations_go_by_what_their_base_does():
    gate = build(1, ("x", 0), ("t", 0)).to_gate()
    gate.name = "h"
    inner = gate.power(0.5, annotated=True).control(1, ctrl_state=0).inverse()
    outer = holding(inner).to_gate().control(1, annotated=True).power(3)
    assert check(outer, Unitary(Operator(outer)), global_phase="check")
    assert check(library.TGate().power(8 * 10**6 + 4, annotated=True), Unitary(library.ZGate()))


def test_a_controlled_matrix_is_not_rounded():
    gate = AnnotatedOperation(library.CPhaseGate(1e-4), PowerModifier(0.25)).control(1)
    expected = np.diag([1] * 7 + [np.exp(0.25e-4j)])
    assert np.abs(Operator(lower(holding(gate))).data - expected).max() < 1e-12


def test_parameters_reach_the_base_of_an_annotated_operation():
    circuit = build(2, ("x", 0))
    circuit.append(build(1, ("ry", Parameter("t"), 0)).to_gate().control(1, annotated=True), [0, 1])
    assert outcomes(circuit, "11", "01", parameters={"t": math.pi}) == ["pass", "bug"]


@pytest.mark.parametrize("settings", EVERY_WAY)
@pytest.mark.parametrize("form", ["bit", "register", "expression", "definition", "nested"])
def test_a_condition_counts_wherever_its_bits_are(form, settings):
    circuit, flip = build(2, ("x", 0), ("measure", 0, 0), clbits=2), build(1, ("x", 0))
    inner = QuantumCircuit(1, 2)
    inner.if_test((inner.cregs[0], 2), flip, [0], [])
    if form == "definition":
        circuit.append(defined(inner), [1], [1, 0])
    elif form == "nested":
        circuit.if_test((circuit.clbits[1], 0), inner, [1], [1, 0])
    else:
        conditions = {
            "bit": (0, 1),
            "register": (circuit.cregs[0], 1),
            "expression": expr.lift(circuit.clbits[0]),
        }
        circuit.if_test(conditions[form], flip, [1], [])
    circuit.measure(1, 1)
    assert reads(circuit, "11", **settings)


def test_each_definition_has_its_own_variables_and_stores_into_its_own_clbits():
    body = QuantumCircuit(1, 1)
    variable = body.add_var("v", True)
    body.store(body.clbits[0], variable)
    circuit = QuantumCircuit(1, 3)
    circuit.add_var(variable, False)
    circuit.append(defined(body), [0], [2])
    circuit.store(circuit.clbits[0], variable)
    assert reads(circuit, "100")


needs_counters = pytest.mark.skipif(not LOOPS_CAN_COUNT, reason="a variable can count from Qiskit 2.5")


@needs_counters
@pytest.mark.parametrize("settings", EVERY_WAY)
def test_a_loop_may_count_with_a_variable(settings):
    circuit = build(2, ("x", 0), ("measure", 0, 1), clbits=3)
    with circuit.for_loop(range(3), expr.Var.new("i", types.Uint(8))) as counter:
        circuit.x(0)
        with circuit.if_test(expr.logic_and(expr.index(circuit.cregs[0], counter), expr.less(counter, 2))):
            circuit.x(1)
    circuit.measure([0, 1], [0, 2])
    assert reads(circuit, "110", **settings)


@needs_counters
@pytest.mark.parametrize("settings", EVERY_WAY[:2])
def test_a_counted_loop_may_both_continue_and_break(settings):
    circuit = build(2, ("x", 0), ("measure", 0, 0), clbits=2)
    with circuit.for_loop(range(5), expr.Var.new("i", types.Uint(8))) as counter:
        with circuit.if_test(expr.logic_and(circuit.clbits[0], expr.equal(counter, 0))):
            circuit.continue_loop()
        with circuit.if_test(expr.logic_and(circuit.clbits[0], expr.equal(counter, 3))):
            circuit.break_loop()
        circuit.rx(math.pi / 2, 1)
    circuit.measure(1, 1)
    assert reads(circuit, "11", **settings)


@pytest.mark.parametrize("settings", EVERY_WAY)
def test_a_stretch_is_as_short_as_it_can_be(settings):
    circuit = build(1, ("x", 0))
    stretch = circuit.add_stretch("s")
    circuit.delay(stretch, 0)
    with circuit.box():
        circuit.delay(expr.add(expr.mul(stretch, 2), Duration.dt(160)), 0)
    assert check(circuit, "1", **settings)
    assert [one.operation.duration for one in lower(circuit).data if one.name == "delay"] == [160]


def corrected(measure):
    circuit = holding(measure, ("h", 0))
    with circuit.if_test((0, 1)):
        circuit.x(0)
    return circuit


@pytest.mark.parametrize("settings", EVERY_WAY)
def test_ibms_measurements_and_resets(settings):
    file = io.BytesIO()
    qpy.dump(corrected(MidCircuitMeasure()), file)
    for circuit in (
        corrected(MidCircuitMeasure("measure_3")),
        qpy.load(io.BytesIO(file.getvalue()))[0],
        holding(Instruction("reset_2", 1, 0, []), ("h", 0)),
        holding(Instruction("measure_reset", 1, 1, []), ("h", 0)),
    ):
        assert check(circuit, "0", qubits=[0], **settings)


def test_a_device_that_has_measure_2_gets_it():
    target = GenericBackendV2(2, control_flow=True, seed=0).target
    circuit = corrected(MidCircuitMeasure())
    with circuit.if_test((0, 1)):
        circuit.append(MidCircuitMeasure(), [0], [0])
    circuit.measure(0, 0)
    compiled = transpile(lower(circuit), target=target, initial_layout=[1], seed_transpiler=0)

    def measurements():
        return [one.name for one, _ in walk(with_device_names(compiled, target)) if "measure" in one.name]

    assert measurements() == ["measure"] * 3
    target.add_instruction(Instruction("measure_2", 1, 1, []), {(1,): None})
    assert measurements() == ["measure_2", "measure_2", "measure"]


@pytest.mark.parametrize("settings", EVERY_WAY)
def test_openqasm_on_physical_qubits(settings):
    circuit = build(2, ("x", 0), ("cx", 0, 1), ("x", 0), ("measure", [0, 1], [0, 1]), clbits=2)
    device = GenericBackendV2(5, coupling_map=[[q, q + 1] for q in range(4)], seed=0)
    text = qasm3.dumps(transpile(circuit, device, initial_layout=[4, 1], seed_transpiler=0))
    assert "$" in text
    assert reads(text, "10", **settings)
    assert check(qasm3.loads(text), "10", **settings)


@pytest.mark.parametrize("settings", EVERY_WAY)
def test_a_circuit_of_no_qubits(settings):
    nothing = QuantumCircuit()
    for expected in ("", 0, [1], Statevector([1]), nothing, Unitary([[1]]), Unitary(nothing)):
        assert check(nothing, expected, **settings)
    assert check(nothing, Resources(max_depth=0), **settings)
    classical = QuantumCircuit(ClassicalRegister(2))
    classical.store(classical.clbits[1], True)
    assert reads(classical, "10", **settings)


def test_a_circuit_of_no_qubits_has_a_global_phase():
    turned = QuantumCircuit(global_phase=math.pi / 2)
    assert outcomes(turned, [1j], [1], Unitary([[1j]]), Unitary([[1]]), global_phase="check") == [
        "pass", "bug", "pass", "bug",
    ]  # fmt: skip


@pytest.mark.parametrize("before", [[("h", 0)], [("h", 0), ("cx", 0, 1)], [("h", [0, 1])]])
def test_a_reset_keeps_a_global_phase_that_all_its_branches_share(before):
    circuit = build(2, *before, ("initialize", [0, 1j, 0, 0]))
    assert outcomes(circuit, [0, 1j, 0, 0], [0, -1j, 0, 0], global_phase="check") == ["pass", "bug"]
    with pytest.raises(UsageError, match="global phase depends"):
        check(build(2, *before, ("s", 0), ("reset", [0, 1])), "00", global_phase="check")


def test_terms_with_projectors_commute_if_we_say_so():
    random, seen = np.random.default_rng(0), set()
    for _ in range(150):
        terms = [SparseObservable("".join(random.choice(list("IXYZ01+-rl"), 2))) for _ in range(2)]
        first, second = (SparsePauliOp.from_sparse_observable(term).to_matrix() for term in terms)
        seen.add(differs := is_product_formula(library.PauliEvolutionGate(terms[0] + terms[1])))
        assert differs != np.allclose(first @ second, second @ first)
    assert seen == {True, False}
    assert not is_product_formula(library.PauliEvolutionGate(SparseObservable("1" * 60)))


def test_threads_may_read_openqasm_at_once():
    stderr, text = sys.stderr, 'OPENQASM 3; include "stdgates.inc"; qubit q;' + "x q;" * 21
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: check(text, "1").passed and sys.stderr is stderr, range(12)))


def test_measure_2_reaches_a_real_device(monkeypatch):
    class Sent(BaseException):
        pass

    class Real(GenericBackendV2):
        def run(self, circuits, **_):
            raise Sent(circuits[0].count_ops())

    backend = Real(2, control_flow=True, seed=0)
    backend.target.add_instruction(Instruction("measure_2", 1, 1, []), {(0,): None, (1,): None})
    monkeypatch.setattr(scope, "_scopes", [scope.Scope()])
    with allow_hardware(max_shots=5000), pytest.raises(Sent, match="'measure_2'"):
        check(corrected(MidCircuitMeasure()), "0", backend=backend)
