"""Snapshots without a run of pytest around them."""

from pytest_qomino import Snapshot, check
from pytest_qomino._core.scope import Scope, entered
from pytest_qomino._core.snapshots import Shelf, Slot
from pytest_qomino._expectations.snapshot import in_slot


def stored(circuit, folder, *, max_growth=None, **arguments):
    """Store `circuit` in `folder`, and return the `Snapshot` that reads its file."""
    shelf = Shelf(folder / "test_it.py", "test_it", updates=True)
    slot = shelf.slot(None)
    with entered(Scope()):  # Unseen by our own run.
        assert check(circuit, in_slot(Snapshot(), slot), **arguments)
    if (change := shelf.changes[slot.path]) is not None:
        slot.path.parent.mkdir(parents=True, exist_ok=True)
        slot.path.write_text(shelf.text_of(change), encoding="utf-8")
    return in_slot(Snapshot(max_growth=max_growth), Slot(Shelf(shelf.test_file, shelf.test), slot.path))


def file_in(folder):
    (path,) = folder.rglob("*.snap")
    return path
