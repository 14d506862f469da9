"""The errors that a device states, and the rounds for which those in a loop count."""
