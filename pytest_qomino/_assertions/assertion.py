"""The contract of a kind of expectation. Nothing outside a kind's own file knows of that kind."""

import copy
import functools
import importlib
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self

from pytest_qomino._assertions.case import Case
from pytest_qomino._circuits.program import Program
from pytest_qomino._core.errors import UsageError, shown
from pytest_qomino._core.scope import Scope
from pytest_qomino._core.settings import NAMES, Settings
from pytest_qomino._devices.providers.estimates import Estimate
from pytest_qomino._diagnosis.target_outputs import TargetOutputs
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._questions.agreement import Comparing
from pytest_qomino._questions.contract import Question
from pytest_qomino._questions.planner import ask

_KINDS: dict[type, type["Assertion"]] = {}
# A kind with a class of ours is registered by the time anyone holds one. These judge other people's classes.
_KINDS_WITHOUT_A_CLASS = ("state", "density_matrix")

ABOUT_SHOTS = tuple(set(NAMES) - {"exact", "min_fidelity", "atol", "global_phase", "seed", "on_noise"})
"""The `idle_settings` of a comparison that never meets a device."""


class Assertion(ABC):
    """An expectation, read once and placed on one program. `class X(Assertion, kind=Public)` registers it.

    Attributes:
        idle_settings: Those that cannot affect this kind. Without "shots" it has no `noisy` check.
        takes_unbound: Whether parameters may be left without values. `case.binding` then fills them.
        takes_opaque: Whether the circuit may hold gates with no definition. No engine takes those.
        takes_qubits_and_clbits: Whether it describes both at once, so that the user may name both.
        can_be_selected: Whether `PostSelected` may hold it. Its questions must then be about `case.run`.
    """

    idle_settings: tuple[str, ...] = ()
    takes_unbound: ClassVar[bool] = False
    takes_opaque: ClassVar[bool] = False
    takes_qubits_and_clbits: ClassVar[bool] = False
    can_be_selected: ClassVar[bool] = False

    def __init_subclass__(cls, kind: type | None = None) -> None:
        if kind is not None:
            _KINDS[kind] = cls

    def __init__(self, expected: object, case: Case) -> None:
        self.case, self.settings = case, case.settings
        self.read(expected)
        self.place()

    @staticmethod
    def kind_of(expected: object) -> type["Assertion"]:
        """Return the class that judges `expected`."""
        _register_kinds_without_a_class()
        return next(_KINDS[kind] for kind in type(expected).__mro__ if kind in _KINDS)

    @classmethod
    def idle_for(cls, expected: Any) -> tuple[str, ...]:
        """Return `idle_settings`, for a kind in which they depend on what is expected."""
        return cls.idle_settings

    @classmethod
    def for_one_call(cls, expected: Any, scope: Scope) -> Any:
        """Return `expected` with what it needs of the test. A call asks once, on however many devices."""
        return expected

    def settled(self) -> Self:
        """Return the assertion to judge. Where parameters are unbound, it has values that fail if any do."""
        return self

    def on(self, program: Program) -> Self:
        """Return this assertion about another program with as many qubits."""
        other = copy.copy(self)
        other.case = replace(self.case, program=program)
        other.place()
        return other

    @abstractmethod
    def read(self, expected: Any) -> None:
        """Read what the user gave, or raise `UsageError`."""

    def place(self) -> None:  # noqa: B027
        """Work out what depends on the program's layout and measurements."""

    def question(self) -> Question[Any]:
        """Return what must be worked out to judge the program without noise."""
        raise NotImplementedError

    def worded(self, value: Any) -> Result:
        """Return the result, from the value of the answer to `question`."""
        raise NotImplementedError

    def exact(self) -> Result:
        """Check without noise, or raise `LimitError`. A kind with no question, or several, has its own."""
        answer = ask(self.question())
        return self.worded(answer.value).resting_on(answer)

    def against_gates(self) -> Comparing | None:
        """Return the program's comparison with gates that the user gave. Suspects are where they differ."""
        return None

    def target_outputs(self) -> TargetOutputs | None:
        """Return what is wanted of a narrow program, as arrays. The search for suspects is faster with it."""
        return None

    @property
    def is_one_of_many(self) -> bool:
        """Whether `exact` judges at one set of values, and the check takes others too."""
        return False

    def noisy(self, runner: Runner) -> Result:
        """Check from shots."""
        raise NotImplementedError

    @classmethod
    def on_counts(cls, expected: Any, counts: object, settings: Settings) -> Result:
        """Check counts that the user gave in place of a circuit."""
        raise UsageError(
            f"Counts can be checked against Distribution(...), MostLikely(...) or Expectation(...), not "
            f"{shown(expected)}. For any other expectation give the circuit."
        )

    @classmethod
    def on_estimate(cls, expected: Any, estimate: Estimate, settings: Settings) -> Result:
        """Check a mean that the user gave in place of a circuit."""
        raise UsageError(
            f"A mean can be checked against Expectation(...), not {shown(expected)}. For any other"
            " expectation give the circuit."
        )

    def _refuse_initial(self, expected: object) -> None:
        if self.case.initial is not None:
            kind = type(expected).__name__
            raise UsageError(
                f"{kind} chooses the inputs itself. Leave initial out, or expect a state instead."
            )


@functools.cache
def _register_kinds_without_a_class() -> None:
    for module in _KINDS_WITHOUT_A_CLASS:
        importlib.import_module(f"pytest_qomino._expectations.{module}")
