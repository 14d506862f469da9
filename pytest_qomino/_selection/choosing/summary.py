"""Say what was chosen and why."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from pytest_qomino._core.message import plural
from pytest_qomino._selection import PIN_MARKER
from pytest_qomino._selection.choosing.choice import Choice, covered_statements
from pytest_qomino._selection.choosing.snapshot import Snapshot

FORMAT_VERSION = 1


def describe(choice: Choice, snapshot: Snapshot, method: str, order: list[str]) -> dict[str, Any]:
    """Return the report of a selection as JSON values. `order` lists the selected tests as they run."""
    facts, selected = choice.facts, choice.selected
    changed = {test for test in facts if facts[test].reason}
    num_requirements = _num_covered(choice, snapshot, facts)
    report: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "method": method,
        "num_tests": len(facts),
        "num_selected": len(selected),
        "num_changed": len(changed),
        "num_changed_left_out": len(changed - selected),
        "total_seconds": choice.seconds(facts),
        "selected_seconds": choice.seconds(selected),
        "budget_seconds": choice.budget_seconds,
        "coverage_kept": _num_covered(choice, snapshot, selected) / num_requirements
        if num_requirements
        else None,
        "num_faults": _num_faults(choice, facts),
        "num_faults_kept": _num_faults(choice, selected),
        "num_mutants": _num_mutants(choice, facts),
        "num_mutants_kept": _num_mutants(choice, selected),
    }
    tests = [*dict.fromkeys(order), *(test for test in facts if test not in selected)]
    return report | {
        "summary": _summary(report, choice, changed),
        "notes": choice.notes + ([] if snapshot.note else _why_all(choice)) + _budget_notes(report, choice),
        "tests": [_entry(test, choice, method) for test in tests],
    }


def explanation(report: dict[str, Any]) -> list[str]:
    """Return one line for each test."""
    return [f"{'run ' if t['selected'] else 'omit'}  {t['id']}: {t['reason']}" for t in report["tests"]]


def _entry(test: str, choice: Choice, method: str) -> dict[str, Any]:
    facts, is_selected = choice.facts[test], test in choice.selected
    if test in choice.pinned:
        group, reason = "pinned", f"it is marked {PIN_MARKER}"
    elif facts.reason and is_selected:
        group, reason = "changed", facts.reason
    elif facts.reason:
        group, reason = "over-budget", f"{facts.reason}, but the budget has no room for it"
    elif is_selected:
        group = "cover"
        reason = "it found a past fault" if test in choice.faults else "it completes the coverage"
        if test in choice.mutants and test not in choice.faults:
            reason = f"it caught {plural(len(set(choice.mutants[test])), 'mutant')}"
    elif method == "affected":
        group, reason = "unchanged", "nothing that it depends on changed"
    elif choice.budget_seconds is None:
        group, reason = "unchanged", "nothing that it depends on changed, and it adds no coverage"
    else:
        group, reason = "unchanged", "nothing that it depends on changed, and others use the budget better"
    return {"id": test, "selected": is_selected, "group": group, "reason": reason, "seconds": facts.seconds}


def _summary(report: dict[str, Any], choice: Choice, changed: set[str]) -> str:
    num_pinned = len(choice.pinned)
    num_changed = len((changed & choice.selected).difference(choice.pinned))
    aims = "coverage, mutants and past faults" if report["num_mutants"] else "coverage and past faults"
    groups = {
        "may have changed": num_changed,
        "pinned": num_pinned,
        f"for {aims}": len(choice.selected) - num_changed - num_pinned,
    }
    text = f"kept {report['num_selected']:,} of {plural(report['num_tests'], 'test')}"
    if report["num_selected"]:
        text += f" ({', '.join(f'{number:,} {label}' for label, number in groups.items() if number)})"
    if total := report["total_seconds"]:
        saved = max(0, total - report["selected_seconds"])
        text += f", saving {_duration(saved)} of {_duration(total)} ({_percent(saved / total)})"
    if report["coverage_kept"] is not None:
        text += f", with {_percent(report['coverage_kept'])} of the coverage"
    if report["num_mutants"]:
        text += ", " if report["num_faults"] else " and "
        text += f"{report['num_mutants_kept']:,} of {plural(report['num_mutants'], 'caught mutant')}"
    if report["num_faults"]:
        text += f" and {report['num_faults_kept']:,} of {plural(report['num_faults'], 'past fault')}"
    return text


def _why_all(choice: Choice) -> list[str]:
    """If every test may have changed, give the commonest reason."""
    reasons = Counter(facts.reason.partition(", and reaches it")[0] for facts in choice.facts.values())
    if not reasons or "" in reasons:
        return []
    reason, number = reasons.most_common(1)[0]
    share = "" if len(reasons) == 1 else f" (for {number:,} of them)"
    return [f"Every test may have changed{share}: {reason}."]


def _budget_notes(report: dict[str, Any], choice: Choice) -> list[str]:
    notes: list[str] = []
    if choice.budget_seconds is None:
        return notes
    budget = f"the budget of {_duration(choice.budget_seconds)}"
    if number := report["num_changed_left_out"]:
        notes.append(
            f"Warning: {plural(number, 'test')} that may have changed did not fit {budget} and did not run. "
            "A later run will select what is left."
        )
    if (seconds := choice.seconds(choice.pinned)) > choice.budget_seconds:
        notes.append(f"Warning: the pinned tests alone take {_duration(seconds)}, more than {budget}.")
    return notes


def _num_covered(choice: Choice, snapshot: Snapshot, tests: Iterable[str]) -> int:
    facts = [choice.facts[test] for test in tests]
    num_statements = sum(mask.bit_count() for mask in covered_statements(snapshot.coverage, facts).values())
    return num_statements + len({feature for known in facts for feature in known.features})


def _num_faults(choice: Choice, tests: Iterable[str]) -> int:
    return len({fault for test in choice.faults.keys() & tests for fault in choice.faults[test]})


def _num_mutants(choice: Choice, tests: Iterable[str]) -> int:
    return len({mutant for test in choice.mutants.keys() & tests for mutant in choice.mutants[test]})


def _duration(seconds: float) -> str:
    if seconds >= 600:
        return f"{seconds / 60:.0f} min"
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


def _percent(share: float) -> str:
    """Round down, so that 100% means all."""
    return f"{int(share * 100 + 1e-9)}%"
