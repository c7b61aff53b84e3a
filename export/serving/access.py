"""Who may ask: the API key, and the Host and Origin that a browser cannot forge."""

import functools
import hmac
import ipaddress
import urllib.parse

from starlette.exceptions import HTTPException

from export.serving.options import ServerOptions

ANY = "*"


class Access:
    """Any page that the user visits can post to a loopback port, and then names its own Origin.

    If its DNS name is pointed at the loopback address it can also read the answers, and then
    names its own Host. Off loopback the server cannot know its names, unless it is told them.
    """

    def __init__(self, settings: ServerOptions, on_loopback: bool) -> None:
        self._key = settings.api_key.encode()
        told = {ANY if host == ANY else _name(f"//{host}") for host in settings.allowed_hosts}
        self._hosts = told - {""}
        self._own_name = settings.host.lower()
        self._origins = {origin.lower().rstrip("/") for origin in settings.allowed_origins}
        self._checks_host = bool(on_loopback or told) and ANY not in told
        self._checks_origin = bool(on_loopback or told or self._origins)
        self.check_site = functools.lru_cache(256)(self._check_site)

    def check_key(self, authorization: bytes) -> None:
        if not self._key:
            return
        scheme, _, key = authorization.partition(b" ")
        if scheme.lower() != b"bearer" or not hmac.compare_digest(key.strip(), self._key):
            problem = "The API key is wrong" if authorization else "This server needs an API key"
            raise HTTPException(
                401,
                f"{problem}. Send the header 'Authorization: Bearer KEY'.",
                {"WWW-Authenticate": "Bearer"},
            )

    def _check_site(self, host_header: bytes, origin_header: bytes) -> bool:
        """Raises for a foreign site. True for one that is allowed, and so needs CORS headers."""
        host, origin = (value.decode("latin-1").lower() for value in (host_header, origin_header))
        if host and self._checks_host and not self._is_ours(_name(f"//{host}")):
            raise HTTPException(
                403,
                f"The host {host:.100} is not this server's. "
                "If it is a proxy's name, start the server with --allow_host NAME.",
            )
        if not origin:
            return False
        if self._origins & {origin, ANY}:
            return True
        own_page = origin.partition("://")[2] == host or _name(origin) in self._hosts
        if self._checks_origin and not own_page:
            raise HTTPException(
                403,
                f"Pages from {origin:.100} may not call this server. "
                "To let them, start it with --allow_origin ORIGIN.",
            )
        return False

    def _is_ours(self, name: str) -> bool:
        return name in self._hosts or name == self._own_name or is_loopback(name)


def is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost" or name.endswith(".localhost")


def _name(url: str) -> str:
    try:
        return (urllib.parse.urlsplit(url).hostname or "").rstrip(".")
    except ValueError:
        return ""
