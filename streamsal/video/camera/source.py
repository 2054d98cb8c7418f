"""From what a user names as a camera to a checked source."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path

from streamsal import storage
from streamsal.errors import VideoError
from streamsal.tables.reading import open_text
from streamsal.video.camera.address import Address
from streamsal.video.camera.mask import Mask, checked_mask
from streamsal.video.container import open_video, video_stream
from streamsal.video.inputs import VIDEO_SUFFIXES, PathName
from streamsal.video.reader import is_photo

PASSWORD_VARIABLE = "STREAMSAL_CAMERA_PASSWORD"
MAX_CAMERAS = 64
_MAX_NAME_LENGTH = 200
_MAX_PASSWORD_LENGTH = 1024


@dataclass(frozen=True)
class Camera:
    source: PathName | int = field(repr=False)
    """A webcam's number or name, an RTSP or HTTP address, or a video file."""
    _: KW_ONLY
    name: str | None = None
    """What results call it. By default, the source without its password."""
    password: str | None = field(default=None, repr=False)
    password_file: PathName | None = None
    masks: Sequence[Sequence[float | str]] = ()
    """Regions to ignore: x, y, width and height, as shares of the picture from its top left."""
    loop: bool = False
    """Play a file again and again."""


@dataclass(frozen=True)
class Webcam:
    number_or_name: str


@dataclass(frozen=True)
class PlayedFile:
    path: str
    loop: bool


@dataclass(frozen=True)
class Source:
    name: str
    origin: Address | Webcam | PlayedFile
    masks: tuple[Mask, ...] = ()


def as_camera(given: Camera | PathName | int) -> Camera:
    """Text may start with `NAME=`."""
    if isinstance(given, Camera):
        return given
    if isinstance(given, str) and not os.path.lexists(given) and (named := re.fullmatch(r"([^=:/@]+)=(.+)", given)):
        return Camera(named[2], name=named[1])
    return Camera(given)


def checked_sources(cameras: Iterable[Camera | PathName | int]) -> list[Source]:
    sources = [_checked(as_camera(camera)) for camera in cameras]
    if not 0 < len(sources) <= MAX_CAMERAS:
        raise VideoError(f"name from 1 to {MAX_CAMERAS} cameras, not {len(sources)}")
    names = [source.name for source in sources]
    for name in names:
        if names.count(name) > 1:
            raise VideoError(f"{name}: two cameras have this name; tell them apart as NAME=SOURCE")
    return sources


def _checked(camera: Camera) -> Source:
    text = str(camera.source) if isinstance(camera.source, int) else os.fspath(camera.source)
    origin: Address | Webcam | PlayedFile
    if "://" in text and not storage.is_remote(text):
        address = Address.parse(text)
        origin, name = _with_password(address, camera), address.shown
    elif re.search("[@?=]", text) and not os.path.lexists(text):  # not echoed, as it may hold a password
        raise VideoError("a source is no file, and no address of the form rtsp://USER:PASSWORD@HOST/PATH")
    elif _is_webcam(text):
        origin, name = Webcam(text), f"webcam {text}" if text.isdecimal() else text
    else:
        name = storage.absolute(text)
        if is_photo(name) or Path(name).is_dir() or Path(name).suffix.lower() in (".txt", ".csv"):
            raise VideoError(f"{name}: not a camera or a video; give each of those as a source of its own")
        with open_video(name) as container:
            video_stream(name, container)
        origin = PlayedFile(name, camera.loop)
    if camera.name is not None and not (0 < len(camera.name) <= _MAX_NAME_LENGTH and camera.name.isprintable()):
        raise VideoError(f"{name}: a camera's name must be 1 to {_MAX_NAME_LENGTH} printable characters")
    return Source(camera.name or name, origin, tuple(map(checked_mask, camera.masks)))


def _is_webcam(text: str) -> bool:
    if text.isdecimal() or (text.startswith("/dev/") and not Path(text).is_file()):
        return True
    is_media = Path(text).suffix.lower() in VIDEO_SUFFIXES or is_photo(text)
    return bool(text) and not (is_media or "/" in text or os.sep in text or os.path.lexists(text))


def _with_password(address: Address, camera: Camera) -> Address:
    """One in the address comes first. A file and the environment serve only addresses that name a user."""
    if address.password is not None:
        return address
    password = _read_password(camera.password_file) if camera.password_file else camera.password
    if address.user is None:
        if password is not None:
            raise VideoError(f"{address.shown}: a password needs a user, as in {address.scheme}://USER@HOST/PATH")
        return address
    if password is None:
        own_variable = f"{PASSWORD_VARIABLE}_{re.sub('[^A-Z0-9]', '_', (camera.name or '').upper())}"
        password = os.environ.get(own_variable, os.environ.get(PASSWORD_VARIABLE))
    return replace(address, password=password)


def _read_password(path: PathName) -> str:
    with open_text(Path(path), VideoError) as file:
        text = file.read(_MAX_PASSWORD_LENGTH + 1)
    password = text.strip("\r\n")
    if not password or len(text) > _MAX_PASSWORD_LENGTH or re.search("[\r\n\0\ufffd]", password):
        raise VideoError(f"{path}: a password file must hold the password alone, on one line, in UTF-8")
    return password
