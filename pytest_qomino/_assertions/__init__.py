"""What the kinds of expectation are built from: their contract, the case, and what several of them share."""
