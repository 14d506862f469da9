"""A lowered circuit as text, one instruction a line. `docs/how-to/snapshots.md` states the format."""
