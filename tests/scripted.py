"""The one fake model: a function from a prompt to a reply. Benchmarks use it too."""

import json
import re
import threading
from dataclasses import dataclass

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatResult

PROGRAM = "def double(n):\n    return 2 * n\n\n\nif __name__ == '__main__':\n    print(double(21))\n"
TESTS = "from main import double\n\n\ndef test_double():\n    assert double(2) == 4\n"
# How each kind of call is recognised. The first match wins.
KINDS = {
    "Which form should": "modality",
    "Which programming language": "language",
    "pytest functions": "tests",
    "user manual": "manual",
    "The programmer asks": "answer",
    "Review this": "review",
    "The review says": "modify",
    "The customer says": "modify",
    "These checks failed": "fix",
    "no real body": "complete",
    "An existing project": "code",
    "Start it from a file": "code",
    "You plan how": "plan",
    "NOT FOUND": "search",
    "Summarize the text above": "read",
    "Question: ": "solve",
    "Request: ": "solve",
    "You choose who speaks": "select",
    "Summarize the outcome": "summary",
    "Write only your own next message": "speak",
}


def block(code, name="main.py"):
    return f"{name}\n```python\n{code}```\n"


def plan(*steps):
    return json.dumps({"steps": [{"tool": tool, "input": text} for tool, text in steps]})


@dataclass
class Asked:
    messages: list

    @property
    def text(self):
        return "\n".join(message.get("content") or "" for message in self.messages)

    @property
    def last(self):
        return self.messages[-1]["content"]

    @property
    def kind(self):
        text = self.text
        return next((kind for sign, kind in KINDS.items() if sign in text), "other")

    @property
    def agent(self):
        return re.match(r"You are ([^,.]+)", self.messages[0]["content"])[1]


DEFAULTS = {
    "modality": '{"choice": "command-line program"}',
    "language": '{"choice": "Python"}',
    "code": block(PROGRAM),
    "review": "<INFO> Finished",
    "modify": "Nothing needs to change.",
    "fix": "I cannot see the fault.",
    "tests": block(TESTS, "test_main.py"),
    "manual": "It doubles a number.",
    "plan": plan(("LLM", "Name a number."), ("LLM", "Name a colour."), ("Calculator", "#E1 * 6")),
    "search": "the Scheldt",
    "read": "A part of the story.",
    "solve": "It is 42 [1].",
    "summary": "They agreed.",
    "select": lambda asked: asked.last.rpartition(": ")[2].split(", ")[0],
    "speak": lambda asked: f"{asked.agent} has read {len(asked.text)} characters.",
    "other": "7",
}


class Script:
    """Replies by kind of call. A reply is text, a function of the prompt, or a list to use up, whose last one stays."""

    def __init__(self, **replies):
        self.replies = DEFAULTS | {kind: list(r) if isinstance(r, list) else r for kind, r in replies.items()}
        self.asked = []
        self._lock = threading.Lock()

    def __call__(self, messages):
        asked = Asked(messages)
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
        reply = self.script(convert_to_openai_messages(messages))
        message = reply if isinstance(reply, AIMessage) else AIMessage(reply)
        message.usage_metadata = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
        return ChatResult(generations=[ChatGeneration(message=message)])


def cut(text):
    return AIMessage(text, response_metadata={"finish_reason": "length"})
