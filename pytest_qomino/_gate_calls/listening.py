"""Wrap the methods of Qiskit's circuits, DAGs, passes and pubs, for as long as someone listens."""

import contextlib
import functools
import itertools
import sys
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from types import CodeType, FrameType, GetSetDescriptorType
from typing import Any

from qiskit.circuit import QuantumCircuit
from qiskit.dagcircuit import DAGCircuit
from qiskit.passmanager import GenericPass
from qiskit.primitives import BaseEstimatorV2, BaseSamplerV2
from qiskit.primitives.containers.estimator_pub import EstimatorPub
from qiskit.primitives.containers.sampler_pub import SamplerPub

from pytest_qomino._circuits.private import APPEND_METHOD
from pytest_qomino._gate_calls.call import CircuitCall, HeardCall, Site, parameters_of
from pytest_qomino._gate_calls.qiskit_internals import APPEND_NODE_METHOD

# fmt: off
GATES = frozenset({
    "ccx", "ccz", "ch", "cp", "crx", "cry", "crz", "cs", "csdg", "cswap", "csx", "cu", "cx", "cy", "cz",
    "dcx", "ecr", "h", "id", "iswap", "mcp", "mcrx", "mcry", "mcrz", "mcx", "ms", "p", "pauli", "r", "rcccx",
    "rccx", "rv", "rx", "rxx", "ry", "ryy", "rz", "rzx", "rzz", "s", "sdg", "swap", "sx", "sxdg", "t", "tdg",
    "u", "unitary", "x", "y", "z",
})
ADDING = GATES | {
    "append", APPEND_METHOD, "compose", "__and__", "__iand__",
    "initialize", "prepare_state", "measure", "measure_active", "measure_all", "reset", "store",
    "barrier", "delay",
    "box", "break_loop", "continue_loop", "for_loop", "if_else", "if_test", "switch", "while_loop",
}
DAG_EDITS = frozenset(f"dag.{name}" for name in (
    "apply_operation_back", "apply_operation_front", APPEND_NODE_METHOD, "compose",
    "substitute_node", "substitute_node_with_dag", "replace_block_with_op", "swap_nodes", "global_phase",
    "remove_op_node", "remove_all_ops_named", "remove_ancestors_of", "remove_descendants_of",
    "remove_nonancestors_of", "remove_nondescendants_of",
))
# fmt: on
PUBS = frozenset({"sampler.coerce", "estimator.coerce"})
"""Every primitive reads each pub through one of these. The site is that of the call of its ``run``."""
_OWNERS: dict[str, type] = {"": QuantumCircuit, "dag": DAGCircuit, "pass": GenericPass}
_OWNERS |= {"sampler": SamplerPub, "estimator": EstimatorPub}


@dataclass(frozen=True, eq=False)
class _Listener:
    on_call: Callable[[Any], None]
    is_own: Callable[[str], bool]
    methods: frozenset[str]


_listeners: list[_Listener] = []
_originals: dict[str, Any] = {}


@contextlib.contextmanager
def listening(
    on_call: Callable[[Any], None], is_own: Callable[[str], bool], methods: Collection[str] = ADDING
) -> Iterator[None]:
    """Hand `on_call` each call of `methods` that is made straight from a file for which `is_own` holds.

    The calls that Qiskit makes in turn are part of that one call. `is_own` is asked once for each file.
    `methods` may name others of `QuantumCircuit`, such as ``inverse``: all of a new circuit counts as added.
    Those come as a `CircuitCall`. The method of another class has a prefix, and comes as a plain `HeardCall`.
    The listener that came last is the first to get a call.
    """
    listener = _Listener(on_call, functools.cache(is_own), frozenset(methods))
    _listeners.append(listener)
    for name in listener.methods - _originals.keys():
        owner, attribute = _place(name)
        if attribute in vars(owner):  # Some came after the oldest Qiskit that we admit.
            _originals[name] = vars(owner)[attribute]
            setattr(owner, attribute, _stand_in(name, _originals[name]))
    try:
        yield
    finally:
        _listeners.remove(listener)
        for name in set(_originals).difference(*(each.methods for each in _listeners)):
            setattr(*_place(name), _originals.pop(name))


def name_in_source(method: str) -> str:
    return "run" if method in PUBS else method.rpartition(".")[2]


def parameter_names(method: str) -> list[str]:
    return list(parameters_of(getattr(*_place(method))))


def _place(name: str) -> tuple[type, str]:
    prefix, _, attribute = name.rpartition(".")
    return _OWNERS[prefix], attribute


def _stand_in(name: str, original: Any) -> Any:
    if isinstance(original, classmethod):
        return classmethod(_wrapped(name, original.__func__))
    if not isinstance(original, GetSetDescriptorType):
        return _wrapped(name, original)

    def assign(self: object, value: object) -> None:
        __tracebackhide__ = True
        original.__set__(self, value)

    return property(original.__get__, _wrapped(name, assign), doc=original.__doc__)


def _wrapped(name: str, original: Callable[..., Any]) -> Callable[..., Any]:
    kind = HeardCall if "." in name else CircuitCall

    @functools.wraps(original)
    def method(self: object, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        caller = _caller_of_run(sys._getframe(1)) if name in PUBS else sys._getframe(1)
        if caller is None:
            return original(self, *args, **kwargs)
        file = caller.f_code.co_filename
        waiting = [each.on_call for each in _listeners if name in each.methods and each.is_own(file)]
        if not waiting:
            return original(self, *args, **kwargs)
        call = kind(_site(file, caller.f_code, caller.f_lasti), name, self, args, kwargs, original, waiting)
        call.run()
        return call.result

    return method


def _caller_of_run(frame: FrameType) -> FrameType | None:
    if frame.f_code.co_name in ("<listcomp>", "<genexpr>") and frame.f_back:
        frame = frame.f_back
    is_run = frame.f_code.co_name == "run"
    is_primitive = is_run and issubclass(type(frame.f_locals.get("self")), (BaseSamplerV2, BaseEstimatorV2))
    return frame.f_back if is_primitive else None


@functools.cache
def _site(file: str, code: CodeType, offset: int) -> Site:
    """`file` is a part of the key, since equal code in two files compares as equal."""
    line, end_line, column, end_column = next(itertools.islice(code.co_positions(), offset // 2, None))
    return Site(file, line or code.co_firstlineno, column or 0, (end_line or 0, end_column or 0))
