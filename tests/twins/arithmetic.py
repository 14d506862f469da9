"""Random narrow arithmetic, and a slow judge of it that multiplies matrices."""

import itertools
import math
import random
from typing import NamedTuple

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit import CircuitInstruction, Measure, Reset
from qiskit.circuit.library import HGate, RXGate, RZGate, SGate, TGate, XGate, ZGate
from qiskit.synthesis import synth_qft_full
from qiskit.transpiler import CouplingMap

from pytest_qomino import Computes

A, B, ANCILLA, WIDTH = [0, 1, 2, 3], [4], 5, 6
FAULTS = [
    XGate(),
    ZGate(),
    SGate(),
    TGate(),
    HGate(),
    RZGate(0.02),
    RXGate(0.02),
    RZGate(1e-6),
    Reset(),
    Measure(),
]


def kraus_operators(circuit, columns):
    """Return what each history of results makes of some states, as (clbits, array) pairs."""
    return _after(circuit, range(WIDTH), [(0, columns)])


def _after(circuit, wires, branches):
    for instruction in circuit.data:
        on, operation = [wires[circuit.find_bit(q).index] for q in instruction.qubits], instruction.operation
        if operation.name == "if_else":
            fed = _after(operation.blocks[0], on, [one for one in branches if one[0]])
            branches = fed + [one for one in branches if not one[0]]
        elif operation.name in ("measure", "reset"):
            is_measure = operation.name == "measure"
            matrices = [np.diag([1, 0]), np.diag([0, 1]) if is_measure else np.array([[0, 1], [0, 0]])]
            branches = [
                (bit if is_measure else clbit, new)
                for clbit, states in branches
                for bit, matrix in enumerate(matrices)
                if np.linalg.norm(new := _applied(matrix, on, states)) > 1e-9
            ]
        else:
            branches = [(clbit, _applied(_matrix(operation), on, states)) for clbit, states in branches]
    return branches


def _matrix(operation):
    if operation.name != "mcx":
        return operation.to_matrix()
    size = 2**operation.num_qubits
    return np.eye(size)[
        [row ^ size // 2 if row % (size // 2) == size // 2 - 1 else row for row in range(size)]
    ]


def _applied(matrix, wires, states):
    axes = [WIDTH - 1 - wire for wire in reversed(wires)]
    tensor = np.moveaxis(states.reshape(*[2] * WIDTH, -1), axes, range(len(axes)))
    tensor = (matrix @ tensor.reshape(len(matrix), -1)).reshape(tensor.shape)
    return np.moveaxis(tensor, range(len(axes)), axes).reshape(states.shape)


def _add_piece(circuit, rng):
    p, q, r, s, t = rng.sample(A + B, 5)
    match rng.randrange(13):
        case 0:
            circuit.x(p)
            circuit.cx(p, q)
        case 1:
            circuit.ccx(p, q, r)
        case 2:
            circuit.cswap(p, q, r)
        case 3:
            circuit.mcx([p, q, r, s], t)
        case 4:
            circuit.cp(rng.choice([math.pi, math.pi / 8, rng.random()]), p, q)
            circuit.rz(rng.choice([math.pi / 4, rng.random()]), r)
        case 5:
            circuit.rccx(p, q, ANCILLA)
            circuit.ccx(ANCILLA, r, s)
            circuit.rccx(p, q, ANCILLA)
        case 6:
            toffoli = QuantumCircuit(3)
            toffoli.ccx(0, 1, 2)
            circuit.compose(toffoli.decompose(), [p, q, r], inplace=True)
        case 7:
            circuit.h([p, q])
            circuit.cx(p, q)
            circuit.ccz(r, s, p)
            circuit.h([p, q])
        case 8 | 9:
            fourier = synth_qft_full(4, do_swaps=rng.random() < 0.5)
            is_swapped = "swap" in fourier.count_ops()
            circuit.compose(fourier, A, inplace=True)
            step = rng.randrange(16)
            for place, qubit in enumerate(A if is_swapped else A[::-1]):
                circuit.cp(math.tau * step * 2**place / 16, B[0], qubit)
            circuit.compose(fourier.inverse(), A, inplace=True)
        case 10 | 11:
            circuit.ccx(p, q, ANCILLA)
            circuit.cx(ANCILLA, r)
            circuit.h(ANCILLA)
            circuit.measure(ANCILLA, 0)
            with circuit.if_test((0, 1)):
                circuit.cz(p, q)
                circuit.rz(rng.choice([0, 0.7]), ANCILLA)  # A phase that depends on the result alone.
            circuit.reset(ANCILLA)
        case 12:
            circuit.rccx(p, q, r)


class Case(NamedTuple):
    """`is_right` is None if the error is so near the tolerance that either verdict would do."""

    circuit: QuantumCircuit
    expected: Computes
    is_right: bool | None
    fails_on: object


def case(seed):
    rng = random.Random(seed)
    registers = [QuantumRegister(4, "a"), QuantumRegister(1, "b"), QuantumRegister(1, "spare")]
    circuit = QuantumCircuit(*registers, ClassicalRegister(1))
    for _ in range(rng.randint(1, 4)):
        _add_piece(circuit, rng)
    (_, right), *_ = kraus_operators(circuit, np.eye(2**WIDTH)[:, :32])
    images = np.abs(right).argmax(axis=0).tolist()
    phases = np.angle(right[images, range(32)]).tolist()
    place = rng.randrange(len(circuit.data))
    if seed % 3 == 1:
        del circuit.data[place]
    elif seed % 3 == 2:
        fault = rng.choice(FAULTS)
        bits = [rng.choice(circuit.qubits)], circuit.clbits[: fault.num_clbits]
        circuit.data.insert(place, CircuitInstruction(fault, *bits))
    circuit.id(range(WIDTH))  # So that no measurement is a final one.
    limit, has_garbage = rng.choice([16, 16, 11, 1]), rng.random() < 0.15
    expected = Computes(
        lambda a, b: {"a": images[a | b << 4] % 16, "b": images[a | b << 4] // 16},
        where=None if limit == 16 else lambda a: a < limit,
        phase=None if has_garbage else lambda a, b: phases[a | b << 4],
        garbage=[ANCILLA] if has_garbage else [],
    )
    inputs = [x for x in range(32) if x % 16 < limit]
    operators = np.array([one for _, one in kraus_operators(circuit, np.eye(2**WIDTH)[:, inputs])])
    columns, rows = range(len(inputs)), np.array(images)[inputs]
    amplitudes = operators[:, rows, columns] * np.exp(-1j * np.array(phases)[inputs])
    chances = (np.abs(amplitudes) ** 2).sum(axis=0)
    if has_garbage:
        errors = 1 - chances - (np.abs(operators[:, rows + 32, columns]) ** 2).sum(axis=0)
    else:  # Of the even superposition of each input with any other, and of each alone.
        pairs = (np.abs(amplitudes[:, :, None] + amplitudes[:, None, :]) ** 2).sum(axis=0) / 4
        errors = 1 - pairs.min(axis=0)
    is_right = None if 1e-10 < errors.max() < 1e-5 else bool(errors.max() < 1e-10)
    if seed % 10 == 9 and not circuit.count_ops().keys() & {"measure", "reset", "if_else"}:
        circuit = transpile(
            circuit,
            basis_gates=["rz", "sx", "cz"],
            coupling_map=CouplingMap.from_line(WIDTH + 1),
            optimization_level=rng.randint(1, 3),
            seed_transpiler=seed,
            qubits_initially_zero=False,
        )
    return Case(
        circuit, expected, is_right, {x for x, error in zip(inputs, errors, strict=True) if error > 1e-10}
    )


def function_source(seed):
    """Return the source of a random function of two integers, with whatever Python lets integers do."""
    rng = random.Random(seed)
    forms = [
        *(
            f"({{}} {sign} {{}})"
            for sign in ["+", "-", "*", "&", "|", "^", "<", "<=", "==", "!=", ">", "and", "or"]
        ),
        *(f"({{}} {sign} ({{}} or 3))" for sign in ["//", "%"]),
        *(f"({{}} {sign} {number})" for sign, number in itertools.product(["//", "%"], [4, 5, -3, -4])),
        *(f"({{}} {sign} ({{}} & 3))" for sign in ["<<", ">>"]),
        *["(-{})", "(~(0 + {}))", "(not {})", "abs({})", "int({})", "bool({})", "({} ** 2)", "({} >> 2)"],
        *[
            "min({}, {})",
            "max({}, {})",
            "({} if {} else {})",
            "divmod({}, 3)[1]",
            "pow({}, 3, 7)",
            "hash({})",
        ],
        *[
            "({}).bit_length()",
            "({}).bit_count()",
            "bin({}).count('1')",
            "len(str({}))",
            "sum(range({} % 5))",
        ],
        *["[3, -1, 4, 1][{} % 4 - 2]", "{{1: 5, 2: -6}}.get({}, 0)", "({} in (1, 2))", "({} in range(3))"],
        *["isinstance({}, int)", "isinstance({}, bool)", "int({} / 2)", "round({} * 0.3)", "({} < 2.5)"],
        *["(2 ** ({} & 3))", "((-1) ** abs({}))", "int(np.int8({} % 100) + np.int8(27))", "math.gcd({}, 6)"],
    ]

    def expression(depth):
        if depth == 0 or rng.random() < 0.1:
            return rng.choice(["a", "a", "b", "b", f"({rng.randint(-9, 9)})"])
        form = rng.choice(forms)
        return form.format(*(expression(depth - 1) for _ in range(form.count("{}"))))

    return f"lambda a, b: {{'c': {expression(3)} % 4096}}"
