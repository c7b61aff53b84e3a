"""Plain text files: a document, and claims about it."""

from data_pipelines.base.errors import CadanError
from data_pipelines.readers import decoding, sources

_TEXT = sources.Wanted("text file", r"(?i)\.(txt|md)$", "Save it as plain text.")


def read_document(given: str, encoding: str | None, limit: int) -> str:
    """`limit` is in characters. Every kind of line end becomes a line feed."""
    pieces, size = [], 0
    with sources.open_source(given, _TEXT) as source:
        if source.kind != "text":
            raise CadanError(f"{source.name}: this is a table. {_TEXT.forms}")
        for piece in decoding.pieces(source, encoding):
            pieces.append(piece)
            if (size := size + len(piece)) > limit:
                raise CadanError(f"{source.name}: it has over {limit:,} characters. Split it.")
    if not (text := "".join(pieces)).strip():
        raise CadanError(f"{source.name}: there is no text in it. Check how it was saved.")
    return text


def read_claims(given: str, encoding: str | None, limit: int) -> dict[int, str]:
    """Each line that is not blank, by its number."""
    lines = enumerate(read_document(given, encoding, limit).split("\n"), 1)
    return {number: line.strip() for number, line in lines if line.strip()}
