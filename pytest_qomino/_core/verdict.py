"""The result of a check, and its message."""

import heapq
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pytest_qomino._core.error_budget import ErrorBudget
from pytest_qomino._core.message import fidelity_text, plural
from pytest_qomino._core.suspect import SuspectsField, suspect_lines

Outcome = Literal["pass", "bug", "noise", "undecided"]
_BAR_WIDTH = 24
_MAX_RIVALS = 3
_LATER_STAGES = ("probe", "device error", "control")


@dataclass(frozen=True, kw_only=True)
class Look:
    """One look at the counts of one circuit.

    Attributes:
        stage: "dominance" or "probe" for an expected bitstring; else "distribution" or "expectation";
            "post-selection" for the share of shots that are kept; "control" for those that measure the noise;
            and "device error" for shots that only `max_device_error` asked for.
        shots: The shots that the circuit had used by then.
        margin: How far the counts favour a pass. For "dominance", the expected bitstring's share of the
            shots minus its strongest rival's.
        decision: What the look concluded. The last look of a check that did not pass never says "pass".
        needed_margin: What `margin` must clearly exceed for a pass. For "dominance" it is `gamma`, or else
            the margin at which the expected bitstring has 55% of the shots on it and its rival.

    Examples:
        >>> from qiskit.circuit.library import XGate
        >>> from pytest_qomino import check
        >>> look = check(XGate(), "1", backend="fake_manila").looks[0]
        >>> look.stage, look.shots, look.decision
        ('dominance', 64, 'pass')
    """

    stage: str
    shots: int
    margin: float
    decision: Literal["pass", "fail", "inconclusive"]
    needed_margin: float = 0.0


@dataclass(frozen=True, kw_only=True, repr=False)
class Verdict:
    """What a check found. It is true only if the check passed.

    Attributes:
        outcome: "pass"; "bug" (the circuit is wrong); "noise" (the logic is right, but the device does not
            show it); or "undecided" (the counts did not settle it, and noise was not shown to be the cause).
        reason: Why, in one sentence.
        shots: All shots used, probes included.
        counts: The counts that were judged, with qubit 0 rightmost and the readout twirl undone.
        expected_bits: The bitstring that a correct circuit gives, where there is one.
        margin: Its share of `counts` minus its strongest rival's.
        expected_outcomes: The bitstrings that were expected. Of many, those in `counts` and a few more.
        undone: Whether `counts` were taken after the expected state was undone, which leaves `expected_bits`.
        fidelity: The result of the exact check; None without one, and where no fidelity is defined.
        exact: Whether the exact check ran.
        method: What decided whether the logic is right, such as "statevector", "cancellation" or "counts".
        proved: Whether that holds for everything that the expectation covers, with no sampling of inputs,
            parameters or shots behind it.
        seed: Pass this as `seed` to get the same shots again.
        backend: The device's name.
        job_ids: The provider's id of each job that went to a real device, in order.
        looks: Each look at the counts, in order.
        diagnosis: Where the circuit is wrong, and checked hints at why; or what would help against noise.
        suspects: For a "bug" from the exact check, the gates that may be at fault, best first. They are
            searched for when first read.
        counterexample: For a "bug" against `Computes`, the simplest failing input that was found, by
            register. The value of the `dirty` qubits is under "dirty qubits".
        cost_change: Where a circuit does what its `Snapshot` does, how their costs differ, as in
            "two-qubit gates 41 to 44". It is empty if they do not.
        notes: What was left out of this check, and why.
        device_error: How far the shots lie from what was expected; None without shots. For a state, `Unitary`
            and `TruthTable` it is the share of wrong shots, on the worst input; for `MostLikely` the share
            outside the named outcomes; for `Distribution` the total variation distance; and for
            `Expectation` the absolute error of the mean.
        device_error_interval: Its confidence interval, which misses with a chance of about `delta`.
        own_error: About how much of `device_error` the circuit would have by itself: without the input that
            is prepared, the inverse that is appended, and the final readout. It is None where a bug may be
            part of the error, the device states no errors, or noise leaves nothing. So it is too for a kind
            that expects no state, such as `Distribution` and `Expectation`, to which no inverse is added.
        error_budget: Where the device's errors come from, after "noise" or "undecided". A pass has it with
            `error_budget="always"`. It is None if the device states no errors.

    Examples:
        >>> from qiskit.circuit.library import HGate
        >>> from pytest_qomino import check
        >>> verdict = check(HGate(), "0")
        >>> verdict.outcome, round(verdict.fidelity, 3), bool(verdict)
        ('bug', 0.5, False)
    """

    outcome: Outcome
    reason: str
    shots: int = 0
    counts: Mapping[str, int] = field(default_factory=dict)
    expected_bits: str | None = None
    margin: float | None = None
    expected_outcomes: tuple[str, ...] = ()
    undone: bool = False
    fidelity: float | None = None
    exact: bool = False
    method: str = ""
    proved: bool = False
    seed: int = 0
    backend: str = "ideal"
    job_ids: tuple[str, ...] = ()
    looks: tuple[Look, ...] = ()
    diagnosis: tuple[str, ...] = ()
    suspects: SuspectsField = SuspectsField()  # noqa: RUF009
    counterexample: Mapping[str, int] | None = None
    cost_change: str = ""
    notes: tuple[str, ...] = ()
    device_error: float | None = None
    device_error_interval: tuple[float, float] | None = None
    own_error: float | None = None
    error_budget: ErrorBudget | None = None

    @property
    def passed(self) -> bool:
        """Whether the outcome is "pass"."""
        return self.outcome == "pass"

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<Verdict {self.outcome} on {self.backend}: {self.reason}>"

    def __str__(self) -> str:
        return describe(self)


def describe(verdict: Verdict, replay: str | None = None, *, records_lines: bool = False) -> str:
    """Return the message of a check; `replay` is the command that repeats it."""
    facts = [("backend", verdict.backend)]
    if verdict.passed and not verdict.proved:
        facts.append(("method", f"{verdict.method} (not proved)"))
    if verdict.fidelity is not None:
        facts.append(("fidelity", f"{fidelity_text(verdict.fidelity)} (exact, without noise)"))
    if verdict.cost_change:
        facts.append(("cost", verdict.cost_change))
    if verdict.shots:
        looks = plural(len(verdict.looks), "look")
        facts.append(("shots", f"{verdict.shots:,} in {looks}, seed {verdict.seed}"))
    elif verdict.exact and verdict.backend != "ideal":
        facts.append(("shots", "0: the exact check settled it"))
    if verdict.job_ids:
        facts.append(("jobs", ", ".join(verdict.job_ids)))
    if verdict.device_error is not None and verdict.device_error_interval is not None:
        low, high = verdict.device_error_interval
        facts.append(
            ("error", f"{verdict.device_error:.3g} on the device (between {low:.3g} and {high:.3g})")
        )
    if verdict.own_error is not None and verdict.device_error:
        ours = "its input, our inverse and readout" if verdict.undone else "its input and readout"
        facts.append(("", f"about {verdict.own_error:.2g} from the circuit itself, without {ours}"))
    if verdict.margin is not None:
        facts.append(("margin", f"{verdict.margin:+.3f}{_needed(verdict)}"))
    if verdict.counts:
        facts += [("counts" if row == 0 else "", bar) for row, bar in enumerate(_count_bars(verdict))]
        if verdict.undone:
            facts.append(("", "(measured after the expected state was undone)"))
    lines = [f"{verdict.outcome.upper()}: {verdict.reason}"]
    lines += [f"  {name:<9}{text}" for name, text in facts]
    lines += [f"  {line}" for line in verdict.diagnosis]
    lines += [f"  {line}" for line in suspect_lines(verdict.suspects, records_lines)]
    lines += [f"  Note: {note}" for note in verdict.notes]
    if replay:
        lines.append(f"  Replay: {replay}")
    return "\n".join(lines)


def _needed(verdict: Verdict) -> str:
    look = next((k for k in reversed(verdict.looks) if k.stage not in _LATER_STAGES), None)
    if look is None or verdict.passed or not look.needed_margin:
        return ""
    if look.margin > look.needed_margin and look.decision != "inconclusive":
        return ""  # The check failed on something else.
    return f" (a pass needs clearly over {look.needed_margin:+.3f})"


def _count_bars(verdict: Verdict) -> list[str]:
    counts, expected = verdict.counts, verdict.expected_bits
    others = (bits for bits in counts if bits != expected)
    rivals = heapq.nlargest(
        _MAX_RIVALS + 1 if expected is None else _MAX_RIVALS, others, key=counts.__getitem__
    )
    total, marked = sum(counts.values()), {expected, *verdict.expected_outcomes}
    if marked.issuperset(rivals):
        rivals += heapq.nlargest(1, (bits for bits in counts if bits not in marked), key=counts.__getitem__)
    rows = []
    for bits in rivals if expected is None else [expected, *rivals]:
        share = counts.get(bits, 0) / total
        bar = ("#" * round(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, ".")
        rows.append(f"{bits} {bar} {share:6.1%}{'  expected' if bits in marked else ''}")
    return rows
