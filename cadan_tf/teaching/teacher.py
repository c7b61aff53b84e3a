"""An NLI cross-encoder from the Hugging Face hub, in PyTorch."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from data_pipelines.base import hub
from data_pipelines.base.errors import CadanError

try:
    import torch
    import transformers
except ImportError:
    raise CadanError(
        "a teacher needs PyTorch and transformers. Install CADAN's extra: pip install '.[teach]'."
    ) from None

BATCH_SIZE = 32
MAX_TOKENS = 256


class CrossEncoder:
    """A `Judge`. Unless `exact`, its layers multiply in 8 bits, which is 1.5 times as fast.

    Args:
        name: `OWNER/MODEL[@REVISION]` on the hub, or a folder that `save_pretrained` wrote.
        exact: Keep float32.
    """

    def __init__(self, name: str, exact: bool = False):
        self.name, revision = str(Path(name).expanduser()), None
        if not Path(self.name).is_dir():
            found = hub.fetch(name, "config.json", remedy="Or give --teacher a model's folder.")
            self.name, revision = found.name, found.commit
        self._tokenizer, model = _load(self.name, revision)
        self.name += f"@{revision}" if revision else ""
        self.labels = [model.config.id2label[index] for index in range(model.config.num_labels)]
        exact = exact or torch.cuda.is_available()  # PyTorch has 8-bit layers for the CPU only.
        digest = hashlib.sha256(bytes([exact]))
        for weight in model.parameters():
            digest.update(weight.detach().flatten()[:4096].numpy().tobytes())
        self.fingerprint = digest.hexdigest()

        for module in model.modules():
            if model.config.model_type == "deberta-v2" and hasattr(module, "pos_ebd_size"):
                module.register_forward_pre_hook(_near_distances_only, with_kwargs=True)
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._model = model.to(self._device) if exact else _quantised(model)

    @torch.inference_mode()
    def probabilities(self, premises: list[str], hypotheses: list[str]) -> np.ndarray:
        limit = min(MAX_TOKENS, self._tokenizer.model_max_length)
        encoded = self._tokenizer(premises, hypotheses, truncation=True, max_length=limit)
        order = np.argsort([len(tokens) for tokens in encoded["input_ids"]], kind="stable")
        answers = np.zeros((len(order), len(self.labels)), np.float32)
        for rows in np.array_split(order, range(BATCH_SIZE, len(order), BATCH_SIZE)):
            batch = {name: [column[row] for row in rows] for name, column in encoded.items()}
            inputs = self._tokenizer.pad(batch, return_tensors="pt").to(self._device)
            answers[rows] = self._model(**inputs).logits.softmax(-1).cpu().numpy()
        return answers


def _load(name: str, revision: str | None) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model, report = transformers.AutoModelForSequenceClassification.from_pretrained(
            name,
            revision=revision,
            dtype=torch.float32,
            output_loading_info=True,
            trust_remote_code=False,
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            name, revision=revision, trust_remote_code=False
        )
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise CadanError(f"--teacher {name}: it cannot be loaded. {cause}") from None
    if report["missing_keys"] or model.config.num_labels < 2:
        raise CadanError(
            f"--teacher {name}: it has no trained classifier of two labels or more. "
            "Name a cross-encoder that was trained for NLI."
        )
    return tokenizer, model.eval()


def _quantised(model: Any) -> Any:
    """The classifier stays in float32."""
    quantization = torch.ao.quantization
    layers = {
        f"{model.base_model_prefix}.{name}": quantization.per_channel_dynamic_qconfig
        for name, module in model.base_model.named_modules()
        if isinstance(module, torch.nn.Linear)
    }
    return quantization.quantize_dynamic(model, layers, inplace=True)


def _near_distances_only(attention: Any, args: tuple, kwargs: dict) -> tuple[tuple, dict]:
    """DeBERTa scores each token against 512 distances. A short pair looks up only the nearest."""
    distances = kwargs["rel_embeddings"]
    middle = len(distances) // 2
    span = attention.pos_ebd_size = min(args[0].shape[1], middle)
    return args, {**kwargs, "rel_embeddings": distances[middle - span : middle + span]}
