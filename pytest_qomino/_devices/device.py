"""A device, whatever the user gave as `backend`: something that compiles experiments and draws shots."""

import hashlib
import math
from collections.abc import Callable, Sequence

from qiskit.transpiler import Target

from pytest_qomino._core.errors import LimitError
from pytest_qomino._core.hardware import HardwareAllowance
from pytest_qomino._core.limits import MAX_SECONDS
from pytest_qomino._devices.compiling.compiler import Compiler
from pytest_qomino._devices.experiment import Compiled, Counts, Request
from pytest_qomino._devices.noise.stated_errors import HardwareErrors, StatedErrors
from pytest_qomino._devices.providers.jobs import Job, pack
from pytest_qomino._devices.providers.rules import PLAIN, Provider
from pytest_qomino._devices.providers.sampler_options import NO_TWIRLING

Progress = Callable[[int], None]
"""Is told, now and then, how many more shots have been drawn."""


def derived_seed(*parts: object) -> int:
    """Return a seed unrelated to those of other `parts`. Aer repeats shots under neighbouring seeds."""
    return int.from_bytes(hashlib.sha256("|".join(map(str, parts)).encode()).digest()[:8], "big") >> 2


def unheard(shots: int) -> None:
    """Ignore progress."""


class TooCostly(LimitError):
    """Shots of `compiled` cannot be simulated, or not in good time. The message says what is known anyway."""

    def __init__(self, compiled: Compiled, why: str, way_out: str = "") -> None:
        known = f"After routing it has {compiled.num_two_qubit_gates:,} two-qubit gates"
        if compiled.forecast is not None:
            share = compiled.forecast.error_free * 100
            known += f", and the stated errors predict that {share:.3g}% of shots meet none"
        super().__init__(
            f"{why}. {known}. {way_out}Check fewer qubits or a shorter circuit, or use no backend."
        )
        self.compiled = compiled


class Device:
    """Something that compiles experiments and draws shots.

    Attributes:
        is_hardware: Shots cost money.
        has_queue: Jobs should be few.
        reads_out: It measures at the end, and so meets the readout errors that it states.
        takes_stand_ins: A light cone or a Pauli twirl may stand in for a circuit, within known bounds.
    """

    is_hardware = False
    has_queue = False
    reads_out = True
    takes_stand_ins = True

    def __init__(
        self, name: str, target: Target, errors: StatedErrors | None, provider: Provider = PLAIN
    ) -> None:
        self.name = name
        self.errors = errors
        self.compiler = Compiler(name, target, errors, provider)

    @property
    def is_trusted(self) -> bool:
        """Whether it keeps to its stated errors. On a real or a realistic device they are only a guide."""
        return not self.is_hardware and not isinstance(self.errors, HardwareErrors)

    def run(self, requests: Sequence[Request], seed: int, progress: Progress = unheard) -> list[Counts]:
        """Return the counts of each request, all independent of each other and of other seeds'."""
        raise NotImplementedError("A device with a queue replaces submit() instead.")

    def estimate(self, requests: Sequence[Request]) -> float:
        """Return about how many seconds of this machine `requests` take, or 0 if that is not known.

        It depends on the requests alone, not on any clock. Raise `TooCostly` if they cannot be simulated.
        """
        return 0.0

    def jobs_for(self, requests: Sequence[Request], room: float = math.inf) -> list[Job]:
        """Return the jobs that `requests` take in a queue. `room` is what is left of the cap."""
        return pack([request.shots for request in requests], NO_TWIRLING, room, None)

    def shots_taken(self, shots: int) -> int:
        """Return how many stand behind the answer to a request for `shots`."""
        return shots

    def notes(self, compiled: Compiled) -> list[str]:
        """Return what a verdict should say about how the shots of `compiled` are drawn."""
        return []

    def is_twirled(self, compiled: Compiled) -> bool:
        """Tell whether its shots are drawn under the Pauli twirl of the stated errors."""
        return False

    def twirled_decay(self, compiled: Compiled) -> float:
        """Return the sum of the chances of decay that are twirled. A share moves by half that at most."""
        return 0.0

    def submit(
        self,
        requests: Sequence[Request],
        seed: int,
        allowance: HardwareAllowance | None,
        progress: Progress = unheard,
    ) -> list[Counts]:
        """Do what `run` does, unless it would take too long or, on a real device, pass `allowance`."""
        if (seconds := self.estimate(requests)) > MAX_SECONDS:
            shots = sum(request.shots for request in requests)
            fitting = int(shots * MAX_SECONDS / seconds / 2)
            raise TooCostly(
                max(requests, key=lambda request: request.shots).compiled,
                f"{shots:,} shots of this circuit on {self.name} would take about {seconds / 60:,.0f} "
                f"minutes to simulate; the limit for one look is {MAX_SECONDS // 60}",
                f"Lower shots and retry_budget to {fitting:,} each. Or: " if fitting >= 64 else "",
            )
        return self.run(requests, seed, progress)
