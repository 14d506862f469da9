"""Turn what was observed into the parts on which a test depends."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from pytest_qomino._selection import parts
from pytest_qomino._selection.recording.imports import IMPORTED
from pytest_qomino._selection.recording.modules import Modules
from pytest_qomino._selection.recording.nodes import Node
from pytest_qomino._selection.recording.observer import Observer
from pytest_qomino._selection.recording.qiskit_events import definition_attribute
from pytest_qomino._selection.recording.reads import READ_LATER
from pytest_qomino._selection.recording.state import SharedState
from pytest_qomino._selection.recording.trace import Trace
from pytest_qomino._selection.recording.tracers.base import first_line
from pytest_qomino._selection.recording.usage import Usage
from pytest_qomino._selection.source.outline import Block

# Code that uses these can notice a new function or an edited docstring.
_INTROSPECTION = frozenset(
    {"__dict__", "__doc__", "dir", "doctest", "getdoc", "getmembers", "globals", "help", "pydoc", "vars"}
    | {"__dir__", "classify_class_attrs", "getmembers_static"}
)
_TOP_LEVEL_INTROSPECTION = _INTROSPECTION | {"locals"}


@dataclass(slots=True)
class _Imported:
    """What importing one module depends on: `part`, and the same for each of `modules`."""

    part: str
    modules: set[str]


class Dependencies:
    """Works out, in one process, the parts for each test."""

    def __init__(self, observer: Observer) -> None:
        self.maker = parts.PartMaker()
        self.modules = Modules(observer)
        self.state = SharedState(observer.heap, self.modules.test_paths, self.modules.aliases)
        self._observer = observer
        self._on_import: dict[str, tuple[Usage, dict[str, Usage]]] = {}
        self._imported: dict[str, _Imported] = {}
        self._closures: dict[frozenset[str], frozenset[str]] = {}
        self._groups: dict[tuple[frozenset[str], bool], str] = {}
        self._code_parts: dict[tuple[str, tuple[tuple[Block, int], ...]], str] = {}
        self._file_parts: dict[tuple[str, str], str] = {}
        self._num_modules = self._num_imported = 0

    def refresh(self) -> bool:
        """Catch up with the imports since the last call, and return whether there were any."""
        observer = self._observer
        self._note_compiled()
        if (len(observer.modules), len(observer.imported)) == (self._num_modules, self._num_imported):
            return False
        self.modules.refresh()
        for cache in (self._imported, self._closures, self._groups):
            cache.clear()
        for module in observer.imported[self._num_imported :]:
            # A file of tests is read only if one of them runs, unless it may have shared state with others.
            trace = module.trace
            if (
                module.path not in self.modules.test_paths
                or trace.changes
                or trace.built
                or trace.output
                or trace.fed_by
                or not self.state.is_empty
            ):
                usage = self.modules.import_usage(module.path)
                inherited = self.exchange(trace, usage, importing=module.path)
                self._on_import[module.path] = usage, {way: _copy(left) for way, left in inherited.items()}
        self._num_modules, self._num_imported = len(observer.modules), len(observer.imported)
        return True

    def exchange(
        self,
        trace: Trace,
        usage: Usage,
        *,
        roots: frozenset[str] | None = None,
        held: Iterable[Node] = (),
        importing: str | None = None,
    ) -> dict[str, Usage]:
        """Return what `usage` inherits from shared state, by the way, and note what `trace` left there.

        It can reach the objects in `held`, and the modules that it or `roots` import; any if that is None.
        """
        if self.state.is_empty and not (trace.changes or trace.built or trace.output or trace.fed_by):
            return {}
        traces = trace.with_built()
        reach = Usage(usage.blocks, names=usage.names | self.modules.used_by(importing))
        modules = None if roots is None else self.closure(roots) | self.closure(self._modules_of(usage))
        gates = {gate for inner in traces for gate in inner.reused}
        if self.state.gates and _reads_attribute(usage, definition_attribute()):
            gates.update(self.state.gates)
        inherited = self.state.inherit(reach, [*trace.hits, *held], gates, modules)
        if fed_by := [output for inner in traces for output in inner.fed_by]:
            inherited["a file that was written earlier in the run"] = _copy(*fed_by)
        for output in filter(None, (inner.output for inner in traces)):
            output.add(_copy(usage, *inherited.values()))
        if trace.changes or trace.built or self.state.has_compiled:
            whole = _copy(replace(usage, modules=set()), *inherited.values())
            for gate, built in (pair for inner in traces for pair in inner.built.items()):
                made = self.modules.usage(built)
                reused = {gate for inner in built.with_built() for gate in inner.reused}
                self.state.add_definition(
                    gate, _copy(made, *self.state.inherit(made, trace.hits, reused, modules).values())
                )
            built_here = {gate for inner in traces for gate in inner.built}
            changes = [
                c
                for c in trace.changes
                if type(c.node.value).__name__ not in built_here or c.name != definition_attribute()
            ]
            self.state.learn(whole, changes, importing=importing)
            trace.changes = []
        return inherited

    def parts_of(
        self, usage: Usage, roots: frozenset[str] = frozenset(), *, strict: bool = False
    ) -> list[str]:
        """Return the parts for a usage and for importing `roots`.

        With `strict`, they also change when a function is added to any module that is imported.
        """
        strict = strict or _introspects(usage)
        ids = self._own_parts(usage, counts_as_coverage=True)
        covered = self.closure(roots)
        others = frozenset(self._modules_of(usage) - covered)
        return ids + [self._group(self.closure(paths), strict) for paths in (roots, others) if paths]

    def through(self, inherited: dict[str, Usage]) -> list[str]:
        """Return one part for each way by which something was inherited."""
        for usage in inherited.values():
            if usage.parts is None:
                ids = self._own_parts(usage, counts_as_coverage=False)
                usage.parts = [*ids, self._group(self.closure(self._modules_of(usage)), _introspects(usage))]
        return [self.maker.through(way, usage.parts or ()) for way, usage in inherited.items()]

    def closure(self, roots: frozenset[str]) -> frozenset[str]:
        """Return these modules, and all that they import."""
        if roots not in self._closures:
            found, pending = set(roots), list(roots)
            while pending:
                new = self._import(pending.pop()).modules - found
                found |= new
                pending += new
            self._closures[roots] = frozenset(found)
        return self._closures[roots]

    def _note_compiled(self) -> None:
        observer = self._observer
        while observer.compiled:
            if (block := self.modules.block_at(observer.compiled.pop())).key:
                self.state.add_compiled(block)
        while observer.heap.hidden:
            node, code = observer.heap.hidden.pop()
            block = self.modules.block_at((observer.paths_by_filename[code.co_filename], first_line(code)))
            if block.key and node.batch is not None:
                self.state.add_compiled(block, node)

    def _modules_of(self, usage: Usage) -> frozenset[str]:
        found = usage.modules | usage.listed | {block.path for block in usage.blocks}
        imported = {key.removeprefix(IMPORTED) for key in usage.inputs if key.startswith(IMPORTED)}
        if any("modules" in block.names and "sys" in block.names for block in usage.blocks):
            found |= self.modules.under_test()
        if any(key.startswith("import:") for key in usage.inputs):
            found |= self.modules.submodules(imported, usage.mentions())
        return frozenset(found | imported)

    def _import(self, path: str) -> _Imported:
        if path not in self._imported:
            outline = self.modules.outline(path)
            usage, inherited = self._on_import.get(path) or (self.modules.import_usage(path), {})
            modules = {*self._modules_of(usage), *self.modules.reached_from(path, usage)}
            ids = [self._file_part(parts.MODULE, path)]
            if ran := self._own_parts(usage, counts_as_coverage=False):
                ids.append(self.maker.through(f"the import of {path}", ran))
            for way, left in inherited.items():
                ids.append(self.maker.through(way, self._own_parts(left, counts_as_coverage=False)))
                modules |= self._modules_of(left)
            if _introspects(usage) or not _TOP_LEVEL_INTROSPECTION.isdisjoint(outline.top.names):
                ids += [self._file_part(parts.OUTLINE, other) for other in {path, *modules}]
            self._imported[path] = _Imported(self.maker.group(ids), modules)
        return self._imported[path]

    def _group(self, paths: frozenset[str], strict: bool) -> str:
        if (paths, strict) not in self._groups:
            # The modules under test make a group of their own, which many files of tests then share.
            groups = []
            for half in (paths - self.modules.test_paths, paths & self.modules.test_paths):
                outlines = [self._file_part(parts.OUTLINE, path) for path in half] if strict else []
                groups.append(self.maker.group([*(self._import(path).part for path in half), *outlines]))
            self._groups[paths, strict] = self.maker.group(groups)
        return self._groups[paths, strict]

    def _file_part(self, kind: str, path: str) -> str:
        if (kind, path) not in self._file_parts:
            summary, version = self.modules.outline(path).summary(), self.modules.versions[path]
            source = self.maker.add(parts.SOURCE, path, version, summary)
            about = self.modules.about(path) if kind == parts.MODULE else None
            self._file_parts[kind, path] = self.maker.group(
                [self.maker.add(kind, path, version, about), source]
            )
        return self._file_parts[kind, path]

    def _own_parts(self, usage: Usage, *, counts_as_coverage: bool) -> list[str]:
        """Return the parts for its functions, inputs and names."""
        by_path: dict[str, list[tuple[Block, int]]] = {}
        for block, mask in usage.blocks.items():
            if block.key:
                by_path.setdefault(block.path, []).append((block, mask))
        ids = [self._code_part(path, blocks, counts_as_coverage) for path, blocks in by_path.items()]
        for key, (value, _) in usage.inputs.items():
            if not key.startswith(IMPORTED):
                now = self._observer.inputs.value(key) if key.startswith(READ_LATER) else value
                ids.append(self.maker.add(parts.INPUT, key, now))
        ids += [self._file_part(parts.OUTLINE, path) for path in usage.listed]
        return ids + ([self.maker.add(parts.NAMES, body=sorted(usage.names))] if usage.names else [])

    def _code_part(self, path: str, blocks: Iterable[tuple[Block, int]], counts_as_coverage: bool) -> str:
        counts = counts_as_coverage and path not in self.modules.test_paths and not is_conftest(path)
        key = (parts.COVERED if counts else parts.CODE, tuple(blocks))
        if key not in self._code_parts:
            body = {block.key: [block.digest, f"{mask if counts else 0:x}"] for block, mask in key[1]}
            self._code_parts[key] = self.maker.add(key[0], path, self.modules.versions[path], body)
        return self._code_parts[key]


def is_conftest(path: str) -> bool:
    return path.rpartition("/")[2] == "conftest.py"


def _copy(*usages: Usage) -> Usage:
    total = Usage()
    for usage in usages:
        total.add(usage)
    return total


def _reads_attribute(usage: Usage, name: str) -> bool:
    return any(name in block.names and name not in block.assigned for block in usage.blocks)


def _introspects(usage: Usage) -> bool:
    names = (usage.names, *(block.names for block in usage.blocks))
    return not all(map(_INTROSPECTION.isdisjoint, names))
