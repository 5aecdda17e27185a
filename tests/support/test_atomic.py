import errno
import os
import signal
import subprocess
import sys

import pytest

from sidemetric._support.atomic import replacing
from sidemetric._support.errors import SidemetricError


def write(path, content, failure=None):
    with replacing(path) as stream:
        stream.write(content)
        if failure:
            raise failure


def test_a_full_disk_leaves_the_earlier_file_and_no_litter(tmp_path):
    write(tmp_path / "out", b"old")
    with pytest.raises(SidemetricError, match="No space left; the earlier file is unchanged"):
        write(tmp_path / "out", b"new", OSError(errno.ENOSPC, "No space left"))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_an_interrupt_passes_through_and_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "out", b"new", KeyboardInterrupt())
    assert not list(tmp_path.iterdir())


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(SidemetricError, match="there is no folder"):
        write(tmp_path / "nowhere" / "out", b"")


@pytest.mark.skipif(os.name != "posix", reason="modes and links")
def test_links_are_followed_and_modes_are_kept(tmp_path):
    (tmp_path / "plain").touch()
    write(tmp_path / "real", b"old")
    assert (tmp_path / "real").stat().st_mode == (tmp_path / "plain").stat().st_mode
    (tmp_path / "real").chmod(0o600)
    (tmp_path / "link").symlink_to("real")
    write(tmp_path / "link", b"new")
    assert (tmp_path / "real").read_bytes() == b"new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_a_read_only_file_is_kept(tmp_path):
    write(tmp_path / "out", b"old")
    (tmp_path / "out").chmod(0o444)
    with pytest.raises(SidemetricError, match="it is read-only"):
        write(tmp_path / "out", b"new")
    assert (tmp_path / "out").read_bytes() == b"old"


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_kill_leaves_the_earlier_file_and_no_litter(tmp_path, name):
    write(tmp_path / "out", b"old")
    program = (
        "import signal; from sidemetric._support.atomic import replacing\n"
        f"signal.signal(signal.{name}, signal.SIG_DFL)\n"
        f"with replacing('out') as stream: stream.write(b'new'); signal.raise_signal(signal.{name})"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == -getattr(signal, name)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"out": b"old"}
