"""Continuous batching: each pass writes a token for every running call, and reads on in the prompts of new ones."""

from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

import torch

from tercet.models.embedded.forward import KVCache, Piece, reader
from tercet.models.embedded.weights import free_bytes

KEPT = 8  # finished calls whose memory a later prompt may start from
WORTH_SHARING = 32  # tokens
LIKELY_REPLY = 1024  # tokens, for judging whether another call fits in memory


@dataclass(eq=False)
class _Call:
    tokens: list[int]  # the prompt, and then what has been written
    limit: int  # of `tokens`
    choose: Callable[[Any], int]
    written: SimpleQueue[int | Exception | None] = field(default_factory=SimpleQueue)
    memory: KVCache = field(default_factory=KVCache)
    over: bool = False


class Engine:
    def __init__(self, model: Any, stops: set[int]) -> None:
        with torch.inference_mode():
            self.reader = reader(model)
        self.stops = stops
        self.room = free_bytes(model.device) // 2 // max(self.reader.bytes_a_token, 1)  # tokens in memory
        self.passes = self.tokens_read = 0
        self._waiting: deque[_Call] = deque()
        self._running: list[_Call] = []
        self._kept: deque[KVCache] = deque(maxlen=min(KEPT, self.reader.width))
        self._worker = ThreadPoolExecutor(1, "tercet-embedded")

    def generate(self, prompt: list[int], limit: int, choose: Callable[[Any], int]) -> Generator[int, None, None]:
        """Up to `limit` tokens, each chosen from its logits. Closing the generator cancels the call."""
        call = _Call(list(prompt), len(prompt) + limit, choose)
        self._waiting.append(call)
        self._worker.submit(self._work)
        try:
            while (token := call.written.get()) is not None:
                if isinstance(token, Exception):
                    raise token
                yield token
        finally:
            call.over = True

    def _work(self) -> None:
        while self._waiting or self._running:
            try:
                with torch.inference_mode():
                    self._step()
            except Exception as error:  # such as a lack of memory: the callers raise it
                for call in self._running:
                    call.written.put(error)
                self._running.clear()
                self._kept.clear()

    def _step(self) -> None:
        spare = self.reader.tokens_a_pass  # for prompts: a call that is writing always gets its token
        pieces: dict[_Call, Piece] = {}
        self._admit()
        for call in self._running:
            start = len(call.memory.tokens)
            unread = call.tokens[start:]
            tokens = unread if len(unread) == 1 else unread[:spare]
            if len(unread) > 1:
                spare -= len(tokens)
            if tokens and not call.over:
                pieces[call] = (call.memory, tokens)
        if pieces:
            logits = self.reader.read(list(pieces.values())).float().cpu()
            self.passes += 1
            self.tokens_read += sum(len(tokens) for _, tokens in pieces.values())
            for call, row in zip(pieces, logits, strict=True):
                if len(call.memory.tokens) == len(call.tokens):
                    self._write(call, row)
        for call in [call for call in self._running if call.over]:
            self._running.remove(call)
            self._keep(call.memory)
            call.written.put(None)

    def _write(self, call: _Call, logits: Any) -> None:
        try:
            token = call.choose(logits)
        except Exception as error:  # one call's schema must not end the others
            call.written.put(error)
            call.over = True
            return
        call.tokens.append(token)
        call.written.put(token)
        if token in self.stops or len(call.tokens) >= call.limit:
            call.over = True

    def _admit(self) -> None:
        while self._waiting and (not self._running or self._is_ready(self._waiting[0])):
            call = self._waiting.popleft()
            self._running.append(call)
            sources = [*self._kept, *(other.memory for other in self._running)]
            source = max(sources, key=lambda memory: _shared(memory.tokens, call.tokens))
            # The last token is always read, for its logits.
            if length := _shared(source.tokens, call.tokens[:-1]):
                call.memory = self.reader.branch(source, length)
            while self._kept and self._needed() + sum(len(memory.tokens) for memory in self._kept) > self.room:
                self._kept.popleft()

    def _is_ready(self, call: _Call) -> bool:
        if len(self._running) >= self.reader.width or self._needed(call) > self.room:
            return False
        # It waits for a call that is about to read the start of its prompt.
        return all(
            _shared(other.tokens, call.tokens) < len(other.memory.tokens) + WORTH_SHARING for other in self._running
        )

    def _needed(self, *more: _Call) -> int:
        return sum(min(call.limit, len(call.tokens) + LIKELY_REPLY) for call in [*self._running, *more])

    def _keep(self, memory: KVCache) -> None:
        for older in list(self._kept):
            if _shared(older.tokens, memory.tokens) == len(older.tokens):
                self._kept.remove(older)
        self._kept.append(memory)


def _shared(first: list[int], second: list[int]) -> int:
    """The length of the start that two sequences have in common."""
    differing = (place for place, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differing, min(len(first), len(second)))
