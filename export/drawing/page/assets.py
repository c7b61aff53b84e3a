"""The HTML, CSS, JavaScript and photos that lie beside this file."""

import base64
from importlib import resources
from string import Template


def read(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def read_bytes(name: str) -> bytes:
    return resources.files(__package__).joinpath(name).read_bytes()


def jpeg_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def fill(name: str, /, **html: str) -> str:
    """A template with its `$names` replaced. The caller escapes them."""
    return Template(read(name)).substitute(html)
