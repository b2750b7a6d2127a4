"""A sentence-embedding model in this process: through ONNX Runtime, or through PyTorch if it has no ONNX file."""

import json
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec
from os import cpu_count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tercet.environment import variable
from tercet.errors import TercetError

MAX_TOKENS = 512
THREADS = min(cpu_count() or 1, 8)
# The first that a model has is used. The default's quantized file is quicker, but cost two points on StackFAQ.
_WEIGHTS = ("onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx", "model.safetensors")
_POOLING = "1_Pooling/config.json"
_loading = threading.Lock()

Network = Callable[[dict[str, NDArray[np.int64]]], NDArray[np.float32]]


class Local:
    def __init__(self, weights: Path, folder: Path) -> None:
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(MAX_TOKENS)
        self.network = _onnx(weights) if weights.suffix == ".onnx" else _torch(folder)
        pooling = folder / _POOLING
        self.first_token = pooling.exists() and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        # One text a run: padding is wasted work on a CPU, and a quantized model's result varies with its batch.
        with ThreadPoolExecutor(THREADS) as pool:
            return list(pool.map(self.embed_query, texts))

    def embed_query(self, text: str) -> list[float]:
        ids = np.array([self.tokenizer.encode(text).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = np.atleast_2d(self.network(inputs)[0])
        vector: list[float] = (states[0] if self.first_token else states.mean(axis=0)).tolist()
        return vector


def load(name: str) -> Local:
    with _loading:
        return _load(name)


def downloaded(name: str) -> tuple[Path, Path] | None:
    """The model's weights and folder, if it is on this machine."""
    from huggingface_hub import try_to_load_from_cache

    cached = Path(name, "tokenizer.json") if Path(name).is_dir() else try_to_load_from_cache(name, "tokenizer.json")
    if not isinstance(cached, str | Path):
        return None
    folder = Path(cached).parent
    return next(((folder / weights, folder) for weights in _WEIGHTS if (folder / weights).exists()), None)


@cache
def _load(name: str) -> Local:
    if not downloaded(name) and not Path(name).is_dir():
        _download(name)
    found = downloaded(name)
    if not found:
        raise TercetError(f"{name} needs tokenizer.json and one of {', '.join(_WEIGHTS)}")
    return Local(*found)


def _download(name: str) -> None:
    from huggingface_hub import snapshot_download

    for weights in _WEIGHTS:
        files = ["tokenizer.json", "config.json", _POOLING, weights]
        try:
            snapshot_download(name, allow_patterns=files, token=variable("HF_TOKEN") or None)
        except OSError as error:
            cause = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
            raise TercetError(
                f"it cannot be downloaded ({cause}). Check its name and the connection, or name a copy as hf:FOLDER"
            ) from None
        if downloaded(name):
            return


def _onnx(weights: Path) -> Network:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    wanted = [each.name for each in session.get_inputs()]
    return lambda inputs: session.run(None, {name: inputs[name] for name in wanted})[0]


def _torch(folder: Path) -> Network:
    if not find_spec("torch") or not find_spec("transformers"):
        raise TercetError('it has no ONNX file, so it needs `pip install ".[local]"` in Tercet\'s folder')
    import torch
    import transformers

    transformers.logging.disable_progress_bar()
    model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32).eval()

    def run(inputs: dict[str, NDArray[np.int64]]) -> NDArray[np.float32]:
        with torch.inference_mode():
            states: NDArray[np.float32] = model(torch.from_numpy(inputs["input_ids"]))[0].numpy()
            return states

    return run
