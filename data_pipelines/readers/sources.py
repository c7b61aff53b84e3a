"""From what the user typed to unpacked bytes: a path, `-`, `hf://`, compression and archives."""

import bz2
import contextlib
import gzip
import io
import lzma
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from data_pipelines.base.errors import CadanError
from data_pipelines.readers import hub

_DECOMPRESSORS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"Rar!": "a RAR archive",
    b"%PDF-": "a PDF",
    b"\xff\xd8\xff": "a photo",
    b"\x89PNG": "a photo",
    b"\x80\x04\x95": "a pickle",
    b"ARROW1": "an Arrow file",
    b"\xff\xff\xff\xff": "an Arrow file",
}
_PAIR_FILE = re.compile(r"\.(csv|tsv|txt|jsonl?|ndjson|parquet|xlsx)(\.gz|\.bz2|\.xz)?$", re.I)
_CLUTTER = re.compile(r"(^|/)(__MACOSX/|\.[^./]|~\$|(readme|licen[cs]e)[^/]*$)", re.I)
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_MAX_WRAPPINGS = 4
_NAMES_SHOWN = 20


@dataclass(frozen=True)
class Source:
    name: str  # As messages give it.
    stream: Any  # Binary, with `peek`. It can seek unless `kind` is "text".
    folder: Path  # Where the file lies.
    inner: str = ""  # What followed the file's path: a member of a zip, or a workbook's sheet.
    kind: Literal["text", "parquet", "xlsx"] = "text"


@contextlib.contextmanager
def open_source(given: str) -> Iterator[Source]:
    """Opens a pair file by its content, whatever its extension, and names it if it is damaged."""
    name = "standard input" if given == "-" else given
    with contextlib.ExitStack() as stack:
        try:
            source = _open(given, name)
        except OSError as error:
            raise CadanError(f"{name}: {error.strerror}. Check the path and its rights.") from None
        stack.enter_context(source.stream)
        try:
            source = _unwrap(source, stack)
            if source.inner and source.kind != "xlsx":
                raise CadanError(f"{name}: no such file. Only a zip or a workbook has parts.")
            yield source
        except _DAMAGE as error:
            if isinstance(error, OSError) and error.errno:  # The system's fault, not the file's.
                raise CadanError(f"{name}: could not be read ({error}).") from None
            raise damaged(name, error) from None


def damaged(name: str, error: Exception) -> CadanError:
    return CadanError(
        f"{name}: the file is damaged or cut short ({error}). Download or save it again."
    )


def _open(given: str, name: str) -> Source:
    if given == "-":
        return Source(name, os.fdopen(sys.stdin.fileno(), "rb", closefd=False), Path())
    if given.startswith("hf://"):
        path = hub.download(given)
    elif re.match(r"\w\w+://", given):
        raise CadanError(f"{name}: only hf://datasets/ is fetched. Download the file first.")
    else:
        path = Path(given).expanduser()
    if path.is_dir():
        files = _pair_files(file.name for file in path.iterdir())
        raise CadanError(f"{name}: this is a folder. Name a pair file in it: {_listed(files)}.")
    file = path if path.exists() else next(filter(Path.is_file, path.parents), None)
    if file is None:
        raise CadanError(f"{name}: no such file. Check the path.")
    return Source(name, file.open("rb"), file.parent, "/".join(path.parts[len(file.parts) :]))


def _unwrap(source: Source, stack: contextlib.ExitStack) -> Source:
    for _ in range(_MAX_WRAPPINGS):
        head = source.stream.peek(512)
        if opener := next((o for m, o in _DECOMPRESSORS.items() if head.startswith(m)), None):
            source = replace(source, stream=stack.enter_context(opener(source.stream)))
        elif head.startswith(b"PAR1"):
            return replace(source, stream=_seekable(source.stream, stack), kind="parquet")
        elif head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            stream = _seekable(source.stream, stack)
            archive = stack.enter_context(zipfile.ZipFile(stream))
            if "xl/workbook.xml" in archive.namelist():
                return replace(source, stream=stream, kind="xlsx")
            source = _member(source, archive)
            stack.enter_context(source.stream)
        else:
            _refuse_unsupported(source.name, head)
            return source
    raise CadanError(f"{source.name}: too many archives inside one another. Unpack it first.")


def _refuse_unsupported(name: str, head: bytes) -> None:
    what = next((w for magic, w in _UNSUPPORTED.items() if head.startswith(magic)), None)
    if head[257:263] in (b"ustar\0", b"ustar "):
        what = "a tar archive"
    if what:
        raise CadanError(
            f"{name}: this is {what}. Unpack it, or save the pairs as CSV, JSON Lines or .xlsx."
        )


def _seekable(stream: Any, stack: contextlib.ExitStack) -> Any:
    """Zips and Parquet keep their index at the end, so what is not a plain file goes to disk."""
    if isinstance(stream, io.BufferedReader) and stream.seekable():
        return stream
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def _member(source: Source, archive: zipfile.ZipFile) -> Source:
    names = archive.namelist()
    files = _pair_files(names)
    if not source.inner:
        matches = files
    elif source.inner in names:
        matches = [source.inner]
    else:  # Publishers wrap their files in a folder, which need not be typed.
        matches = [name for name in files if PurePosixPath(name).match(source.inner)]
    if not files and not matches:
        raise CadanError(
            f"{source.name}: there is no pair file in here. If it is an .ods, .numbers or .xlsb "
            "spreadsheet, save it as .xlsx or CSV."
        )
    if len(matches) != 1:
        outer = source.name.removesuffix(f"/{source.inner}")
        raise CadanError(
            f"{source.name}: name one file of the archive, as in {outer}/{files[0]}. "
            f"It holds {_listed(files)}."
        )
    name = source.name if source.inner else f"{source.name}/{matches[0]}"
    try:
        return replace(source, name=name, stream=archive.open(matches[0]), inner="")
    except RuntimeError as error:  # A password, or a method of compression that Python lacks.
        raise CadanError(f"{name}: cannot be unpacked here ({error}). Unzip it first.") from None


def _pair_files(names: Iterable[str]) -> list[str]:
    return sorted(name for name in names if _PAIR_FILE.search(name) and not _CLUTTER.search(name))


def _listed(names: list[str]) -> str:
    more = ", ..." if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more or "there is none"
