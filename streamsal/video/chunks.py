"""How long a chunk is, in each container format."""

import re
import zlib
from collections.abc import Callable

ALL_THE_REST = 2**62
_MATROSKA_SEGMENT, _MATROSKA_CLUSTER = 0x18538067, 0x1F43B675
WHOLE_FILE_CHUNKS = (b"RIFF", _MATROSKA_SEGMENT.to_bytes(4))
_BITS_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_MXF_KEY, _MXF_FOOTER = bytes.fromhex("060e2b34"), bytes.fromhex("060e2b34020501010d0102010104")
_AVI_CHUNK = re.compile(rb"[0-9]{2}|ix|idx1|LIST|JUNK")
_FOUR_LETTERS = re.compile(rb"[ -~\xa9]{4}")

Link = Callable[[bytes], tuple[int, int] | None]
"""From the bytes at a chunk's start to the distance to the next chunk, and the chunk's stated size with its children.
None if no chunk starts here."""


def big_endian(data: bytes) -> int:
    return int.from_bytes(data, "big")


def little_endian(data: bytes) -> int:
    return int.from_bytes(data, "little")


_MP4_BOXES = {b"ftyp", b"moov", b"mdat", b"moof", b"mfra", b"sidx", b"styp", b"free", b"skip", b"wide", b"uuid"}


class _Mp4:
    def __init__(self) -> None:
        self.has_ended, self.awaits_more = True, False

    def __call__(self, head: bytes) -> tuple[int, int] | None:
        name, size = head[4:8], big_endian(head[:4])
        size = big_endian(head[8:16]) if size == 1 else size
        if not _FOUR_LETTERS.fullmatch(name) or 0 < size < 8:
            return None
        self.awaits_more = name == b"moof"  # which announces frames
        self.has_ended = name == b"mfra" or (self.has_ended and not self.awaits_more)
        # Size 0 means all the rest. An unknown name may be no box at all, so its size proves nothing.
        return size or ALL_THE_REST, size if name in _MP4_BOXES else 0


def _matroska(head: bytes) -> tuple[int, int] | None:
    id_bytes = 9 - head[0].bit_length()
    size_bytes = 9 - head[id_bytes].bit_length() if id_bytes < len(head) else 1
    if id_bytes > 4 or size_bytes > 8:
        return None
    header, unknown = id_bytes + size_bytes, (1 << 7 * size_bytes) - 1
    name, size = big_endian(head[:id_bytes]), big_endian(head[id_bytes:header]) & unknown
    if name in (_MATROSKA_SEGMENT, _MATROSKA_CLUSTER):
        return header, 0 if size == unknown else header + size
    # Top-level elements have four-byte names; the others are those that a cluster may hold.
    is_known = head[0] >> 4 == 1 or name in (0xA3, 0xA0, 0xE7, 0xA7, 0xAB, 0xAF, 0xBF, 0xEC, 0x5854)
    return (header + size, header + size) if is_known else None


def _avi(head: bytes) -> tuple[int, int] | None:
    if len(head) < 8 or not _FOUR_LETTERS.match(head):
        return None
    size = little_endian(head[4:8])
    if head[:4] == b"RIFF" or (head[8:12] in (b"movi", b"rec ") and head[:4] == b"LIST"):
        return 12, 0 if size == 2**32 - 1 else 8 + size  # written to a pipe, it states no size
    return 8 + size + size % 2, 8 + size if _AVI_CHUNK.match(head) else 0


def _flv(head: bytes) -> tuple[int, int] | None:
    size = 11 + big_endian(head[1:4])
    return (size + 4, size) if head[0] & 0x1F in (8, 9, 18) and not big_endian(head[8:11]) else None


def _ivf(head: bytes) -> tuple[int, int] | None:
    size = 12 + little_endian(head[:4])
    return (size, size) if size > 12 or len(head) < 12 else None


def _program_stream(head: bytes) -> tuple[int, int] | None:
    zeros = len(head) - len(head.lstrip(b"\0"))
    if 2 < zeros < len(head):  # Video CDs pad their sectors
        return zeros - 2, 0
    if head[:3] != b"\0\0\1" or head[3:4] < b"\xb9":
        return None
    if head[3] == 0xBA:
        size = 14 + (big_endian(head[13:14]) & 7) if big_endian(head[4:5]) >> 6 == 1 else 12
    else:
        size = 4 if head[3] == 0xB9 else 6 + big_endian(head[4:6])
    return size, size


class _WithEndMark:
    has_ended = False

    @property
    def awaits_more(self) -> bool:
        return not self.has_ended


class _Ogg(_WithEndMark):
    def __call__(self, head: bytes) -> tuple[int, int] | None:
        if head[:4] != b"OggS" or len(head) < 27:
            return None
        size = 27 + head[26] + sum(head[27 : 27 + head[26]])
        # Ogg's checksum is zlib's with the bits in the other order.
        checksum = zlib.crc32((head[:22] + bytes(4) + head[26:size]).translate(_BITS_REVERSED), 2**32 - 1) ^ 2**32 - 1
        if checksum != big_endian(head[22:26].translate(_BITS_REVERSED)):
            return None
        self.has_ended = bool(head[5] & 4)
        return size, size


class _Gif(_WithEndMark):
    def __init__(self) -> None:
        self._has_begun = self._in_blocks = False

    def __call__(self, head: bytes) -> tuple[int, int] | None:
        if not self._has_begun:
            self._has_begun, size = True, 13 + self._palette_bytes(head[10:11])
        elif self._in_blocks:
            size = 0
            while self._in_blocks and size < len(head):
                self._in_blocks = head[size] > 0
                size += 1 + head[size]
        elif head[:1] in b"!,":
            self._in_blocks, self.has_ended = True, False
            size = 2 if head[:1] == b"!" else 11 + self._palette_bytes(head[9:10])
        else:
            self.has_ended = head[:1] == b";"
            return None
        return size, size

    @staticmethod
    def _palette_bytes(flags: bytes) -> int:
        return 6 << (big_endian(flags) & 7) if big_endian(flags) & 0x80 else 0


class _Mxf(_WithEndMark):
    def __init__(self) -> None:
        self._at = 0

    def __call__(self, head: bytes) -> tuple[int, int] | None:
        if not head.startswith(_MXF_KEY) or len(head) < 17:
            return None
        digits = head[16] & 0x7F if head[16] & 0x80 else 0
        size = 17 + digits + (big_endian(head[17 : 17 + digits]) if digits else head[16])
        if head.startswith(_MXF_FOOTER):  # which states its own offset
            self.has_ended = big_endian(head[25 + digits : 33 + digits]) in (0, self._at)
        self._at += size
        return size, size


LINKS: dict[str, Callable[[], Link]] = {
    "mov": _Mp4,
    "matroska": lambda: _matroska,
    "avi": lambda: _avi,
    "flv": lambda: _flv,
    "ivf": lambda: _ivf,
    "mpeg": lambda: _program_stream,
    "ogg": _Ogg,
    "gif": _Gif,
    "mxf": _Mxf,
}
