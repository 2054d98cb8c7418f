"""Files that are either local or on S3. A location is a path or `s3://bucket/key`. Reads raise OSError."""

import os
import re
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from streamsal import s3
from streamsal.errors import OutputError, StreamsalError

Location = str | os.PathLike[str]

_SCHEME = "s3://"


class FileInfo(NamedTuple):
    location: str
    size_bytes: int
    modified_ns: int


def is_remote(location: Location) -> bool:
    return os.fspath(location)[: len(_SCHEME)].lower() == _SCHEME


def absolute(location: Location) -> str:
    """The one spelling of a location. Links are not followed: that would rename a source."""
    if not is_remote(location):
        if scheme := re.match(r"[A-Za-z][\w+.-]+://", os.fspath(location)):  # not echoed, as it may hold a password
            raise StreamsalError(
                f"an address that starts with {scheme[0]} is given where a path or {_SCHEME} is needed"
            )
        return os.path.abspath(location)  # noqa: PTH100
    path = os.fspath(location)[len(_SCHEME) :].rstrip("/")
    if not path or set(path.partition("/")[0]) & set(":@?"):  # not echoed, as it may hold a key
        raise StreamsalError(
            "write an S3 address as s3://BUCKET/KEY, and give keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        )
    return _SCHEME + path


def reason(error: OSError) -> str:
    return os.strerror(error.errno) if error.errno and error.errno > 0 else str(error.strerror or error)


def info(location: Location) -> FileInfo:
    if not is_remote(location):
        status = Path(location).stat()
        return FileInfo(os.fspath(location), status.st_size, status.st_mtime_ns)
    filesystem, key = _s3(location)
    found = filesystem.get_file_info(key)
    if not found.is_file:
        raise FileNotFoundError(2, "No such file", location)
    return FileInfo(os.fspath(location), found.size, found.mtime_ns)


def exists(location: Location) -> bool:
    """Whether it is a file or a folder."""
    if not is_remote(location):
        return os.path.lexists(location)
    filesystem, key = _s3(location)
    return filesystem.get_file_info(key).type.name != "NotFound"


def is_folder(location: Location) -> bool:
    if not is_remote(location):
        return Path(location).is_dir()
    filesystem, key = _s3(location)
    return filesystem.get_file_info(key).type.name == "Directory"


def list_folder(folder: Location) -> tuple[list[FileInfo], list[str]]:
    """The files and the subfolders directly in a folder, by name. A missing folder is empty."""
    if is_remote(folder):
        from pyarrow.fs import FileSelector

        filesystem, key = _s3(folder)
        entries = sorted(filesystem.get_file_info(FileSelector(key, allow_not_found=True)), key=lambda e: e.path)
        return (
            [FileInfo(_SCHEME + entry.path, entry.size, entry.mtime_ns) for entry in entries if entry.is_file],
            [_SCHEME + entry.path for entry in entries if not entry.is_file],
        )
    found, folders = [], []
    for path in sorted(Path(folder).iterdir()) if Path(folder).is_dir() else []:
        try:
            if path.is_dir():
                folders.append(str(path))
            else:
                found.append(info(path))
        except OSError:  # a broken link, or a file that has just gone: whoever opens it learns the cause
            found.append(FileInfo(str(path), -1, 0))
    return found, folders


def open_input(location: Location) -> BinaryIO:
    """A seekable file. On S3 it fetches only the ranges that are read."""
    if not is_remote(location):
        return Path(location).open("rb")
    filesystem, key = _s3(location)
    return s3.open_object(filesystem, key)


def read_bytes(location: Location) -> bytes:
    with open_input(location) as file:
        return file.read()


@contextmanager
def written_atomically(location: Location, synced: bool = True) -> Iterator[Path]:
    """Yield a local path with the same suffix, which appears whole at `location` if the block succeeds.

    Unless it is `synced`, a power cut could leave the new name on an empty file. Raises OutputError.
    """
    if not is_remote(location):
        draft = Path(location).with_name(f".draft-{secrets.token_hex(6)}{Path(location).suffix}")
        with writing(location):
            draft.parent.mkdir(parents=True, exist_ok=True)
            try:
                yield draft
                if synced:
                    with draft.open("rb+") as file:
                        os.fsync(file.fileno())
                draft.replace(location)
            finally:
                draft.unlink(missing_ok=True)
        return
    from pyarrow.fs import LocalFileSystem, copy_files

    filesystem, key = _s3(location)
    # An S3 stream that is closed early still makes an object, so only finished files are sent.
    with writing(location), tempfile.TemporaryDirectory(prefix="streamsal-") as scratch:
        draft = Path(scratch, "draft" + Path(key).suffix)
        yield draft
        copy_files(str(draft), key, source_filesystem=LocalFileSystem(), destination_filesystem=filesystem)


def write_bytes(location: Location, data: bytes) -> None:
    with written_atomically(location) as draft:
        draft.write_bytes(data)


def move(old: Location, new: Location) -> None:
    """Make `new` appear whole. Both are on one disk, or in one bucket."""
    with writing(new):
        if is_remote(old):
            filesystem, key = _s3(old)
            filesystem.move(key, _s3(new)[1])
        else:
            Path(new).parent.mkdir(parents=True, exist_ok=True)
            Path(old).replace(new)


def delete(location: Location) -> None:
    """Remove a file, if it is there."""
    with writing(location), suppress(FileNotFoundError):
        if is_remote(location):
            filesystem, key = _s3(location)
            filesystem.delete_file(key)
        else:
            Path(location).unlink()


@contextmanager
def writing(location: Location) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"{location}: cannot be written: {reason(error)}") from error


def _s3(location: Location) -> tuple[Any, str]:
    key = absolute(location)[len(_SCHEME) :]
    return s3.filesystem_of(key.partition("/")[0]), key


def printable(name: str) -> str:
    """Valid Unicode, with a file name's stray bytes spelt as \\xNN."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
