"""Error correction: what each fault flips, the fewest faults that go unseen, and decoding."""
