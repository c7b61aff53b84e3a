"""Pair files on the Hugging Face Hub."""

import re
from pathlib import Path
from urllib.parse import unquote

from data_pipelines.base.errors import CadanError

_ADDRESS = re.compile(
    r"hf://datasets/(?P<repo>[^/@]+/[^/@]+)"
    r"(@(?P<revision>refs/(convert|pr)/[^/]+|[^/]+))?"
    r"(/(?P<file>.*?)((?<=\.zip)/(?P<inner>.+)|(?<=\.xlsx)/(?P<sheet>.+))?)?"
)
_FORM = "hf://datasets/OWNER/NAME[@REVISION]/PATH/TO/FILE"
_NAMES_SHOWN = 30


def download(address: str) -> Path:
    """The file's place in the hub's own cache, followed by any part of it that was asked for."""
    import huggingface_hub as hub  # Slow to import, and few files need it.
    from huggingface_hub import errors

    if not (parts := _ADDRESS.fullmatch(address)):
        raise CadanError(f"{address}: a pair file on the hub is written {_FORM}.")
    repo, revision = parts["repo"], unquote(parts["revision"] or "main")
    try:
        if parts["file"]:
            try:
                path = hub.hf_hub_download(
                    repo, parts["file"], repo_type="dataset", revision=revision
                )
                return Path(path, parts["inner"] or parts["sheet"] or "")
            except errors.RemoteEntryNotFoundError:
                pass
        files = hub.list_repo_files(repo, repo_type="dataset", revision=revision)
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError, ValueError):
        raise CadanError(
            f"{address}: the hub has no data set {repo} at revision {revision} that you may read. "
            "Check the name; for a private or gated one, set HF_TOKEN."
        ) from None
    except Exception as error:  # Which HTTP library's errors arrive here depends on the release.
        raise CadanError(
            f"{address}: could not be fetched ({type(error).__name__}). Check the connection, "
            "HF_ENDPOINT and HF_HUB_OFFLINE, or download the file and give its path."
        ) from None
    more = ", ..." if len(files) > _NAMES_SHOWN else ""
    raise CadanError(
        f"{address}: name one file of the data set, as in {_FORM}. "
        f"It holds {', '.join(files[:_NAMES_SHOWN])}{more}."
    )
