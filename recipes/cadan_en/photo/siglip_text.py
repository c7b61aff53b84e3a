"""SigLIP's own text tower, which teaches where words lie among photos. It needs PyTorch."""

import functools
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from data_pipelines.base import console, hub
from data_pipelines.images import siglip

FILES = ("config.json", "model.safetensors", "spiece.model", "tokenizer_config.json")
LENGTH, BATCH_SIZE = 64, 32
# SigLIP needs its padding, but most of it is alike. Merging so many tokens after each of the first
# layers (Bolya et al. 2023) takes a quarter of the time, at a cosine of about 0.98.
MERGED = (20, 14, 8, 4, 2)


def embed(texts: Sequence[str], cache: Path) -> np.ndarray:
    """A unit vector for each text. They are kept in `cache` as they come."""
    with sqlite3.connect(cache, timeout=60) as memory:
        memory.execute("CREATE TABLE IF NOT EXISTS vectors (text PRIMARY KEY, vector)")
        known = dict(memory.execute("SELECT text, vector FROM vectors"))
        missing = [text for text in dict.fromkeys(texts) if text not in known]
        starts = range(0, len(missing), BATCH_SIZE)
        for start in console.progress(starts, what="Embedding texts", unit="batches"):
            batch = missing[start : start + BATCH_SIZE]
            rows = list(zip(batch, map(np.ndarray.tobytes, _vectors(batch)), strict=True))
            memory.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
            memory.commit()
            known.update(rows)
    return np.stack([np.frombuffer(known[text], np.float32) for text in texts])


@functools.cache
def _tower() -> tuple[Any, Any]:
    folder = hub.fetch(siglip.MODEL, *FILES).folder
    tokenizer = transformers.SiglipTokenizer.from_pretrained(folder)
    return tokenizer, transformers.SiglipModel.from_pretrained(folder).text_model


@torch.inference_mode()
def _vectors(texts: list[str]) -> np.ndarray:
    tokenizer, tower = _tower()
    ids = tokenizer(texts, padding="max_length", max_length=LENGTH, truncation=True).input_ids
    states = tower.embeddings(input_ids=torch.tensor(ids))
    sizes = torch.ones_like(states[..., :1])  # How many tokens each state stands for.
    for depth, layer in enumerate(tower.encoder.layers):
        states = layer(states, sizes.log().mT[:, None].expand(-1, 1, states.shape[1], -1))
        if depth < len(MERGED):
            sums = torch.cat([states * sizes, sizes], -1)
            # The last token is the one that is read out.
            merged = _merged(sums[:, :-1], layer.layer_norm1(states[:, :-1]), MERGED[depth])
            sums = torch.cat([merged, sums[:, -1:]], 1)
            states, sizes = sums[..., :-1] / sums[..., -1:], sums[..., -1:]
    return torch.nn.functional.normalize(tower.head(tower.final_layer_norm(states[:, -1]))).numpy()


def _merged(tokens: torch.Tensor, keys: torch.Tensor, count: int) -> torch.Tensor:
    """Adds the `count` even tokens that are likest an odd one to that one."""
    keys = torch.nn.functional.normalize(keys, dim=-1)
    likeness, partners = (keys[:, ::2] @ keys[:, 1::2].mT).max(-1)
    order = likeness.argsort(descending=True)[..., None]
    even = tokens[:, ::2].take_along_dim(order, 1)
    targets = partners[..., None].take_along_dim(order[:, :count], 1).expand_as(even[:, :count])
    return torch.cat([even[:, count:], tokens[:, 1::2].scatter_add(1, targets, even[:, :count])], 1)
