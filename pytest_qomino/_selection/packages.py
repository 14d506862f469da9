"""The installed packages, read from their metadata folders."""

import base64
import csv
import glob
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pytest_qomino._selection.parts import digest
from pytest_qomino._selection.unmocked import hashlib, io, os, re

_VERSION = re.compile(rb"^Version: *(\S+)", re.MULTILINE)
_SCRIPTS = re.compile(rb"\[(console|gui)_scripts\][^\[]*")


@dataclass(kw_only=True)
class Package:
    """One distribution.

    Attributes:
        version: Its version, with a digest of its files: it can be built again under the same number.
        is_editable: Whether its code lies in a source tree, where it is traced like the project's.
        plugins: The digest of its entry points other than scripts; empty if it has none.
        top_level: The names that it puts on ``sys.path``.
        record: The installer's list of its files.
        acts_unasked: Whether it can change a run in which nothing imports it by its own name.
    """

    version: str
    is_editable: bool
    plugins: str
    top_level: set[bytes]
    record: str
    acts_unasked: bool = False


def normal_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def installed_packages(root: str) -> dict[str, Package]:
    packages: dict[str, Package] = {}
    for folder in filter(Path.is_dir, map(Path, (*sys.path, root))):
        for entry in sorted(glob.iglob("*-info", root_dir=folder)):
            if entry.endswith((".dist-info", ".egg-info")):
                name, _, version = entry.rpartition(".")[0].partition("-")
                if normal_name(name) not in packages:
                    packages[normal_name(name)] = _read_package(folder / entry, version)
    packages.pop("pip", None)
    num_owners = Counter(name for package in packages.values() for name in package.top_level)
    for package in packages.values():
        extends_another = any(num_owners[name] > 1 for name in package.top_level)
        runs_at_start = any(name.endswith(b".pth") for name in package.top_level)
        package.acts_unasked = bool(package.plugins) or extends_another or runs_at_start
    return packages


def edited_files(package: Package) -> list[str]:
    """Describe each file that is not as it was installed. Only a newer or resized one is read."""
    folder, installed_at = os.path.dirname(os.path.dirname(package.record)), os.stat(package.record).st_mtime
    with io.FileIO(package.record) as record:
        rows = csv.reader(record.readall().decode(errors="surrogateescape").splitlines())
    found = []
    for name, stated, size in filter(None, rows):
        if not stated or name.startswith("..") or name.endswith(".pyc") or ".dist-info/" in name:
            continue
        try:
            status = os.stat(path := os.path.join(folder, name))
        except FileNotFoundError:
            found.append(f"{name} is gone")
            continue
        if status.st_mtime > installed_at or str(status.st_size) != size:
            with io.FileIO(path) as file:
                content = base64.urlsafe_b64encode(hashlib.file_digest(file, "sha256").digest())
            if (now := f"sha256={content.decode().rstrip('=')}") != stated:
                found.append(f"{name} {now}")
    return found


def _read_package(metadata: Path, version: str) -> Package:
    is_egg = metadata.suffix == ".egg-info"
    if is_egg and (found := _VERSION.search(_read(metadata / "PKG-INFO"))):
        version = found[1].decode(errors="replace")
    is_in_source_tree = is_egg and not metadata.parent.name.endswith("-packages")
    is_linked = re.search(rb'"editable": *true', _read(metadata / "direct_url.json")) is not None
    files = []
    if not (is_in_source_tree or is_linked):
        # Scripts, bytecode and most of the metadata depend on the installer.
        of_installer = (b"..", metadata.name.encode())
        rows = _read(metadata / "RECORD").splitlines()
        files = [row for row in rows if not row.startswith(of_installer) and b".pyc," not in row]
    if files:
        version += f" (build {digest(b' '.join(sorted(files)))[:8]})"
    plugins = _SCRIPTS.sub(b"", _read(metadata / "entry_points.txt")).split()
    return Package(
        version=version,
        is_editable=is_in_source_tree or is_linked,
        plugins=digest(b" ".join(plugins))[:8] if plugins else "",
        top_level={row.partition(b",")[0] for row in {row.partition(b"/")[0] for row in files}},
        record=str(metadata / "RECORD"),
    )


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""
