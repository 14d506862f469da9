"""What a device's stated errors say about a compiled circuit."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

Qubits = tuple[int, ...]
Kind = Literal["wait", "mixing", "other"]


class Error(NamedTuple):
    """A noise channel in brief.

    Attributes:
        fidelity: Its process fidelity.
        decay: For each qubit, how far it moves the centre of the Bloch sphere: the chance that a 1 decays.
        shrink: For each qubit, the factor by which it scales the Bloch vector's Z.
        drift: How far, at most, it moves a Bloch vector sideways: by decay, and by shrinking some axes
            more than others.
        rotation: The angle of its coherent part.
        skew: The angle by which it can move a state in a shot without an error. A qubit that was not seen to
            decay is a little more likely to be 0.
    """

    fidelity: float = 1.0
    decay: tuple[float, ...] = ()
    shrink: tuple[float, ...] = ()
    drift: float = 0.0
    rotation: float = 0.0
    skew: float = 0.0

    @property
    def worst(self) -> float:
        """The share of shots that it leaves alone, in the state that it hurts most."""
        return max(0.0, min(self.fidelity, 1 - sum(self.decay)))


class Noisy(NamedTuple):
    """An error and where it strikes.

    A "mixing" gate takes a basis state to a superposition. `is_repeat` marks a loop's later rounds.
    """

    error: Error
    qubits: Qubits
    kind: Kind = "other"
    is_repeat: bool = False


class ReadoutErrors(NamedTuple):
    """The errors in measuring one qubit at the end.

    Attributes:
        misreads: The chances that a 0 reads as 1, and that a 1 reads as 0.
        bases: For each kind of measurement basis, the errors of our own gates before the measurement. The
            first is Z, and the second is Z after the readout twirl's X.
    """

    qubit: int
    misreads: tuple[float, float]
    bases: Sequence[Sequence[Error]]


@dataclass(frozen=True, eq=False)
class Forecast:
    """The errors of a circuit in order, with every branch taken, and those of its final measurements.

    Real errors may be `safety` times the stated ones, and are usually `usual` times as large. Unless
    `is_bounded`, the device may have errors that are not listed. Only a check from counts alone asks for more
    than `error_free`, so the rest is worked out on demand.
    """

    errors: Sequence[Noisy]
    readings: Sequence[ReadoutErrors]
    safety: float
    usual: float = 1.0
    is_bounded: bool = True

    @cached_property
    def error_free(self) -> float:
        """The share of shots that meet no error."""
        masks = ([math.prod(error.fidelity for error in z) for z in r.bases[:2]] for r in self.readings)
        return (
            math.prod([noisy.error.fidelity for noisy in self.errors if not noisy.is_repeat])
            * math.prod(sum(pair) / 2 for pair in masks)
            * math.prod(1 - misread for misread in self.misreads)
        )

    @cached_property
    def misreads(self) -> tuple[float, ...]:
        """For each measured wire, its readout error under the twirl."""
        return tuple(sum(reading.misreads) / 2 for reading in self.readings)

    @cached_property
    def min_error_free(self) -> float:
        """The least share of shots without an error, in any basis, with errors well above those stated."""
        if not self.is_bounded:
            return 0.0
        readout = (math.sqrt((1 - up) * (1 - down)) for up, down in (one.misreads for one in self.readings))
        bases = (min(map(_worst, reading.bases)) for reading in self.readings)
        return (self._gates * math.prod(readout) * math.prod(bases)) ** self.safety

    @cached_property
    def tilt(self) -> float:
        """The largest angle between the state in a shot without an error and the ideal state."""
        return min(math.pi / 2, self.safety * self.rotation / 2 + self._total(lambda error: error.skew))

    @cached_property
    def leeway(self) -> float:
        """The most by which a share can differ between two circuits that agree when no gate has an error."""
        angle = sum(noisy.error.rotation / 2 + noisy.error.skew for noisy in self.errors)
        return min(1.0, 1 - self._gates + 2 * self._gates * angle) if self.is_bounded else 1.0

    @cached_property
    def lopsidedness(self) -> float:
        """The most by which a share can move under the Pauli twirl, which makes decay flip a 0 as a 1."""
        return self._total(lambda error: sum(error.decay)) / 2

    @cached_property
    def rotation(self) -> float:
        """The sum of the angles of coherent errors."""
        return self._total(lambda error: error.rotation)

    @cached_property
    def known_misreads(self) -> tuple[float, ...]:
        """The readout errors that are sure enough to correct for: none on a real device."""
        return self.misreads if self.usual == 1 else (0.0,) * len(self.readings)

    def usual_error_free(self, rotated: Iterable[int] = ()) -> float:
        """Return the share of shots that usually meet no error but the `known_misreads`.

        The measured wires at the `rotated` places are measured in another basis than Z.
        """
        own = [math.sqrt(_worst([*reading.bases[0], *reading.bases[1]])) for reading in self.readings]
        for place in rotated:
            own[place] = min(map(_worst, self.readings[place].bases))
        unknown = (
            1 - stated + known for stated, known in zip(self.misreads, self.known_misreads, strict=True)
        )
        coherent = math.cos(min(math.pi, self.rotation) / 2) ** 2
        return (self._gates * math.prod(own) * math.prod(unknown)) ** self.usual * coherent

    @cached_property
    def drift(self) -> float:
        """The furthest that the errors can move one qubit's Bloch vector sideways."""
        reached: dict[int, float] = {}
        for error, qubits, _, _ in self.errors:
            if error.drift:  # A qubit's state may travel by swaps, so follow the worst path to each wire.
                reached |= dict.fromkeys(qubits, max([reached.get(q, 0.0) for q in qubits]) + error.drift)
        own = (sum(error.drift for error in basis) for reading in self.readings for basis in reading.bases)
        return max(reached.values(), default=0.0) + max(own, default=0.0)

    @cached_property
    def idle_drift(self) -> float:
        """The same from waiting alone, which always pushes one way."""
        totals: dict[Qubits, float] = {}
        for error, qubits, kind, _ in self.errors:
            if kind == "wait":
                totals[qubits] = totals.get(qubits, 0.0) + error.drift
        return max(totals.values(), default=0.0)

    @cached_property
    def memory(self) -> float:
        """The least share of shots in which one path through the circuit to a measurement has no error."""
        kept: dict[int, float] = {}
        for error, qubits, _, _ in self.errors:
            kept |= dict.fromkeys(qubits, min([kept.get(q, 1.0) for q in qubits]) * error.worst)
        return min(kept.values(), default=1.0)

    def pull(self, unrotated: Iterable[int]) -> float:
        """Return the mean Z that decay could give to a qubit which a wrong circuit left otherwise.

        Decay in a wait, or while no gate mixes the qubit, can be rotated onto any expected state afterwards,
        and is taken to start from a tie. The rest of it points in changing directions, so it counts only at
        the `unrotated` places, where the expected state is a basis state, and it has to overturn that bit.
        """
        steady: dict[int, float] = {}
        waited: dict[int, float] = {}
        overturned: dict[int, float] = {}
        peak = 0.0
        for error, qubits, kind, _ in self.errors:
            for qubit, shrink, decay in zip(qubits, error.shrink, error.decay, strict=False):
                steady[qubit] = decay if kind == "mixing" else steady.get(qubit, 0.0) * shrink + decay
                if kind == "wait":
                    waited[qubit] = waited.get(qubit, 0.0) * (1 - decay) + decay
                overturned[qubit] = overturned.get(qubit, -1.0) * shrink + decay
                peak = max(peak, steady[qubit], waited.get(qubit, 0.0))
            for means, start in ((waited, 0.0), (overturned, -1.0)):
                means |= dict.fromkeys(qubits, max([means.get(qubit, start) for qubit in qubits]))
        ends = (overturned.get(self.readings[place].qubit, -1.0) for place in unrotated)
        return min(1.0, max([peak, *ends]))

    @cached_property
    def joint_pull(self) -> float:
        """The same as `pull`, for a tie with a rival that differs on many qubits, all of which wait.

        One decay on any of them scatters a shot of that rival, so it thins out faster than a single 1.
        """
        survivals: dict[int, float] = {}
        for error, qubits, kind, _ in self.errors:
            for qubit, decay in zip(qubits, error.decay if kind == "wait" else (), strict=False):
                survivals[qubit] = survivals.get(qubit, 1.0) * (1 - decay)
        expected, rival = 2 - min(survivals.values(), default=1.0), math.prod(survivals.values())
        return (expected - rival) / (expected + rival)

    @cached_property
    def _gates(self) -> float:
        return _worst([noisy.error for noisy in self.errors])

    def _total(self, size: Callable[[Error], float]) -> float:
        """Return the sum of `size` over the circuit's errors and those of each worst basis."""
        own = (max(sum(map(size, basis)) for basis in r.bases) for r in self.readings)
        return sum(size(noisy.error) for noisy in self.errors) + sum(own)


def _worst(errors: Iterable[Error]) -> float:
    return math.prod([error.worst for error in errors])
