"""Pass on what a test, a fixture or an import left in shared state to those that use that state later.

The rule is blunt. Whoever changes a shared variable passes on all that it depends on. Only where the function
that did it is known, as for a cache, is that cut down to the function and its callees.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from types import FunctionType

from pytest_qomino._selection.parts import digest
from pytest_qomino._selection.recording.calls import with_aliases, with_callees
from pytest_qomino._selection.recording.fingerprints import Fingerprint, attributes
from pytest_qomino._selection.recording.libraries import Libraries
from pytest_qomino._selection.recording.modules import Modules
from pytest_qomino._selection.recording.observer import Observer
from pytest_qomino._selection.recording.trace import Trace
from pytest_qomino._selection.recording.usage import Usage
from pytest_qomino._selection.recording.variables import Variable, Variables
from pytest_qomino._selection.sharing import PROCESS, Changes
from pytest_qomino._selection.source.outline import CodeBlock
from pytest_qomino._selection.unmocked import os

_FILE = "the file "


@dataclass(slots=True, kw_only=True)
class Exchange:
    """What one test, fixture or import took from shared state, and what it left there.

    Attributes:
        inherited: What went into the state that it uses, by a description of that state.
        uses: The names of the variables that it can reach.
        changed: The variables that it changed, and `changes` the same as its record holds them.
        follows: The tests that changed those last.
        follows_loosely: The same for caches and settings, which a test usually fills or sets for itself.
        imports: The modules whose import changed them.
    """

    inherited: dict[str, Usage] = field(default_factory=dict)
    uses: set[str] = field(default_factory=set)
    changed: set[Variable] = field(default_factory=set)
    changes: Changes = field(default_factory=dict)
    follows: set[str] = field(default_factory=set)
    follows_loosely: set[str] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)


@dataclass(slots=True)
class _Legacy:
    """What went into one variable, and who put it there."""

    usage: Usage = field(default_factory=Usage)
    last_test: str = ""
    fillers: set[str] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)


@dataclass(slots=True, kw_only=True)
class _Author:
    """The `test`, the import of a `module`, or whatever else has just changed shared state.

    Attributes:
        usage: What it ran itself.
        everything: All that it depends on.
        changes: Gets a signature for each change.
    """

    test: str
    module: str
    usage: Usage
    everything: Usage
    signature: str
    changes: Changes


class SharedState:
    def __init__(self, observer: Observer, modules: Modules) -> None:
        self.variables = Variables(observer.places.is_scratch)
        self._observer, self._modules = observer, modules
        self._libraries = Libraries(self.variables)
        self._legacies: dict[str, _Legacy] = {}
        self._compiled: dict[str, set[CodeBlock]] = {}
        self._handed_on: dict[tuple[str, str], Usage] = {}  # By a function's name and path.
        self._environment: dict[str, str | None] = dict(os.environ)
        self._working_folder = _working_folder()
        observer.imports.on_library = self._on_library

    def _on_library(self, name: str, taken: Sequence[str], path: str) -> None:
        self._libraries.on_import(name, taken, self._modules.outline(path).names)

    def changed_by_imports(self) -> dict[str, set[str]]:
        """Return the paths of the modules whose import changed each variable."""
        return {name: legacy.imports for name, legacy in self._legacies.items() if legacy.imports}

    def exchange(
        self,
        trace: Trace,
        usage: Usage,
        *,
        paths: frozenset[str] | None = None,
        given: Iterable[Variable] = (),
        behind: Sequence[Usage] = (),
        test: str = "",
        module: str = "",
    ) -> Exchange:
        """Settle what has just ended: a `test`, the import of a `module`, or anything else.

        It can reach the variables that pytest has `given` it, and those that it names in `paths`.
        What it leaves may also come from the shared fixtures `behind` it.
        """
        blocks = [*usage.blocks]
        # Nearly every class has an __init__, so such a method stands only for itself.
        names = usage.mentions().union(block.name for block in blocks if not block.name.startswith("__"))
        if module:
            names |= self._modules.outline(module).used
            blocks.append(self._modules.outline(module).top)
        new = self.variables.new(usage.modules if paths is None else paths)
        reached = self.variables.named(names, blocks, paths).union(given)
        if self._libraries.by_name:
            with_fixtures = names.union(*(other.mentions() for other in behind))
            reached |= self._libraries.named(with_aliases(with_fixtures, self._modules.aliases))
        changed = self.variables.changed(reached | new)
        changed |= {each: None for each in reached - changed.keys() if each in trace.changed_by_imports}
        if module:  # What it found changed may be the work of whatever imports it.
            self._observer.current_trace().changed_by_imports.update(changed)
        overwritten = self._overwritten(reached, blocks)
        exchange = Exchange(uses={each.name for each in reached - overwritten if self._has_state(each)})
        exchange.changed = set(changed)
        files = (key.removeprefix("file:") for key in trace.inputs if key.startswith("file:"))
        exchange.uses.update(_FILE + path for path in files if not path.endswith(".py"))
        self._inherit(exchange, trace, names.union(block.name for block in blocks))
        self._settle_callbacks(exchange, usage)
        for variable in overwritten:
            self._legacies.pop(variable.name, None)
        settings, configurers = self._changed_settings(trace), self._configurers(usage, module)
        # No earlier record says who would notice a variable that was not there.
        for variable in new.intersection(changed) if not module else ():
            if not self._modules.is_test_code(variable.path):
                exchange.changes.setdefault(PROCESS, []).append(digest(variable.name))
        if changed or settings or configurers or trace.output:
            everything = Usage.union([usage, *behind, *exchange.inherited.values()])
            if trace.output is not None:
                trace.output.add(everything)
            author = _Author(
                test=test,
                module=module,
                usage=usage,
                everything=Usage(modules={module}) if module else everything,
                signature=_signature(usage),
                changes=exchange.changes,
            )
            for name in settings:
                self._leave_everything(author, name)
            if configurers:
                self._leave_in_libraries(author, configurers)
            for variable, before in changed.items():
                self._leave_in_variable(author, variable, before)
        return exchange

    def _has_state(self, variable: Variable) -> bool:
        return variable.seen is not None or variable.name in self._legacies

    def _inherit(self, exchange: Exchange, trace: Trace, names: set[str]) -> None:
        for name in self._legacies.keys() & {PROCESS, *exchange.uses}:
            legacy = self._legacies[name]
            exchange.inherited[_source(name)] = legacy.usage
            exchange.follows.update(filter(None, [legacy.last_test]))
            exchange.follows_loosely |= legacy.fillers
            exchange.imports |= legacy.imports
        if trace.fed_by:
            exchange.inherited["a file that was written earlier in the run"] = Usage.union(trace.fed_by)
        if compiled := self._compiled_among(names):
            exchange.inherited["a function that a library compiles"] = Usage(dict.fromkeys(compiled, 0))

    def _settle_callbacks(self, exchange: Exchange, usage: Usage) -> None:
        """Whoever is given a function and does not call it may have kept its result, however well hidden."""
        given = {
            (name, block.path if name in self._modules.outline(block.path).blocks else "")
            for block, ran in usage.blocks.items()
            for name, statements in block.hands_on.items()
            if statements & ran and name in block.names
        }
        functions: dict[str, list[CodeBlock]] = {}
        for block in usage.blocks:
            if not block.owner:
                functions.setdefault(block.name, []).append(block)
        for name, path in given:  # A file that defines such a function means its own.
            if called := [block for block in functions.get(name, ()) if path in ("", block.path)]:
                for key in {(name, ""), *((name, block.path) for block in called)}:
                    self._handed_on.setdefault(key, Usage()).add(self._with_callees(called, usage))
            elif kept := self._handed_on.get((name, path)):
                exchange.inherited[f"a kept result of {name} in {path or 'the project'}"] = kept

    def _leave_in_libraries(self, author: _Author, configurers: list[CodeBlock]) -> None:
        if author.module:
            self._leave_everything(author, PROCESS)
            return
        source = Usage(dict.fromkeys(configurers, 0))
        if computing := [block for block in configurers if block.computes_setting]:
            source.add(self._with_callees(computing, author.usage))
        self._leave_part(author, PROCESS, source, signatures=[_signature(source)])

    def _leave_in_variable(self, author: _Author, variable: Variable, before: Fingerprint | None) -> None:
        if variable.is_replaced_code:  # No earlier record lists the functions and classes that it names.
            variable.is_replaced_code = False
            if author.module:
                self._leave_everything(author, PROCESS)
            author.changes.setdefault(PROCESS, []).append(digest(variable.name))
        if author.module or variable.seen is None or not (function := _wrapped_function(variable)):
            self._leave_everything(author, variable.name)
            return
        old_entries = before.digests if before else None
        new_entries = sorted((variable.seen.digests or frozenset()) - (old_entries or frozenset()))
        if ran := [block for block in author.usage.blocks if block.name == function]:
            source = self._with_callees(ran, author.usage)
            self._leave_part(author, variable.name, source, signatures=new_entries or [_signature(source)])
        elif old_entries and new_entries:  # It changed a result that it got from the cache.
            self._leave_everything(author, variable.name)

    def _leave_everything(self, author: _Author, name: str) -> None:
        legacy = self._legacies.setdefault(name, _Legacy())
        legacy.usage.add(author.everything)
        legacy.last_test = author.test or legacy.last_test
        if author.module:
            legacy.imports.add(author.module)
        author.changes.setdefault(name, []).append(author.signature)

    def _leave_part(self, author: _Author, name: str, source: Usage, *, signatures: list[str]) -> None:
        legacy = self._legacies.setdefault(name, _Legacy())
        if legacy.usage.add(source) and author.test:
            legacy.fillers.add(author.test)
        author.changes.setdefault(name, []).extend(signatures)

    def _changed_settings(self, trace: Trace) -> set[str]:
        """Return the names for what it left changed of files, the environment and the working folder."""
        changed = {_FILE + path for path in trace.written | trace.removed}
        for name in trace.variables_set:
            if (value := os.environ.get(name)) != self._environment.get(name):
                self._environment[name] = value
                changed.add(PROCESS)  # Native code may read it for any test.
        if trace.changes_folder and (folder := _working_folder()) != self._working_folder:
            self._working_folder = folder
            changed.add(PROCESS)
        return changed

    def _configurers(self, usage: Usage, module: str) -> list[CodeBlock]:
        """Return the code that ran a statement which may change the settings of a library."""
        masks = {block: mask for block, mask in usage.blocks.items() if block.configures}
        if module:
            masks[self._modules.outline(module).top] = -1
        own = self._observer.imports.packages
        return [
            block
            for block, ran in masks.items()
            if any(statements & ran for package, statements in block.configures.items() if package not in own)
        ]

    def _overwritten(self, variables: set[Variable], blocks: list[CodeBlock]) -> set[Variable]:
        """Return the objects whose every attribute a test sets without having read it, as with a seed."""
        in_tests = [block for block in blocks if block.overwrites and self._modules.is_test_code(block.path)]
        openings = (block for block in in_tests if block.name.lower().startswith(("test", "setup")))
        set_first = set().union(*(block.overwrites_first for block in openings))
        found = set()
        for variable in variables if in_tests else ():
            if not (variable.own_name and variable.seen and (members := attributes(variable.read()).keys())):
                continue
            names = set(set_first)
            users = [block for block in blocks if variable.own_name in block.names]
            set_later = set().union(
                *(user.overwrites for user in users if variable.own_name in user.only_sets)
            )
            if all(variable.own_name in user.only_sets or user.name in set_later for user in users):
                names |= set_later
            names.update(*[setter.overwrites for setter in blocks if setter.name in names])
            if members <= names:
                found.add(variable)
        return found

    def _compiled_among(self, names: set[str]) -> set[CodeBlock]:
        """A compiler such as numba runs a function in Python's place, so it counts for all who name it."""
        while self._observer.compiled:
            if (block := self._modules.block_at(self._observer.compiled.pop())).key:
                self._compiled.setdefault(block.name, set()).add(block)
        found: set[CodeBlock] = set()
        while self._compiled and names:
            names = with_aliases(names, self._modules.aliases)
            new = {block for name in self._compiled.keys() & names for block in self._compiled[name]} - found
            found |= new
            names = set().union(*(block.names for block in new))
        return found

    def _with_callees(self, start: list[CodeBlock], usage: Usage) -> Usage:
        return with_callees(start, usage, self._modules.aliases, self._modules.is_test_code)


def _source(name: str) -> str:
    return f"what an earlier test or import left in {name}"


def _wrapped_function(variable: Variable) -> str:
    """Return the name of the function, if the variable holds a cache or a compiler's stand-in for one."""
    value = variable.read()
    function = None if type(value) is FunctionType else attributes(value).get("__wrapped__")
    return function.__name__ if type(function) is FunctionType and function.__name__.isidentifier() else ""


def _signature(usage: Usage) -> str:
    inputs = [f"{key} {read.value}" for key, read in usage.inputs.items()]
    return digest(" ".join(sorted([*(block.digest for block in usage.blocks), *inputs])))


def _working_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        return ""
