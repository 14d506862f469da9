"""Write a mutant into the source, from its words alone. Nothing here comes from the plugin.

The functions without an underscore, `edited` aside, are for the edited code to call.
"""

import ast
import inspect
import re
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import Bit, ControlFlowOp, ControlledGate, Gate
from qiskit.circuit.library import ZGate, get_standard_gate_name_mapping

_HERE = f"__import__('importlib').import_module('{__name__}')"
_INVERSES = {"s": "sdg", "t": "tdg", "sx": "sxdg", "cs": "csdg"}
_INVERSES |= {inverse: name for name, inverse in _INVERSES.items()}
_OPERANDS = re.compile(r"(control_|target_)?qubits?\d?|qargs|q_controls|q_target")


def edited(source: str, mutant: dict[str, Any]) -> str:
    """Raises ``NotImplementedError`` for a change that cannot be written as an edit of this call."""
    calls = [
        node
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call)
        and [node.end_lineno, node.end_col_offset] == mutant["end"]
        and getattr(node.func, "attr", None) == mutant["change"].partition(":")[0]
    ]
    if not calls:
        raise NotImplementedError
    [call] = calls
    lines = source.encode().splitlines(keepends=True)
    before = b"".join(lines[: call.lineno - 1]) + lines[call.lineno - 1][: call.col_offset]
    after = lines[call.end_lineno - 1][call.end_col_offset :] + b"".join(lines[call.end_lineno :])
    return f"{before.decode()}({_rewritten(call, mutant['kind'], mutant['change'])}){after.decode()}"


def _rewritten(call: ast.Call, kind: str, words: str) -> str:
    owner, method = ast.unparse(call.func.value), call.func.attr
    if any(isinstance(node, ast.Starred) for node in call.args) or not all(k.arg for k in call.keywords):
        raise NotImplementedError
    if method.startswith("apply_operation"):
        return _rewritten_for_a_dag(call, kind, words)
    if method == "assign_parameters" and call.args:
        values, *others = map(ast.unparse, (*call.args, *call.keywords))
        return f"{owner}.{method}({_HERE}.other_values({values}, {kind!r}), {', '.join(others)})"
    if not hasattr(QuantumCircuit, method):
        raise NotImplementedError
    names = list(inspect.signature(getattr(QuantumCircuit, method)).parameters)[1:]
    given = dict(zip(names, map(ast.unparse, call.args), strict=False))
    given |= {keyword.arg: ast.unparse(keyword.value) for keyword in call.keywords}
    if method == "compose" and given.get("qubits", "None") == "None":
        given["qubits"] = f"range(({given['other']}).num_qubits)"
    if method == "append" and "qargs" not in given:  # It was given a CircuitInstruction.
        fields = {"instruction": "operation", "qargs": "qubits", "cargs": "clbits"}
        given |= {name: f"({given['instruction']}).{field}" for name, field in fields.items()}
    operands = [name for name in names if _OPERANDS.fullmatch(name) and name in given]
    is_list = method in ("append", "compose")
    returns_circuit = method == "compose" and given.get("inplace") != "True"
    step = 1 if "higher" in words else -1

    def text() -> str:
        return f"{owner}.{method}({', '.join(f'{name}={value}' for name, value in given.items())})"

    if kind == "drop":
        return f"{owner}.copy()" if returns_circuit else "None"
    if kind == "phase" and given.get("front") == "True":  # The next line would put it at the circuit's end.
        given["other"] = f"{_HERE}.with_z(({given['other']}).copy(), -1)"
        return text()
    if kind == "phase" and operands:
        last = f"{_HERE}.listed({given[operands[-1]]})" + "[-1]" * is_list
        if returns_circuit:
            return f"{_HERE}.with_z({text()}, {last})"
        return f"({text()}, {owner}.z({last}))[0]"
    if kind == "kin" and not is_list:
        return f"{owner}.{words.rpartition(' ')[2]}({', '.join(given[n] for n in names if n in given)})"
    if kind in ("negate", "halve") and not is_list:
        name = names[int(found[1]) - 1 if (found := re.search(r"angle (\d)", words)) else 0]
        given[name] = f"-({given[name]})" if kind == "negate" else f"({given[name]}) / 2"
    elif kind == "invert" and is_list:
        given[names[0]] = f"({given[names[0]]}).inverse()"
    elif kind == "invert" and method in _INVERSES:
        method = _INVERSES[method]
    elif kind == "control" and "ctrl_state" in names and "ctrl_state" not in given:
        is_plural = operands[0].endswith("s")
        given["ctrl_state"] = (
            f"2 ** len({given[operands[0]]}) - 2" if is_plural else str(2 ** len(operands) // 2 - 2)
        )
    elif kind == "reverse" and operands:
        given[operands[0]] = f"{_HERE}.listed({given[operands[0]]})[::-1]"
    elif kind == "exchange" and is_list:
        given[operands[0]] = f"(lambda q: q[:-2] + q[-2:][::-1])(list({given[operands[0]]}))"
    elif kind == "exchange":
        one, other = (given[name] for name in operands[-2:])
        if operands[-2].endswith("s"):
            one, other = f"list({one})[-1]", f"[*list({one})[:-1], {other}]"
        given[operands[-2]], given[operands[-1]] = other, one
    elif kind == "qubit":
        end = 0 if "first" in words else -1
        only = end if is_list or operands[end].endswith("s") else None
        given[operands[end]] = f"{_HERE}.moved({owner}.qubits, {given[operands[end]]}, {step}, {only})"
    elif kind == "clbit":
        given["cbit"] = f"{_HERE}.moved({owner}.clbits, {given['cbit']}, {step}, None)"
    else:
        raise NotImplementedError
    return text()


def _rewritten_for_a_dag(call: ast.Call, kind: str, words: str) -> str:
    if kind == "drop":
        return "None"
    if kind not in ("phase", "exchange", "qubit", "clbit", "kin", "negate", "halve", "invert", "control"):
        raise NotImplementedError
    arguments = ", ".join(map(ast.unparse, (*call.args, *call.keywords)))
    dag, method = ast.unparse(call.func.value), call.func.attr
    return f"{_HERE}.applied({dag}, {method!r}, {kind!r}, {words!r}, {arguments})"


def applied(dag: Any, method: str, kind: str, words: str, op: Any, qargs: Any, cargs: Any = ()) -> Any:
    """A line of a pass may add any instruction. One that has nothing to change is added as it is."""
    qargs, step = list(qargs), 1 if "higher" in words else -1
    if op.name in ("barrier", "delay") or isinstance(op, ControlFlowOp):
        return getattr(dag, method)(op, qargs, cargs)
    if kind == "exchange":
        qargs[-2:] = qargs[-2:][::-1]
    elif kind == "qubit":
        qargs = [dag.qubits[index] for index in moved(dag.qubits, qargs, step, 0 if "first" in words else -1)]
    elif kind == "clbit":
        cargs = [dag.clbits[index] for index in moved(dag.clbits, cargs, step, None)]
    elif kind in ("negate", "halve") and op.params:
        op = op.base_class(op.params[0] * (-1 if kind == "negate" else 0.5), *op.params[1:])
    elif kind == "kin":
        kin = get_standard_gate_name_mapping()[words.rpartition(" ")[2]]
        if isinstance(op, Gate) and (op.num_qubits, len(op.params)) == (kin.num_qubits, len(kin.params)):
            op = kin.base_class(*op.params)
    elif kind == "invert" and isinstance(op, Gate):
        op = op.inverse()
    elif kind == "control" and isinstance(op, ControlledGate):
        op = op.base_class(*op.params, ctrl_state=op.ctrl_state ^ 1)
    node = getattr(dag, method)(op, qargs, cargs)
    if kind == "phase":
        dag.apply_operation_back(ZGate(), qargs[-1:])
    return node


def other_values(values: Any, kind: str) -> Any:
    if isinstance(values, dict):
        return dict(zip(values, other_values(list(values.values()), kind), strict=True))
    if kind == "reverse-values":
        return list(values)[::-1]
    return [-value if kind == "negate-values" else value / 2 for value in values]


def listed(bits: Any) -> list[Any]:
    return [bits] if isinstance(bits, int | Bit) else list(bits)


def with_z(circuit: QuantumCircuit, qubit: Any) -> QuantumCircuit:
    circuit.z(qubit)
    return circuit


def moved(everything: list[Bit], bits: Any, step: int, only: int | None) -> list[int]:
    indices = [
        everything.index(bit) if isinstance(bit, Bit) else bit % len(everything) for bit in listed(bits)
    ]
    for position in range(len(indices)) if only is None else [only]:
        indices[position] += step
    return indices
