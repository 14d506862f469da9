"""Find out on whose behalf something is read: the project's, a library's or the test runner's."""

import functools
import sys
from types import FrameType
from typing import Literal, NamedTuple

Place = tuple[str, int]
"""A path in the project and a line in it."""

RUNNERS = frozenset(
    {"_pytest", "pytest", "pluggy", "xdist", "execnet", "coverage", "pytest_cov", "pytest_timeout"}
    | {"pytest_randomly", "pytest_forked", "pytest_rerunfailures", "__channelexec__"}
    | {"stevedore"}  # It reads what the list of packages covers.
)
_OWN: tuple[str, ...] = ("pytest_qomino._selection", "pytest_qomino._plugin", "pytest_qomino._report")
# Parts of pytest that act for the test that calls them, as the standard library does.
_HELPERS: tuple[str, ...] = ("_pytest._py.", "_pytest.legacypath", "_pytest.pytester")
_HELPERS += ("_pytest.raises", "_pytest.python_api", "_pytest.recwarn")
_HELPERS += (f"{__package__}.events", f"{__package__}.tracers")
_IMPORT_SYSTEM = frozenset({"importlib._bootstrap", "_frozen_importlib"})
_CACHE_TYPE = type(functools.lru_cache(len))
_EXISTENCE_TESTS = frozenset({"genericpath", "glob"})
_MACHINE_PROBES = frozenset({"platform", "ctypes.util", "uuid"})


class Caller(NamedTuple):
    """The nearest code on the stack that is not of the standard library.

    Attributes:
        package: Its top-level package, if it is a library's.
        place: The nearest place in the project on the stack, if there is one.
        is_importing: Whether it is a library that is being imported.
        through: The modules of the standard library that lie between.
        is_cached: Whether a function of the library that lies between has a ``functools`` cache.
        function: The outermost function of the standard library that lies between.
    """

    kind: Literal["project", "library", "runner"]
    package: str = ""
    place: Place | None = None
    is_importing: bool = False
    through: frozenset[str] | set[str] = frozenset()
    is_cached: bool = False
    function: str = ""

    @property
    def is_probing_machine(self) -> bool:
        return not _MACHINE_PROBES.isdisjoint(self.through)

    @property
    def only_tests_existence(self) -> bool:
        """Tell whether the status of a file goes to a function such as ``os.path.exists``."""
        return not _EXISTENCE_TESTS.isdisjoint(self.through)


_RUNNER = Caller("runner")


def find_caller(start: FrameType, paths: dict[str, str], *, through_imports: bool = False) -> Caller:
    """`paths` gives the relative path for the ``__file__`` of each module of the project."""
    through: set[str] = set()
    package, is_importing, is_cached = "", False, False
    outermost: FrameType | None = None
    frame: FrameType | None = start
    while frame is not None:
        name, file = frame.f_globals.get("__name__"), frame.f_globals.get("__file__")
        if isinstance(file, str) and file in paths:
            place = paths[file], frame.f_lineno
            kind: Literal["project", "library"] = "library" if package else "project"
            function = outermost.f_code.co_name if outermost else ""
            return Caller(kind, package, place, is_importing, through, is_cached, function)
        if not isinstance(name, str) or (name == "__main__" and file is None):
            if not package:  # A doctest, or a string that was evaluated, such as the condition of a skip.
                return Caller("project", through=through)
        elif name in _IMPORT_SYSTEM or name.startswith("importlib.metadata"):
            if not package and not through_imports:
                return _RUNNER
            is_importing = bool(package)
        elif not name.startswith(_HELPERS):
            top = name.partition(".")[0]
            if top in RUNNERS or name.startswith(_OWN):
                if not package:
                    return _RUNNER
                break
            if not package and top in sys.stdlib_module_names:
                through.add(name)
                outermost = frame
            else:
                package = package or top
                is_cached |= type(frame.f_globals.get(frame.f_code.co_name)) is _CACHE_TYPE
        frame = frame.f_back
    # With nothing but the standard library on the stack, this is a thread that some test gave work to.
    return Caller("library" if package else "project", package, None, is_importing, through, is_cached)
