"""From what the user typed to unpacked bytes: a path, `-`, `hf://`, compression and archives."""

import contextlib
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

# fsspec would go by a file's name, which a pipe lacks and a download often gets wrong.
_COMPRESSIONS = {rb"\x1f\x8b": "gzip", rb"BZh[1-9](1AY|\x17rE)": "bz2", rb"\xfd7zXZ": "xz"}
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
_CLUTTER = re.compile(r"(^|/)(__MACOSX/|\.[^./]|~\$|(readme|licen[cs]e)[^/]*$)", re.I)
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_MAX_WRAPPINGS = 4
_NAMES_SHOWN = 20


@dataclass(frozen=True)
class Wanted:
    """The kind of file that is being opened, for finding it in a zip and for messages."""

    noun: str
    names: str  # A pattern that its name is likely to match.
    forms: str


PAIRS = Wanted(
    "pair file",
    r"(?i)\.(csv|tsv|txt|jsonl?|ndjson|parquet|xlsx)(\.gz|\.bz2|\.xz)?$",
    "Pairs can be CSV, JSON Lines or .xlsx, but not .ods, .numbers or .xlsb.",
)


@dataclass(frozen=True)
class Source:
    name: str  # As messages give it.
    stream: Any  # Binary, with `peek`. It can seek unless `kind` is "text".
    folder: Path  # Where the file lies.
    inner: str = ""  # What followed the file's path: a member of a zip, or a workbook's sheet.
    kind: Literal["text", "parquet", "xlsx"] = "text"


@contextlib.contextmanager
def open_source(given: str, wanted: Wanted = PAIRS) -> Iterator[Source]:
    """Opens a file by its content, whatever its extension, and names it if it is damaged."""
    name = "standard input" if given == "-" else given
    with contextlib.ExitStack() as stack:
        try:
            source = _open(given, name, wanted)
        except OSError as error:
            raise CadanError(f"{name}: {error.strerror}. Check the path and its rights.") from None
        stack.enter_context(source.stream)
        try:
            source = _unwrap(source, stack, wanted)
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


def _open(given: str, name: str, wanted: Wanted) -> Source:
    if given == "-":
        return Source(name, os.fdopen(sys.stdin.fileno(), "rb", closefd=False), Path())
    if given.startswith("hf://"):
        path = hub.download(given)
    elif re.match(r"\w\w+://", given):
        raise CadanError(f"{name}: only hf://datasets/ is fetched. Download the file first.")
    else:
        path = Path(given).expanduser()
    if path.is_dir():
        files = _likely((file.name for file in path.iterdir()), wanted)
        raise CadanError(f"{name}: this is a folder. Name a {wanted.noun} in it: {_listed(files)}.")
    file = path if path.exists() else next(filter(Path.is_file, path.parents), None)
    if file is None:
        raise CadanError(f"{name}: no such file. Check the path.")
    return Source(name, file.open("rb"), file.parent, "/".join(path.parts[len(file.parts) :]))


def _unwrap(source: Source, stack: contextlib.ExitStack, wanted: Wanted) -> Source:
    for _ in range(_MAX_WRAPPINGS):
        head = source.stream.peek(512)
        if codec := next((c for magic, c in _COMPRESSIONS.items() if re.match(magic, head)), None):
            from fsspec.compression import compr  # Slow to import.

            unpacked = stack.enter_context(compr[codec](source.stream, mode="rb"))
            source = replace(source, stream=unpacked)
        elif head.startswith(b"PAR1"):
            return replace(source, stream=_seekable(source.stream, stack), kind="parquet")
        elif head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            stream = _seekable(source.stream, stack)
            archive = stack.enter_context(zipfile.ZipFile(stream))
            if "xl/workbook.xml" in archive.namelist():
                return replace(source, stream=stream, kind="xlsx")
            source = _member(source, archive, wanted)
            stack.enter_context(source.stream)
        else:
            _refuse_unsupported(source.name, head, wanted)
            return source
    raise CadanError(f"{source.name}: too many archives inside one another. Unpack it first.")


def _refuse_unsupported(name: str, head: bytes, wanted: Wanted) -> None:
    what = next((w for magic, w in _UNSUPPORTED.items() if head.startswith(magic)), None)
    if head[257:263] in (b"ustar\0", b"ustar "):
        what = "a tar archive"
    if what:
        raise CadanError(f"{name}: this is {what}. Unpack or convert it. {wanted.forms}")


def _seekable(stream: Any, stack: contextlib.ExitStack) -> Any:
    """Zips and Parquet keep their index at the end, so what is not a plain file goes to disk."""
    if isinstance(stream, io.BufferedReader) and stream.seekable():
        return stream
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def _member(source: Source, archive: zipfile.ZipFile, wanted: Wanted) -> Source:
    names = archive.namelist()
    files = _likely(names, wanted)
    if not source.inner:
        matches = files
    elif source.inner in names:
        matches = [source.inner]
    else:  # Publishers wrap their files in a folder, which need not be typed.
        matches = [name for name in files if PurePosixPath(name).match(source.inner)]
    if not files and not matches:
        raise CadanError(f"{source.name}: there is no {wanted.noun} in here. {wanted.forms}")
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


def _likely(names: Iterable[str], wanted: Wanted) -> list[str]:
    return sorted(n for n in names if re.search(wanted.names, n) and not _CLUTTER.search(n))


def _listed(names: list[str]) -> str:
    more = ", ..." if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more or "there is none"
