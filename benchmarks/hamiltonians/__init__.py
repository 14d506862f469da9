"""`Evolves` and `Conserves`: their speed, the slips that they catch, and their agreement with matrices."""
