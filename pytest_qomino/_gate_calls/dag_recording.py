"""Record which line of the project adds, replaces or removes each node of a DAG."""

import contextlib
import graphlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from types import FunctionType
from typing import Any, NamedTuple

from qiskit.converters import circuit_to_dag, dag_to_circuit
from qiskit.dagcircuit import DAGCircuit, DAGOpNode

from pytest_qomino._circuits.origins import Mark, Origin
from pytest_qomino._gate_calls import dag_lines
from pytest_qomino._gate_calls.call import HeardCall
from pytest_qomino._gate_calls.dag_lines import has_lines, lines_of
from pytest_qomino._gate_calls.listening import DAG_EDITS, listening
from pytest_qomino._gate_calls.qiskit_internals import node_id

_LAYOUTS = ("layout", "final_layout", "virtual_permutation_layout")
_OF_ONE_NODE = ("dag.remove_op_node", "dag.substitute_node", "dag.substitute_node_with_dag")
_REDIRECT = "_qomino_redirect"


class DagEdit(NamedTuple):
    """One call of the project that edited a DAG.

    Attributes:
        mark: Its line. The origin of each node that it added ends in this very mark.
        method: Such as "remove_op_node", or "global_phase" for an assignment to that.
        removed: The nodes that it took out or replaced. They keep their `name`, `qargs` and `params`.
    """

    mark: Mark
    method: str
    dag: DAGCircuit
    removed: Sequence[DAGOpNode]
    added: Sequence[DAGOpNode]


_logs: dict[object, list[DagEdit]] = {}


@contextlib.contextmanager
def dag_edits() -> Iterator[list[DagEdit]]:
    """Give a list that gets the project's edits of any DAG in this block, if lines are being recorded."""
    key = object()
    try:
        yield _logs.setdefault(key, [])
    finally:
        del _logs[key]


@contextlib.contextmanager
def recording_dags(is_own: Callable[[str], bool], mark_of: Callable[[HeardCall], Mark]) -> Iterator[None]:
    def heard(call: HeardCall) -> None:
        __tracebackhide__ = True
        _edit(call, mark_of(call))

    with (
        listening(heard, is_own, DAG_EDITS),
        listening(_copy, bool, {"dag.__copy__", "dag.__deepcopy__"}),
        listening(_run_pass, bool, {"pass.execute"}),
        _followed(circuit_to_dag, "circuit", dag_lines.carry_to_dag),
        _followed(dag_to_circuit, "dag", dag_lines.carry_to_circuit),
    ):
        try:
            yield
        finally:
            dag_lines.forget_all()


def _edit(call: HeardCall, mark: Mark) -> None:
    __tracebackhide__ = True
    dag, removed = call.subject, _named_nodes(call)
    is_sweeping = call.method.startswith("dag.remove_") and call.method not in _OF_ONE_NODE
    candidates = dag.op_nodes() if is_sweeping else []
    ends = set(map(node_id, _last_nodes(dag))) if call.method == "dag.compose" else set()
    call.run()
    if is_sweeping:
        left = set(map(node_id, dag.op_nodes()))
        removed = [node for node in candidates if node_id(node) not in left]
    added: list[tuple[DAGOpNode, list[Origin]]] = []
    if call.method == "dag.compose":
        if call.result is not None:
            dag = call.result
            dag_lines.carry_to_successor(call.subject, dag)
        added = _composed(call, dag, ends)
    elif call.method == "dag.substitute_node_with_dag":
        other = call.argument("input_dag")
        added = [(node, lines_of(other).origins(other.node(old))) for old, node in call.result.items()]
    elif isinstance(call.result, DAGOpNode):
        added = [(call.result, [])]
    lines = lines_of(dag)
    for node in removed:
        lines.forget(node)
    for node, carried in added:
        lines.forget(node)
        origins = carried or lines.origins(node)
        lines.note(node, [origin._replace(marks=(*origin.marks, mark)) for origin in origins])
    for log in list(_logs.values()):
        log.append(DagEdit(mark, call.method.removeprefix("dag."), dag, removed, [node for node, _ in added]))


def _named_nodes(call: HeardCall) -> list[DAGOpNode]:
    """Return the nodes that the call names for removal, as they are before it. Qiskit refuses any other."""
    given = []
    if call.method in _OF_ONE_NODE:
        given = [call.argument("node")]
    elif call.method == "dag.replace_block_with_op" and isinstance(call.argument("node_block"), Sequence):
        given = call.argument("node_block")
    try:
        return [call.subject.node(node_id(node)) for node in given if isinstance(node, DAGOpNode)]
    except Exception:
        return []


def _last_nodes(dag: DAGCircuit) -> list[DAGOpNode]:
    return [node for end in dag.output_map.values() for node in dag.op_predecessors(end)]


def _composed(call: HeardCall, dag: DAGCircuit, ends: set[int]) -> list[tuple[DAGOpNode, list[Origin]]]:
    """Return the nodes after `ends`, with their origins in the other DAG. The rest is not walked."""
    earlier: dict[int, list[int]] = {}
    waiting = _last_nodes(dag)
    while waiting:
        node = waiting.pop()
        if node_id(node) not in ends and node_id(node) not in earlier:
            before = list(dag.op_predecessors(node))
            earlier[node_id(node)] = [node_id(each) for each in before]
            waiting += before
    nodes = [dag.node(each) for each in graphlib.TopologicalSorter(earlier).static_order() if each in earlier]
    other, given = call.argument("other"), call.argument("qubits")
    wires = [dag.qubits[each] if isinstance(each, int) else each for each in given or dag.qubits]
    wire_of = dict(zip(other.qubits, wires, strict=False))
    sources = defaultdict(list)
    for node in reversed(list(other.topological_op_nodes())):
        sources[node.name, tuple(map(wire_of.get, node.qargs))].append(lines_of(other).origins(node))
    return [(node, (sources[node.name, node.qargs] or [[]]).pop()) for node in nodes]


def _copy(call: HeardCall) -> None:
    __tracebackhide__ = True
    call.run()
    if has_lines(call.subject):
        dag_lines.carry_to_successor(call.subject, call.result)


def _run_pass(call: HeardCall) -> None:
    """Carry lines to the new DAG that a pass returns, unless the pass has moved qubits."""
    __tracebackhide__ = True
    old = call.argument("passmanager_ir")
    if not has_lines(old):
        call.run()
        return
    properties = call.argument("state").property_set
    layouts = [properties[name] for name in _LAYOUTS]
    call.run()
    new, _ = call.result
    is_in_place = all(properties[name] is layout for name, layout in zip(_LAYOUTS, layouts, strict=True))
    if new is not old and isinstance(new, DAGCircuit) and is_in_place:
        dag_lines.carry_to_successor(old, new)


@contextlib.contextmanager
def _followed(function: Any, parameter: str, after: Callable[[Any, Any], None]) -> Iterator[None]:
    """Give `after` the first argument and the result of each call of a plain function.

    Modules have imported it by name, so the function itself gets other code.
    """
    original = FunctionType(function.__code__, function.__globals__, argdefs=function.__defaults__)
    original.__kwdefaults__ = function.__kwdefaults__

    def redirect(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        result = original(*args, **kwargs)
        after(args[0] if args else kwargs[parameter], result)
        return result

    if _REDIRECT in function.__globals__:  # An outer block has done it.
        yield
        return
    function.__globals__[_REDIRECT] = redirect
    function.__code__, function.__wrapped__ = _redirected.__code__, original
    try:
        yield
    finally:
        function.__code__ = original.__code__
        del function.__wrapped__, function.__globals__[_REDIRECT]


def _redirected(*args: Any, **kwargs: Any) -> Any:
    __tracebackhide__ = True
    # In the globals of the function that got this code.
    return globals()["_qomino_redirect"](*args, **kwargs)
