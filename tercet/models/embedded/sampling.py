"""Choosing a call's next token, held to its schema by llguidance."""

from typing import Any

import llguidance
import torch

from tercet.models.faults import Rejected

TOP_K = 40
_COMPACT: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}


class Sampler:
    def __init__(self, temperature: float, seed: int | None) -> None:
        self.temperature = temperature
        self.generator = torch.Generator()  # a call's own, so that its neighbours in a pass do not change its draws
        self.generator.manual_seed(self.generator.seed() if seed is None else seed % 2**64)
        self.matcher: Any = None

    def hold_to(self, schema: dict[str, Any], vocabulary: Any) -> None:
        grammar = llguidance.LLMatcher.grammar_from_json_schema(schema, defaults=_COMPACT)
        self.matcher = llguidance.LLMatcher(vocabulary, grammar, log_level=0)
        self._check()

    def __call__(self, logits: Any) -> int:
        if self.matcher:
            allowed = torch.frombuffer(bytearray(self.matcher.compute_logit_bias()), dtype=torch.uint8)
            self._check()
            logits = logits[: len(allowed)].masked_fill(allowed[: len(logits)] == 0, -torch.inf)
        if self.temperature:
            likely = logits.topk(min(TOP_K, len(logits)))
            draw = torch.multinomial((likely.values / self.temperature).softmax(0), 1, generator=self.generator)
            token = int(likely.indices[draw])
        else:
            token = int(logits.argmax())
        if self.matcher:
            self.matcher.consume_token(token)
        return token

    def _check(self) -> None:
        if self.matcher.is_error():
            raise Rejected(f"Invalid schema for the embedded model: {self.matcher.get_error()}")
