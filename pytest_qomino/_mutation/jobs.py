"""What is asked of a process that runs tests, and what it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pytest_qomino._mutation.mutants import Mutant

Outcome = Literal["passed", "excused", "caught", "unsteady", "timeout", "raised", "crashed", "unavailable"]
"""How a test ended.

``excused``: skipped, or failed from noise. ``unsteady``: it caught the mutant, but not when run again.
``raised``: Qiskit or qomino refused the circuit. ``unavailable``: not collected, or it needs the network.
"""


class Job(NamedTuple):
    """Tests to run in a fresh process. With the mutant applied, the first catch ends them.

    Attributes:
        mutant: Its site tells how early the process must start, even if it is not applied.
        is_watched: Whether to bring back the circuits that the project builds.
        is_repeat: Whether to draw other random numbers than before, and try each circuit's call by itself.
    """

    mutant: Mutant
    tests: Sequence[str]
    is_applied: bool = True
    is_watched: bool = False
    is_repeat: bool = False


@dataclass
class JobResult:
    """What came of a job.

    Attributes:
        outcomes: One for each test that ran, in the job's order, with its message.
        is_reached: Whether the mutant's call ran.
        is_idle: Whether it did, and the change left the gate's action as it was each time.
        changed_in: The tests in which the change may have altered something.
        circuits: What `watching` saw, or None if it did not see all.
        held: The circuits that the last test held as it ended, by the expression for each.
        taken_names: The global names of that test's file, if it was watched.
        phase_counts: Whether something was done that makes a global phase matter.
        saw_imports: Whether the job began before the project was imported.
    """

    outcomes: list[tuple[Outcome, str]] = field(default_factory=list)
    is_reached: bool = False
    is_idle: bool = False
    changed_in: list[str] = field(default_factory=list)
    circuits: list[dict[str, Any]] | None = None
    held: dict[str, dict[str, Any]] = field(default_factory=dict)
    taken_names: list[str] = field(default_factory=list)
    phase_counts: bool = True
    saw_imports: bool = False


Run = Callable[[Job], JobResult]
