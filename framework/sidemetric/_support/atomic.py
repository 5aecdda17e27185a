"""Writing a file so that a failure leaves the earlier one whole."""

import os
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from sidemetric._support.errors import SidemetricError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a stream whose content replaces `path` only if the block ends without an exception."""
    given = Path(path)
    try:
        if is_read_only(given):
            raise OSError(None, "it is read-only")
        if given.exists() and not given.is_file():
            # A pipe or a device has no earlier content to keep, and a rename would destroy it.
            with given.open("wb") as stream:
                yield stream
        else:
            with _renamed_to(Path(os.path.realpath(given))) as stream:
                yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = (error.strerror or str(error)) if os.path.isdir(given.parent) else f"there is no folder {given.parent}"
        kept = "; the earlier file is unchanged" if os.path.isfile(given) else ""
        raise SidemetricError(f"cannot write {given}: {cause}{kept}") from error


def is_read_only(path: Path) -> bool:
    """Whether a file is marked as not to be changed. A rename would replace it all the same."""
    return os.path.isfile(path) and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222)


@contextmanager
def _removed_on_kill(temporary: Path) -> Iterator[None]:
    """These signals end Python at once, with no `finally`. The process still ends by the signal, as it would have."""

    def end(number: int, _: object) -> None:
        temporary.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    fatal = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
    is_main = threading.current_thread() is threading.main_thread()
    caught = [each for each in fatal if is_main and signal.getsignal(each) == signal.SIG_DFL]
    try:
        for each in caught:
            signal.signal(each, end)
        yield
    finally:
        for each in caught:
            signal.signal(each, signal.SIG_DFL)


@contextmanager
def _renamed_to(target: Path) -> Iterator[BinaryIO]:
    # Beside the target, because a rename is atomic only within one file system.
    temporary = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.tmp")
    try:
        with _removed_on_kill(temporary), temporary.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, temporary)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(temporary, target)
    finally:
        with suppress(OSError):
            temporary.unlink()
