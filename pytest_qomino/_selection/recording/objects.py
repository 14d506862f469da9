"""Look inside objects without running any of their code."""

import abc
import collections
import functools
import gc
import io
import itertools
import sys
import types
import weakref
import zlib
from collections.abc import Callable, Container
from typing import Any, NamedTuple

CACHE_TYPE = type(functools.lru_cache(len))
MAX_ENTRIES = 50_000
"""Of a larger container, only the length is watched."""
identity = object.__hash__
"""Like ``id``, which raises an audit event and so would call our own hook each time."""

_MAX_BYTES = 1 << 16
_CONTAINERS = (dict, list, set, collections.deque, tuple, frozenset)
_DESCRIPTORS = (property, staticmethod, classmethod, functools.cached_property, functools.partialmethod)
_FIXED = (tuple, frozenset, property, staticmethod, classmethod, types.MethodType, types.MappingProxyType)
_CLOSED: tuple[type, ...] = (type, types.ModuleType, types.CodeType, types.FrameType, types.TracebackType)
_CLOSED += (types.BuiltinFunctionType, types.GetSetDescriptorType, types.MemberDescriptorType, weakref.ref)
_CLOSED += (types.CoroutineType, types.GenericAlias, types.UnionType, BaseException)
_CLOSED_PACKAGES = frozenset(
    {
        "_pytest",
        "pytest",
        "pluggy",
        "logging",
        "typing",
        "re",
        "_abc",
        "_io",
        "hypothesis",
        "__future__",
        "os",
    }
)
_IMMUTABLE, _HAS_GC = 1 << 8, 1 << 14  # Flags of a type. One that is written in C is immutable.


class Kind(NamedTuple):
    """How the objects of one type are read.

    Attributes:
        is_library: Whether the type is neither the project's nor one of Python's containers or wrappers.
        has_items: Whether they hold anything outside their ``__dict__``.
        summary: For those whose content the garbage collector cannot see, a value that changes with it.
    """

    is_library: bool
    has_dict: bool
    has_items: bool
    is_fixed: bool
    summary: Callable[[Any], object] | None


def kind_of(cls: type, project: Container[str]) -> Kind | None:
    """Return None if objects of this type keep nothing for a test. `project` names its modules."""
    if issubclass(cls, _CLOSED):
        return None
    bases = cls.__mro__
    names = {f"{_package(base)}.{base.__name__}" for base in bases}
    is_ours = any(base.__module__ in project for base in bases if _package(base))
    summary = next((_SUMMARIES[name] for name in names if name in _SUMMARIES), None)
    if not (is_ours or summary) and _package(cls) in _CLOSED_PACKAGES:
        return None
    if str(cls.__module__).startswith(("pytest_qomino._selection", "pytest_qomino._plugin")):
        return None
    if summary is _checksum or not cls.__flags__ & _HAS_GC:
        return Kind(False, False, False, True, summary) if summary else None
    has_dict = bool(cls.__dictoffset__)
    is_native = any(base.__flags__ & _IMMUTABLE or vars(base).get("__slots__") for base in bases[:-1])
    is_plain = cls in (*_CONTAINERS, *_DESCRIPTORS, *_FIXED, CACHE_TYPE, functools.partial, types.CellType)
    is_library = not (is_ours or is_plain or _package(cls) in ("collections", "types"))
    has_items = is_native or not has_dict or cls in (CACHE_TYPE, functools.partial)
    is_fixed = issubclass(cls, _FIXED)
    return Kind(is_library, has_dict, has_items, is_fixed, summary)


def namespace(value: Any) -> dict[str, Any]:
    """Return the dictionary itself that holds an object's attributes."""
    if issubclass(type(value), type):
        return gc.get_referents(type.__dict__["__dict__"].__get__(value))[0]
    try:
        found = object.__getattribute__(value, "__dict__")
    except (AttributeError, TypeError):
        return {}
    return found if type(found) is dict else {}


def size(value: Any) -> int:
    return next((base.__len__(value) for base in _CONTAINERS if issubclass(type(value), base)), 0)


def gates_in(circuit: Any) -> list[Any]:
    """Return the Python objects in a circuit, which Qiskit holds where the garbage collector cannot see."""
    instructions = itertools.islice(_instructions(circuit), MAX_ENTRIES)
    return [instruction.operation for instruction in instructions if not instruction.is_standard_gate()]


def is_circuit(kind: Kind) -> bool:
    return kind.summary is _circuit_size


def is_function_like(value: object) -> bool:
    return callable(value) or issubclass(type(value), _DESCRIPTORS)


def describe_classes(module: dict[str, Any]) -> dict[str, list[str]]:
    """Return a module's classes that no code looks through as they are made, and their libraries."""
    classes = [value for value in list(module.values()) if issubclass(type(value), type)]
    classes = [cls for cls in classes if namespace(cls).get("__module__") == module.get("__name__")]
    return {
        "classes": sorted({cls.__qualname__ for cls in classes if _is_ordinary(cls)}),
        "libraries": sorted({_package(base) for cls in classes for base in cls.__mro__}),
    }


def _is_ordinary(cls: type) -> bool:
    metaclasses = (meta for meta in type.mro(type(cls)) if meta not in (type, abc.ABCMeta, object))
    bases = (base for base in cls.__mro__[1:] if _package(base) not in sys.stdlib_module_names)
    return not (
        issubclass(cls, tuple)
        or any(vars(meta).keys() & {"__new__", "__init__", "__prepare__"} for meta in metaclasses)
        or any("__init_subclass__" in vars(base) for base in bases)
    )


def _package(cls: type) -> str:
    module = getattr(cls, "__module__", "")
    return module.partition(".")[0] if isinstance(module, str) else ""


def _instructions(circuit: Any) -> Any:
    # The public `data` would make a blueprint circuit build itself.
    return namespace(circuit).get("_data") or ()


def _circuit_size(circuit: Any) -> tuple[int, int]:
    data = _instructions(circuit)
    return len(data), data.num_parameters() if data else 0


def _checksum(array: Any) -> int:
    try:
        with memoryview(array) as view:
            return (
                zlib.crc32(view if view.c_contiguous else view.tobytes()) if view.nbytes <= _MAX_BYTES else 0
            )
    except (ValueError, TypeError, BufferError):  # A type of element that has no format.
        return 0


def _position(stream: Any) -> int:
    try:
        return (io.StringIO if isinstance(stream, io.StringIO) else io.BytesIO).tell(stream)
    except ValueError:  # It is closed.
        return -1


_SUMMARIES: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(("numpy.ndarray", "builtins.bytearray", "array.array"), _checksum),
    **dict.fromkeys(("_io.StringIO", "_io.BytesIO"), _position),
    **dict.fromkeys(("stim.Circuit", "stim.DetectorErrorModel"), len),
    "qiskit.QuantumCircuit": _circuit_size,
    "qiskit.DAGCircuit": lambda dag: (dag.width(), dag.node_counter),
    "_contextvars.ContextVar": lambda variable: identity(variable.get(None)),
}
