"""Run the examples on a page of Markdown, or in a docstring.

A fenced block with `title="name"` is written to that file, a plain `python` block is executed, and in a
`console` block each `$ ` line is run and must print the lines under it. `<!-- needs: cirq -->` skips a page
where that module is missing. `<!-- copies: folder -->` gives the page that folder of the checkout.
"""

import contextlib
import doctest
import importlib
import importlib.util
import multiprocessing
import os
import re
import runpy
import shlex
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
MAX_SECONDS = 240
FORKED_COMMANDS = ("pytest", "isingcore", "qtcs")

# Examples fork from a server that has made the slow imports. A fork of this process would inherit our own
# pytest run, and hang in the thread pools that earlier tests have started.
FORKS = multiprocessing.get_context("forkserver")
PRELOADED = """markdown_it pytest numba pandas stim qiskit_aer qiskit_ibm_runtime.fake_provider
    pytest_qomino._check isingcore.__main__ qtcs.__main__"""
FORKS.set_forkserver_preload(PRELOADED.split())


def parsed(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def commands_of(block):
    """Return each command of a console block with the lines shown under it."""
    before, *parts = re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)
    assert not before.strip(), f"A console block starts with '$ '. Make this a text block:\n{block}"
    return [(command, shown) for command, *shown in map(str.splitlines, parts)]


def first_missing(shown, output):
    """Return the first line of `shown` that `output` lacks in that order, or None."""

    def plain(line):
        line = re.sub(r"([=_!-])\1{2,}", r"\1", " ".join(line.split()))  # Rules are as wide as the terminal.
        return re.sub(r" in \d+\.\d\ds( \([\d:]+\))?", " in Ns", line)

    remaining = map(plain, output.splitlines())
    for line in shown:
        pattern = ".*".join(re.escape(part.strip()) for part in plain(line).split("..."))
        if line.strip() not in ("", "...") and not any(re.fullmatch(pattern, real) for real in remaining):
            return line
    return None


def enter(folder, environment):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)


def execute(source, name, folder, environment):
    """In the page's own process: run a Python block as part of `__main__`."""
    enter(folder, environment)
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    namespace = vars(sys.modules["__main__"])
    exec(compile(source, name, "exec"), namespace, namespace)


def run_docstring(module, name, folder):
    """In a process outside pytest: run the example of a public name, and return what went wrong."""
    os.chdir(folder)
    docstring = getattr(importlib.import_module(module), name).__doc__ or ""
    example = doctest.DocTestParser().get_doctest(docstring, {"__name__": "__main__"}, name, None, 0)
    if not example.examples:
        return f"{module}.{name} has no example in its docstring."
    failures = []
    doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(example, out=failures.append)
    return "".join(failures)


def new_python():
    """Return a process of its own, in which the slow imports are made."""
    return ProcessPoolExecutor(1, FORKS)


def run_module(words, folder, environment, log):
    """In a process of its own: do what the installed command does."""
    os.setsid()
    enter(folder, environment)
    with log.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.argv = words
    sys.modules.pop(f"{words[0]}.__main__", None)
    runpy.run_module(words[0], run_name="__main__")


class Terminal:
    """A reader's shell. It remembers `cd` and `export`."""

    def __init__(self, folder):
        self.folder, self.log = folder / "page", folder / "output.txt"
        self.folder.mkdir()
        inherited = {k: v for k, v in os.environ.items() if k != "CI" and not k.startswith("PYTEST_")}
        self.environment = inherited | {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "COLUMNS": "200",
            "NO_COLOR": "1",
            "PYTEST_ADDOPTS": "-p no:randomly -p no:unraisableexception",
        }

    def run(self, command):
        """Return the exit code and the output."""
        words, assigned = shlex.split(command, comments=True), {}
        unquoted = re.sub(r"'[^']*'|\"[^\"$`]*\"", "", command)
        needs_shell = re.search(r"[|&;<>*?$`~]", unquoted)
        is_export = words[0] == "export"
        words = words[is_export:]
        while words and (match := re.fullmatch(r"(\w+)=(.*)", words[0])):
            assigned[match[1]], words = match[2], words[1:]
        if not needs_shell and is_export:
            self.environment |= assigned
            return 0, ""
        if not needs_shell and words[0] == "cd":
            self.folder = (self.folder / words[1]).resolve(strict=True)
            return 0, ""
        if not needs_shell and words[0] in FORKED_COMMANDS:
            return self.fork(words, self.environment | assigned)
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=MAX_SECONDS,
        )
        return done.returncode, done.stdout

    def fork(self, words, environment):
        child = FORKS.Process(target=run_module, args=(words, self.folder, environment, self.log))
        child.start()
        try:
            child.join(MAX_SECONDS)
            assert child.exitcode is not None, f"{shlex.join(words)} took over {MAX_SECONDS} s"
        finally:
            if child.is_alive():
                os.killpg(child.pid, signal.SIGKILL)
        return child.exitcode, self.log.read_text(encoding="utf-8")


def run_page(page, folder):
    text = page.read_text(encoding="utf-8")
    for modules in re.findall(r"<!--\s*needs:(.*?)-->", text):
        if missing := [name for name in modules.split() if not importlib.util.find_spec(name)]:
            pytest.skip(f"needs {', '.join(missing)}")
    terminal = Terminal(folder)
    for name in re.findall(r"<!--\s*copies:\s*(\S+)\s*-->", text):
        shutil.copytree(
            ROOT / name, terminal.folder / name, ignore=shutil.ignore_patterns(".*", "__pycache__")
        )
    with contextlib.ExitStack() as stack:
        python = None
        for block in (token for token in parsed(page) if token.type == "fence"):
            language, line = block.info.partition(" ")[0], block.map[0] + 1
            if title := re.search(r'title="([^"]+)"', block.info):
                file = terminal.folder / title[1]
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(block.content, encoding="utf-8")
                for stale in file.parent.glob(
                    f"__pycache__/{file.stem}.*"
                ):  # Its clock counts whole seconds.
                    stale.unlink()
            elif language == "python":
                python = python or stack.enter_context(new_python())
                source = "\n" * line + block.content
                python.submit(execute, source, str(page), terminal.folder, terminal.environment).result()
            elif language == "console":
                for command, shown in commands_of(block.content):
                    code, output = terminal.run(command)
                    place = f"{page.name}:{line}: $ {command}\n{output}\n"
                    if (code != 0) != command.rstrip().endswith("# fails"):
                        pytest.fail(f"{place}It exited with {code}.", pytrace=False)
                    if missing := first_missing(shown, output):
                        pytest.fail(f"{place}It did not print, in its place:\n{missing}", pytrace=False)
