"""Tell which classes of a module can gain a method without any code noticing."""

import abc
import sys
from typing import Any

from pytest_qomino._selection.recording.fingerprints import attributes


def own_classes(module: dict[str, Any]) -> list[type]:
    """Return the classes that a module defines, with those that are nested in them."""
    found: list[type] = []
    namespaces = [module]
    for namespace in namespaces:
        for value in list(namespace.values()):
            is_own = issubclass(type(value), type) and attributes(value).get("__module__") == module.get(
                "__name__"
            )
            if is_own and not any(value is known for known in found):
                found.append(value)
                namespaces.append(attributes(value))
    return found


def describe_classes(classes: list[type]) -> dict[str, list[str]]:
    """Return those that no code looks through as they are made, and the libraries of their bases."""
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
