"""Mutation of gate calls: would the tests notice? Nothing here knows of pytest."""
