"""Probes in other bases. Noise mostly shortens a qubit's Bloch vector; a bug rotates it.

After W the state should be the expected bitstring e. A rotation by the angle t towards a rival r costs
only t^2 / 4 of the shots in Z, but shows as sin(t) in X and Y. All that follows is about the Bloch sphere
whose north pole is e and whose south pole is r.
"""

import itertools
import math
from dataclasses import dataclass, replace

from pytest_qomino._core.message import bitstring, qubits_text
from pytest_qomino._devices.experiment import AXES, Z_BASIS, Basis, Compiled, Counts, basis_towards
from pytest_qomino._oracles.mirror import Oracle
from pytest_qomino._oracles.result import Decision, Result
from pytest_qomino._oracles.runner import Measurement, Plan, Runner
from pytest_qomino._oracles.statistics import is_below

SCREEN_SHOTS = 512  # For each of X and Y.
_MIN_SHOTS = 256
_MAX_PROBES = 2
_MAX_TOLERANCE = 1.3  # Past this a rotation all but loses in Z.
_SUSPECT_DEVIATIONS = 2.2


@dataclass
class _Probe:
    """A direction in which the state may have rotated: bit `place` of `expected` in `compiled` flips."""

    compiled: Compiled
    expected: int
    place: int
    flips: int  # The bits of the mirror's own outcomes that this stands for.
    tolerance: float = 0.0
    azimuth: float = 0.0
    deviations: float = 0.0
    across: float = 0.0  # The length of its Bloch vector in X and Y, as the screen saw it.
    beyond: int = 0  # Shots that lie nearer a rotation past the tolerance than one short of it.
    kept: int = 0


class Probes:
    """Screens every qubit and the strongest rival, then confirms the worst with fresh shots."""

    def __init__(self, runner: Runner, sample: Oracle) -> None:
        self._runner, self._sample = runner, sample
        self._mirror, self._compiled, self._counts = sample.mirror, sample.compiled, sample.counts

    @property
    def can_blame(self) -> bool:
        """Whether the stated errors bound a rotation. They leave out a real device's coherent errors."""
        forecast = self._compiled.forecast
        return forecast is not None and forecast.is_bounded and self._runner.device.is_trusted

    def plan(self) -> Plan[Result]:
        """Return "pass" if no rotation was found, "bug" for a certain one, and "fail" for a likely one."""
        if self._left() < _MIN_SHOTS:
            return Result("pass", "", notes=("No shots were left for probes, so small errors go unseen.",))
        if self._tolerance(0) > _MAX_TOLERANCE:
            return Result("pass", "", notes=("Noise could hide any rotation here, so no probes ran.",))
        probes = yield from self._screen_qubits()
        if self._left() >= _MIN_SHOTS and (rival := self._joint_rival()) is not None:
            probes += yield from self._screen_rival(rival)
        probes = sorted(probes, key=lambda probe: -probe.deviations)[:_MAX_PROBES]
        rotated = yield from self._confirm(probes, self._runner.settings.delta)
        if rotated is None:
            likely = [probe for probe in probes if _lean(probe) > 0 or not probe.kept]
            return Result("inconclusive", self._rotated(likely[0], "seems")) if likely else Result("pass", "")
        # It does not pass. To be a bug it must, in fresh shots, exceed all that the stated errors allow.
        reason, level = self._rotated(rotated, "is"), self._sample.bug_level
        strict = replace(rotated, tolerance=self._tolerance(rotated.flips, to_blame=True), beyond=0, kept=0)
        if strict.tolerance < _MAX_TOLERANCE and (yield from self._confirm([strict], level)):
            return Result("bug", self._rotated(strict, "is"))
        return Result("fail", reason)

    def _tolerance(self, flips: int, *, to_blame: bool = False) -> float:
        """Return the angle towards a rival that may pass; or, `to_blame`, the most that noise can cause.

        Noise moves a Bloch vector sideways by at most its drift, which is the larger an angle the shorter
        the vector. The drifts of gates seldom line up, so a pass allows for a third of them.
        """
        runner, forecast, expected = self._runner, self._compiled.forecast, self._mirror.expected
        allowed = 2 * math.acos(math.sqrt(runner.settings.min_fidelity))
        if to_blame and not self.can_blame:
            return math.inf
        if forecast is None:
            return allowed + 0.25 + 0.4 * (1 - self._counts[expected] / self._counts.total())
        misread = sum(error for place, error in enumerate(forecast.misreads) if flips >> place & 1)
        height = min(1.0, self._height(flips) / max(0.2, 1 - 2 * misread)) if flips else 1.0
        if to_blame:
            base, drift, least_height = 0.1 + 0.25 * (1 - forecast.error_free), forecast.drift, 0.05
        else:
            base = 0.1 if runner.device.is_trusted else 0.25
            drift, least_height = (forecast.drift + 2 * forecast.idle_drift) / 3, 0.4
        return allowed + base + forecast.rotation + math.atan2(drift, max(least_height, height))

    def _left(self) -> int:
        return self._runner.budget - self._sample.shots

    def _screen_shots(self) -> int:
        return min(SCREEN_SHOTS, self._left() // 32 * 8)

    def _screen_qubits(self) -> Plan[list[_Probe]]:
        width, expected, shots = self._sample.width, self._mirror.expected, self._screen_shots()
        measurements = [
            Measurement(self._compiled, shots, (AXES[axis],) * width, num_masks=2) for axis in "XYZ"
        ]
        in_x, in_y, in_z = yield from self._runner.twirled(measurements)
        self._counts.update(in_z)
        self._sample.shots += 3 * shots
        probes = []
        for place in range(width):
            x, y, z = (_mean_sign(counts, place) for counts in (in_x, in_y, self._counts))
            probe = _Probe(self._compiled, expected, place, 1 << place)
            probes += self._if_suspicious(probe, x, y, abs(z), shots)
        self._sample.look("inconclusive" if probes else "pass", 0.0, "probe")
        return probes

    def _joint_rival(self) -> int | None:
        """Return the rival that most stands out among those that flip several bits, if it is strong."""
        counts, expected = self._counts, self._mirror.expected
        odds = [
            counts[expected ^ 1 << place] / max(1, counts[expected]) for place in range(self._sample.width)
        ]

        def excess(outcome: int) -> float:
            by_chance = math.prod(odd for place, odd in enumerate(odds) if (outcome ^ expected) >> place & 1)
            return counts[outcome] - by_chance * counts[expected]

        joint = [outcome for outcome, _ in counts.most_common(40) if (outcome ^ expected).bit_count() > 1]
        rival = max(joint, key=excess, default=None)
        needed = max(3.0, 0.7 * counts[expected] * math.tan(self._tolerance(0) / 2) ** 2)
        return rival if rival is not None and excess(rival) >= needed else None

    def _screen_rival(self, rival: int) -> Plan[list[_Probe]]:
        """A chain of CX makes the rival differ in one bit only, and that bit is then probed."""
        experiment, expected = self._mirror.experiment, self._mirror.expected
        flips = rival ^ expected
        places = [place for place in range(len(experiment.measured)) if flips >> place & 1]
        circuit = experiment.circuit.copy()
        for control, target in reversed(list(itertools.pairwise(places))):
            circuit.cx(experiment.measured[control], experiment.measured[target])
            expected ^= (expected >> control & 1) << target
        probe = _Probe(self._runner.compile(replace(experiment, circuit=circuit)), expected, places[0], flips)
        shots = self._screen_shots()
        both = yield from self._runner.twirled([self._measurement(probe, AXES[axis], shots) for axis in "XY"])
        self._sample.shots += 2 * shots
        (zero_x, kept_x), (zero_y, kept_y) = (_zeros_among_kept(counts, probe) for counts in both)
        x, y = 2 * zero_x / max(1, kept_x) - 1, 2 * zero_y / max(1, kept_y) - 1
        found = self._if_suspicious(probe, x, y, self._height(flips), min(kept_x, kept_y))
        self._sample.look("inconclusive" if found else "pass", 0.0, "probe")
        return found

    def _if_suspicious(self, probe: _Probe, x: float, y: float, z: float, shots: int) -> list[_Probe]:
        probe.azimuth, probe.deviations = math.atan2(y, x), math.hypot(x, y) * math.sqrt(shots)
        probe.tolerance, probe.across = self._tolerance(probe.flips), math.hypot(x, y)
        if probe.deviations <= _SUSPECT_DEVIATIONS or probe.tolerance > _MAX_TOLERANCE:
            return []
        return [probe] if math.atan2(math.hypot(x, y) + 1.5 / math.sqrt(shots), z) > probe.tolerance else []

    def _confirm(self, probes: list[_Probe], level: float) -> Plan[_Probe | None]:
        """Return a probe whose rotation exceeds its tolerance, with an error chance of `level`.

        It is measured a right angle past the tolerance, where 0 leads exactly if the rotation exceeds that.
        A twirl takes out a rotation that the device has made, and leaves one that the circuit has.
        """
        is_in_doubt = not self._runner.device.is_trusted
        shots = 2048 if self._runner.device.has_queue else _MIN_SHOTS
        while probes and (batch := min(shots, self._left() // (4 * len(probes)) * 4)):
            measurements = [
                self._measurement(probe, self._axis(probe), batch)._replace(twirls_gates=is_in_doubt)
                for probe in probes
            ]
            if not all(map(self._runner.can_run, measurements)):
                break
            for probe, counts in zip(probes, (yield from self._runner.twirled(measurements)), strict=True):
                beyond, kept = _zeros_among_kept(counts, probe)
                probe.beyond, probe.kept = probe.beyond + beyond, probe.kept + kept
            self._sample.shots += batch * len(probes)
            worst = max(probes, key=lambda probe: _lean(probe) * math.sqrt(probe.kept))
            is_rotated = is_below(worst.kept - worst.beyond, worst.kept, 0.5, level)
            delta = self._runner.settings.delta
            probes = [probe for probe in probes if not is_below(probe.beyond, probe.kept, 0.5, delta)]
            decision: Decision = "fail" if is_rotated else "inconclusive" if probes else "pass"
            self._sample.look(decision, -_lean(worst), "probe")
            if is_rotated:
                return worst
            shots *= 2
        return None

    def _axis(self, probe: _Probe) -> Basis:
        is_one = probe.expected >> probe.place & 1
        return basis_towards(math.pi / 2 + (-probe.tolerance if is_one else probe.tolerance), probe.azimuth)

    def _measurement(self, probe: _Probe, basis: Basis, shots: int) -> Measurement:
        bases = tuple(basis if place == probe.place else Z_BASIS for place in range(self._sample.width))
        return Measurement(probe.compiled, shots, bases, focus=probe.place)

    def _height(self, flips: int) -> float:
        north, south = self._counts[self._mirror.expected], self._counts[self._mirror.expected ^ flips]
        return (north - south) / max(1, north + south)

    def _rotated(self, probe: _Probe, verb: str) -> str:
        height, rival = self._height(probe.flips), self._mirror.expected ^ probe.flips
        across = (_lean(probe) + height * math.sin(probe.tolerance)) / math.cos(probe.tolerance)
        across = across if probe.kept else probe.across
        return (
            f"the state {verb} rotated by about {math.atan2(across, height):.2f} rad on"
            f" {qubits_text(self._mirror.qubits_in(probe.flips))}, towards"
            f" {bitstring(rival, self._sample.width)}; noise is allowed {probe.tolerance:.2f} rad."
        )


def _mean_sign(counts: Counts, place: int) -> float:
    return 1 - 2 * sum(count for outcome, count in counts.items() if outcome >> place & 1) / counts.total()


def _zeros_among_kept(counts: Counts, probe: _Probe) -> tuple[int, int]:
    """Keep the shots whose other bits are as expected; return how many read 0, and how many there are."""
    zero = counts[probe.expected & ~(1 << probe.place)]
    return zero, zero + counts[probe.expected | 1 << probe.place]


def _lean(probe: _Probe) -> float:
    return 2 * probe.beyond / probe.kept - 1 if probe.kept else 0.0
