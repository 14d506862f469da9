"""Learn, while the tests run unmutated, which calls add to circuits and what could be changed in each."""

from dataclasses import dataclass, field
from typing import Any

from pytest_qomino._gate_calls.call import HeardCall, Site
from pytest_qomino._gate_calls.changes import Change
from pytest_qomino._mutation import mutating
from pytest_qomino._mutation.mutating import Effect

_MAX_REMEMBERED = 100_000


@dataclass
class SiteUsage:
    """What is known of one site. `tests` are those during which it ran."""

    method: str
    effects: dict[Change, Effect] = field(default_factory=dict)
    tests: set[str] = field(default_factory=set)

    def add(self, effects: dict[Change, Effect]) -> None:
        for change, effect in effects.items():
            self.effects[change] = max(effect, self.effects.get(change, effect))


class SiteFinder:
    """A listener, in the process that runs the tests."""

    def __init__(self) -> None:
        self._seen: set[tuple[Site, Any]] = set()
        self._new: dict[Site, SiteUsage] = {}

    def on_call(self, call: HeardCall) -> None:
        __tracebackhide__ = True
        call.run()
        usage = self._new.get(call.site) or self._new.setdefault(call.site, SiteUsage(call.method))
        try:
            if (key := (call.site, mutating.signature(call))) not in self._seen:
                usage.add(mutating.effects(call))
                if len(self._seen) < _MAX_REMEMBERED:
                    self._seen.add(key)
        except Exception:  # Such as from an iterator that the call used up. Looking must not fail a test.
            return

    def take(self) -> list[Any]:
        """Return the sites that ran since last asked, as built-in values, which xdist can send."""
        new, self._new = self._new, {}
        return [
            [tuple(site), usage.method, [[*change, int(effect)] for change, effect in usage.effects.items()]]
            for site, usage in new.items()
        ]


def add_taken(sites: dict[Site, SiteUsage], taken: list[Any], test: str | None) -> None:
    """Add what `SiteFinder.take` returned."""
    for (file, line, column, end), method, effects in taken:
        usage = sites.setdefault(Site(file, line, column, tuple(end)), SiteUsage(method))
        usage.add({Change(*change): Effect(effect) for *change, effect in effects})
        usage.tests.update([test] if test else [])
