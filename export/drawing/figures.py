"""Writes explanations to a file, in the format that its name asks for."""

from collections.abc import Sequence
from pathlib import Path

from data_pipelines.base.atomic import whole_file
from data_pipelines.base.errors import CadanError
from export.drawing.explanation import Explanation


def check_name(path: Path, pairs: int) -> None:
    if path.suffix.lower() not in (".html", ".htm", ".png"):
        raise CadanError(f"{path}: an explanation is HTML or PNG. End the name in .html or .png.")
    if path.suffix.lower() == ".png" and pairs > 1:
        raise CadanError(f"{path}: a PNG shows one pair, and there are {pairs}. Write .html.")


def save(explanations: Sequence[Explanation], path: Path) -> None:
    check_name(path, len(explanations))
    if path.suffix.lower() == ".png":
        from export.drawing.picture import draw_png

        content = draw_png(explanations[0])
    else:
        from export.drawing.page import document

        content = document(explanations).encode()
    try:
        with whole_file(path) as scratch:
            scratch.write_bytes(content)
    except OSError as error:
        raise CadanError(f"{path}: {error.strerror}. Choose another place to write.") from None
