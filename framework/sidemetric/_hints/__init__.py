"""The constraint interface, and the terms that constraints lower themselves to."""
