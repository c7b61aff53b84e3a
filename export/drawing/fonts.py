"""Finds installed fonts for the characters that matplotlib's own font lacks, such as Chinese."""

import functools
from pathlib import Path

from matplotlib import font_manager

from data_pipelines.base import console

DEFAULT_FAMILY = "DejaVu Sans"


def families_for(text: str) -> list[str]:
    """Font families that between them draw `text`. Gives notice of what none of them can draw."""
    families = [DEFAULT_FAMILY]
    missing = {ord(character) for character in text if character.isprintable()}
    missing -= _code_points(font_manager.findfont(DEFAULT_FAMILY))
    for file in _installed_fonts() if missing else ():
        if missing & _code_points(file):
            families.append(_family(file))
            missing -= _code_points(file)
            if not missing:
                break
    if missing:
        _give_notice()
    return families


@functools.cache
def _installed_fonts() -> list[str]:
    """Upright sans-serif faces first. Matplotlib's cached list misses fonts installed since."""

    def preference(file: str) -> tuple[bool, bool, str]:
        name = Path(file).name.lower()
        return "sans" not in name, "regular" not in name, name

    return sorted(font_manager.findSystemFonts(), key=preference)


@functools.cache
def _code_points(file: str) -> frozenset[int]:
    try:
        font = font_manager.get_font(file)
    except (OSError, RuntimeError):
        return frozenset()
    return frozenset(font.get_charmap() if font.scalable else ())  # Colour emoji are bitmaps.


@functools.cache
def _family(file: str) -> str:
    """Registers a font file. Of a collection's faces, picks the Simplified Chinese one."""
    manager = font_manager.fontManager
    before = len(manager.ttflist)
    manager.addfont(file)
    names = [face.name for face in manager.ttflist[before:]]
    return next((name for name in names if name.endswith(" SC")), names[0])


@functools.cache
def _give_notice() -> None:
    console.notice(
        "warning: no installed font has some of these characters, so the PNG shows boxes for them. "
        "For Chinese, install a CJK font (Debian and Ubuntu: `apt install fonts-noto-cjk`), "
        "or write .html, which uses the browser's fonts."
    )
