"""A model's chat template and tokenizer: from messages to tokens, and from tokens to text."""

import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import jinja2
import llguidance.hf
import transformers
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, convert_to_openai_messages

from tercet.environment import variable
from tercet.models import plain_tools
from tercet.models.faults import ModelError, Rejected
from tercet.models.request import template_switches
from tercet.models.settings import Reasoning

_SEAM = "\U0010fffd"  # a private-use character: the text is encoded in pieces, which end where it stands
_OPEN_THOUGHT = re.compile(r"<think>\s*\Z")
_TRIAL_TOOL = {
    "type": "function",
    "function": {
        "name": "trial",
        "description": "A trial.",
        "parameters": {"type": "object", "properties": {"word": {"type": "string", "description": "Any."}}},
    },
}


class Template:
    def __init__(self, name: str) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, token=variable("HF_TOKEN") or None)
        if not self.tokenizer.chat_template:
            raise ModelError(f"hf:{name} has no chat template. Choose an instruction-tuned model.")
        controls = [token.content for token in self.tokenizer.added_tokens_decoder.values() if token.special]
        self._controls = re.compile("|".join(map(re.escape, controls)) or "(?!)")
        self._lock = threading.Lock()  # a tokenizer cannot be used from two threads at once
        self._vocabulary: Any = None

    @property
    def thinks(self) -> bool:
        return "think" in str(self.tokenizer.chat_template)

    def takes_tools(self) -> bool:
        """Whether the template shows tools, and writes a call in a form that we read back."""
        question = HumanMessage("Go.")
        answer = AIMessage("", tool_calls=[{"id": "call00000", "name": "trial", "args": {"word": "x"}}])
        try:
            offered = self._render([question], tools=[_TRIAL_TOOL])
            called = self._render([question, answer], tools=[_TRIAL_TOOL])
        except Rejected:
            return False
        written = plain_tools.read(called.partition("Go.")[2], [_TRIAL_TOOL])
        return "A trial." in offered and {"word": "x"} in [call["args"] for call in written.calls]

    def prompt(
        self, messages: Sequence[BaseMessage], tools: Sequence[dict[str, Any]], reasoning: Reasoning | None
    ) -> tuple[list[int], str]:
        """The prompt's tokens, and the start of the reply if the template has opened a thought for the model."""
        switches: dict[str, Any] = {}
        if reasoning:
            switches = {**template_switches(reasoning), "reasoning_effort": "low" if reasoning == "off" else reasoning}
        text = self._render(messages, tools=list(tools) or None, add_generation_prompt=True, **switches)
        with self._lock:
            pieces = [self.tokenizer.encode(piece, add_special_tokens=False) for piece in text.split(_SEAM)]
        return [token for piece in pieces for token in piece], "<think>" if _OPEN_THOUGHT.search(text) else ""

    def texts(self, tokens: Iterable[int]) -> Iterator[str]:
        """The text that each token adds. It is empty while a character is incomplete."""
        recent: list[int] = []
        shown = 0  # of `recent`: how a token reads may depend on the one before it
        for token in tokens:
            recent.append(token)
            before, text = self._decode(recent[:shown]), self._decode(recent)
            if len(text) > len(before) and not text.endswith("\ufffd"):
                yield text[len(before) :]
                recent = recent[shown:]
                shown = len(recent)
            else:
                yield ""

    def vocabulary(self, stops: set[int]) -> Any:
        """The tokens as llguidance needs them. Preparing them takes a second, so it waits for the first schema."""
        with self._lock:
            if self._vocabulary is None:
                self._vocabulary = llguidance.hf.from_tokenizer(self.tokenizer, eos_token=sorted(stops))
            return self._vocabulary

    def _decode(self, tokens: list[int]) -> str:
        with self._lock:
            return str(self.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False))

    def _render(self, messages: Sequence[BaseMessage], **variables: Any) -> str:
        turns = convert_to_openai_messages(messages)
        for turn, message in zip(turns, messages, strict=True):
            # A document that spells a control token must not end the turn or open another.
            turn["content"] = self._controls.sub(lambda found: found[0][0] + _SEAM + found[0][1:], message.text)
            for call, parsed in zip(turn.get("tool_calls", []), getattr(message, "tool_calls", []), strict=True):
                call["function"]["arguments"] = parsed["args"]
        try:
            text: str = self.tokenizer.apply_chat_template(turns, tokenize=False, **variables)
        except (jinja2.TemplateError, TypeError) as error:
            raise Rejected(f"The model's chat template refused the prompt: {error}") from None
        return text.encode(errors="replace").decode()
