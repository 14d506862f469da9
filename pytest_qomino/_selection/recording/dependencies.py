"""Turn what was observed into the parts on which a test depends."""

from collections.abc import Iterable
from dataclasses import dataclass

from pytest_qomino._selection import parts
from pytest_qomino._selection.inputs import UNKNOWN
from pytest_qomino._selection.recording.callers import Place
from pytest_qomino._selection.recording.imports import Imports
from pytest_qomino._selection.recording.observer import Observer, Trace
from pytest_qomino._selection.recording.state import SharedState, Usage
from pytest_qomino._selection.source.outline import Block, Outline
from pytest_qomino._selection.source.parsing import parse

# Code that uses these can notice a new function or an edited docstring.
_INTROSPECTION = frozenset(
    {"__dict__", "__doc__", "dir", "doctest", "getdoc", "getmembers", "globals", "pydoc", "vars"}
)


@dataclass(slots=True)
class _Imported:
    """What importing one module depends on: `part`, and the same for each of `modules`."""

    part: str
    modules: set[str]


class Dependencies:
    """Works out, in one process, the parts for each test.

    Attributes:
        test_paths: The files that hold tests. Like conftest files, they do not count as coverage.
    """

    def __init__(self, observer: Observer) -> None:
        self.maker = parts.PartMaker()
        self.test_paths: set[str] = set()
        self._observer = observer
        self._state = SharedState()
        self._imports = Imports(observer, self.test_paths)
        self._outlines: dict[str, Outline] = {}
        self._versions: dict[str, str] = {}
        self._on_import: dict[str, Usage] = {}
        self._imported: dict[str, _Imported] = {}
        self._closures: dict[tuple[frozenset[str], bool], tuple[str, frozenset[str]]] = {}
        self._code_parts: dict[tuple[str, tuple[tuple[Block, int], ...]], str] = {}
        self._file_parts: dict[tuple[str, str], str] = {}
        self._cached: set[Place] = set()
        self._num_modules = 0

    def refresh(self) -> bool:
        """Catch up with the imports since the last call, and return whether there were any."""
        observer = self._observer
        for place in observer.cached - self._cached if len(observer.cached) > len(self._cached) else ():
            self._cached.add(place)
            self._state.add_cache(self._block_at(place))
        modules = list(observer.modules.values())[self._num_modules :]
        if not modules:
            return False
        self._num_modules += len(modules)
        self._imports.refresh()
        self._imported.clear()
        self._closures.clear()
        for module in modules:
            # A file of tests is read only if one of them runs, unless it may have filled another's cache.
            if module.path not in self.test_paths or module.trace.lines.keys() - {module.path}:
                self._import_usage(module.path)
        return True

    def usage(self, trace: Trace, *, importing: str | None = None) -> Usage:
        """Translate lines into functions. `importing` names the module whose import the trace watched."""
        found = Usage(modules=trace.modules | trace.lines.keys())
        blocks = found.blocks
        for path, numbers in list(trace.lines.items()):
            lines, whole = self._outline(path).lines, []
            for number in list(numbers):
                if place := lines.get(abs(number)):
                    if number > 0:
                        blocks[place[0]] = blocks.get(place[0], 0) | place[1]
                    else:
                        whole.append(place[0])
            for block in whole:
                blocks.setdefault(block, (1 << block.num_statements) - 1)
        if importing is not None:
            self._drop_mere_definitions(found, self._outline(importing))
        for cached in trace.cached:
            blocks.setdefault(self._block_at(cached), 0)
        for key, (value, places) in list(trace.inputs.items()):
            found.inputs[key] = value, frozenset(map(self._block_at, places))
        return found

    def learn(self, usage: Usage, *, is_shared: bool) -> None:
        """Take note of the state that it may have left. `is_shared` says that it serves several tests."""
        self._state.learn(usage, is_shared=is_shared)

    def parts_of(self, usage: Usage, roots: frozenset[str], *, strict: bool = False) -> list[str]:
        """Return the parts for a usage and for importing `roots`.

        With `strict`, they also change when a function is added to any module that is imported.
        """
        ids, covered = [], set[str]()
        strict = strict or _introspects(usage)
        if roots:
            part, closure = self._closure(roots, strict)  # This also reads the files that define its names.
            ids.append(part)
            covered |= closure
        self._state.inherit(usage)
        ids += self._own_parts(usage, counts_as_coverage=True)
        if others := frozenset(usage.modules - covered):
            ids.append(self._closure(others, strict)[0])
        return ids

    def all_modules(self) -> set[str]:
        return self._imports.all_modules()

    def _outline(self, path: str) -> Outline:
        if path not in self._outlines:
            content = self._observer.modules[path].content
            self._versions[path] = parts.digest(content)
            # Of a file that only an import hook can read, any edit counts as one to its top level.
            outline = parse(path, content) or Outline(Block(path, "", ""), skeleton=UNKNOWN)
            self._outlines[path] = outline
            self._state.add_file(outline)
        return self._outlines[path]

    def _block_at(self, place: Place) -> Block:
        outline = self._outline(place[0])
        return outline.lines.get(place[1], (outline.top, 0))[0]

    def _drop_mere_definitions(self, usage: Usage, outline: Outline) -> None:
        """The line of ``def f(): return 1`` runs on import whether or not anything calls ``f``."""
        doubtful = {b for b in usage.blocks if b.shares_line and b.path == outline.top.path}
        sure = usage.blocks.keys() - doubtful
        names = set(outline.top.names)
        while doubtful:
            names = names.union(*(block.names for block in sure))
            sure = {b for b in doubtful if b.name in names or b.wrappers or b.name.startswith("__")}
            doubtful -= sure
            if not sure:
                break
        for block in doubtful:
            del usage.blocks[block]

    def _import_usage(self, path: str) -> Usage:
        if path not in self._on_import:
            usage = self.usage(self._observer.modules[path].trace, importing=path)
            usage.names |= self._outline(path).called
            self._state.learn(usage, is_shared=True, importing=path)
            self._on_import[path] = usage
        return self._on_import[path]

    def _import(self, path: str) -> _Imported:
        if path not in self._imported:
            outline, usage = self._outline(path), self._import_usage(path)
            self._state.inherit(usage)
            usage.blocks[outline.top] = 0
            ids = self._own_parts(usage, counts_as_coverage=False)
            del usage.blocks[outline.top]
            mentions = outline.top.names.union(*(block.names for block in outline.blocks.values()))
            modules = usage.modules | self._imports.submodules(usage.modules, mentions)
            if "__getattr__" in outline.blocks or "__getattr__" in outline.aliases:  # It loads them lazily.
                modules |= self._imports.submodules([path], None)
            ids.append(self._file_part(parts.MODULE, path))
            if _introspects(usage) or not _INTROSPECTION.isdisjoint(outline.top.names):
                ids += [self._file_part(parts.OUTLINE, other) for other in {path, *modules}]
            self._imported[path] = _Imported(self.maker.group(ids), modules)
        return self._imported[path]

    def _closure(self, roots: frozenset[str], strict: bool) -> tuple[str, frozenset[str]]:
        if (roots, strict) not in self._closures:
            found, pending = set(roots), list(roots)
            while pending:
                new = self._import(pending.pop()).modules - found
                found |= new
                pending += new
            # The modules under test make a group of their own, which many files of tests then share.
            groups = [
                self._group(paths, strict) for paths in (found - self.test_paths, found & self.test_paths)
            ]
            self._closures[roots, strict] = self.maker.group(groups), frozenset(found)
        return self._closures[roots, strict]

    def _group(self, paths: set[str], strict: bool) -> str:
        outlines = [self._file_part(parts.OUTLINE, path) for path in paths] if strict else []
        return self.maker.group([*(self._import(path).part for path in paths), *outlines])

    def _file_part(self, kind: str, path: str) -> str:
        if (kind, path) not in self._file_parts:
            summary, version = self._outline(path).summary(), self._versions[path]
            source = self.maker.add(parts.SOURCE, path, version, summary)
            self._file_parts[kind, path] = self.maker.group([self.maker.add(kind, path, version), source])
        return self._file_parts[kind, path]

    def _own_parts(self, usage: Usage, *, counts_as_coverage: bool) -> list[str]:
        """Return the parts for its functions and inputs, and add the modules that those functions import."""
        by_path: dict[str, list[tuple[Block, int]]] = {}
        values = {key: value for key, (value, _) in usage.inputs.items()}
        inputs = self._observer.inputs
        for block, mask in usage.blocks.items():
            if block.key:
                by_path.setdefault(block.path, []).append((block, mask))
            if block.reaches_modules:
                modules, files = self._imports.of(block)
                usage.modules |= modules
                if block.key:
                    usage.modules |= self._imports.submodules(modules, block.names)
                for key in (f"file:{file}" for file in files):
                    if key not in values and not inputs.is_ignored(key):
                        values[key] = inputs.value(key)
        usage.modules.update(block.path for block in usage.blocks)
        ids = [self._code_part(path, blocks, counts_as_coverage) for path, blocks in by_path.items()]
        for key, value in values.items():
            ids.append(self.maker.add(parts.INPUT, key, inputs.value(key) if key[:4] == "env:" else value))
        return ids

    def _code_part(self, path: str, blocks: Iterable[tuple[Block, int]], counts_as_coverage: bool) -> str:
        counts = counts_as_coverage and path not in self.test_paths and not is_conftest(path)
        key = (parts.COVERED if counts else parts.CODE, tuple(blocks))
        if key not in self._code_parts:
            body = {block.key: [block.digest, f"{mask if counts else 0:x}"] for block, mask in key[1]}
            self._code_parts[key] = self.maker.add(key[0], path, self._versions[path], body)
        return self._code_parts[key]


def is_conftest(path: str) -> bool:
    return path.rpartition("/")[2] == "conftest.py"


def _introspects(usage: Usage) -> bool:
    return not all(_INTROSPECTION.isdisjoint(block.names) for block in usage.blocks)
