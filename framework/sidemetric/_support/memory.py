"""Refusing work that would not fit in memory, before it allocates."""

from pathlib import Path

from sidemetric._support.errors import InputError

_ALWAYS_FITS = 2**27
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_memory() -> int:
    """The bytes that this process can still expect to get, within any container or address-space limit.

    Examples
    --------
    A solver can refuse a problem whose matrices would not fit.

    >>> from sidemetric.numerics import available_memory
    >>> [8 * dimension**2 < available_memory() for dimension in (100, 100_000_000)]
    [True, False]
    """
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    limits = [psutil.virtual_memory().available]
    for path in map(Path, _CONTAINER_LIMITS):
        if path.exists() and (text := path.read_text().strip()).isdigit():
            limits.append(int(text) - used.rss + getattr(used, "shared", 0))
    if hasattr(process, "rlimit") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        limits.append(cap - used.vms)
    return max(0, min(limits))


def format_bytes(count: float) -> str:
    """Bytes as a person reads them, such as "6.5 GiB"."""
    return f"{count / 2**30:,.1f} GiB" if count >= 2**30 else f"{count / 2**20:.0f} MiB"


def require_memory(needed: float, what: str, cure: str) -> None:
    """Raise an InputError unless `needed` bytes are free."""
    if needed > _ALWAYS_FITS and needed > (free := available_memory()):
        raise InputError(
            f"{what} needs about {format_bytes(needed)} of memory and {format_bytes(free)} is free; {cure}"
        )
