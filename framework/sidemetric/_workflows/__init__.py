"""Whole jobs, which drive the stages in order: learn, compare, evaluate and their kin."""
