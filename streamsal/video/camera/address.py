"""Splitting a camera's address into what may be shown and what may not. No message here repeats the address."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from streamsal.errors import VideoError

SCHEMES = ("rtsp", "rtsps", "http", "https")
_HOST = r"(?:\[[0-9a-fA-F:.]+\]|[^\s/?#@:\[\]]+)(?::\d{1,5})?"
_HOST_THEN_PATH = r"@(?:[\w-]+(?:\.[\w-]+)+|localhost|[\w.-]+:\d+)[/?]|@.*/.*\?.*="
_NEXT_ADDRESS = re.compile(rf"[\r\n]|({'|'.join(SCHEMES)})://", re.IGNORECASE)
# Some cameras take the password in the path or the query, as in /video?user=admin&pwd=secret.
_SECRET_FIELD = re.compile(r"((?:pass\w*|pwd?|pas|token|secret|key|auth\w*|sig\w*|credential)=)[^&]*", re.IGNORECASE)
_UNESCAPED = "!$&'()*+,;=:"  # FFmpeg has room for only 127 characters of user and password


@dataclass(frozen=True)
class Address:
    scheme: str
    host_and_path: str = field(repr=False)
    user: str | None = field(repr=False)
    password: str | None = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> "Address":
        """A password may hold any character as it is, or percent-encoded."""
        scheme, _, rest = text.strip().partition("://")
        if scheme.lower() not in SCHEMES:
            raise VideoError(f"a camera's address must start with one of {', '.join(f'{s}://' for s in SCHEMES)}")
        if _NEXT_ADDRESS.search(rest):  # the first would be sent the others' logins
            raise VideoError("a camera's address holds a second one; give each as a source of its own")
        login, _, location = rest.rpartition("@")
        if re.match(r"[^:@]*[/?]", login):  # no login: the @ belongs to the path
            login, location = "", rest
        # Either reading is possible here, and the wrong one would send a password to another host, or show it.
        if re.match(r"[^@:]*:\d+[/?]|\[", login) or re.search(_HOST_THEN_PATH, login):
            raise VideoError(
                "it is unclear which @ in a camera's address ends the password; write any @ in the path as %40,"
                " and any / or ? in the password as %2F or %3F"
            )
        if not re.match(rf"{_HOST}(?:[/?]|$)", location):
            raise VideoError(f"write a camera's address as {scheme.lower()}://USER:PASSWORD@HOST:PORT/PATH")
        user, colon, password = login.partition(":")
        return cls(scheme.lower(), location, _decoded(user) if login else None, _decoded(password) if colon else None)

    @property
    def shown(self) -> str:
        return f"{self.scheme}://" + _SECRET_FIELD.sub(r"\1***", self.host_and_path)

    @property
    def with_login(self) -> str:
        """For FFmpeg alone."""
        login = quote(f"{self.user}:{self.password or ''}", _UNESCAPED, errors="surrogateescape")
        return f"{self.scheme}://{'' if self.user is None else login + '@'}{self.host_and_path}"


def _decoded(text: str) -> str:
    """A % that starts no escape shows that the text was not encoded at all."""
    return text if re.search(r"%(?![0-9a-fA-F]{2})", text) else unquote(text, errors="surrogateescape")
