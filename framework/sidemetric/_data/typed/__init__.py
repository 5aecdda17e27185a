"""Typed columns, through which every file and frame is read. A cell that has a type is never parsed."""
