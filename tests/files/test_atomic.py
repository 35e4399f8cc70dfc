import errno
import os
import stat

import pytest

from jann.files.atomic import write_bytes


def test_writes_and_replaces_with_the_usual_permissions(tmp_path):
    (tmp_path / "plain").write_bytes(b"")
    for data in (b"first version", b"second"):
        write_bytes(str(tmp_path / "file"), data)
        assert (tmp_path / "file").read_bytes() == data
    assert sorted(os.listdir(tmp_path)) == ["file", "plain"]
    assert (tmp_path / "file").stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, step, failure):
    def fail(*_):
        raise failure

    path = tmp_path / "file"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, step, fail)
    with pytest.raises(type(failure), match="file: No space" if failure.args else None):
        write_bytes(path, b"new")
    assert path.read_bytes() == b"old"
    assert os.listdir(tmp_path) == ["file"]


def test_the_file_is_synced_before_the_rename_and_the_folder_after(tmp_path, monkeypatch):
    path, seen = tmp_path / "file", []
    monkeypatch.setattr(os, "fsync", lambda fd: seen.append((stat.S_ISDIR(os.fstat(fd).st_mode), path.exists())))
    write_bytes(path, b"data")
    assert seen == [(False, False), (True, True)]


def test_keeps_permissions_and_follows_a_link(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_bytes(b"old")
    real.chmod(0o640)
    link.symlink_to(real)
    write_bytes(link, b"new")
    assert link.is_symlink()
    assert real.read_bytes() == b"new"
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


def test_a_home_path_and_the_longest_name(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write_bytes("~/" + "n" * 255, b"data")
    assert (tmp_path / ("n" * 255)).read_bytes() == b"data"


def test_bad_places_are_named(tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError, match=r"the folder .*missing does not exist"):
        write_bytes(tmp_path / "missing" / "file", b"")
    with pytest.raises(IsADirectoryError, match="it is a folder"):
        write_bytes(tmp_path, b"")
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="not a regular file"):
        write_bytes(tmp_path / "pipe", b"")
    with pytest.raises(TypeError, match="path must be"):
        write_bytes(3, b"")
    (tmp_path / "kept").write_bytes(b"old")
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write to anything
    with pytest.raises(PermissionError, match="read-only"):
        write_bytes(tmp_path / "kept", b"")
