"""What `Distribution` and `MostLikely` share: reading outcomes, and getting a circuit's own."""

import functools
import numbers
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from pytest_qomino._core.errors import UsageError, shown
from pytest_qomino._core.message import plural
from pytest_qomino._core.settings import Settings
from pytest_qomino._core.verdict import Look
from pytest_qomino._devices.experiment import Counts, Experiment
from pytest_qomino._exact.outcomes import Readout, probabilities
from pytest_qomino._expectations.claim import Claim, Subject
from pytest_qomino._oracles.bench import SHOTS_TO_GIVE_UP, Bench, Finding, Measurement, Plan
from pytest_qomino._oracles.contest import bitstring
from pytest_qomino._oracles.device_error import held_to_limit
from pytest_qomino._oracles.outcome_rules import OutcomeRule
from pytest_qomino._states.reading import bits_of


def read_outcomes(keys: Iterable[Any], role: str) -> tuple[list[int], int | None]:
    """Return outcomes as numbers, and their width if they were given as bitstrings."""
    keys = list(keys)
    width = None
    if all(isinstance(key, numbers.Integral) and not isinstance(key, bool) and int(key) >= 0 for key in keys):
        outcomes = [int(key) for key in keys]
    elif all(
        isinstance(key, str) and key.startswith("0x") and not key[2:].strip("0123456789abcdef")
        for key in keys
    ):
        outcomes = [int("0" + key[2:], 16) for key in keys]
    else:
        texts = [bits_of(key) or "" if isinstance(key, str) else "" for key in keys]
        if "" in texts or len(set(map(len, texts))) > 1:
            raise UsageError(
                f"{role} names {shown(keys)}. Give bitstrings of one length, or else integers only."
            )
        outcomes, width = [int(text, 2) for text in texts], len(texts[0])
    if not outcomes or len(set(outcomes)) < len(outcomes):
        raise UsageError(f"{role} names {shown(keys)}. Give at least one outcome, and each only once.")
    return outcomes, width


def reversed_bits(outcome: int, width: int) -> int:
    """Return an outcome read from the other end."""
    return int(bitstring(outcome, width)[::-1], 2)


class OutcomeClaim(Claim):
    """A claim about the `named` outcomes of a circuit: its clbits if it measures, else its qubits."""

    def __init__(self, subject: Subject, named: Collection[int], width: int | None) -> None:
        self._subject = subject
        self._named = named
        self._readout = _readout(subject, width)
        if max(named) >> self._readout.width:
            raise UsageError(
                f"The outcome {max(named)} does not fit the circuit's {plural(self._readout.width, 'bit')}."
            )

    @abstractmethod
    def rule(self, settings: Settings) -> OutcomeRule:
        """Return the rule that judges counts."""

    def noisy(self, bench: Bench) -> Finding:
        return bench.carry_out([self._plan(bench)])[0]

    def _probabilities(self, named: Collection[int], smallest_rival: float | None = None) -> dict[int, float]:
        readout = self._readout
        return self._subject.simulate(
            lambda branches: probabilities(branches, readout, named, smallest_rival),
            readout.wires.values(),
            kept_clbits=readout.clbits.values(),
        )

    def _plan(self, bench: Bench) -> Plan[Finding]:
        subject, readout, rule = self._subject, self._readout, self.rule(bench.settings)
        # With no measurement at its end, Aer may miscount a dynamic circuit's clbits. A spare one is ignored.
        wires = list(readout.wires.values()) or [subject.program.outputs[0]]
        keeps_clbits = not subject.program.written.isdisjoint(readout.clbits.values())
        before = subject.preparation(bench.settings)
        compiled = bench.compile(
            Experiment.around(subject.program, before, None, wires, keeps_clbits=keeps_clbits)
        )
        noise = bench.noise(compiled)
        counts: Counts = Counter()

        def draw(shots: int) -> Plan[None]:
            for bits, count in (yield from bench.twirled([Measurement(compiled, shots)]))[0].items():
                counts[readout.from_wires(bits) | readout.from_clbits(bits >> len(wires))] += count

        looks, schedule = [], bench.schedule()
        for number, (shots, level) in enumerate(schedule, 1):
            yield from draw(shots)
            finding = rule.judge(
                counts, noise, level, is_last=number == len(schedule), places=[*readout.wires]
            )
            is_behind = finding.status == "inconclusive" and (finding.margin or 0) < 0
            if is_behind and counts.total() >= SHOTS_TO_GIVE_UP and bench.is_hopeless(compiled):
                finding.status = "lost"
            looks.append(look_at(finding, rule))
            if finding.status != "inconclusive":
                break
        finding.compiled, finding.looks = compiled, looks
        measure = functools.partial(rule.error, counts)
        finding = yield from held_to_limit(bench, finding, measure, draw, counts.total())
        if noise.forecast is not None or bench.settings.is_noiseless:
            finding.missable = measure(bench.settings.delta).high + noise.shift
        return finding


def look_at(finding: Finding, rule: OutcomeRule) -> Look:
    """Return the record of the look that gave `finding`."""
    decision = "fail" if finding.status in ("bug", "lost") else finding.status
    return Look(
        stage=rule.stage, shots=finding.counts.total(), margin=finding.margin or 0.0, decision=decision
    )


def _readout(subject: Subject, width: int | None) -> Readout:
    program, final = subject.program, subject.program.final_measurements
    if subject.qubits is not None or not program.written:
        wires = [program.outputs[qubit] for qubit in subject.qubits or range(program.num_qubits)]
        choices = [Readout(dict(enumerate(wires)), {})]
    else:
        clbit_sets = (
            program.registers_written(),
            range(program.source.num_clbits),
            sorted(program.written),
            final,
        )
        choices = [
            Readout(
                {place: final[clbit] for place, clbit in enumerate(clbits) if clbit in final},
                {place: clbit for place, clbit in enumerate(clbits) if clbit not in final},
            )
            for clbits in clbit_sets
        ]
    for choice in choices:
        if width in (None, choice.width):
            return choice
    raise UsageError(
        f"The outcomes have {plural(width or 0, 'bit')}, but the circuit gives {choices[0].width}. Write"
        " outcomes of that length, or choose qubits with qubits=[...]."
    )
