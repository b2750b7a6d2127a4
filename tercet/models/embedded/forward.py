"""Running tokens through a model: many sequences in one pass where its architecture allows, else one by one.

Transformers' own continuous batching is far slower on a processor: see docs/benchmarks/speed.md.
"""

import inspect
import logging
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
import transformers
from transformers.cache_utils import DynamicSlidingWindowLayer

log = logging.getLogger(__name__)
_ATTENTION = "tercet"
_SPARE = 256  # tokens by which a sequence's keys and values grow, at least


@dataclass(eq=False)
class KVCache:
    """One sequence's memory: the keys and values of the tokens that the model has read."""

    tokens: list[int] = field(default_factory=list)
    layers: list[tuple[Any, Any]] = field(default_factory=list)  # keys and values, with spare room at their end
    cache: Any = None  # the model's own, when sequences are read one by one


Piece = tuple[KVCache, list[int]]
"""A sequence's memory, and the tokens that come next in it."""


class SingleReader:
    """Reads one sequence a pass. It works for any architecture, with the cache that the model makes itself."""

    width = 1  # sequences at once
    tokens_a_pass = sys.maxsize  # some state-space layers go wrong when a prompt comes in parts
    bytes_a_token = 0

    def __init__(self, model: Any) -> None:
        self.model = model
        arguments = inspect.signature(model.forward).parameters
        self.cache_name = next((name for name in ("cache", "cache_params") if name in arguments), "past_key_values")

    def read(self, pieces: Sequence[Piece]) -> Any:
        """The logits that follow each piece."""
        ((memory, tokens),) = pieces
        inputs = torch.tensor([tokens], device=self.model.device)
        output = self.model(inputs, use_cache=True, logits_to_keep=1, **{self.cache_name: memory.cache})
        memory.cache = output[self.cache_name]
        memory.tokens += tokens
        return output.logits[:, -1]

    def branch(self, source: KVCache, length: int) -> KVCache:
        """A memory of the first `length` tokens of `source`, or an empty one. It may use `source` up."""
        if _kinds(source) != {transformers.DynamicLayer}:  # sliding-window and state-space layers cannot be wound back
            return KVCache()
        unwanted = len(source.tokens) - length
        if unwanted:
            source.cache.crop(-unwanted)
        branched = KVCache(source.tokens[:length], cache=source.cache)
        source.tokens, source.cache = [], None
        return branched


class BatchReader:
    """Lays the pieces end to end as one sequence, so that the weights are read once and nothing is padded.

    Only attention mixes tokens, and transformers lets it be replaced: each piece attends to its own memory.
    """

    width = 64

    def __init__(self, model: Any) -> None:
        self.model = model
        self.bytes_a_token = 0
        # Writing waits while a pass reads a prompt, so on a processor a pass reads little.
        self.tokens_a_pass = 256 if model.device.type == "cpu" else 2048

    def read(self, pieces: Sequence[Piece]) -> Any:
        inputs: list[int] = []
        places: list[int] = []
        ends = []
        for memory, tokens in pieces:
            inputs += tokens
            places += range(len(memory.tokens), len(memory.tokens) + len(tokens))
            ends.append(len(inputs) - 1)
        device = self.model.device
        output = self.model(
            torch.tensor([inputs], device=device),
            position_ids=torch.tensor([places], device=device),
            logits_to_keep=torch.tensor(ends, device=device),
            use_cache=False,
            tercet_pass=_Pass(pieces),
        )
        for memory, tokens in pieces:
            memory.tokens += tokens
        return output.logits[0]

    def branch(self, source: KVCache, length: int) -> KVCache:
        layers = [(_grown(keys, length, length), _grown(values, length, length)) for keys, values in source.layers]
        return KVCache(source.tokens[:length], layers)


def reader(model: Any) -> BatchReader | SingleReader:
    """Return a BatchReader if it gives this model's own logits on a trial, and otherwise a SingleReader."""
    config = model.config.get_text_config()
    # These change with a sequence's length, which a short trial cannot show.
    by_length = any(word in str(config.to_dict()) for word in ("chunked_attention", "longrope", "'dynamic'"))
    if by_length or not model.is_backend_compatible():
        return SingleReader(model)
    own = KVCache()
    expected = SingleReader(model).read([(own, [5, 6, 7, 8])])[0].float()
    if not _kinds(own) <= {transformers.DynamicLayer, DynamicSlidingWindowLayer}:  # more than attention mixes tokens
        return SingleReader(model)
    transformers.AttentionInterface.register(_ATTENTION, _attend)
    model.set_attn_implementation(_ATTENTION)
    together, memory = BatchReader(model), KVCache()
    try:
        together.read([(KVCache(), [9, 10]), (memory, [5, 6, 7])])
        found = together.read([(KVCache(), [11]), (memory, [8])])[1].float()
        tolerance = 0.001 if model.dtype == torch.float32 else 0.05
        if (found - expected).norm() > tolerance * (expected - expected.mean()).norm():
            raise ValueError("its logits differ")
    except Exception as error:  # an architecture can fail in any way under an attention that it does not expect
        log.info("%s reads one call at a time: %s", type(model).__name__, error)
        model.set_attn_implementation(model.get_correct_attn_implementation(None))
        return SingleReader(model)
    together.bytes_a_token = sum(each[0, :, 0].numel() * each.element_size() for pair in memory.layers for each in pair)
    return together


def _kinds(memory: KVCache) -> set[type]:
    return {type(layer) for layer in getattr(memory.cache, "layers", ())}


class _Pass:
    """One pass through the layers."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self.memories = [memory for memory, _ in pieces]
        self.sizes = [len(tokens) for _, tokens in pieces]
        self.layer = 0
        self.masks: dict[tuple[int, int, int | None], Any] = {}

    def mask(self, query: Any, groups: int, start: int, end: int, window: int | None) -> Any:
        """Hides from each of the tokens `start` to `end` those that follow it, and those beyond a sliding window."""
        if (start, end, window) not in self.masks:
            behind = torch.arange(start, end)[:, None] - torch.arange(end)
            hidden = (behind < 0) | (behind >= (window or end))
            mask = torch.zeros(hidden.shape, dtype=query.dtype).masked_fill(hidden, -torch.inf)
            self.masks[start, end, window] = mask.repeat(groups, 1).to(query.device)
        return self.masks[start, end, window]


def _attend(
    module: Any, query: Any, key: Any, value: Any, attention_mask: Any, *, tercet_pass: _Pass, **options: Any
) -> tuple[Any, None]:
    """The attention of one layer. Tensors are shaped (1, heads, tokens, width)."""
    if any(options.get(name) is not None for name in ("softcap", "s_aux", "position_bias")):
        raise NotImplementedError("its attention has a cap, sinks or a bias")
    heads, shared_heads = query.shape[1], key.shape[1]
    window, sizes = options.get("sliding_window"), tercet_pass.sizes
    outputs = []
    parts = zip(tercet_pass.memories, query.split(sizes, 2), key.split(sizes, 2), value.split(sizes, 2), strict=True)
    for memory, asked, new_keys, new_values in parts:
        start, size = len(memory.tokens), asked.shape[2]
        keys, values = _extended(memory, tercet_pass.layer, new_keys, new_values)
        mask = None
        if size > 1:
            mask = tercet_pass.mask(query, heads // shared_heads, start, start + size, window)
        elif window:
            keys, values = keys[:, :, -window:], values[:, :, -window:]
        # Heads that share keys ask as one head with more tokens, so that the keys are read once.
        asked = asked.reshape(1, shared_heads, -1, asked.shape[3])
        seen = torch.nn.functional.scaled_dot_product_attention(asked, keys, values, mask, scale=options.get("scaling"))
        outputs.append(seen.reshape(1, heads, size, -1))
    tercet_pass.layer += 1
    return torch.cat(outputs, 2).transpose(1, 2).contiguous(), None


def _extended(memory: KVCache, layer: int, new_keys: Any, new_values: Any) -> tuple[Any, Any]:
    """A layer's keys and values for the whole sequence, with the new ones stored."""
    start = len(memory.tokens)
    end = start + new_keys.shape[2]
    if layer == len(memory.layers):
        memory.layers.append((_grown(new_keys, 0, end), _grown(new_values, 0, end)))
    keys, values = memory.layers[layer]
    if keys.shape[2] < end:
        keys, values = memory.layers[layer] = _grown(keys, start, end), _grown(values, start, end)
    keys[:, :, start:end] = new_keys
    values[:, :, start:end] = new_values
    return keys[:, :, :end], values[:, :, :end]


def _grown(stored: Any, kept: int, needed: int) -> Any:
    grown = stored.new_empty(1, stored.shape[1], needed + max(needed // 4, _SPARE), stored.shape[3])
    grown[:, :, :kept] = stored[:, :, :kept]
    return grown
