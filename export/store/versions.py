"""The numbered folders of an export, read by TF Serving's rule: the highest number is live."""

from pathlib import Path

from data_pipelines.base.errors import CadanError

GRAPH_FILE = "saved_model.pb"


def version_folders(base: Path) -> dict[int, Path]:
    """Each version under `base` with its folder, ascending. A folder named `007` is version 7."""
    children = base.iterdir() if base.is_dir() else ()
    numbered = (child for child in children if child.name.isascii() and child.name.isdigit())
    return dict(sorted((int(child.name), child) for child in numbered if child.is_dir()))


def versions(base: Path) -> list[int]:
    """The version numbers under `base`, ascending; none if `base` does not exist yet."""
    return list(version_folders(base))


def locate(path: Path) -> Path:
    """The live version's folder under a base folder, or `path` itself if it is one version."""
    if (path / GRAPH_FILE).is_file():
        return path
    folders = version_folders(path)
    if not folders:
        raise CadanError(f"{path}: {_why_not_an_export(path)}")
    live = folders[max(folders)]
    if not (live / GRAPH_FILE).is_file():
        raise CadanError(
            f"{live}: the newest version has no {GRAPH_FILE}. "
            "Remove this folder, or run `cadan export` again."
        )
    return live


def _why_not_an_export(path: Path) -> str:
    if not path.exists():
        return "no such folder. Give the folder that `cadan export --out` wrote."
    if not path.is_dir():
        return "this is a file. Give the folder that `cadan export --out` wrote."
    if any(path.glob("*.keras")) or (path / "checkpoints").is_dir():
        return (
            "this is a training run, not an export. "
            f"Run `cadan export --run {path} --out BASE`, then give BASE."
        )
    for graph in sorted(path.glob(f"*/[0-9]*/{GRAPH_FILE}")):
        return f"this is not an export, but it holds one. Give {graph.parent.parent}."
    return f"no <version>/{GRAPH_FILE} here. Give the folder that `cadan export --out` wrote."
