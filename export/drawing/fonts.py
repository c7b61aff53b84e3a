"""Asks matplotlib's font manager for the fonts that a text needs, such as one for Chinese."""

import contextlib
import functools

from matplotlib import font_manager

from data_pipelines.base import console

DEFAULT_FAMILY = "DejaVu Sans"


def families_for(text: str) -> list[str]:
    """Font families that between them draw `text`. Gives notice of what none of them can draw."""
    families = [DEFAULT_FAMILY]
    printable = {character for character in text if character.isprintable()}
    missing = _not_in(font_manager.findfont(DEFAULT_FAMILY), printable)
    for font in _installed_fonts() if missing else ():
        if missing and (left := _not_in(font.fname, missing)) != missing:
            families.append(font.name)
            missing = left
    if missing:
        _give_notice()
    return families


def _not_in(file: str, characters: set[str]) -> set[str]:
    font = font_manager.get_font(file)
    return {character for character in characters if not font.get_char_index(ord(character))}


@functools.cache
def _installed_fonts() -> list[font_manager.FontEntry]:
    """A face of each of the system's families: sans-serif first, and then Simplified Chinese."""
    manager, files = font_manager.fontManager, set(font_manager.findSystemFonts())
    for file in files - {font.fname for font in manager.ttflist}:  # Newer than its cached list.
        with contextlib.suppress(OSError, RuntimeError):  # A broken file, or bitmap emoji.
            manager.addfont(file)
    faces = [font for font in manager.ttflist if font.fname in files]
    faces.sort(key=lambda font: (font.style == "normal", font.weight == 400))  # The last is kept.
    return sorted(
        {font.name: font for font in faces}.values(),
        key=lambda font: ("Sans" not in font.name, not font.name.endswith(" SC"), font.name),
    )


@functools.cache
def _give_notice() -> None:
    console.notice(
        "warning: no installed font has some of these characters, so the PNG shows boxes for them. "
        "For Chinese, install a CJK font (Debian and Ubuntu: `apt install fonts-noto-cjk`), "
        "or write .html, which uses the browser's fonts."
    )
