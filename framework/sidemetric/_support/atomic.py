"""Writing a file so that a failure leaves the earlier one whole."""

import os
import shutil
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


@contextmanager
def _renamed_to(target: Path) -> Iterator[BinaryIO]:
    # Beside the target, because a rename is atomic only within one file system.
    temporary = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.tmp")
    try:
        with temporary.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, temporary)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(temporary, target)
    finally:
        with suppress(OSError):
            temporary.unlink()
