"""Shots of wide and dynamic circuits, layouts, and the cold start."""
