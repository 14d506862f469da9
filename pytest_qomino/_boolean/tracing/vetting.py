"""Find code that could tell a traced number from a plain one, and so could mean something else on it.

A traced number hears of all that is done with it, but for `type`, `id` and `is`. And a library may refuse
it with an error that the function catches. Code that has any of these is not traced.
"""

import builtins
import contextlib
import dis
import functools
import inspect
import itertools
import operator
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import NamedTuple

_TELLING = (type, id, operator.is_, operator.is_not, hasattr, dir, vars, eval, exec)
_SINGLETONS = (None, True, False)
_PLAIN = (int, float, str, type(None))  # They hold no code.
_MAX_OBJECTS = 2000


class _Callee(NamedTuple):
    """Something that may be called, and the object whose method it is, if any."""

    target: object
    owner: object = None


def objection_to(function: object) -> str | None:
    """Return why a function is not safe to trace, by its code and that of all that it can reach by name."""
    waiting = [_Callee(function)]
    seen: set[tuple[int, int]] = set()
    while waiting and len(seen) < _MAX_OBJECTS:
        one, owner = waiting.pop()
        if any(one is telling for telling in _TELLING):
            return f"the function uses {getattr(one, '__name__', one)}()"
        if (id(one), id(owner)) in seen:
            continue
        seen.add((id(one), id(owner)))
        if isinstance(one, FunctionType):
            for code in _with_inner(one.__code__):
                if objection := objection_to_code(code):
                    return objection
            waiting += _callees(one, owner)
        elif isinstance(one, MethodType):
            waiting.append(_Callee(one.__func__, one.__self__))
        elif isinstance(one, functools.partial):
            waiting += map(_Callee, filter(callable, [one.func, *one.args, *one.keywords.values()]))
        else:
            names = ("__init__",) if isinstance(one, type) else ("__wrapped__", "__call__")
            inner = [inspect.getattr_static(one, name, None) for name in names]
            holder = one if owner is None else owner
            waiting += [_Callee(other, holder) for other in inner if isinstance(other, FunctionType)]
    return "the function calls too many others" if waiting else None


@functools.lru_cache(maxsize=1024)
def objection_to_code(code: CodeType) -> str | None:
    """Return why one piece of code is not safe to trace."""
    where = f"{code.co_name}()" if code.co_name.isidentifier() else "the function"
    for before, instruction in itertools.pairwise(dis.get_instructions(code)):
        if instruction.opname == "PUSH_EXC_INFO":
            return f"{where} has a try or a with"
        if instruction.opname == "LOAD_GLOBAL" and instruction.argval == "type":
            return f"{where} uses type()"
        is_singleton = before.opname == "LOAD_CONST" and any(before.argval is one for one in _SINGLETONS)
        if instruction.opname == "IS_OP" and not is_singleton:
            return f"{where} compares with 'is'"
    return None


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


def _callees(function: FunctionType, owner: object) -> list[_Callee]:
    """Return what it may call: what it names, and what those hold as items or as the attributes it reads."""
    named, attributes = _named_by(function)
    waiting = [_Callee(one) for one in (*named, owner)]
    found: dict[tuple[int, int], _Callee] = {}
    holders = set()
    while waiting:
        one, its_owner = callee = waiting.pop()
        if isinstance(one, staticmethod | classmethod):
            waiting.append(_Callee(one.__func__, its_owner))
            continue
        if callable(one):
            is_method = not isinstance(its_owner, ModuleType) and isinstance(one, FunctionType)
            found[id(one), id(its_owner)] = callee if is_method else _Callee(one)
        if id(one) in holders:
            continue
        holders.add(id(one))
        if isinstance(one, dict | list | tuple):
            items = one.values() if isinstance(one, dict) else one
            waiting += [_Callee(item) for item in items if not isinstance(item, _PLAIN)]
        for name in attributes:
            if not isinstance(held := inspect.getattr_static(one, name, None), _PLAIN):
                waiting.append(_Callee(held, one))
    return list(found.values())


def _named_by(function: FunctionType) -> tuple[list[object], list[str]]:
    """Return its defaults, its closure and the globals that it names. And the attributes that it reads."""
    codes = list(_with_inner(function.__code__))
    named: list[object] = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # The cell is empty.
            named.append(cell.cell_contents)
    attributes = []
    for instruction in itertools.chain.from_iterable(map(dis.get_instructions, codes)):
        name = instruction.argval
        if instruction.opname == "LOAD_GLOBAL":
            named.append(function.__globals__.get(name, getattr(builtins, name, None)))
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            attributes.append(name)
    return named, list(dict.fromkeys(attributes))
