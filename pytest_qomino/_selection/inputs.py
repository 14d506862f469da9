"""The present value of each input, as a digest. An input's key is ``kind:name``.

``file`` is the content of a file or the existence of a folder, ``mode`` its permissions and where it links,
``folder`` a folder's listing, ``import`` where a module is found, ``module`` the file of one that is loaded,
``env`` one variable, or all that match a pattern, ``option`` and ``ini`` a setting of pytest's that the
project read, ``cwd`` the folder in which the run began, and ``package`` the version of one package or of all.
``version`` is the same for one that only ``__version__`` holds. ``opened`` notes that Python opened a file,
and ``loaded`` that the process held a file of native code.
``installed`` is what was edited by hand in a top-level module of ``site-packages``.
The kinds in `UNSEEN` have no value that can be known.
"""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from stat import S_ISDIR, S_ISLNK, S_ISREG

from pytest_qomino._selection.packages import Package, edited_files
from pytest_qomino._selection.parts import MISSING, UNKNOWN, digest
from pytest_qomino._selection.search_path import SearchPath
from pytest_qomino._selection.unmocked import fnmatch, hashlib, io, os, re

UNSEEN = ("process", "network", "tracer", "worker", "victim")


def matcher(patterns: Iterable[str]) -> re.Pattern[str]:
    """Return one expression that matches what any of these shell patterns does."""
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)")


MACHINE_VARIABLES = matcher(
    """_ SHLVL PWD OLDPWD PATH HOME USER USERNAME USERPROFILE LOGNAME LNAME HOSTNAME SHELL TMP TEMP TMPDIR
    TERM TERM_* COLORTERM COLUMNS LINES LS_COLORS DISPLAY WINDOWID TMUX* STY SSH_* XDG_* DBUS_* VSCODE_*
    VIRTUAL_ENV* INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID ImageVersion GITHUB_* RUNNER_* ACTIONS_*
    CI_* GITLAB_* CIRCLE_* BUILDKITE_* BUILD_* PYTEST_* COV_CORE_* COVERAGE_*""".split()  # noqa: SIM905
)
"""Variables that differ between shells or CI jobs. They count only where the project names them."""

LITTER = matcher(
    """__pycache__ *.pyc .git .hypothesis .qomino .pytest_cache .mypy_cache .ruff_cache
    pytest-cache-files-* .coverage .coverage.* .DS_Store""".split()  # noqa: SIM905
)
"""Files and folders that tools leave in a project."""


def hash_environment(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: digest(f"{name}={value}") for name, value in environment.items()}


class Inputs:
    """Reads inputs.

    Attributes:
        environment: The digests of the variables as they were when pytest started.
        settings: The digests of the flags and ini keys that count only for those who read them.
        base_temp: The folder that ``--basetemp`` names, if it is given.
        outputs: The paths of the files that pytest and we write, which are no inputs.
        words: What may be a name in the project's strings and data, once its data files have been listed.
    """

    def __init__(
        self, root: Path, environment: dict[str, str], search: SearchPath, ignore: Iterable[str]
    ) -> None:
        self.root, self.environment, self.search = str(root), environment, search
        self.settings: dict[str, str] = {}
        self.outputs: set[str] = set()
        self.words: set[str] = set()
        self.base_temp = ""
        self.packages: dict[str, Package] = {}
        self._working_folder = search.name(os.getcwd())
        self._imports: dict[str, str] = {}
        self._ignored = matcher(ignore)
        self._contents: dict[tuple[str, int, int, int], str] = {}

    def is_ignored(self, key: str) -> bool:
        kind, _, name = key.partition(":")
        if kind in ("file", "folder", "mode"):
            return name in self.outputs or bool(self._ignored.match(f"file:{name}"))
        return bool(self._ignored.match(f"package:{name}" if kind == "version" else key))

    def value(self, key: str) -> str:
        kind, _, name = key.partition(":")
        if kind == "env":
            return self._variables(name) if "*" in name else self.environment.get(name, MISSING)
        if kind in ("option", "ini"):
            return self.settings.get(key, MISSING)
        if kind == "cwd":
            return self._working_folder
        if kind in ("package", "version"):
            return self._versions(name)
        if kind in ("opened", "loaded"):
            return ""
        try:
            if kind == "import":
                return self._import(name)
            if kind == "installed":
                return self._hand_edits(name)
            if kind == "mode":
                return _mode(os.path.join(self.root, name))
            if kind == "file":
                return self._file(os.path.join(self.root, name))
            if kind == "module":
                return self._file(getattr(sys.modules.get(name), "__file__", None) or "")
            if kind == "folder":
                return self._listing(name)
        except (FileNotFoundError, NotADirectoryError):
            return MISSING
        except (OSError, ValueError):
            pass
        return UNKNOWN

    def _variables(self, pattern: str) -> str:
        names = [
            name
            for name in sorted(self.environment)
            if fnmatch.fnmatchcase(name, pattern)
            and not (pattern == "*" and MACHINE_VARIABLES.match(name))
            and not self.is_ignored(f"env:{name}")
        ]
        return digest(" ".join(self.environment[name] for name in names))

    def _versions(self, name: str) -> str:
        if name == "*":
            return digest(" ".join(f"{key} {self.packages[key].version}" for key in sorted(self.packages)))
        return self.packages[name].version if name in self.packages else MISSING

    def _hand_edits(self, module: str) -> str:
        """A module that no installer has listed counts with all its source."""
        names = {os.fsencode(module), os.fsencode(f"{module}.py")}
        owners = [name for name, package in self.packages.items() if not names.isdisjoint(package.top_level)]
        found = []
        for owner in owners:
            if not self.is_ignored(f"package:{owner}"):
                found += edited_files(self.packages[owner])
        if not owners:
            found += map(self._file, self.search.installed_sources(module))
        return digest(" ".join(found))

    def _listing(self, folder: str) -> str:
        prefix = "file:" if folder == "." else f"file:{folder}/"
        with os.scandir(os.path.join(self.root, folder)) as listing:
            entries = [
                e for e in listing if not LITTER.match(e.name) and not self.is_ignored(prefix + e.name)
            ]
        entries = [entry for entry in entries if not self._holds_only_outputs(prefix + entry.name)]
        names = (f"{entry.name}/" if entry.is_dir() else entry.name for entry in entries)
        return digest("\0".join(sorted(names)))

    def _holds_only_outputs(self, key: str) -> bool:
        folder = key.removeprefix("file:")
        is_parent = any(output.startswith(folder + "/") for output in self.outputs)
        return is_parent and self._listing(folder) == digest("")

    def _import(self, name: str) -> str:
        """`name` is that of a top-level module, or ``folder/module`` for the search in one folder."""
        if name not in self._imports:
            folder, slash, module = name.rpartition("/")
            search = self.search
            found = (
                search.find_in(os.path.normpath(os.path.join(self.root, folder)), module)
                if slash
                else search.find(name)
            )
            self._imports[name] = found
        return self._imports[name]

    def _file(self, path: str) -> str:
        status = os.stat(path)
        if not S_ISREG(status.st_mode):
            return "folder" if S_ISDIR(status.st_mode) else UNKNOWN
        key = (path, status.st_mtime_ns, status.st_ctime_ns, status.st_size)
        if key not in self._contents:
            with io.FileIO(path) as file:
                self._contents[key] = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        return self._contents[key]


def _mode(path: str) -> str:
    link = digest(os.readlink(path)) if S_ISLNK(os.lstat(path).st_mode) else ""
    try:
        return f"{os.stat(path).st_mode:o} {link}".strip()
    except FileNotFoundError:  # A link to nothing.
        return link
