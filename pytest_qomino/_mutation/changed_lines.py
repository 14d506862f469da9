"""Ask git which lines have changed since a revision. Uncommitted work counts."""

import difflib
import functools
import os
import subprocess
from pathlib import Path

from pytest_qomino._core.errors import UsageError


class ChangedLines:
    """Compares files with the commit at which `revision` and HEAD parted, as a pull request does.

    A file that is not in that commit, under this name or one that git knows it by, has changed throughout.
    """

    def __init__(self, revision: str, folder: str) -> None:
        self.revision = revision
        self._top = folder
        self._spans: dict[str, list[tuple[int, int]]] = {}
        if not revision or revision.startswith("-") or "\0" in revision:
            raise self._error("is no git revision. Give one such as origin/main or HEAD.")
        self._top = os.path.realpath(
            os.fsdecode(self._git("rev-parse", "--show-toplevel").removesuffix(b"\n"))
        )
        self._base = self._find_base()

    def has_changed(self, file: str, first: int = 1, last: int | None = None) -> bool:
        """Tell whether one of these lines is new or edited, or whether a line between two of them is gone."""
        if file not in self._spans:
            self._spans[file] = self._compare(file)
        return any(stop > first and (last is None or start <= last) for start, stop in self._spans[file])

    def _compare(self, file: str) -> list[tuple[int, int]]:
        """Return each change's first line, and the line after its last. For a removal they are the same."""
        path = Path(os.path.realpath(file))
        name = path.relative_to(self._top).as_posix() if path.is_relative_to(self._top) else ""
        blob = self._blobs.get(self._renamed_from.get(name, name))
        old = self._git("cat-file", "blob", blob).splitlines() if blob else []
        steps = difflib.SequenceMatcher(None, old, path.read_bytes().splitlines(), False).get_opcodes()
        return [(start + 1, stop + 1) for kind, _, _, start, stop in steps if kind != "equal"]

    @functools.cached_property
    def _blobs(self) -> dict[str, str]:
        entries = os.fsdecode(self._git("ls-tree", "-r", "-z", self._base)).split("\0")[:-1]
        return {name: about.split()[2] for about, _, name in (entry.partition("\t") for entry in entries)}

    @functools.cached_property
    def _renamed_from(self) -> dict[str, str]:
        listed = self._git("diff-index", "--name-status", "-z", "-M", "--diff-filter=R", self._base, "--")
        fields = os.fsdecode(listed).split("\0")[:-1]
        return dict(zip(fields[2::3], fields[1::3], strict=True))

    def _find_base(self) -> str:
        try:
            named = self._git("rev-parse", "--verify", self.revision).decode().strip()
            commit = self._git("rev-parse", "--verify", f"{named}^{{commit}}").decode().strip()
            self._git("cat-file", "-e", commit)
        except UsageError:
            advice = "Name a branch, a tag or a commit, or fetch it first."
            if self._git("rev-parse", "--is-shallow-repository").strip() == b"true":
                advice = "This clone is shallow: fetch it, or give actions/checkout `fetch-depth: 0`."
            raise self._error(f"is no commit that git knows here. {advice}") from None
        try:
            return self._git("merge-base", commit, "HEAD").decode().strip()
        except UsageError:  # A shallow clone may not reach that far back. This finds more lines, not fewer.
            return commit

    def _git(self, *arguments: str) -> bytes:
        try:
            done = subprocess.run(["git", *arguments], cwd=self._top, capture_output=True, check=False)
        except OSError as error:
            raise self._error(
                f"needs git, which did not start: {error}. Install it, or drop the flag."
            ) from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()
            raise self._error(f"needs a git repository at {self._top}, but git says: {said}")
        return done.stdout

    def _error(self, text: str) -> UsageError:
        return UsageError(f"--qomino-mutate-changed={self.revision!r} {text}")
