"""Circuits of Cirq, PennyLane and pytket, as objects and as exports, do what their own simulators say."""

import functools
import math

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator, Statevector
from scipy.sparse import csr_matrix

from pytest_qomino import Distribution, Equivalent, Resources, Unitary, UsageError, check
from tests.circuits import sdks

pytestmark = pytest.mark.filterwarnings("ignore:OpenQASM .* does not support global phase")


@pytest.fixture
def cirq():
    return pytest.importorskip("cirq")


@pytest.fixture
def qml():
    return pytest.importorskip("pennylane")


@pytest.fixture
def tk():
    return pytest.importorskip("pytket.circuit")


@pytest.mark.parametrize("sdk", ["cirq", "pennylane", "pytket"])
@pytest.mark.parametrize(("kind", "count"), [("gates", 8), ("feed_forward", 3)])
def test_generated_circuits_agree_with_their_simulator(sdk, kind, count):
    pytest.importorskip(sdk)
    exported = 0
    for seed in range(count):
        case = getattr(sdks, f"{sdk}_{kind}")(seed)
        if exported >= 2:  # Reading an export takes longer.
            case = case._replace(forms={sdks.OBJECT: case.forms[sdks.OBJECT]})
        results = dict(sdks.outcomes(case))
        assert results.pop(sdks.OBJECT) == "agreed", seed
        assert set(results.values()) <= {"agreed", "not exported"}, seed
        exported += list(results.values()).count("agreed")
    assert exported or (sdk, kind) == ("pennylane", "feed_forward")


def test_the_comparison_can_fail(tk):
    case = sdks.pytket_gates(2)._replace(matrix=sdks.pytket_gates(3).matrix)
    assert set(dict(sdks.outcomes(case)).values()) == {"wrong"}


def test_each_serves_as_circuit_state_and_unitary_with_its_idle_qubit(cirq, qml, tk):
    line, ours = cirq.LineQubit.range(3), QuantumCircuit(3)
    ours.h(2)
    ours.x(0)
    for given in (
        cirq.Circuit(cirq.H(line[2]), cirq.X(line[0])).freeze(),
        qml.tape.QuantumScript([qml.H(2), qml.X(0)], [qml.expval(qml.X(2))]),
        tk.Circuit(3).H(2).X(0),
    ):
        assert check(given, "+01").passed
        assert check(ours, given).passed
        assert check(ours, "000", initial=given).passed
        assert check(ours, Unitary(given)).passed
        assert check(ours.reverse_bits(), Unitary(given)).outcome == "bug"


def test_a_lone_gate_takes_its_qubits_in_order(cirq, qml):
    ours = QuantumCircuit(2)
    ours.cx(0, 1)
    for gate in (cirq.CNOT, cirq.CNOT(*cirq.LineQubit.range(2, 4)), qml.CNOT(["b", "a"])):
        assert check(ours, Unitary(gate)).passed


def test_a_lone_gate_on_numbered_qubits_keeps_their_numbers(cirq, qml):
    q, upwards = cirq.LineQubit.range(4), "qubit[2] q; cnot q[1], q[0];"
    assert check(upwards, Unitary(cirq.CNOT(q[1], q[0])))
    assert check(upwards, Unitary(qml.CNOT([1, 0])))
    assert check("qubit[2] q; x q[1]; z q[0];", Unitary(qml.X(1) @ qml.Z(0)))
    with pytest.raises(UsageError, match="in the order written or by their numbers"):
        check(upwards, Unitary(cirq.CNOT(q[3], q[1])))


def test_symbols_become_parameters(cirq, tk):
    import sympy

    t, (a, b) = sympy.Symbol("t"), cirq.LineQubit.range(2)
    for given in (
        cirq.Circuit(cirq.Y(a) ** (2 * t**2), cirq.ISWAP(a, b) ** (2 * t), cirq.rz(sympy.pi * t)(b)),
        tk.Circuit(2).Ry(2 * t**2, 0).ISWAP(2 * t, 0, 1).Rz(t, 1),
    ):
        assert check(given, "-0", parameters={"t": 0.5}).passed
    for given in (
        cirq.Circuit(cirq.X(a), cirq.ry(sympy.pi * t)(b).controlled_by(a)),
        tk.Circuit(2).X(0).add_gate(tk.OpType.CnRy, [t], [0, 1]),
    ):
        assert check(given, "+1", parameters={"t": 0.5}).passed


def test_named_qubits_are_sorted_and_a_reference_must_have_the_same(cirq):
    a, b, c = map(cirq.NamedQubit, "abc")
    circuit = cirq.Circuit(cirq.X(b), cirq.H(a))
    assert check(circuit, "1+").passed
    with pytest.raises(
        UsageError, match=r"is on the qubits \['a', 'c'\], but the circuit is on \['a', 'b'\]"
    ):
        check(circuit, Unitary(cirq.Circuit(cirq.X(c), cirq.H(a))))


def test_cirqs_keys_are_in_order_of_name_whenever_they_are_measured(cirq):
    a, b = cirq.LineQubit(2), cirq.LineQubit(10)
    assert check(cirq.Circuit(cirq.X(a), cirq.measure_each(a, b)), Distribution({"01": 1})).passed


def test_a_qnode_takes_its_arguments_and_its_devices_order(qml):
    @qml.qnode(qml.device("default.qubit", wires=["b", "idle", "a"]))
    def node(angle):
        qml.H("a")
        qml.RX(angle, "b")
        return qml.expval(qml.X("a"))

    assert check(functools.partial(node, math.pi), "+01").passed
    with pytest.raises(UsageError, match=r"'angle'.*functools\.partial"):
        check(node, "+01")


def test_a_state_prepared_on_used_wires_is_pennylanes_own_gates(qml):
    @qml.qnode(qml.device("default.qubit", wires=3))
    def node():
        qml.BasisState([1, 0], [0, 1])
        qml.H(2)
        qml.ctrl(qml.StatePrep([0.1, 0.7j, -0.5, 0.5], [0, 1]), 2)
        return qml.state()

    assert check(node, Statevector(node()).reverse_qargs()).passed


def test_pytkets_implicit_swaps_leave_final_measurements_final(tk):
    circuit = tk.Circuit(3).H(0).X(1).SWAP(0, 1).SWAP(1, 2).measure_all()
    circuit.replace_SWAPs()
    assert check(circuit, "+01").passed
    assert circuit.has_implicit_wireswaps
    assert check(tk.Circuit(2).CX(0, 1), Resources(max_two_qubit_gates=1)).passed


def test_pytkets_scratch_bits_do_not_shift_the_others(tk):
    from pytket.qasm import circuit_to_qasm_str

    circuit = tk.Circuit(2)
    z = circuit.add_c_register("z", 2)  # Its name sorts after that of the scratch bits.
    circuit.Measure(circuit.qubits[0], z[0]).X(1, condition=z[0] ^ z[1]).Measure(circuit.qubits[1], z[1])
    reference = "qubit[2] q; bit[2] z; z[0] = measure q[0]; if (z[0]) x q[1]; z[1] = measure q[1];"
    assert check(circuit, Equivalent(reference))
    assert check(circuit_to_qasm_str(circuit, "hqslib1"), Equivalent(reference))


def test_what_cannot_be_converted_is_refused_by_name(cirq, qml, tk):
    a, tape = cirq.LineQubit(0), qml.tape.QuantumScript
    measured = cirq.FrozenCircuit(cirq.measure(a, key="m"))
    for given, message in [
        (
            cirq.Circuit(cirq.IdentityGate(qid_shape=(3,))(cirq.LineQid(0, 3))),
            r"LineQid\(0.*qudit of 3 levels",
        ),
        (cirq.Circuit(cirq.depolarize(0.1)(a)), "depolarize.*backend="),
        (cirq.Circuit(cirq.X(a).with_classical_controls("m")), "before it is measured"),
        (cirq.CircuitOperation(measured, repeat_until=cirq.KeyCondition(cirq.MeasurementKey("m"))), "rounds"),
        (cirq.Circuit(cirq.X(cirq.LineQubit(10**9))), "the limit is 2,000"),
        (tape([qml.TShift(0)]), "TShift.*qudit"),
        (qml.QNode(lambda: qml.state(), qml.device("default.qutrit", wires=1)), "qudit"),
        (tape([qml.BitFlip(0.1, 0)]), "BitFlip.*backend="),
        (tape([qml.RX([0.1, 0.2], 0)]), "batch"),
        (tape([qml.X("a")]), "map_wires"),
        (tape(qml.measure(0, postselect=1).measurements), "post-selects"),
        (tk.Circuit(1).add_gate(tk.OpType.Collapse, [0]), "Collapse"),
    ]:
        with pytest.raises(UsageError, match=message):
            check(given, "0")


def turn(cirq, exponent, width):
    class Turn(cirq.Gate):
        """Z to a power on its first qubit, whose parts are right but for their phase."""

        def _num_qubits_(self):
            return width

        def _parameter_names_(self):
            return cirq.parameter_names(exponent)

        def _resolve_parameters_(self, resolver, recursive):
            return turn(cirq, resolver.value_of(exponent, recursive), width).gate

        def _has_unitary_(self):
            return not cirq.is_parameterized(exponent)

        def _unitary_(self):
            if cirq.is_parameterized(exponent):
                return NotImplemented
            return np.kron(cirq.unitary(cirq.Z**exponent), np.eye(2 ** (width - 1)))

        def _decompose_(self, qubits):
            return [cirq.rz(math.pi * exponent)(qubits[0])]

    return Turn()(*cirq.LineQubit.range(1, 1 + width))


@pytest.mark.parametrize("width", [1, 7, 11])
@pytest.mark.parametrize("has_symbol", [False, True])
def test_a_gate_keeps_the_phase_that_its_parts_lack_or_is_refused(cirq, width, has_symbol):
    control, symbol = cirq.LineQubit(0), pytest.importorskip("sympy").Symbol("t")
    gate = turn(cirq, symbol if has_symbol else 1.0, width)
    circuit, values = (
        cirq.Circuit(cirq.H(control), gate.controlled_by(control)),
        {"t": 1} if has_symbol else None,
    )
    if width > 10:
        with pytest.raises(UsageError, match="may differ from its gates"):
            check(circuit, "0" * width + "+", parameters=values)
    else:
        assert check(circuit, "0" * width + "+", parameters=values).passed


def test_a_controlled_gate_of_cirqs_own_may_have_symbols(cirq):
    control, target = cirq.LineQubit.range(2)
    symbol = pytest.importorskip("sympy").Symbol("t")
    circuit = cirq.Circuit(cirq.X(control), (cirq.H**symbol)(target).controlled_by(control))
    assert check(circuit, "+1", parameters={"t": 1}).passed


def test_a_state_preparation_is_pennylanes_own_gates_at_the_start_too(qml):
    terms = qml.X(2) @ qml.Y(3) + 0.5 * qml.Z(3) + 0.3 * qml.X(2)
    for operation in (qml.StatePrep([0.1, 0.7j, -0.5, 0.5], [0, 1]), qml.PrepSelPrep(terms, [0, 1])):
        tape = qml.tape.QuantumScript([operation])
        matrix = Operator(qml.matrix(tape, wire_order=sorted(tape.wires))).reverse_qargs()
        assert check(tape, Unitary(matrix), global_phase="check").passed
    sparse = qml.StatePrep(csr_matrix([[0, 0.6, 0.8, 0]]), [0, 1])
    assert check(qml.tape.QuantumScript([sparse]), [0, 0.8, 0.6, 0]).passed


def test_the_parts_of_built_in_gates_that_can_be_wide_are_their_matrices(cirq, qml, tk, monkeypatch):
    for module in ("shared", "from_cirq"):  # So the parts are believed.
        monkeypatch.setattr(f"pytest_qomino._circuits.frameworks.{module}.MAX_CONVERTED_MATRIX_QUBITS", 2)
    q, wires, angles = cirq.LineQubit.range(3), range(3), np.linspace(0.3, 4, 8)
    of_cirq = [
        cirq.qft(*q),
        cirq.PhaseGradientGate(num_qubits=3, exponent=0.4)(*q),
        cirq.DensePauliString("XYZ", coefficient=1j)(*q),
        cirq.DiagonalGate(list(angles))(*q),
        cirq.ParallelGate(cirq.Y**0.3, 3)(*q),
        cirq.QubitPermutationGate([1, 2, 0])(*q),
    ]
    of_pennylane = [
        qml.QFT(wires),
        qml.GroverOperator(wires),
        qml.PauliRot(0.3, "XIY", wires),
        qml.PCPhase(0.3, 5, wires),
        qml.DiagonalQubitUnitary(np.exp(1j * angles), wires),
        qml.IntegerComparator(3, wires=wires),
    ]
    gadget = tk.Circuit(3).add_gate(tk.OpType.PhaseGadget, [0.3], [0, 1, 2])
    pairs = [(cirq.Circuit(one), cirq.Circuit(one).unitary()) for one in of_cirq]
    pairs += [(one, one.matrix()) for one in of_pennylane] + [(gadget, gadget.get_unitary())]
    for given, matrix in pairs:
        assert check(given, Unitary(Operator(matrix).reverse_qargs()), global_phase="check").passed, given
