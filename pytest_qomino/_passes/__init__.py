"""Judge transpiler passes. `judging.py` is the way in."""
