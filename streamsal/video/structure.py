"""Whether a container is whole.

FFmpeg steps over a hole and stops at a cut without an error. But a container is a chain of chunks that each state their
length, so a hole breaks the chain and a cut leaves a chunk that runs past the end.
"""

import os
from typing import BinaryIO

from streamsal.video.chunks import ALL_THE_REST, LINKS, WHOLE_FILE_CHUNKS, big_endian, little_endian
from streamsal.video.transport import transport_damage

_HEAD_BYTES = 64  # holds any chunk's header
_LONG_HEAD_BYTES = {"ogg": 65_307, "gif": 4096}  # a whole page, or many of a picture's short blocks
_PADDING_BYTES = {"mpeg": 2352}  # a disc's sector
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


def structural_damage(file: BinaryIO, format_name: str, video_id: int, read_to: int) -> str | None:
    """What is wrong, if anything. `read_to` is the offset of the last packet that FFmpeg found."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(4096)
    kind = format_name.partition(",")[0]
    if kind == "mpegts":
        return transport_damage(file, head, video_id)
    if kind == "asf":
        return _asf_damage(file, head, size)
    if kind == "yuv4mpegpipe":
        return _y4m_damage(file, head, size, read_to)
    if kind == "dv":
        return _cut(size) if size % (144_000 if head[3] & 0x80 else 120_000) else None
    if kind not in LINKS:
        return None
    starts = {"flv": big_endian(head[5:9]) + 4, "ivf": little_endian(head[6:8]), "mpeg": head.find(b"\0\0\1\xba")}
    return _chain_damage(file, kind, max(0, starts.get(kind, 0)), size, read_to)


def _chain_damage(file: BinaryIO, kind: str, at: int, size: int, read_to: int) -> str | None:
    link, head_bytes, stated_end = LINKS[kind](), _LONG_HEAD_BYTES.get(kind, _HEAD_BYTES), 0
    states_its_end = False
    while at < size:
        file.seek(at)
        found = link(head := file.read(head_bytes))
        if found and not found[1] and size + 1 < at + found[0] < ALL_THE_REST:
            found = None  # noise that happens to spell a name
        if found is None:
            # Cameras and phones append notes of their own, but only past a sure end may there be much of that.
            is_past_end = (
                states_its_end or getattr(link, "has_ended", False) or size - at <= _PADDING_BYTES.get(kind, 64)
            )
            if at <= read_to or at < stated_end or not is_past_end:
                return f"its structure breaks off at byte {at}"
            break
        states_its_end |= found[1] > found[0] and head.startswith(WHOLE_FILE_CHUNKS)
        stated_end = max(stated_end, at + found[1])
        if stated_end > size:
            return _cut(size)
        at += found[0]
    return _cut(size) if getattr(link, "awaits_more", False) else None


def _cut(size: int) -> str:
    return f"it is cut short at byte {size}"


def _asf_damage(file: BinaryIO, head: bytes, size: int) -> str | None:
    """Its header states the file's size, and its packets have one length and start alike."""
    file.seek(0)
    header = file.read(min(little_endian(head[16:24]), size))
    at = header.find(_ASF_FILE_PROPERTIES)
    if at < 0 or little_endian(header[at + 88 : at + 92]) & 1:  # a broadcast states no sizes
        return None
    count, length = little_endian(header[at + 56 : at + 64]), little_endian(header[at + 92 : at + 96])
    first = len(header) + 50
    if max(little_endian(header[at + 40 : at + 48]), first + count * length) > size:
        return _cut(size)
    for at in range(first, first + count * length, length or 1):
        file.seek(at)
        if file.read(3) != b"\x82\0\0":  # error correction data, of which there is none
            return None if at == first else f"its structure breaks off at byte {at}"
    return None


def _y4m_damage(file: BinaryIO, head: bytes, size: int, read_to: int) -> str | None:
    """Its frames have one length, so the offset of the last one is a multiple of what remains."""
    first, last = head.find(b"\n") + 1, read_to - len(b"FRAME\n")
    return _cut(size) if (last - first) % (size - last) else None
