"""SigLIP beside its PyTorch reference, from a file's bytes, on one core, in CPU time."""

import io
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from PIL import Image

from data_pipelines.base import hub

ROUNDS = 9
PHOTO = Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg")

Embed = Callable[[bytes], np.ndarray]


def measure() -> dict[str, Any]:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # Before either starts its threads.
    photo, contenders = PHOTO.read_bytes(), {"siglip": _ours(), "pytorch": reference()}
    ours, theirs = (embed(photo) for embed in contenders.values())  # It warms them up, too.
    seen: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, embed in contenders.items():
            started = time.process_time()
            embed(photo)
            seen[name].append(time.process_time() - started)
    seconds = {name: statistics.median(values) for name, values in seen.items()}
    return {
        "photo_over_pytorch": seconds["siglip"] / seconds["pytorch"],
        "photo_cosine": float(ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs)),
        "photo_cpu_seconds": seconds,
    }


def reference() -> Embed:
    """Hugging Face's own network and image processor."""
    import torch
    import transformers

    from data_pipelines.images import siglip

    folder = hub.fetch(
        siglip.MODEL, "config.json", "preprocessor_config.json", siglip.WEIGHTS
    ).folder
    torch.set_num_threads(1)
    model = transformers.SiglipVisionModel.from_pretrained(folder).eval()
    processor = transformers.SiglipImageProcessorPil.from_pretrained(folder)

    def embed(photo: bytes) -> np.ndarray:
        pixels = processor(images=Image.open(io.BytesIO(photo)), return_tensors="pt")
        with torch.inference_mode():
            return model(**pixels).pooler_output[0].numpy()

    return embed


def _ours() -> Embed:
    from data_pipelines.images.encoders import load_encoder

    embed = load_encoder("siglip").embed
    return lambda photo: embed([photo]).numpy()[0]
