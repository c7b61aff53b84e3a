"""Word vectors from the token table of a model on the Hugging Face hub. The model is never run."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (Teaches NumPy bfloat16, in which many models are stored.)
import numpy as np
import safetensors
import tokenizers

from data_pipelines.base import hub
from data_pipelines.base.errors import CadanError

_TOKENIZER, _WEIGHTS = "tokenizer.json", "model.safetensors"
_TABLE_NAMES = (
    "word_embeddings.weight",
    "tok_embeddings.weight",
    "embed_tokens.weight",
    "shared.weight",
    "wte.weight",
)


class TokenTable:
    """A model's tokenizer and input embeddings."""

    def __init__(self, address: str) -> None:
        remedy = "Or give --vectors a vector file, or none."
        model = hub.fetch(address, _TOKENIZER, _WEIGHTS, remedy=remedy)
        self.source = str(model)
        self._tokenizer = _read_tokenizer(model.folder / _TOKENIZER)
        self._table = _read_table(model)
        if self._tokenizer.get_vocab_size() > len(self._table):
            raise CadanError(f"{model}: its tokenizer outgrows its table. Use another model.")
        self._mean = self._table.mean(axis=0, dtype=np.float64).astype(np.float32)

    def whole_words(self) -> Iterator[str]:
        """The tokens that are words by themselves, in the table's order: roughly by frequency."""
        for token in range(self._tokenizer.get_vocab_size()):
            word = self._tokenizer.decode([token]).strip()
            if word and self._pieces(word) == [token]:
                yield word

    def direction(self, word: str) -> np.ndarray | None:
        """The centred mean of the word's pieces, or None if the model knows none of them."""
        pieces = self._pieces(word)
        return self._table[pieces].mean(axis=0) - self._mean if pieces else None

    def _pieces(self, word: str) -> list[int]:
        # The space makes byte-level tokenizers see the start of a word. Pieces that decode to
        # nothing are the unknown token and bare word-start marks, which say nothing of this word.
        encoding = self._tokenizer.encode(f" {word}", add_special_tokens=False)
        return [piece for piece in encoding.ids if self._tokenizer.decode([piece]).strip()]


def _read_tokenizer(path: Path) -> Any:
    """Works with tokenizers 1.0 and with the 0.x that transformers holds an environment to."""
    try:
        definition = json.loads(path.read_bytes()) | {"padding": None, "truncation": None}
        tokenizer = tokenizers.Tokenizer.from_str(json.dumps(definition))
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    except Exception as error:  # 0.x raises nothing more specific.
        raise CadanError(f"{path}: {error}. Delete it, or use another model.") from None


def _read_table(model: hub.Snapshot) -> np.ndarray:
    path = model.folder / _WEIGHTS
    try:
        with safetensors.safe_open(path, "numpy") as weights:
            for name in weights.keys():  # noqa: SIM118  (Not a dict.)
                if name.endswith(_TABLE_NAMES):
                    return weights.get_tensor(name).astype(np.float32, copy=False)
    except safetensors.SafetensorError as error:
        raise CadanError(f"{path}: {error}. Delete it, or use another model.") from None
    raise CadanError(f"{model}: its weights hold no token table. Name a text model.")
