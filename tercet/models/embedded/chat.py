"""The engine as a LangChain chat model."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGenerationChunk, ChatResult

from tercet.models import plain_tools
from tercet.models.embedded.engine import Engine
from tercet.models.embedded.sampling import Sampler
from tercet.models.embedded.template import Template
from tercet.models.faults import ModelError, Overflow
from tercet.models.replies import is_looping
from tercet.models.runnables import ChatModel
from tercet.models.settings import Reasoning

LOOP_CHARACTERS = 2500  # longer than the rows of a map or a table are likely to repeat
_CALL_START = re.compile(r"[<{\[]")


class EmbeddedChat(BaseChatModel):
    engine: Engine
    template: Template

    @property
    def _llm_type(self) -> str:
        return "tercet-embedded"

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> ChatModel:
        return self.bind(tools=tools)

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        return generate_from_stream(self._write(messages, **kwargs))

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        return self._write(messages, **kwargs)

    def _write(
        self,
        messages: list[BaseMessage],
        *,
        window: int,
        max_tokens: int,
        temperature: float = 0,
        seed: int | None = None,
        schema: dict[str, Any] | None = None,
        tools: Sequence[dict[str, Any]] = (),
        reasoning: Reasoning | None = None,
    ) -> Iterator[ChatGenerationChunk]:
        sampler = Sampler(temperature, seed)
        if schema:
            sampler.hold_to(schema, self.template.vocabulary(self.engine.stops))
        # A schema binds from the first token, which leaves no place for a thought.
        prompt, opening = self.template.prompt(messages, tools, "off" if schema else reasoning)
        if len(prompt) >= window:
            raise Overflow(f"The prompt has {len(prompt)} tokens, too many for --context-window {window}.")
        written: list[int] = []
        text, shown = "" if schema else opening, 0
        limit = min(max_tokens, window - len(prompt))
        with closing(self.engine.generate(prompt, limit, sampler)) as tokens:
            for piece in self.template.texts(_noted(tokens, written)):
                text += piece
                # What may be the start of a tool call is held back until the reply is whole.
                held = _CALL_START.search(text, shown) if tools else None
                end = held.start() if held else len(text)
                if end > shown:
                    yield ChatGenerationChunk(message=AIMessageChunk(content=text[shown:end]))
                    shown = end
                if len(written) % 8 == 0 and is_looping(text, least=LOOP_CHARACTERS):
                    break
        last = _ending(text, shown, tools)
        last.usage_metadata = {
            "input_tokens": len(prompt),
            "output_tokens": len(written),
            "total_tokens": len(prompt) + len(written),
        }
        last.response_metadata = {"finish_reason": "stop" if written[-1] in self.engine.stops else "length"}
        yield ChatGenerationChunk(message=last)


def _noted(tokens: Iterator[int], written: list[int]) -> Iterator[int]:
    try:
        for token in tokens:
            written.append(token)
            yield token
    except (RuntimeError, MemoryError) as error:
        cause = str(error).partition("\n")[0]
        raise ModelError(
            f"The embedded model failed ({cause}). If memory ran out, lower --context-window or TERCET_PARALLEL."
        ) from None


def _ending(text: str, shown: int, tools: Sequence[dict[str, Any]]) -> AIMessageChunk:
    """What was held back: tool calls, and any text beside them. A broken call stays text, for the caller to report."""
    found = plain_tools.read(text, tools)
    if not found.calls or found.broken:
        return AIMessageChunk(content=text[shown:])
    chunks = [
        tool_call_chunk(name=call["name"], args=json.dumps(call["args"]), id=f"call{number:05}", index=number)
        for number, call in enumerate(found.calls)
    ]
    words = plain_tools.beside_calls(text[shown:], [call["name"] for call in found.calls])
    return AIMessageChunk(content=words.rstrip(), tool_call_chunks=chunks)
