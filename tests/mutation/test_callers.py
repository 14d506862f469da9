"""Whether a call's gate or angle may come from the caller."""

import ast

import pytest

from pytest_qomino._gate_calls.call import Site
from pytest_qomino._mutation.callers import Callers


@pytest.mark.parametrize(
    ("body", "method", "expected"),
    [
        ("qc.append(given, [0, 1])", "append", "gate"),
        ("qc.append(qargs=[0, 1], instruction=given.gate.inverse())", "append", "gate"),
        ("qc.append(*given)", "append", "gate"),
        ("qc.unitary(given, [0])", "unitary", "gate"),
        ("for gate in given: qc.append(gate, [0])", "append", "gate"),
        ("sub = make(); sub.append(given, [0]); qc.compose(sub)", "compose", "gate"),
        ("sub = make(); fill(sub, given); qc.compose(sub)", "compose", "gate"),
        ("if given: gate = A()\n    else: gate = B()\n    qc.append(gate, [0])", "append", "gate"),
        ("def inner(): qc.compose(given)", "compose", "gate"),
        ("getattr(qc, given)(0, 1)", "cz", "gate"),
        ("qc &= given", "__iand__", "gate"),
        ("half = given / 2; qc.rz(half, 0)", "rz", "angle"),
        ("qc.append(RZZGate(given), [0, 1])", "append", "angle"),
        ("sub = QuantumCircuit(given); qc.compose(sub)", "compose", "nothing"),
        ("sub = QuantumCircuit(given.num_qubits); qc.compose(given)", "compose", "gate"),
        ("def inner(width: int): qc.compose(make(width))", "compose", "nothing"),
        ("qc.assign_parameters([given])", "assign_parameters", "gate"),
        ("make().assign_parameters([0, 0])", "assign_parameters", "nothing"),
        ("sampler.run([(make(), given)])", "sampler.coerce", "gate"),
        ("qc.remove_op_node(FIRST)", "dag.remove_op_node", "gate"),
        ("qc.apply_operation_back(given.op, given.qargs)", "dag.apply_operation_back", "gate"),
        ("qc.apply_operation_back(XGate(), given.qargs)", "dag.apply_operation_back", "nothing"),
        ("qc.rz(pi, given)", "rz", "nothing"),
        ("qc.mcx(given, target_qubit=given)", "mcx", "nothing"),
        ("qc.append(CZGate(), given)", "append", "nothing"),
        ("sub = make(); qc.compose(sub, given)", "compose", "nothing"),
    ],
)
def test_the_last_call(body, method, expected):
    lines = f"def build(qc, given):\n    {body}".splitlines()
    site = Site("lib.py", len(lines), 0, (len(lines), len(lines[-1])))
    assert Callers(ast.parse("\n".join(lines))).given_at(site, method) == expected
