"""Sum up an object's content, without running the project's code and without keeping the object alive.

Python's pickler does the walk, since it is fast. Its output is only hashed, and is never loaded.
"""

import datetime
import functools
import itertools
import logging
import sys
import types
import warnings
import weakref
from _pickle import Pickler
from collections import deque
from collections.abc import Callable
from pathlib import PurePath
from typing import Any, NamedTuple

from pytest_qomino._selection.search_path import is_library
from pytest_qomino._selection.unmocked import gc, hashlib, os

CACHE_TYPE = type(functools.lru_cache(len))
ATOMS = frozenset({str, int, float, complex, bool, bytes, type(None)})
identity = object.__hash__
"""Like ``id``, which raises an audit event and so would call our own hook each time."""

_MAX_BYTES, _MAX_OBJECTS = 8 << 20, 10_000
_NO_BYTES = hashlib.sha1(usedforsecurity=False)
_CONTAINERS = (list, set, dict, bytearray)
_METHODS = (types.MethodDescriptorType, types.WrapperDescriptorType, types.ClassMethodDescriptorType)
_CODE = (type, types.ModuleType, types.CodeType, types.GetSetDescriptorType, types.MemberDescriptorType)
_STATELESS = (*_CODE, *_METHODS, types.GenericAlias, types.UnionType, types.TracebackType, weakref.ref)
_STATELESS_NAMES = frozenset({"lock", "RLock", "ufunc", "_ArrayFunctionDispatcher", "_tuplegetter"})
_STATELESS_NAMES |= {"ellipsis", "NotImplementedType", "Struct", "cython_function_or_method"}
_STATELESS_NAMES |= {
    "aer_controller_execute",
    "BlockValuesRefs",
}  # Parts of Aer's simulator and of a DataFrame.
# These keep books of their own, which change with every test and mean nothing to the next.
_STATELESS_PACKAGES = frozenset(
    {"_pytest", "pytest", "pluggy", "hypothesis", "logging", "typing", "re", "_abc"}
    | {"antlr4"}  # The parser of OpenQASM 3 remembers predictions, which change no result.
)
_STATELESS_MODULES = ("pytest_qomino._selection", "pytest_qomino._plugin", "qiskit.utils.lazy_tester")
_SEEN_BY_GC: tuple[type, ...] = (
    object,
    list,
    set,
    frozenset,
    tuple,
    deque,
    property,
    staticmethod,
    classmethod,
    types.CellType,
)
_SEEN_BY_GC += (types.MethodType, types.MappingProxyType, types.BuiltinFunctionType, types.SimpleNamespace)
_SEEN_BY_GC += (type({}.keys()), type({}.values()), type({}.items()))
LABELS = frozenset({"pytestmark", "pytest_impl", "__isabstractmethod__", "__override__", "__final__"})
_TIMES = (datetime.datetime, datetime.date, datetime.timedelta)
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8

Reader = Callable[[Any], Any]
_readers: weakref.WeakKeyDictionary[type, Reader | None] = weakref.WeakKeyDictionary()


class Fingerprint(NamedTuple):
    """An object as it was at one time.

    Attributes:
        digests: One for the content, or one for each entry of a cache. None if the object cannot be looked
            into, because it is too large or native code hides a part of it.
        objects: The identities of the mutable objects in it.
    """

    digests: frozenset[str] | None
    objects: frozenset[int] = frozenset()


def fingerprint(value: Any, *, max_objects: int = _MAX_OBJECTS, max_bytes: int = _MAX_BYTES) -> Fingerprint:
    if type(value) in ATOMS:
        text = value.hex() if type(value) is float else f"{type(value).__name__} {hash(value)} {value == -1}"
        return Fingerprint(frozenset([text]))
    walker = _Walker(max_objects, max_bytes)
    try:
        entries = gc.get_referents(value) if type(value) is CACHE_TYPE else [value]
        if type(value) is CACHE_TYPE and value.cache_parameters()["maxsize"] is None:
            entries = [item for table in entries if type(table) is dict for item in table.items()]
        return Fingerprint(frozenset(map(walker.digest, entries)), frozenset(walker.objects))
    except Exception:
        return Fingerprint(None, frozenset({identity(value), *walker.objects}))


def folder_fingerprint(path: str) -> Fingerprint:
    """Sum up a temporary file or folder by names, sizes and times, which native code changes too."""
    files = [path]
    for folder, _, names in os.walk(path):
        files += (os.path.join(folder, name) for name in names)
        if len(files) > _MAX_OBJECTS:
            return Fingerprint(None)
    statuses = {file: os.lstat(file) for file in files if os.path.lexists(file)}
    return Fingerprint(frozenset(f"{file} {s.st_size} {s.st_mtime_ns}" for file, s in statuses.items()))


def is_code(value: Any) -> bool:
    """Tell a module, a class or a function that can keep nothing from a value that can."""
    cls = type(value)
    if _is_library_function(value):
        return True
    if cls is types.FunctionType:
        defaults = (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
        has_closure = value.__code__.co_freevars not in ((), ("__class__",))
        has_attributes = not LABELS.issuperset(value.__dict__)
        return not has_closure and not has_attributes and all(map(_is_constant, defaults))
    if cls is property:
        return is_code(value.fget)
    if cls is staticmethod or cls is classmethod:
        return is_code(value.__func__)
    return issubclass(cls, _CODE)


def _is_constant(value: Any) -> bool:
    if type(value) is types.BuiltinFunctionType:
        return type(value.__self__) is types.ModuleType
    return type(value) in ATOMS or type(value) in (object, types.WrapperDescriptorType) or is_code(value)


def _is_library_function(value: Any) -> bool:
    """What a library's own function keeps is that library's business."""
    if type(value) not in (types.FunctionType, CACHE_TYPE):
        return False
    module = attributes(sys.modules.get(getattr(value, "__module__", "")))
    return module.get(getattr(value, "__name__", "")) is value and is_library(str(module.get("__file__")))


def attributes(value: Any) -> dict[str, Any]:
    """Return the dictionary itself that holds an object's attributes, or an empty one."""
    if issubclass(type(value), type):
        return gc.get_referents(type.__dict__["__dict__"].__get__(value))[0]
    try:
        found = object.__getattribute__(value, "__dict__")
    except (AttributeError, TypeError):
        return {}
    return found if type(found) is dict else {}


class _Opaque(Exception):
    """The object cannot be looked into."""


class _Hasher:
    """The file to which the pickler writes."""

    def __init__(self, max_bytes: int) -> None:
        self._num_left, self.hash = max_bytes, _NO_BYTES

    def write(self, data: Any) -> None:
        self._num_left -= memoryview(data).nbytes
        if self._num_left < 0:
            raise _Opaque
        self.hash.update(data)


class _Walker(Pickler):
    def __init__(self, max_objects: int, max_bytes: int) -> None:
        self.objects: set[int] = set()
        self._num_left = max_objects
        self._hasher = _Hasher(max_bytes)
        super().__init__(self._hasher, protocol=4)

    def digest(self, value: Any) -> str:
        self._hasher.hash = _NO_BYTES.copy()
        self.dump(value)
        self.objects.update(key for key, (_, seen) in self.memo.copy().items() if type(seen) in _CONTAINERS)
        self.clear_memo()
        return self._hasher.hash.hexdigest()[:16]

    def reducer_override(self, value: Any) -> Any:
        """The pickler calls this for all but Python's own containers, numbers and strings."""
        if value is tuple:
            return NotImplemented
        self._num_left -= 1
        if self._num_left < 0:
            raise _Opaque
        cls = type(value)
        try:
            read = _readers[cls]
        except KeyError:
            read = _readers[cls] = _reader(cls)
        if read is None or _is_library_function(value):
            has_name = issubclass(cls, type) or cls is types.FunctionType
            return tuple, (value.__name__ if has_name else cls.__name__,)
        if cls is not types.FunctionType:
            self.objects.add(id(value))
        # As the state, the content is written after the object is known, so it may refer back to it.
        return tuple, (cls.__name__,), (read(value),)


def is_stateless(cls: type) -> bool:
    """Tell whether such objects hold nothing that one test could leave for another."""
    module = str(cls.__module__)
    if module.partition(".")[0] in _STATELESS_PACKAGES and cls.__name__ != "Stash":
        return not issubclass(cls, logging.Logger)
    return (
        issubclass(cls, _STATELESS)
        or cls.__name__ in _STATELESS_NAMES
        or module.startswith(_STATELESS_MODULES)
    )


def _reader(cls: type) -> Reader | None:
    """Return what gives the content of such objects, or None if they have none."""
    if issubclass(cls, logging.Logger):
        return lambda log: (log.name, log.level, log.disabled, log.propagate, len(log.filters))
    if issubclass(cls, PurePath):  # It keeps its text and its hash once they are asked for.
        return lambda path: tuple(getattr(path, "_raw_paths", None) or path.parts)
    if is_stateless(cls):
        return None
    if cls is types.FunctionType:
        return _function_content
    if cls in _TIMES:
        return cls.__reduce__
    if cls is itertools.count:  # From Python 3.14 on, only its text shows where it stands.
        return repr
    if cls is CACHE_TYPE:  # A hit changes the order of its entries.
        return lambda cache: tuple(sorted(gc.get_referents(cache), key=identity))
    if issubclass(cls, dict):
        return lambda mapping: (tuple(dict.items(mapping)), _python_content(mapping))
    native = next(filter(_is_native, cls.__mro__))
    if native in _SEEN_BY_GC:
        return _python_content
    return functools.partial(_native_content, cls.__mro__.index(native))


def _is_native(cls: type) -> bool:
    if cls.__flags__ & _IMMUTABLE_TYPE or not cls.__flags__ & _HEAP_TYPE:
        return True
    members = vars(cls)
    has_methods = any(type(each) in _METHODS and each.__objclass__ is cls for each in members.values())
    has_methods |= any(type(each).__name__ == "instancemethod" for each in members.values())  # pybind11
    return has_methods or type(members.get("__new__")) is types.BuiltinFunctionType


def _function_content(function: types.FunctionType) -> Any:
    held = (function.__defaults__, function.__kwdefaults__, function.__closure__, function.__dict__)
    return function.__qualname__, function.__code__.co_firstlineno, held


def _python_content(value: Any) -> Any:
    own = attributes(
        value
    )  # First, since what the garbage collector lists depends on whether this was asked for.
    return own or None, tuple(gc.get_referents(value))


def _native_content(position: int, value: Any) -> Any:
    """Ask the class at this position among the bases, so that no override in the project runs."""
    native: Any = type(value).__mro__[position]
    own = attributes(value) or None
    if native.__name__ == "ndarray":
        array = native.view(value, native)
        if array.nbytes > _MAX_BYTES:
            raise _Opaque
        content = array.tolist() if array.dtype.hasobject else array.tobytes()
        return array.shape, array.dtype.str, content, own
    if native.__name__ == "RandomState" and value is sys.modules["numpy.random"].random.__self__:
        return None  # SciPy's distributions hold NumPy's global generator, which is mere chance.
    if native.__module__ == "_random":  # Python's global generator is chance too.
        is_global = value is attributes(sys.modules.get("random")).get("_inst")
        return None if is_global else (native.getstate(value), own)
    if native.__name__ == "ContextVar":
        return value.get(None)
    found: list[Any] = []
    for name in ("__getnewargs__", "__getstate__", "__reduce__"):
        method: Any = getattr(native, name, None)
        if method is not getattr(object, name, None) and not (found and name == "__reduce__"):
            with warnings.catch_warnings(action="ignore"):
                found.append(method(value))
    if not found:
        raise _Opaque
    if type(found[0]) is tuple and len(found[0]) > 3:  # A reduction gives its items as new iterators.
        found[0] = tuple(tuple(each) if hasattr(type(each), "__next__") else each for each in found[0])
    return tuple(found), own
