"""Writing a file all at once or not at all."""

import contextlib
import errno
import os
import secrets
import stat
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    """``path`` with a leading ``~`` expanded."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a string or a pathlib.Path, got {type(path).__name__}")
    return Path(os.path.expanduser(path))


def write_bytes(path: PathLike, data: bytes) -> None:
    """Put ``data`` at ``path``, so that a failure or a power cut leaves the whole old file or the whole new one.

    An existing file keeps its permissions, and a symbolic link is followed.
    """
    target = Path(os.path.realpath(as_path(path)))
    try:
        _replace(target, data)
    except OSError as error:  # the caller has never heard of the temporary file
        raise OSError(error.errno, f"can't write {os.fspath(path)}: {error.strerror or error}") from None
    _sync_folder(target.parent)


def _replace(target: Path, data: bytes) -> None:
    if not target.parent.is_dir():
        raise OSError(errno.ENOENT, f"the folder {target.parent} does not exist")
    mode = _permissions(target)
    temporary = target.with_name(f".jann-{secrets.token_hex(8)}.tmp")
    try:
        with open(temporary, "xb") as file:
            if mode is not None:
                os.chmod(temporary, mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except BaseException:
        with contextlib.suppress(OSError):
            temporary.unlink()
        raise


def _permissions(target: Path) -> int | None:
    """Those of the file to be replaced, if there is one. Renaming would also replace what ``open`` protects."""
    try:
        mode = target.stat().st_mode
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(mode):
        raise OSError(errno.EISDIR, "it is a folder")
    if not stat.S_ISREG(mode):
        raise OSError(errno.EINVAL, "it is not a regular file")
    if not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, "it is read-only")
    return stat.S_IMODE(mode)


def _sync_folder(folder: Path) -> None:
    # Windows and some network file systems can't do this, and the new file is already in place.
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
