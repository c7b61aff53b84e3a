"""Files of models on the Hugging Face hub, at a revision that can be recorded."""

import dataclasses
from pathlib import Path

import huggingface_hub
from huggingface_hub import errors
from tqdm import tqdm

from data_pipelines.base import console, retries
from data_pipelines.base.errors import CadanError

SCHEME = "hf://"

# The commits with which CADAN's defaults were measured. `NAME@main` takes the newest instead.
PINNED = {
    "cross-encoder/nli-deberta-v3-xsmall": "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": (
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    ),
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
}

_PROBE_SECONDS = 10


class HubUnreachable(CadanError):
    """The model is not in the local cache, and this machine has no way to the hub."""


@dataclasses.dataclass(frozen=True)
class Snapshot:
    """A model's files at one commit. Its `str` is an address that gives the same files again."""

    name: str
    commit: str
    folder: Path

    def __str__(self) -> str:
        return f"{SCHEME}{self.name}@{self.commit}"


def fetch(address: str, *files: str, remedy: str = "") -> Snapshot:
    """The `files` of `[hf://]OWNER/NAME[@REVISION]`. Cached ones are used without a request.

    Raises:
        HubUnreachable: Offline. A hub that answers but keeps failing is a plain `CadanError`.
            `remedy` ends the message of either.
    """
    name, _, revision = address.removeprefix(SCHEME).partition("@")
    revision = revision or PINNED.get(name, "main")
    for file in files:
        folder = _file(name, revision, file, remedy).parent
        revision = folder.name  # The cache names it for its commit.
    return Snapshot(name, revision, folder)


def url(model: str, file: str) -> str:
    """Where a browser gets a file of a pinned model."""
    name = model.removeprefix(SCHEME)
    return f"https://huggingface.co/{name}/resolve/{PINNED[name]}/{file}"


def _file(name: str, revision: str, file: str, remedy: str) -> Path:
    model, has_answered = f"{SCHEME}{name}", False
    try:
        cached = huggingface_hub.try_to_load_from_cache(name, file, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        # Offline, a download retries at length before it gives up. This request does not.
        link = huggingface_hub.hf_hub_url(name, file, revision=revision)
        metadata = retries.patiently(
            lambda: huggingface_hub.get_hf_file_metadata(link, timeout=_PROBE_SECONDS), model
        )
        has_answered = True
        size = f" ({tqdm.format_sizeof(metadata.size, 'B')})" if metadata.size else ""
        console.notice(f"Downloading {file} of {name}{size}.")
        return Path(huggingface_hub.hf_hub_download(name, file, revision=revision))
    except (errors.HFValidationError, errors.RepositoryNotFoundError):
        raise CadanError(
            f"{model}: the hub has no such model, or it is private. Check the name "
            "(hf://OWNER/MODEL), or log in with `hf auth login`."
        ) from None
    except errors.RevisionNotFoundError:
        raise CadanError(
            f"{model}: it has no revision {revision}. Name another, as in {model}@main."
        ) from None
    except errors.RemoteEntryNotFoundError:
        raise CadanError(f"{model}: it has no {file}. Name a model that has one.") from None
    except (errors.HTTPError, OSError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        if has_answered or retries.may_pass(error):
            raise CadanError(
                f"{model}: {file} could not be downloaded ({cause}). Try again later. {remedy}"
            ) from None
        raise HubUnreachable(
            f"{model} is not cached, and the hub cannot be reached ({cause}). "
            f"Go online, and check HF_HUB_OFFLINE and HF_ENDPOINT. {remedy}"
        ) from None
