"""Random circuits of each SDK, and what that SDK's own simulator makes of them.

Each function takes a seed, and returns every form of one circuit with the expectations that it must meet.
"""

import functools
import random
from typing import NamedTuple

import numpy as np
from qiskit.quantum_info import Operator, Statevector, random_unitary

from pytest_qomino import Distribution, UsageError, check
from pytest_qomino._circuits.lowering import lower
from pytest_qomino._circuits.sources import as_circuit

WIDTH = 4
OBJECT = "object"


class Case(NamedTuple):
    """`forms` holds functions, since an SDK may refuse to export. Vectors and matrices are in its order."""

    forms: dict
    matrix: object = None
    state: object = None
    chances: dict | None = None


def outcomes(case):
    """Yield each form with "agreed", "not exported", "refused: ..." or "wrong"."""
    for form, make in case.forms.items():
        try:
            given = make()
        except Exception:
            yield form, "not exported"
            continue
        try:
            yield form, "agreed" if _agrees(given, case, has_phase=form == OBJECT) else "wrong"
        except UsageError as refusal:
            yield form, f"refused: {refusal}"


def _agrees(given, case, has_phase):
    if case.matrix is not None:
        ours = Operator(lower(as_circuit(given, "it").remove_final_measurements(inplace=False))).data
        theirs = Operator(case.matrix).reverse_qargs().data
        phase = 1 if has_phase else np.exp(1j * np.angle(np.vdot(ours, theirs)))
        return np.allclose(ours * phase, theirs, rtol=0, atol=1e-9 if has_phase else 1e-6)
    expected = [] if case.chances is None else [(Distribution(case.chances), None)]
    if case.state is not None:
        expected.append((Statevector(case.state).reverse_qargs(), range(WIDTH)))
    return all(check(given, one, qubits=on, min_fidelity=1 - 1e-9).passed for one, on in expected)


def _matrix(choose, width):
    return random_unitary(2**width, seed=choose.randrange(2**30)).data


def _cirq_gate(choose):
    import cirq

    def a():
        return choose.choice([1, 0.5, -0.5, 0.25, -0.25, 2, -1, choose.uniform(-3, 3), choose.uniform(-3, 3)])

    powers = "XPowGate YPowGate ZPowGate HPowGate CZPowGate CXPowGate SwapPowGate ISwapPowGate CCXPowGate"
    kind = getattr(
        cirq, choose.choice([*powers.split(), "CCZPowGate", "XXPowGate", "YYPowGate", "ZZPowGate"])
    )
    others = [
        lambda: choose.choice([cirq.X, cirq.Y, cirq.Z, cirq.H, cirq.S, cirq.CNOT, cirq.CSWAP, cirq.I]),
        lambda: choose.choice([cirq.rx, cirq.ry, cirq.rz, cirq.ms, cirq.givens, cirq.cphase])(a()),
        lambda: cirq.FSimGate(a(), a()),
        lambda: cirq.PhasedXZGate(x_exponent=a(), z_exponent=a(), axis_phase_exponent=a()),
        lambda: cirq.PhasedXPowGate(phase_exponent=a(), exponent=a()),
        lambda: cirq.MatrixGate(_matrix(choose, choose.randint(1, 2))),
        lambda: cirq.QuantumFourierTransformGate(3, without_reverse=choose.random() < 0.5),
        lambda: cirq.QubitPermutationGate([1, 2, 0]),
        lambda: cirq.DiagonalGate([a() for _ in range(4)]),
        lambda: cirq.DensePauliString("XZY", coefficient=choose.choice([1, -1, 1j])),
        lambda: cirq.GlobalPhaseGate(np.exp(1j * a())),
    ]
    if choose.random() < 0.5:
        return choose.choice(others)()
    return kind(exponent=a(), global_shift=choose.choice([0, 0, -0.5, a()]))


def _cirq_forms(circuit):
    exports = {f"OpenQASM {v}": functools.partial(circuit.to_qasm, version=f"{v}.0") for v in (2, 3)}
    return {OBJECT: lambda: circuit, **exports}


def cirq_gates(seed):
    import cirq

    choose, line = random.Random(seed), cirq.LineQubit.range(WIDTH)
    circuit = cirq.Circuit(cirq.I.on_each(line))
    for _ in range(5):
        gate, on = _cirq_gate(choose), choose.sample(line, WIDTH)
        operation, rest, form = gate.on(*on[: gate.num_qubits()]), on[gate.num_qubits() :], choose.random()
        if form < 0.2:
            controls = rest[: choose.randint(1, 2) if len(rest) > 2 else 1]
            operation = operation.controlled_by(
                *controls, control_values=[choose.randint(0, 1) for _ in controls]
            )
        elif form < 0.3:
            operation = cirq.CircuitOperation(
                cirq.FrozenCircuit(operation), repetitions=choose.choice([2, -1])
            )
        elif form < 0.4:
            operation = operation.with_tags("tag")
        circuit.append(operation)
    return Case(_cirq_forms(circuit), matrix=circuit.unitary())


def cirq_feed_forward(seed):
    """Qubits 0 to 2 stay in basis states, so that one run of the simulator tells all."""
    import cirq
    import sympy

    choose, (*bits, payload) = random.Random(seed), cirq.LineQubit.range(WIDTH)
    circuit = cirq.Circuit(cirq.I.on_each(bits), cirq.ry(0.7)(payload))
    for key in "abc":
        circuit.append(cirq.X(bit) for bit in bits if choose.random() < 0.5)
        measured = choose.sample(bits, choose.choice([1] * 7 + [2]))
        mask = [choose.random() < 0.2 for _ in measured]
        circuit.append(cirq.measure(*measured, key=key, invert_mask=mask), cirq.InsertStrategy.NEW)
        symbol, value = sympy.Symbol(key), choose.randint(0, 2)
        rare = [sympy.Eq(symbol, value), symbol > value, cirq.BitMaskKeyCondition(key, bitmask=1)]
        conditions = choose.choice([[key]] * 16 + [[key, "a"]] + [[one] for one in rare])
        gate = choose.choice(
            [cirq.X(payload), cirq.rx(choose.random())(payload), cirq.X(choose.choice(bits))]
        )
        circuit.append(gate.with_classical_controls(*conditions))
        if choose.random() < 0.3:
            circuit.append(cirq.reset(choose.choice(bits)))
    circuit.append(cirq.I.on_each(bits))
    result = cirq.Simulator(dtype=np.complex128, seed=0).simulate(circuit)
    outcome = "".join(str(bit) for key in "abc" for bit in result.measurements[key])[::-1]
    return Case(_cirq_forms(circuit), state=result.final_state_vector, chances={outcome: 1})


def _pennylane_operator(choose, wires):
    import pennylane as qml

    def a():
        return choose.uniform(-7, 7)

    plain = """X Y Z H S T SX RX RY RZ PhaseShift U1 U2 U3 Rot CNOT CY CZ CH SWAP ISWAP SISWAP ECR CRX CRY CRZ
        CRot ControlledPhaseShift CPhaseShift01 IsingXX IsingYY IsingZZ IsingXY PSWAP SingleExcitation
        Toffoli CCZ CSWAP"""
    others = [
        lambda: qml.QubitUnitary(_matrix(choose, 2), wires[:2]),
        lambda: qml.QFT(wires[:3]),
        lambda: qml.MultiRZ(a(), wires[:3]),
        lambda: qml.PauliRot(a(), "XY", wires[:2]),
        lambda: qml.GlobalPhase(a()),
        lambda: qml.MultiControlledX(wires[:3], control_values=[0, 1]),
        lambda: qml.exp(qml.X(wires[0]) + qml.Z(wires[0]) @ qml.Y(wires[1]), 1j * a()),
        lambda: qml.prod(qml.RX(a(), wires[0]), qml.CNOT(wires[:2])),
        lambda: qml.BasicEntanglerLayers([[a(), a(), a()]], wires[:3]),
        lambda: qml.GroverOperator(wires[:3]),
    ]
    if choose.random() < 0.3:
        return choose.choice(others)()
    kind = getattr(qml, choose.choice(plain.split()))
    return kind(*[a() for _ in range(kind.num_params)], wires=wires[: kind.num_wires])


def _pennylane_forms(node):
    import pennylane as qml

    return {OBJECT: lambda: node, "OpenQASM 2": lambda: qml.to_openqasm(node)()}


def pennylane_gates(seed):
    import pennylane as qml

    choose = random.Random(seed)
    operations = [qml.RY(0.1, wire) for wire in range(WIDTH)]  # The export numbers wires by first use.
    for _ in range(5):
        wires, form = choose.sample(range(WIDTH), WIDTH), choose.random()
        operation = _pennylane_operator(choose, wires)
        if form < 0.2:
            operation = qml.ctrl(operation, wires[-1], control_values=[choose.randint(0, 1)])
        elif form < 0.4:
            operation = qml.adjoint(operation) if form < 0.3 else qml.pow(operation, 2)
        operations.append(operation)

    @qml.qnode(qml.device("default.qubit", wires=WIDTH))
    def node():
        for operation in operations:
            qml.apply(operation)
        return qml.state()

    return Case(_pennylane_forms(node), matrix=qml.matrix(node)())


def pennylane_feed_forward(seed):
    import pennylane as qml

    @qml.qnode(qml.device("default.qubit"))
    def node():
        choose, results = random.Random(seed), []
        qml.StatePrep(_matrix(choose, 3)[0], choose.sample(range(WIDTH), 3))
        qml.Identity(range(WIDTH))
        for _ in range(3):
            first, second = choose.sample(range(WIDTH), 2)
            results.append(qml.measure(first, reset=choose.random() < 0.5))
            last, other = results[-1], choose.choice(results)
            condition = choose.choice([last, ~last, last & other, last + 2 * other == 1, last == 0])
            qml.cond(condition, qml.RY, qml.RX)(choose.uniform(0, 3), wires=second)
            qml.CRY(1.0, [second, first])
        return qml.probs(wires=range(WIDTH))

    chances = {format(index, f"0{WIDTH}b")[::-1]: float(chance) for index, chance in enumerate(node())}
    return Case({OBJECT: lambda: node}, chances=chances)


def _pytket_forms(circuit):
    from pytket.qasm import circuit_to_qasm_str

    def export(header):
        explicit = circuit.copy()
        explicit.replace_implicit_wire_swaps()
        return circuit_to_qasm_str(explicit, header=header)

    return {OBJECT: lambda: circuit} | {
        name: functools.partial(export, name) for name in ("qelib1", "hqslib1")
    }


def pytket_gates(seed):
    from pytket import circuit as tk
    from pytket.pauli import Pauli

    shapes = {
        (0, 1): "X Y Z H S Sdg T Tdg SX SXdg V Vdg noop",
        (1, 1): "Rx Ry Rz U1 GPI GPI2",
        (2, 1): "U2 PhasedX",
        (3, 1): "U3 TK1",
        (0, 2): "CX CY CZ CH CS CSdg CSX CV SWAP ECR ISWAPMax ZZMax Sycamore",
        (1, 2): "CRx CRy CRz CU1 XXPhase YYPhase ZZPhase ISWAP ESWAP",
        (2, 2): "FSim PhasedISWAP NPhasedX",
        (3, 2): "CU3 TK2",
        (0, 3): "CCX CSWAP BRIDGE CnX CnY CnZ",
        (1, 3): "CnRy CnRx CnRz XXPhase3 PhaseGadget",
    }
    gates = [(name, *shape) for shape, names in shapes.items() for name in names.split()]
    choose = random.Random(seed)
    circuit = tk.Circuit(WIDTH).add_phase(choose.random())
    for _ in range(4):
        on, (name, num_angles, width) = choose.sample(range(WIDTH), WIDTH), choose.choice(gates)
        op = tk.Op.create(getattr(tk.OpType, name), [choose.uniform(-5, 5) for _ in range(num_angles)])
        form, alone = choose.random(), tk.Circuit(width).add_gate(op.type, op.params, list(range(width)))
        if form < 0.1:
            circuit.add_gate(tk.QControlBox(tk.CircBox(alone), 1, [choose.random() < 0.5]), on[: width + 1])
        elif form < 0.2:
            circuit.add_gate(tk.CircBox(alone), on[:width])
        elif form < 0.25:
            circuit.add_gate(tk.Unitary2qBox(_matrix(choose, 2)), on[:2])
        elif form < 0.3:
            circuit.add_gate(tk.PauliExpBox([Pauli.X, Pauli.Z], choose.random()), on[:2])
        else:
            circuit.add_gate(op.type, op.params, on[:width])
        if choose.random() < 0.3:
            circuit.SWAP(*choose.sample(range(WIDTH), 2)).replace_SWAPs()
    return Case(_pytket_forms(circuit), matrix=circuit.get_unitary())


def pytket_feed_forward(seed):
    """pytket's simulator takes no measurement. So it gets the gates that run, as Python works them out."""
    from pytket import Circuit
    from pytket.circuit import if_not_bit, reg_eq, reg_geq, reg_lt, reg_neq

    choose, circuit, ran = random.Random(seed), Circuit(WIDTH), Circuit(WIDTH)
    a, b = circuit.add_c_register("a", 3), circuit.add_c_register("b", 3)
    x, y, limit = (choose.randrange(8) for _ in range(3))
    for qubit in range(3):
        if x >> qubit & 1:
            circuit.X(qubit), ran.X(qubit)
        circuit.Measure(circuit.qubits[qubit], a[qubit])
    circuit.add_c_setreg(y, b)
    if choose.random() < 0.7:
        symbol = choose.choice(["xor", "and", "or", "add", "sub"])
        circuit.add_clexpr_from_logicexp(getattr(a, f"__{symbol}__")(b), b.to_list())
        y = getattr(x, f"__{symbol}__")(y) % 8
    conditions = [
        (a[0], x & 1),
        (if_not_bit(b[1]), not y & 2),
        (a[1] ^ b[2], (x >> 1 ^ y >> 2) & 1),
        (reg_eq(a, limit), x == limit),
        (reg_neq(b, limit), y != limit),
        (reg_lt(a, limit + 1), x <= limit),
        (reg_geq(b, limit), y >= limit),
        (reg_eq(a ^ b, limit), x ^ y == limit),
    ]
    for condition, holds in choose.sample(conditions, 3):
        angles = choose.random(), choose.random()
        circuit.PhasedX(*angles, 3, condition=condition) if seed % 2 else circuit.U2(
            *angles, 3, condition=condition
        )
        if holds:
            ran.PhasedX(*angles, 3) if seed % 2 else ran.U2(*angles, 3)
    for qubit in range(3):
        circuit.Z(qubit)
    return Case(_pytket_forms(circuit), state=ran.get_statevector(), chances={f"{y:03b}{x:03b}": 1})


def braket_gates(seed):
    import inspect

    from braket.circuits import Circuit, Gate, Instruction, gates
    from braket.devices import LocalSimulator

    choose, circuit = random.Random(seed), Circuit()
    for qubit in range(WIDTH):
        circuit.ry(qubit, choose.uniform(0.5, 2.5)).rz(qubit, choose.uniform(0, 6))
    kinds = [kind for kind in vars(gates).values() if inspect.isclass(kind) and issubclass(kind, Gate)]
    kinds = [kind for kind in kinds if isinstance(kind.fixed_qubit_count(), int)]
    for _ in range(5):
        kind, on = choose.choice(kinds), choose.sample(range(WIDTH), WIDTH)
        gate = kind(*[choose.uniform(-7, 7) for _ in inspect.signature(kind).parameters])
        modifiers = {"power": choose.choice([1, 1, 1, -1, 2])}
        if choose.random() < 0.3 and gate.qubit_count:
            modifiers |= {"control": on[-1:], "control_state": [choose.randint(0, 1)]}
        if choose.random() < 0.1:
            circuit.unitary(on[:2], _matrix(choose, 2))
        else:
            circuit.add_instruction(Instruction(gate, on[: gate.qubit_count], **modifiers))
    state = LocalSimulator().run(circuit.copy().state_vector(), shots=0).result().values[0]
    # With some controls and powers the simulator contradicts the SDK's own matrix. Then the matrix counts.
    column = circuit.to_unitary()[:, 0]
    form = "OpenQASM 3" if abs(np.vdot(column, state)) > 1 - 1e-9 else "matrix only"
    return Case({form: lambda: circuit.to_ir("OPENQASM").source}, state=column)
