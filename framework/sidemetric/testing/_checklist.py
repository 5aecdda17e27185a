"""Running named checks, and reporting all that fail at once."""

from collections.abc import Callable, Mapping
from textwrap import indent


class Skipped(Exception):
    """A check cannot be made, for the reason given."""


def require(condition: object, message: str) -> None:
    """``assert``, which ``python -O`` would remove."""
    if not condition:
        raise AssertionError(message)


def run_checks(subject: str, checks: Mapping[str, Callable[[], None]]) -> dict[str, str]:
    """Each check's result, "passed" or "skipped: reason". The first must pass for the rest to mean anything."""
    __tracebackhide__ = True
    results: dict[str, str] = {}
    failures: dict[str, Exception] = {}
    for name, check in checks.items():
        try:
            check()
            results[name] = "passed"
        except Skipped as reason:
            results[name] = f"skipped: {reason}"
        except Exception as error:
            failures[name] = error
            if not results:
                break
    if failures:
        details = "\n".join(f"[{name}] {_described(error)}" for name, error in failures.items())
        raise AssertionError(f"{subject} fails\n{indent(details, '  ')}") from next(iter(failures.values()))
    return results


def _described(error: Exception) -> str:
    return str(error) if isinstance(error, AssertionError) else f"{type(error).__name__}: {error}"
