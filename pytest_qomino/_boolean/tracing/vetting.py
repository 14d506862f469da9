"""Find code that could tell a traced number from a plain one, and so could mean something else on it.

A traced number hears of all that is done with it, but for `type`, `id` and `is`. And a library may refuse
it with an error that the function catches. Code that has any of these is not traced.
"""

import builtins
import contextlib
import dis
import functools
import itertools
import operator
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType, ModuleType

_TELLING = (type, id, operator.is_, operator.is_not, hasattr, dir, vars, eval, exec)
_SINGLETONS = (None, True, False)
_MAX_OBJECTS = 2000


def objection_to(function: object) -> str | None:
    """Return why a function is not safe to trace, by its code and that of the functions that it names."""
    waiting = [function]
    seen: set[int] = set()
    while waiting and len(seen) < _MAX_OBJECTS:
        one = waiting.pop()
        if any(one is telling for telling in _TELLING):
            return f"the function uses {getattr(one, '__name__', one)}()"
        if id(one) in seen or not callable(one):
            continue
        seen.add(id(one))
        if isinstance(one, FunctionType):
            for code in _with_inner(one.__code__):
                if objection := objection_to_code(code):
                    return objection
            waiting += _named_by(one)
        elif isinstance(one, MethodType):
            waiting.append(one.__func__)
        elif isinstance(one, functools.partial):
            waiting += [one.func, *one.args, *one.keywords.values()]
        elif not isinstance(one, type):
            inner = (getattr(one, "__wrapped__", None), vars(type(one)).get("__call__"))
            waiting += [other for other in inner if isinstance(other, FunctionType)]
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


def _named_by(function: FunctionType) -> list[object]:
    """Return its defaults, its closure, the globals that it names, and what it names in those modules."""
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
    for module in [one for one in named if isinstance(one, ModuleType)]:
        named += [vars(module).get(name) for name in attributes]
    return named
