"""What a user would serve instead: a small NLI transformer, in 8 bits, in ONNX Runtime."""

import concurrent.futures
import json
import multiprocessing
from collections.abc import Sequence
from pathlib import Path

import huggingface_hub
import numpy as np
import onnxruntime
from tokenizers import Tokenizer

NAME, REVISION = "cross-encoder/nli-MiniLM2-L6-H768", "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d"
BATCH_SIZE, MAX_TOKENS = 16, 512
FILE = Path("build/peer/model_8_bits.onnx")


class Peer:
    """It sorts pairs by length, so that its batches need little padding."""

    def __init__(self, threads: int = 0):
        if not FILE.exists():  # In another process, which keeps PyTorch out of this one's memory.
            spawn = multiprocessing.get_context("spawn")
            with concurrent.futures.ProcessPoolExecutor(1, spawn) as pool:
                pool.submit(_convert).result()
        config, tokenizer = (
            huggingface_hub.hf_hub_download(NAME, file, revision=REVISION)
            for file in ("config.json", "tokenizer.json")
        )
        stored = json.loads(Path(config).read_bytes())
        self.labels = [label for _, label in sorted(stored["id2label"].items())]
        self._padding = stored["pad_token_id"]
        self._tokenizer = Tokenizer.from_file(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self._session = onnxruntime.InferenceSession(FILE, options, ["CPUExecutionProvider"])

    def probabilities(self, premises: Sequence[str], hypotheses: Sequence[str]) -> np.ndarray:
        encoded = self._tokenizer.encode_batch(list(zip(premises, hypotheses, strict=True)))
        order = np.argsort([len(pair.ids) for pair in encoded])
        logits = np.zeros((len(order), len(self.labels)))
        for rows in np.array_split(order, range(BATCH_SIZE, len(order), BATCH_SIZE)):
            ids = np.full((len(rows), len(encoded[rows[-1]].ids)), self._padding, np.int64)
            for line, row in zip(ids, rows, strict=True):
                line[: len(encoded[row].ids)] = encoded[row].ids
            inputs = {"input_ids": ids, "attention_mask": (ids != self._padding).astype(np.int64)}
            [logits[rows]] = self._session.run(["logits"], inputs)
        return np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))


def _convert() -> None:
    """Seven bits of each weight's eight, as ONNX Runtime advises for a CPU without VNNI."""
    import torch
    import transformers
    from onnxruntime import quantization

    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        NAME, revision=REVISION, attn_implementation="eager"
    )
    FILE.parent.mkdir(parents=True, exist_ok=True)
    exact, names = FILE.with_name("model.onnx"), ["input_ids", "attention_mask"]
    torch.onnx.export(
        model.eval(),
        (torch.tensor([[0, 9, 2, 1]]), torch.tensor([[1, 1, 1, 0]])),
        exact,
        input_names=names,
        output_names=["logits"],
        dynamic_axes={name: {0: "pairs", 1: "tokens"} for name in names},
        dynamo=False,
    )
    quantization.quantize_dynamic(exact, FILE, per_channel=True, reduce_range=True)
    exact.unlink()
