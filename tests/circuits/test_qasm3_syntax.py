"""The fast way around the reference parser gives that parser's own tree, and its lines."""

import random

import pytest
from openqasm3 import ast
from openqasm3.visitor import QASMVisitor
from qiskit import qasm3, transpile
from qiskit.circuit.library import efficient_su2
from qiskit.circuit.random import random_circuit

from pytest_qomino import UsageError, check
from pytest_qomino._circuits.qasm3 import syntax

STATEMENTS = [
    "h q[0];",
    "cx q[10] ,\n r;",
    "cz $0, $12;",
    "rz (-.5e-3)q[007];",
    "U(0, 1., 010) é;",
    "g(\N{GREEK PHI SYMBOL}, lambda, True, 0x1F, 1_0) q;",
    "rx(2im) q;",
    "rx(sin(a), mod(2, 3)) q;",
    "rx(2 ^ 3, 5 % 2) q;",
    "rx(true) q;",
    "g() q;",
    "g(1,) q,;",
    "f(q);",
    "f(a) + g(b);",
    "x[10ns] q;",
    "x q[0:1];",
    "x q[{0, 1}];",
    "ctrl @ x a, b;",
    "gphase(1) q;",
    "barrier q[0], r;",
    "barrier;",
    "reset q[1];",
    "measure q;",
    "c[1] = measure q[2];",
    "c=measure $3;",
    "measure q[0] -> c[1];",
    "bit d = measure q;",
    "c = d;",
    "delay[160dt] q[0], q[1];",
    "delay[1.5e3ns] $0;",
    "delay[d] q;",
    "int k;",
    "stretch s;",
    "if (c) x q;",
    "if (c) x q; else y q;",
    "if (c) { x q; y q; } else { z q; }",
    "for int i in {0, 1} x q;",
    "for int i in [0:1] { rx(i) q; }",
    "switch (k) { case 1, 2 { x q; y q; } default { z q; } }",
    "gate g(t) a { rx(t / 2) a; h a; }",
    "def f(qubit a) -> bit { h a; return b; }",
    "box { x q; }",
    "\npragma a; x q; { y q;\n",
    "\n#pragma a; x q;\n",
    "\n@label a; x q;\nh q;",
    'include "a; x q;";',
    "barrier statement_0;",
    "input float[64] _θ_0_;",
    "if (c) { if (d) { x q; }\n}",
    "for int i in [0:1] { x q; } for int j in {1} y q;",
]


class _Lines(QASMVisitor):
    def __init__(self, tree):
        self.lines = []
        self.visit(tree)

    def generic_visit(self, node, context=None):
        if isinstance(node, ast.Statement):
            self.lines.append(node.span.start_line)
        super().generic_visit(node)


def assert_same_tree(text):
    fast, slow = syntax.parse(text), syntax.parse_by_reference(text)
    assert fast == slow, text
    assert _Lines(fast).lines == _Lines(slow).lines, text


@pytest.mark.parametrize("statement", STATEMENTS)
def test_a_statement_between_plain_ones(statement):
    assert_same_tree(f"OPENQASM 3.0;\nx q;\n\n{statement} y q;\n z q;")


def test_statements_in_any_order():
    choose = random.Random(0)
    for _ in range(10):
        parts = [choose.choice(STATEMENTS) + choose.choice(["", " ", "\n", "\t\n\n"]) for _ in range(10)]
        assert_same_tree("".join(parts))


def _arithmetic(choose, depth):
    if not depth:
        return choose.choice(["pi", "π", "_θ_1_", "2", "0", "1.5", "3e-2", "-1", "-a"])
    left, right = _arithmetic(choose, depth - 1), _arithmetic(choose, choose.randrange(depth))
    symbol = choose.choice(["+", " - ", "*", "/", "**"])
    return choose.choice(["{}", "{}", "({})", "-({})"]).format(left + symbol + right)


def test_arithmetic_has_the_same_precedence():
    choose = random.Random(0)
    text = "qubit q;" + "".join(f"rx({_arithmetic(choose, 3)}) q;" for _ in range(60))
    assert "rx" not in syntax._Runs(text).rest
    assert_same_tree(text)


def test_the_gates_of_qiskits_exports_are_all_plain():
    routed = transpile(
        random_circuit(3, 4, measure=True, reset=True, seed=1),
        basis_gates=["rz", "sx", "cz"],
        coupling_map=[[0, 1], [1, 2]],
        seed_transpiler=0,
    )
    for circuit in (routed, efficient_su2(3, reps=1), random_circuit(4, 5, seed=2)):
        text = qasm3.dumps(circuit)
        assert_same_tree(text)
        rest = syntax._Runs(text).rest
        assert "$" not in rest
        assert "q[" not in rest


@pytest.mark.parametrize(
    "statement",
    [
        "rx(+1) q;",
        "rx(1j) q;",
        "rx(1 2) q;",
        "rx((1, 2)) q;",
        "rx(float) q;",
        "x in;",
        "x\fq;",
        "input float[64] a\N{SUPERSCRIPT TWO};",
        "x q r;",
        "reset q, q;",
        "$0 = measure q;",
        "gate g a { h a; reset a; }",
        "if (true) { input float[64] a; }",
    ],
)
def test_what_the_reference_parser_refuses_is_refused(statement):
    with pytest.raises(UsageError, match="cannot be read as OpenQASM 3: line 3"):
        check(f'OPENQASM 3.0; include "stdgates.inc"; qubit q;\nx q;\n{statement}\nx q;', "0")
