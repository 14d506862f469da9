"""Problems and solvers by name, including those that other installed packages offer."""

from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Generic, TypeVar

from isingcore.internal.errors import UsageError, unknown

T = TypeVar("T")
C = TypeVar("C", bound=type)


def name_key(name: str) -> str:
    """Names match whatever their case, and a hyphen is an underscore."""
    return name.casefold().replace("-", "_")


class Registry(Generic[T]):
    """Classes by name. An entry point names a module that registers the name when it is imported."""

    def __init__(self, kind: str, bases: tuple[type, ...]) -> None:
        self._kind, self._bases = kind, bases
        self._classes: dict[str, tuple[str, Any]] = {}

    def register(self, name: str) -> Callable[[C], C]:
        if not isinstance(name, str) or not name:
            raise UsageError(
                f'Give the {self._kind} a name, as in @register_{self._kind}("Mine"), not {name!r}.'
            )

        def decorate(cls: C) -> C:
            if not (isinstance(cls, type) and issubclass(cls, self._bases)):
                bases = " or ".join(base.__name__ for base in self._bases)
                raise UsageError(f"The {self._kind} {name!r} must be a subclass of {bases}.")
            _, owner = self._classes.get(name_key(name), (name, cls))
            # The same class may come again when a notebook cell or a module is run twice.
            if (owner.__module__, owner.__qualname__) != (cls.__module__, cls.__qualname__):
                raise UsageError(
                    f"The {self._kind} name {name!r} is taken by {owner.__module__}.{owner.__qualname__}. "
                    "Choose another."
                )
            cls.name = name  # type: ignore[attr-defined]
            self._classes[name_key(name)] = name, cls
            return cls

        return decorate

    def get(self, name: str) -> type[T]:
        key = name_key(str(name))
        if key not in self._classes and (entry := self._offered().get(key)):
            try:
                entry.load()
            except ImportError as error:
                raise UsageError(
                    f"The {self._kind} {name!r} comes from {entry.value}, which cannot be imported: {error}. "
                    "Reinstall its package."
                ) from error
            if key not in self._classes:
                raise UsageError(f"{entry.value} offers the {self._kind} {name!r} but does not register it.")
        if key not in self._classes:
            raise unknown(self._kind, name, self.names())
        return self._classes[key][1]

    def names(self) -> list[str]:
        offered = {key: entry.name for key, entry in self._offered().items()}
        return sorted((offered | {key: name for key, (name, _) in self._classes.items()}).values())

    def _offered(self) -> dict[str, EntryPoint]:
        return {name_key(entry.name): entry for entry in entry_points(group=f"isingcore.{self._kind}s")}
