"""A verdict in words."""

import heapq
import math

from pytest_qomino._core.verdict import Verdict

_BAR_WIDTH = 24
_MAX_RIVALS = 3


def describe(verdict: Verdict, replay: str | None = None) -> str:
    """Return the message of a check; `replay` is the command that repeats it."""
    facts = [("backend", verdict.backend)]
    if verdict.fidelity is not None:
        facts.append(("fidelity", f"{fidelity_text(verdict.fidelity)} (exact, without noise)"))
    if verdict.shots:
        looks = plural(len(verdict.looks), "look")
        facts.append(("shots", f"{verdict.shots:,} in {looks}, seed {verdict.seed}"))
    elif verdict.exact and verdict.backend != "ideal":
        facts.append(("shots", "0: the exact check settled it"))
    if verdict.device_error is not None and verdict.device_error_interval is not None:
        low, high = verdict.device_error_interval
        facts.append(
            ("error", f"{verdict.device_error:.3g} on the device (between {low:.3g} and {high:.3g})")
        )
    if verdict.margin is not None:
        facts.append(("margin", f"{verdict.margin:+.3f}"))
    if verdict.counts:
        facts += [("counts" if row == 0 else "", bar) for row, bar in enumerate(_count_bars(verdict))]
    lines = [f"{verdict.outcome.upper()}: {verdict.reason}"]
    lines += [f"  {name:<9}{text}" for name, text in facts]
    lines += [f"  {line}" for line in verdict.diagnosis]
    lines += [f"  Note: {note}" for note in verdict.notes]
    if replay:
        lines.append(f"  Replay: {replay}")
    return "\n".join(lines)


def bar(share: float) -> str:
    """Return a bar of fixed width, filled to `share`."""
    return ("#" * round(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, ".")


def plural(count: int, noun: str) -> str:
    """Return "1 qubit" or "2 qubits"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def qubits_text(qubits: tuple[int, ...] | list[int]) -> str:
    """Return "qubit 1" or "qubits 1, 2", cut short if there are many."""
    listed = ", ".join(map(str, qubits[:12])) + (f" and {len(qubits) - 12} more" if len(qubits) > 12 else "")
    return f"qubit{'' if len(qubits) == 1 else 's'} {listed}"


def fidelity_text(fidelity: float) -> str:
    """Return `fidelity` with enough digits to tell it from 1."""
    return f"{fidelity:.10f}".rstrip("0") if 1e-10 < 1 - fidelity < 1e-5 else f"{fidelity:.6f}"


def finite(number: float | None) -> float | None:
    """Return a number that JSON can hold, or None."""
    return float(number) if number is not None and math.isfinite(number) else None


def _count_bars(verdict: Verdict) -> list[str]:
    counts, expected = verdict.counts, verdict.expected_bits
    others = (bits for bits in counts if bits != expected)
    rivals = heapq.nlargest(_MAX_RIVALS + (expected is None), others, key=counts.__getitem__)
    total = sum(counts.values())
    rows = []
    for bits in rivals if expected is None else [expected, *rivals]:
        share = counts.get(bits, 0) / total
        rows.append(f"{bits} {bar(share)} {share:6.1%}{'  expected' if bits == expected else ''}")
    return rows
