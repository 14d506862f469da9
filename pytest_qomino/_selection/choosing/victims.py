"""Find the unchanged tests that shared state ties to a changed one."""

from collections.abc import Iterable, Mapping

from pytest_qomino._selection.choosing.snapshot import REACHED, Snapshot
from pytest_qomino._selection.history import file_of
from pytest_qomino._selection.sharing import PROCESS, Changes


class Victims:
    """`order` lists the tests that were collected, as a full run would run them."""

    def __init__(self, snapshot: Snapshot, order: list[str]) -> None:
        self.positions = {test: position for position, test in enumerate(order)}
        self._tests = snapshot.tests
        self._found: set[str] = set()
        self._users: dict[str, list[str]] = {PROCESS: list(self._tests)}
        for test, facts in self._tests.items():
            for name in facts.sharing.uses:
                self._users.setdefault(name, []).append(test)

    def is_edited(self, test: str) -> bool:
        """Tell whether a test may now do something that no record shows."""
        return test in self._found or test not in self._tests or self._tests[test].risk <= REACHED

    def of_test(self, test: str, changes: Changes) -> dict[str, str]:
        """Return a reason for each later test that the changes just made by `test` newly put at risk."""
        # Only its own record excuses a change. Another test may have made the same one after the user ran.
        known = self._tests[test].sharing.changes if test in self._tests else {}
        reasons = {}
        for name, signatures in changes.items() if self.is_edited(test) else ():
            if not set(known.get(name, ())).issuperset(signatures):
                for user in self._users_after(test, name):
                    if user not in self._found:
                        reasons[user] = f"{test} changed {name}, which it uses"
        self._found.update(reasons)
        return reasons

    def of_imports(self, importers: Mapping[str, set[str]]) -> dict[str, str]:
        """`importers` gives, for each variable, the modules whose import has changed it in this run."""
        reasons = {}
        for name, paths in sorted(importers.items()):
            for user in self._users.get(name, ()):
                if new := paths.difference(self._tests[user].sharing.imports):
                    reasons[user] = f"the import of {min(new)} now changes {name}, which it uses"
        self._found.update(reasons)
        return reasons

    def predecessors(self, tests: Iterable[str]) -> dict[str, str]:
        """Return the tests that leave shared state as these would find it in a full run."""
        changers: dict[str, list[str]] = {}
        for test, facts in self._tests.items():
            if facts.sharing.changes:
                changers.setdefault(file_of(test), []).append(test)
        reasons: dict[str, str] = {}
        pending = list(tests)
        for test in pending:
            # Nothing tells what a new test uses.
            earlier = (
                self._tests[test].sharing.follows if test in self._tests else changers.get(file_of(test), [])
            )
            for other in earlier:
                if other not in reasons and other in self._tests and self._is_before(other, test):
                    reasons[other] = f"it changes state that {test} uses"
                    pending.append(other)
        return reasons

    def share_state(self, tests: Iterable[str]) -> bool:
        """Tell whether the order of these tests may matter."""
        seen: set[str] = set()
        for sharing in (self._tests[test].sharing for test in tests if test in self._tests):
            if sharing.follows or not seen.isdisjoint(sharing.uses):
                return True
            seen.update(sharing.uses)
        return False

    def _users_after(self, test: str, name: str) -> list[str]:
        """A test that was not collected may come anywhere."""
        return [
            user for user in self._users.get(name, ()) if user != test and not self._is_before(user, test)
        ]

    def _is_before(self, first: str, second: str) -> bool:
        return first in self.positions and self.positions[first] < self.positions.get(second, 0)
