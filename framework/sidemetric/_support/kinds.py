"""Naming what was passed where something else was wanted."""


def kind_of(value: object) -> str:
    """Such as "a value of type int64", or "the class Labels, not an instance of it"."""
    if isinstance(value, type):
        return f"the class {value.__name__}, not an instance of it"
    return "None" if value is None else f"a value of type {type(value).__name__}"
