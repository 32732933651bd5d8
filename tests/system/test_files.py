"""Replacing a file that a user names."""

import os
from pathlib import Path

import pytest

from twa.errors import UserError
from twa.system.files import write_through


@pytest.fixture
def file():
    Path("file").write_bytes(b"earlier")
    return Path("file")


def test_new_content_is_private_from_its_first_byte(file, monkeypatch):
    file.chmod(0o600)
    modes, write = [], Path.write_bytes

    def recording(path, content):
        modes.append(path.stat().st_mode & 0o777)
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", recording)
    os.utime(file, (0, 0))
    write_through(file, b"new")
    assert (modes, file.read_bytes(), file.stat().st_mode & 0o777) == ([0o600], b"new", 0o600)
    assert file.stat().st_mtime > 0


def test_a_file_keeps_its_group(file):
    groups = {4242} if os.geteuid() == 0 else set(os.getgroups()) - {file.stat().st_gid}
    if not groups:
        pytest.skip("This user has only one group.")
    os.chown(file, -1, group := min(groups))
    write_through(file, b"new")
    assert file.stat().st_gid == group


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write any file")
def test_a_read_only_file_is_not_replaced(file):
    file.chmod(0o444)
    with pytest.raises(UserError, match="Cannot write file: Permission denied"):
        write_through(file, b"new")
    assert file.read_bytes() == b"earlier"


def test_another_hard_link_keeps_the_earlier_content(file):
    Path("other").hardlink_to(file)
    write_through(file, b"new")
    assert (file.read_bytes(), Path("other").read_bytes()) == (b"new", b"earlier")
