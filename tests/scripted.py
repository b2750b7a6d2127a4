"""The one fake model: a function from a call to a reply, routed by phase and agent. Benchmarks use it too."""

import threading
from dataclasses import dataclass

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatResult

from tests.scripts import ask, build, chat
from tests.scripts.ask import plan
from tests.scripts.build import PROGRAM, TESTS, block

__all__ = ["PROGRAM", "TESTS", "Asked", "Script", "ScriptedModel", "block", "cut", "plan"]

DEFAULTS = {"other": "7", **build.DEFAULTS, **ask.DEFAULTS, **chat.DEFAULTS}


@dataclass
class Asked:
    messages: list
    phase: str = ""
    agent: str = ""

    @property
    def text(self):
        return "\n".join(str(message.get("content") or "") for message in self.messages)

    @property
    def last(self):
        return self.messages[-1]["content"]

    @property
    def kind(self):
        kinds = (workflow.kind(self.phase, self.agent) for workflow in (chat, ask, build))
        return next(filter(None, kinds), "other")


class Script:
    """Replies by kind of call. A reply is text, a function of the prompt, or a list to use up, whose last one stays."""

    def __init__(self, **replies):
        self.replies = DEFAULTS | {kind: list(r) if isinstance(r, list) else r for kind, r in replies.items()}
        self.asked = []
        self._lock = threading.Lock()

    def __call__(self, asked):
        with self._lock:
            self.asked.append(asked)
            reply = self.replies[asked.kind]
            if isinstance(reply, list):
                reply = reply.pop(0) if len(reply) > 1 else reply[0]
        return reply(asked) if callable(reply) else reply

    def of(self, kind):
        return [asked for asked in self.asked if asked.kind == kind]

    @property
    def model(self):
        return ScriptedModel(script=self)


class ScriptedModel(BaseChatModel):
    script: object

    @property
    def _llm_type(self):
        return "scripted"

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        caller = run_manager.metadata if run_manager else {}
        asked = Asked(convert_to_openai_messages(messages), caller.get("phase", ""), caller.get("agent", ""))
        reply = self.script(asked)
        message = reply if isinstance(reply, AIMessage) else AIMessage(reply)
        message.usage_metadata = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
        return ChatResult(generations=[ChatGeneration(message=message)])


def cut(text):
    return AIMessage(text, response_metadata={"finish_reason": "length"})
