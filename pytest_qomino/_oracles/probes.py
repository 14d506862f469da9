"""Probes in other bases. Noise mostly shortens a qubit's Bloch vector; a bug turns it.

After W the state should be the expected bitstring e. A turn by the angle t towards a rival r costs only
t^2 / 4 of the shots in Z, but shows as sin(t) in X and Y. All that follows is about the Bloch sphere whose
north pole is e and whose south pole is r.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pytest_qomino._core.message import qubits_text
from pytest_qomino._core.verdict import Decision, Look
from pytest_qomino._devices.experiment import AXES, Z_BASIS, Compiled, Counts, basis_towards
from pytest_qomino._oracles.bench import Bench, Finding, Measurement, Plan
from pytest_qomino._oracles.contest import Contest
from pytest_qomino._oracles.statistics import is_below

SCREEN_SHOTS = 512  # For each of X and Y.
_MIN_SHOTS = 256
_MAX_SUSPECTS = 2
_MAX_TOLERANCE = 1.3  # Past this a turn all but loses the contest in Z.
_SUSPECT_DEVIATIONS = 2.2


@dataclass
class _Suspect:
    """A direction in which the state may have turned: bit `place` of `expected` in `compiled` flips."""

    compiled: Compiled
    expected: int
    place: int
    flips: int  # The bits of the contest's own outcomes that this stands for.
    tolerance: float = 0.0
    azimuth: float = 0.0
    deviations: float = 0.0
    beyond: int = 0  # Shots that lie nearer a turn past the tolerance than one short of it.
    kept: int = 0


class Probes:
    """Screens every qubit and the strongest rival, then confirms the worst with fresh shots.

    Shots in Z go into `counts` and each look into `looks`; `shots` counts those in other bases.
    """

    def __init__(
        self,
        bench: Bench,
        contest: Contest,
        compiled: Compiled,
        counts: Counts,
        looks: list[Look],
        bug_level: float,
    ) -> None:
        self._bench = bench
        self._contest = contest
        self._compiled = compiled
        self._counts = counts
        self._looks = looks
        self._bug_level = bug_level
        self.shots = 0

    @property
    def can_blame(self) -> bool:
        """Whether the stated errors bound a rotation. They leave out a real device's coherent errors."""
        forecast = self._compiled.forecast
        return forecast is not None and forecast.is_bounded and not self._bench.device.is_hardware

    def plan(self) -> Plan[Finding]:
        """Return "pass" if no turn was found, "bug" for a certain one, and "lost" for a likely one."""
        if self._left() < _MIN_SHOTS:
            return Finding(
                status="pass", reason="", notes=["No shots were left for probes, so small errors go unseen."]
            )
        if self._tolerance(0) > _MAX_TOLERANCE:
            return Finding(
                status="pass", reason="", notes=["Noise could hide any turn here, so no probes ran."]
            )
        suspects = yield from self._screen_qubits()
        if self._left() >= _MIN_SHOTS and (rival := self._joint_rival()) is not None:
            suspects += yield from self._screen_rival(rival)
        suspects = sorted(suspects, key=lambda suspect: -suspect.deviations)[:_MAX_SUSPECTS]
        turned = yield from self._confirm(suspects, self._bench.settings.delta)
        if turned is None:
            likely = [suspect for suspect in suspects if _lean(suspect) > 0]
            return Finding(
                status="inconclusive" if likely else "pass",
                reason=self._turned(likely[0], "seems") if likely else "",
            )
        # It does not pass. To be a bug it must, in fresh shots, exceed all that the stated errors allow.
        reason = self._turned(turned, "is")
        strict = replace(turned, tolerance=self._tolerance(turned.flips, to_blame=True), beyond=0, kept=0)
        if strict.tolerance < _MAX_TOLERANCE and (yield from self._confirm([strict], self._bug_level)):
            return Finding(status="bug", reason=self._turned(strict, "is"))
        return Finding(status="lost", reason=reason)

    def _tolerance(self, flips: int, *, to_blame: bool = False) -> float:
        """Return the turn towards a rival that may pass; or, `to_blame`, the most that noise could cause.

        Noise moves a Bloch vector sideways by at most its drift, which is the larger an angle the shorter
        the vector. The drifts of gates seldom line up, so a pass allows for a third of them.
        """
        bench, forecast, expected = self._bench, self._compiled.forecast, self._contest.expected
        allowed = 2 * math.acos(math.sqrt(bench.settings.min_fidelity))
        if to_blame and not self.can_blame:
            return math.inf
        if forecast is None:
            return allowed + 0.25 + 0.4 * (1 - self._counts[expected] / self._counts.total())
        misread = sum(error for place, error in enumerate(forecast.misreads) if flips >> place & 1)
        height = min(1.0, self._height(flips) / max(0.2, 1 - 2 * misread)) if flips else 1.0
        drift = forecast.drift if to_blame else (forecast.drift + 2 * forecast.idle_drift) / 3
        base = 0.25 if bench.device.is_hardware else 0.1 + 0.25 * (1 - forecast.error_free) * to_blame
        return allowed + base + forecast.rotation + math.atan2(drift, max(0.05 if to_blame else 0.4, height))

    def _left(self) -> int:
        return self._bench.budget - self._counts.total() - self.shots

    def _screen_shots(self) -> int:
        return min(SCREEN_SHOTS, self._left() // 32 * 8)

    def _screen_qubits(self) -> Plan[list[_Suspect]]:
        width, expected, shots = len(self._contest.qubits), self._contest.expected, self._screen_shots()
        measurements = [Measurement(self._compiled, shots, (AXES[axis],) * width, masks=2) for axis in "XYZ"]
        in_x, in_y, in_z = yield from self._bench.twirled(measurements)
        self._counts.update(in_z)
        self.shots += 2 * shots
        suspects = []
        for place in range(width):
            x, y, z = (_mean_sign(counts, place) for counts in (in_x, in_y, self._counts))
            suspect = _Suspect(self._compiled, expected, place, 1 << place)
            suspects += self._if_suspicious(suspect, x, y, abs(z), shots)
        self._look_at_screen(suspects)
        return suspects

    def _joint_rival(self) -> int | None:
        """Return the rival that most stands out among those that flip several bits, if it could be a turn."""
        counts, expected = self._counts, self._contest.expected
        odds = [
            counts[expected ^ 1 << place] / max(1, counts[expected])
            for place in range(len(self._contest.qubits))
        ]

        def excess(outcome: int) -> float:
            by_chance = math.prod(odd for place, odd in enumerate(odds) if (outcome ^ expected) >> place & 1)
            return counts[outcome] - by_chance * counts[expected]

        joint = [outcome for outcome, _ in counts.most_common(40) if (outcome ^ expected).bit_count() > 1]
        rival = max(joint, key=excess, default=None)
        needed = max(3.0, 0.7 * counts[expected] * math.tan(self._tolerance(0) / 2) ** 2)
        return rival if rival is not None and excess(rival) >= needed else None

    def _screen_rival(self, rival: int) -> Plan[list[_Suspect]]:
        """A chain of CX makes the rival differ in one bit only, and that bit is then probed."""
        experiment, expected = self._contest.experiment, self._contest.expected
        flips = rival ^ expected
        places = [place for place in range(len(experiment.measured)) if flips >> place & 1]
        circuit = experiment.circuit.copy()
        for control, target in reversed(list(itertools.pairwise(places))):
            circuit.cx(experiment.measured[control], experiment.measured[target])
            expected ^= (expected >> control & 1) << target
        suspect = _Suspect(
            self._bench.compile(replace(experiment, circuit=circuit)), expected, places[0], flips
        )
        shots = self._screen_shots()
        both = yield from self._bench.twirled(
            [self._measurement(suspect, AXES[axis], shots) for axis in "XY"]
        )
        self.shots += 2 * shots
        (zero_x, kept_x), (zero_y, kept_y) = (_zeros_among_kept(counts, suspect) for counts in both)
        x, y = 2 * zero_x / max(1, kept_x) - 1, 2 * zero_y / max(1, kept_y) - 1
        found = self._if_suspicious(suspect, x, y, self._height(flips), min(kept_x, kept_y))
        self._look_at_screen(found)
        return found

    def _if_suspicious(self, suspect: _Suspect, x: float, y: float, z: float, shots: int) -> list[_Suspect]:
        suspect.azimuth, suspect.deviations = math.atan2(y, x), math.hypot(x, y) * math.sqrt(shots)
        suspect.tolerance = self._tolerance(suspect.flips)
        if suspect.deviations <= _SUSPECT_DEVIATIONS or suspect.tolerance > _MAX_TOLERANCE:
            return []
        return (
            [suspect] if math.atan2(math.hypot(x, y) + 1.5 / math.sqrt(shots), z) > suspect.tolerance else []
        )

    def _confirm(self, suspects: list[_Suspect], level: float) -> Plan[_Suspect | None]:
        """Return a suspect whose turn exceeds its tolerance, with an error chance of `level`.

        It is measured a quarter turn past the tolerance, where 0 leads exactly if the turn exceeds that.
        """
        shots = 2048 if self._bench.device.has_queue else _MIN_SHOTS
        while suspects and (batch := min(shots, self._left() // (4 * len(suspects)) * 4)):
            measurements = [self._measurement(suspect, self._axis(suspect), batch) for suspect in suspects]
            for suspect, counts in zip(suspects, (yield from self._bench.twirled(measurements)), strict=True):
                beyond, kept = _zeros_among_kept(counts, suspect)
                suspect.beyond, suspect.kept = suspect.beyond + beyond, suspect.kept + kept
            self.shots += batch * len(suspects)
            worst = max(suspects, key=lambda suspect: _lean(suspect) * math.sqrt(suspect.kept))
            is_turned = is_below(worst.kept - worst.beyond, worst.kept, 0.5, level)
            suspects = [
                s for s in suspects if not is_below(s.beyond, s.kept, 0.5, self._bench.settings.delta)
            ]
            self._look(-_lean(worst), "fail" if is_turned else "inconclusive" if suspects else "pass")
            if is_turned:
                return worst
            shots *= 2
        return None

    def _axis(self, suspect: _Suspect) -> tuple[float, float, float]:
        is_one = suspect.expected >> suspect.place & 1
        return basis_towards(
            math.pi / 2 + (-suspect.tolerance if is_one else suspect.tolerance), suspect.azimuth
        )

    def _measurement(self, suspect: _Suspect, turn: tuple[float, float, float], shots: int) -> Measurement:
        turns = tuple(
            turn if place == suspect.place else Z_BASIS for place in range(len(self._contest.qubits))
        )
        return Measurement(suspect.compiled, shots, turns, focus=suspect.place)

    def _height(self, flips: int) -> float:
        north, south = self._counts[self._contest.expected], self._counts[self._contest.expected ^ flips]
        return (north - south) / max(1, north + south)

    def _turned(self, suspect: _Suspect, verb: str) -> str:
        contest, height = self._contest, self._height(suspect.flips)
        across = (_lean(suspect) + height * math.sin(suspect.tolerance)) / math.cos(suspect.tolerance)
        qubits = [qubit for place, qubit in enumerate(contest.qubits) if suspect.flips >> place & 1]
        return (
            f"the state {verb} turned by about {math.atan2(across, height):.2f} rad on {qubits_text(qubits)},"
            f" towards {contest.text(contest.expected ^ suspect.flips)}; noise is allowed"
            f" {suspect.tolerance:.2f} rad."
        )

    def _look_at_screen(self, suspects: Sequence[_Suspect]) -> None:
        self._look(0.0, "inconclusive" if suspects else "pass")

    def _look(self, margin: float, decision: Decision) -> None:
        shots = self._bench.budget - self._left()
        self._looks.append(Look(stage="probe", shots=shots, margin=margin, decision=decision))


def _mean_sign(counts: Counts, place: int) -> float:
    return 1 - 2 * sum(count for outcome, count in counts.items() if outcome >> place & 1) / counts.total()


def _zeros_among_kept(counts: Counts, suspect: _Suspect) -> tuple[int, int]:
    """Keep the shots whose other bits are as expected; return how many read 0, and how many there are."""
    zero = counts[suspect.expected & ~(1 << suspect.place)]
    return zero, zero + counts[suspect.expected | 1 << suspect.place]


def _lean(suspect: _Suspect) -> float:
    return 2 * suspect.beyond / suspect.kept - 1 if suspect.kept else 0.0
