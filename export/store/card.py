"""The model card inside each version of an export."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from data_pipelines.base.errors import CadanError

FORMAT_VERSION = 1
EXTRAS = "assets.extra"
WARMUP = "tf_serving_warmup_requests"  # In EXTRAS too.
CARD = "model_card.json"


def write_card(version: Path, card: Mapping[str, Any]) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **card}, indent=2, ensure_ascii=False)
    (version / EXTRAS / CARD).write_text(text + "\n", "utf-8")


def read_card(version: Path) -> dict[str, Any]:
    path = version / EXTRAS / CARD
    try:
        card = json.loads(path.read_bytes())
        newer = card["format_version"] > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError):
        raise CadanError(
            f"{path}: the model card is missing or damaged, so this is not a whole CADAN export. "
            "Remove this version's folder, or copy it again."
        ) from None
    if newer:
        raise CadanError(
            f"{version}: this export is in format {card['format_version']}, and this CADAN reads "
            f"up to format {FORMAT_VERSION}. Upgrade CADAN."
        )
    return card


def absent_encoder(card: Mapping[str, Any]) -> dict[str, str] | None:
    """The name and fingerprint of an image encoder that the export needs and does not hold."""
    return None if card.get("holds_encoder", True) else card["image_encoder"]
