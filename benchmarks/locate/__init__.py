"""How well the suspects of a failure name the faulty line."""
