"""The search for the gate at fault. Begin at `search.py`."""
