"""Error correction: speed, slips, and agreement with matrices."""
