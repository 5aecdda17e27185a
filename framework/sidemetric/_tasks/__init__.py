"""Whole jobs, which run the stages in order: learn, compare, evaluate and their kin."""
