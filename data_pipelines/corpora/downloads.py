"""Large downloads that resume, are checked, and get their name only once they are whole."""

import hashlib
from pathlib import Path

import filelock
import httpx

from data_pipelines.base import console, retries
from data_pipelines.base.errors import CadanError

_TIMEOUT = httpx.Timeout(60, connect=10)


def fetch(url: str, path: Path, sha256: str | None) -> Path:
    """Downloads `url` to `path`, unless a file is there already."""
    with filelock.FileLock(path.with_name(f".{path.name}.lock")):
        if path.exists():
            return path
        partial = path.with_name(f".{path.name}.partial")
        remedy = f"Run the command again, or fetch the file yourself and save it as {path}."
        console.notice(f"Downloading {url}")
        try:
            # Without a checksum, nothing would notice pieces of two versions joined together.
            retries.patiently(lambda: _receive(url, partial, resume=sha256 is not None), url)
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            cause = str(error) or type(error).__name__
            raise CadanError(f"{url}: the download failed ({cause}). {remedy}") from None
        if sha256 is not None and (found := _sha256(partial)) != sha256:
            partial.unlink()
            raise CadanError(f"{url}: its SHA-256 is {found}, not {sha256}. {remedy}")
        return partial.rename(path)


def _receive(url: str, partial: Path, resume: bool) -> None:
    """Adds to `partial` what it lacks."""
    have = partial.stat().st_size if resume and partial.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with httpx.stream(
        "GET", url, headers=headers, follow_redirects=True, timeout=_TIMEOUT
    ) as reply:
        if have and reply.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # Stopped after the last byte, before the check.
        if not reply.is_success:
            answer = f"the server answered {reply.status_code} {reply.reason_phrase}"
            raise httpx.HTTPStatusError(answer, request=reply.request, response=reply)
        if reply.headers.get("Content-Type", "").startswith("text/html"):
            raise httpx.HTTPError("the server sent a web page, perhaps a network's login")
        resumed = reply.status_code == httpx.codes.PARTIAL_CONTENT
        megabytes = int(reply.headers.get("Content-Length", 0)) / 1e6
        with (
            partial.open("ab" if resumed else "wb") as file,
            console.progress(what="Downloading", unit="MB", total=megabytes or None) as bar,
        ):
            bar.unit_scale = True
            for block in reply.iter_bytes():
                bar.update(file.write(block) / 1e6)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
