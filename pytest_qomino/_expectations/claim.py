"""What every kind of expectation provides, and the circuit that it is about."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from qiskit import QuantumCircuit

from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import Program
from pytest_qomino._circuits.wiring import links_of
from pytest_qomino._core.errors import UsageError
from pytest_qomino._core.settings import Settings
from pytest_qomino._exact.mixture import Branch, exactly, run
from pytest_qomino._exact.simulator import Simulator
from pytest_qomino._exact.steps import Step, steps_of
from pytest_qomino._oracles.bench import Bench, Finding
from pytest_qomino._states.inverses import Inverse, invert
from pytest_qomino._states.parties import PAPER_TOLERANCE
from pytest_qomino._states.reading import read_initial
from pytest_qomino._states.state import Placed, State

T = TypeVar("T")


class Subject:
    """A program with the `initial`, `qubits` and `parameters` of one check."""

    def __init__(self, program: Program, initial: Any, qubits: Any, binding: Binding) -> None:
        self.program = program
        self.binding = binding
        self.has_initial = initial is not None
        self.initial = read_initial(initial, program, binding)
        self.qubits = None if qubits is None else program.qubits(qubits, "qubits")
        if self.qubits == ():
            raise UsageError("qubits is empty, so nothing would be checked. Name a qubit, or leave it out.")

    @cached_property
    def steps(self) -> list[Step]:
        """The program, for a simulator."""
        return steps_of(self.program.body)

    def simulate(
        self,
        task: Callable[[list[Branch]], T],
        wires: Collection[int],
        *,
        initial: State | None = None,
        later_steps: Sequence[Step] = (),
        kept_clbits: Collection[int] = (),
    ) -> T:
        """Return what `task` makes of the branches at the program's end. It may touch `wires` too."""
        start = Placed(self.initial if initial is None else initial, self.program.inputs)

        def whole(simulator: Simulator) -> T:
            start.prepare(simulator)
            return task(run(self.steps, simulator, kept_clbits))

        return exactly(whole, [*start.steps, *self.steps, *later_steps], {*start.busy_wires, *wires})

    def preparation(self, settings: Settings, initial: State | None = None) -> QuantumCircuit | None:
        """Return V, the circuit that prepares the input; None for zeros."""
        if initial is None and not self.has_initial:
            return None
        return self.inverse(initial or self.initial, self.program.inputs, settings).preparation()

    def inverse(self, state: State, wires: Sequence[int], settings: Settings) -> Inverse:
        """Return W for `state` on `wires`."""
        # A product typed to a few digits should still split, as far as `min_fidelity` lets it.
        slack = min(1e-6, 1 - settings.min_fidelity) / state.width
        tolerance = PAPER_TOLERANCE if settings.oracle == "paper" else max(PAPER_TOLERANCE, slack / 2)
        place = {wire: index for index, wire in enumerate(wires)}
        return invert(
            state, tolerance, [(place[a], place[b]) for a, b in self._links if a in place and b in place]
        )

    def refuse_initial(self, kind: str) -> None:
        """Raise if `initial` was given to an expectation that chooses its own inputs."""
        if self.has_initial:
            raise UsageError(
                f"{kind} chooses the inputs itself. Leave initial out, or expect a state instead."
            )

    @cached_property
    def _links(self) -> list[tuple[int, int]]:
        return sorted(links_of(self.program.body))


@dataclass(frozen=True, kw_only=True)
class ExactResult:
    """What the exact check found. `explain` yields the lines of a failure's diagnosis."""

    passed: bool
    reason: str
    fidelity: float | None = None
    explain: Callable[[], Iterable[str]] = tuple


class Claim(ABC):
    """An expectation, read against a subject."""

    has_bitstring = False
    """Whether the noisy check comes down to expected bitstrings, which is all the paper's oracle knows."""

    has_global_phase = False

    @abstractmethod
    def exact(self, settings: Settings) -> ExactResult:
        """Check by simulation without noise, or raise `LimitError`."""

    @abstractmethod
    def noisy(self, bench: Bench) -> Finding:
        """Check from counts."""
