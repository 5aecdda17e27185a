"""Settling shrinkage="auto" by the core's own numerics, before any solver runs, so that all get one problem."""
