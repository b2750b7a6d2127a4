"""One phase's dialogue between its instructor and its assistant."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tercet.errors import BadReply
from tercet.models.messages import Message, Prompt, clip, size
from tercet.nodes.chatchain.company import Company, Step
from tercet.nodes.chatchain.conclusions import conclusion
from tercet.nodes.chatchain.state import BuildState, Turn, turn
from tercet.project.listing import listing
from tercet.project.snapshot import Files
from tercet.prompts import prompt
from tercet.runtime.caller import ATTEMPTS, Caller, Speaker, Unusable

T = TypeVar("T")
DEFAULT_TURNS = 10  # ChatDev's meaning of a max_turn_step of 0 or less
CEO = "Chief Executive Officer"


class Dialogue:
    def __init__(self, state: BuildState, caller: Caller, company: Company, name: str, **fields: str) -> None:
        self.state, self.caller, self.company, self.name = state, caller, company, name
        self.phase = company.phases[name]
        self.assistant, self.instructor = self.phase.assistant_role_name, self.phase.user_role_name
        self.template = "\n\n".join(self.phase.phase_prompt)
        self.files: Files = state["files"]  # what `{codes}` shows
        self.shown: set[str] = set()  # the files that the latest prompt showed whole
        self.wanted: set[str] = set()
        self.variation = 0
        self.turns: list[Turn] = []
        self.fields: dict[str, str] = {
            "task": state["task"],
            "modality": "program",
            "language": "Python",
            **{key: value for key, value in state["findings"].items() if isinstance(value, str)},
            "gui": prompt("chatchain.gui") if company.switches.gui_design else "",
            "requirements": state["files"].get("requirements.txt", ""),
            "chatdev_prompt": company.switches.background_prompt,
            "assistant_role": self.assistant,
            "user_role": self.instructor,
            **fields,
        }

    def ask(
        self,
        read: Callable[[str], T],
        *,
        role: str | None = None,
        prompt: Prompt | None = None,
        schema: dict[str, Any] | None = None,
        attempts: int = ATTEMPTS,
    ) -> T | None:
        """What `read` makes of the assistant's reply, or None if no attempt was usable. Each reply is logged."""
        role = role or self.assistant

        def logged(reply: str) -> T:
            self._log(role, reply)
            try:
                return read(reply)
            except BadReply as error:
                self.turns[-1]["refused"] = str(error)
                raise

        try:
            speaker = Speaker(role, variation=self.variation)
            return self.caller.decide(speaker, prompt or self.opening(role), logged, schema, attempts)
        except Unusable as error:
            if not self.turns or self.turns[-1]["call"] != self.caller.last_call:
                self._log(role, error.reply)
            self.turns[-1]["refused"] = str(error)
            return None

    def say(self, role: str, prompt: Prompt) -> str:
        self._log(role, reply := self.caller.say(Speaker(role), prompt).text)
        return reply

    def converse(self, step: Step, settles: Callable[[str], T] | None = None) -> tuple[str, T | None]:
        """Talk until someone concludes, `settles` finds something in the assistant's reply, or the turns run out.

        Gives the last word, and what `settles` found.
        """
        said: list[str] = []
        turns = step.max_turn_step if step.max_turn_step > 0 else DEFAULT_TURNS
        if turns > 1 and not settles and "INFO" not in self.template:
            self.fields["postscript"] = prompt("chatchain.conclude")
        for index in range(1 if turns == 1 else 2 * turns):
            role = self.instructor if index % 2 else self.assistant
            if settles and not index % 2:
                if (found := self.ask(settles, prompt=self.opening(role, said))) is None or found:
                    return self.turns[-1]["text"], found
            else:
                self.say(role, self.opening(role, said))
            said.append(self.turns[-1]["text"])
            if conclusion(said[-1]):
                return said[-1], None
            if len(said) > 3 and said[-2:] == said[-4:-2]:
                self.turns[-1]["ended"] = "repetition"
                break
        if step.need_reflect and not settles:
            return self._reflect(said), None
        return said[(len(said) - 1) // 2 * 2], None

    def opening(self, role: str, said: Sequence[str] = (), template: str | None = None) -> Prompt:
        """The inception prompt, then what was `said` so far, as the one who speaks next sees it."""

        def fit(room: int) -> list[Message]:
            recent = said[max(len(said) - 6, 0) // 2 * 2 :]  # whole exchanges, so that the roles still alternate
            share = room // 2 // max(len(recent), 1)
            later = [clip(text, share) if text.strip() else "(no reply)" for text in recent]
            if len(recent) < len(said):
                later[0] = f"[{len(said) - len(recent)} earlier messages left out]\n{later[0]}"
            fields = self.fields | {
                key: clip(self.fields[key], room // 5)
                for key in ("comments", "test_reports", "error_summary", "description", "question")
                if key in self.fields
            }

            def render(codes: str) -> list[Message]:
                system, instruction = self._inception(role, template or self.template, fields | {"codes": codes})
                texts = [instruction, *later]
                if len(texts) % 2 == 0:  # the instructor's view: the instruction was its own
                    texts = [f"You said:\n{instruction}\n\n{self.assistant} replied:\n{later[0]}", *later[1:]]
                turns = (Message("assistant" if i % 2 else "user", text) for i, text in enumerate(texts))
                return [Message("system", system), *turns]

            focus = " ".join(fields.get(key, "") for key in ("task", "comments", "test_reports", "unimplemented_file"))
            codes, self.shown = listing(self.files, room - size(render("")), focus, self.wanted)
            return render(codes)

        return fit

    def _inception(self, role: str, template: str, fields: dict[str, str]) -> tuple[str, str]:
        values = defaultdict(str, fields)
        system = "\n".join(self.company.roles[role])
        briefed = "{task}" in system + template or not self.company.is_bundled_role(role)
        system = system.format_map(values)
        if not briefed:
            known = self.state["findings"]
            concluded = "\n".join(f"The {key} is: {known[key]}" for key in ("modality", "language") if key in known)
            system = f"{system}\n{prompt('chatchain.briefing', task=fields['task'], concluded=concluded)}".strip()
        paragraphs = (paragraph.format_map(values).rstrip(" ") for paragraph in template.split("\n\n"))
        return system, "\n\n".join(filter(None, [*paragraphs, fields.get("postscript")]))

    def _reflect(self, said: list[str]) -> str:
        roles = (self.assistant, self.instructor)
        discussion = "\n\n".join(f"{roles[i % 2]}: {text}" for i, text in enumerate(said))
        self.fields |= {"discussion": clip(discussion, self.caller.room(Speaker(CEO)) // 2), "postscript": ""}
        reply = self.say(CEO, self.opening(CEO, template=prompt("chatchain.reflect", discussion="{discussion}")))
        self.turns[-1]["to"] = "Counselor"
        return reply

    def _log(self, role: str, reply: str) -> None:
        other = self.instructor if role == self.assistant else self.assistant
        self.turns.append(turn(self.state, self.caller.phase, role, reply, to=other, call=self.caller.last_call))
