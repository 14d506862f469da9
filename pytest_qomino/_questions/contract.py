"""The contract between expectations and engines. Neither imports the other."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

V = TypeVar("V")
Q = TypeVar("Q", bound="Question[Any]")

PROOF_ALLOWANCE = 20_000.0


class Question(Generic[V]):
    """Something to work out without noise, whose answer is a `V`. Each kind is a frozen dataclass."""

    @property
    def refusal(self) -> str:
        """How the message starts, if every engine declines."""
        return "This check is too large to make exactly"

    @property
    def tries_every_proof(self) -> bool:
        """Whether engines that sample come last, however much the others cost."""
        return False

    @property
    def proof_allowance(self) -> float:
        """Otherwise, how many microseconds more a proof may cost than a few times an answer from samples."""
        return PROOF_ALLOWANCE

    def appeal(self, value: V) -> "Question[V] | None":
        """Return a question whose answer, if an engine has one, overrules `value`."""
        return None

    @cached_property
    def cache(self) -> dict[str, Any]:
        """Where engines keep work between `cost` and `answer`, or for one another."""
        return {}


class Answer(NamedTuple, Generic[V]):
    """What an engine found.

    Attributes:
        method: What `Verdict.method` will say.
        doubt: Empty for a proof. Else what was sampled, as a clause for the verdict's notes.
        cost: What it would cost again, in microseconds. If it is left 0, the planner puts the estimate.
    """

    value: V
    method: str
    doubt: str = ""
    cost: float = 0.0


class Engine(ABC, Generic[Q]):
    """A way to answer questions. `class X(Engine, answers=(...))`, in a module of `_engines/`, registers it.

    To decline, raise `Unfit` with the reason, from either method. An engine may ask the planner in turn.

    Attributes:
        samples: Whether its passes rest on samples. Proofs that cost a little more then go first.
    """

    samples: ClassVar[bool] = False
    questions: ClassVar[tuple[type, ...]] = ()
    registered: ClassVar[list["Engine[Any]"]] = []

    def __init_subclass__(cls, answers: tuple[type, ...] = ()) -> None:
        super().__init_subclass__()
        if answers:
            cls.questions = answers
            Engine.registered.append(cls())

    @abstractmethod
    def cost(self, question: Q) -> float | None:
        """Return about how many microseconds the answer takes if all goes well; None to stay out.

        Every check pays for this call, so go by sizes alone.
        """

    @abstractmethod
    def answer(self, question: Q, budget: float) -> Answer[Any]:
        """Return the answer. `budget` is what the next engine would cost, and infinite if there is none.

        An engine whose cost shows only as it works may raise `OverBudget`. It is asked again, with more.
        """
