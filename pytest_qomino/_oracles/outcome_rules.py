"""Counts whose correct result is more than one bitstring: a circuit's own outcomes, or given ones."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from pytest_qomino._core.message import bitstring
from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.experiment import Compiled, Counts
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._oracles.mirror import strongest_rival
from pytest_qomino._oracles.noise import NOISELESS, Noise
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Measurement, Plan, Runner
from pytest_qomino._oracles.sample import Sample

_MAX_UNSEEN = 12


class OutcomeRule(Sample):
    """Judges what the `named` outcomes do. `readout` says where the bits of an outcome come from."""

    def __init__(self, named: Sequence[int], readout: Readout, settings: Settings) -> None:
        super().__init__(settings, Noise(), None, readout.width)
        self.named, self._named_set, self._readout = named, frozenset(named), readout

    @abstractmethod
    def rule(self, level: float, *, is_last: bool) -> Result:
        """Do what `judge` does, whatever the device."""

    def rule_for_given(self) -> Result:
        """Judge counts that state no noise."""
        return self.rule(self.settings.delta, is_last=True)

    def on_device(self, runner: Runner, compiled: Compiled) -> Result:
        """Judge the shots of a circuit that measures the wires of `readout`."""
        self._compiled, self.noise = compiled, runner.noise(compiled)
        return self.judged(runner)

    def on_counts(self, counts: Counts) -> Result:
        """Judge given counts, in a single look."""
        self.counts, self.shots = counts, counts.total()
        is_noiseless = self.settings.is_noiseless
        self.noise = NOISELESS if is_noiseless else Noise.from_counts(counts, len(self.named), self.width)
        result = self.rule_for_given()
        self.look(result.decision, result.margin or 0.0, needed=result.needed_margin)
        return self.completed(result, self.settings.delta)

    def draw(self, runner: Runner, shots: int) -> Plan[None]:
        compiled, readout = self._compiled, self._readout
        assert compiled is not None
        for bits, count in (yield from runner.twirled([Measurement(compiled, shots)]))[0].items():
            outcome = readout.from_wires(bits) | readout.from_clbits(bits >> len(compiled.measured))
            self.counts[outcome] += count
        self.shots += shots

    def judge(self, runner: Runner, level: float, *, is_last: bool) -> Result:
        result = self.rule(level, is_last=is_last)
        assert self._compiled is not None
        is_open = result.decision == "inconclusive"
        if is_open and runner.is_hopeless(self._compiled, self.shots, result.margin or 0):
            return replace(result, decision="fail")
        return result

    def completed(self, result: Result, level: float) -> Result:
        listed = [*self.named[:_MAX_UNSEEN], *filter(self._named_set.__contains__, self.counts)]
        outcomes = tuple(map(self._text, dict.fromkeys(listed)))
        return super().completed(replace(result, expected_outcomes=outcomes), level)

    def _sources(self, compiled: Compiled) -> list[int]:
        """Return, for each bit of an outcome, the mask of the bit of a shot that it comes from."""
        readout = self._readout
        sources = {place: 1 << index for index, place in enumerate(readout.wires)}
        if compiled.keeps_clbits:  # A clbit that is not kept is always 0.
            sources |= {place: 1 << len(compiled.measured) + bit for place, bit in readout.clbits.items()}
        return [sources.get(place, 0) for place in range(self.width)]

    @property
    def _rival(self) -> int:
        return strongest_rival(self.counts, self._named_set)

    def _text(self, outcome: int) -> str:
        return bitstring(outcome, self.width) if outcome >= 0 else "any other outcome"
