"""Turn what was observed into the parts on which a test depends."""

from dataclasses import dataclass

from pytest_qomino._selection import parts
from pytest_qomino._selection.recording.classes import describe_classes, own_classes
from pytest_qomino._selection.recording.fingerprints import attributes
from pytest_qomino._selection.recording.imports import IMPORTED
from pytest_qomino._selection.recording.modules import Modules
from pytest_qomino._selection.recording.observer import Observer
from pytest_qomino._selection.recording.reads import READ_LATER
from pytest_qomino._selection.recording.state import SharedState
from pytest_qomino._selection.recording.trace import Module
from pytest_qomino._selection.recording.usage import Usage
from pytest_qomino._selection.source.outline import CodeBlock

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
        self.state = SharedState(observer, self.modules)
        self._observer = observer
        self._on_import: dict[str, tuple[Usage, dict[str, Usage]]] = {}
        self._imported: dict[str, _Imported] = {}
        self._closures: dict[frozenset[str], frozenset[str]] = {}
        self._groups: dict[tuple[frozenset[str], bool], str] = {}
        self._code_parts: dict[tuple[str, tuple[tuple[CodeBlock, int], ...]], str] = {}
        self._file_parts: dict[tuple[str, str], str] = {}
        self._has_new_imports, self._num_modules = False, 0
        observer.on_imported = self._on_imported

    def refresh(self) -> bool:
        """Catch up with the imports since the last call, and return whether there were any."""
        if not self._has_new_imports and self._num_modules == len(self._observer.modules):
            return False
        self.modules.refresh()
        for cache in (self._imported, self._closures, self._groups):
            cache.clear()
        self._has_new_imports, self._num_modules = False, len(self._observer.modules)
        return True

    def _on_imported(self, module: Module, loaded: object) -> None:
        self._has_new_imports = True
        if module.path not in self._on_import:
            usage = self.modules.import_usage(module.path)
            inherited = self.state.exchange(module.trace, usage, module=module.path).inherited
            self._on_import[module.path] = (
                usage,
                {name: Usage.union([left]) for name, left in inherited.items()},
            )
        if loaded is not None:
            classes = own_classes(attributes(loaded))
            module.about = describe_classes(classes)
            name = str(attributes(loaded).get("__name__")).rpartition(".")[2]
            self.state.variables.add_namespace(loaded, name, module.path)
            for cls in classes:
                self.state.variables.add_namespace(cls, cls.__name__, module.path)

    def reachable(self, usage: Usage, roots: frozenset[str]) -> frozenset[str]:
        """Return the paths of the modules that `usage` or `roots` import."""
        return self.closure(roots | self._modules_of(usage))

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
        """Return one part for each piece of state from which something was inherited."""
        for usage in inherited.values():
            if usage.parts is None:
                ids = self._own_parts(usage, counts_as_coverage=False)
                usage.parts = [*ids, self._group(self.closure(self._modules_of(usage)), _introspects(usage))]
        return [self.maker.through(source, usage.parts or ()) for source, usage in inherited.items()]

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
            for source, left in inherited.items():
                ids.append(self.maker.through(source, self._own_parts(left, counts_as_coverage=False)))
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
        by_path: dict[str, list[tuple[CodeBlock, int]]] = {}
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

    def _code_part(self, path: str, blocks: list[tuple[CodeBlock, int]], counts_as_coverage: bool) -> str:
        counts = counts_as_coverage and not self.modules.is_test_code(path)
        kind = parts.COVERED if counts else parts.CODE
        key = kind, tuple(blocks)
        if key not in self._code_parts:
            body = {block.key: [block.digest, f"{mask:x}" if counts else "0"] for block, mask in blocks}
            self._code_parts[key] = self.maker.add(kind, path, self.modules.versions[path], body)
        return self._code_parts[key]


def _introspects(usage: Usage) -> bool:
    names = (usage.names, *(block.names for block in usage.blocks))
    return not all(map(_INTROSPECTION.isdisjoint, names))
