"""One phase's dialogue between its instructor and its assistant."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from tercet.errors import BadReply
from tercet.models.messages import Message, Prompt, clip, size
from tercet.nodes.chatchain.company import PLACEHOLDERS, Step
from tercet.nodes.chatchain.phases.endings import conclusion
from tercet.nodes.chatchain.state import REQUIREMENTS, Turn
from tercet.nodes.chatchain.strategy import Strategy, strategy_for
from tercet.nodes.chatchain.work import Work
from tercet.project.snapshot import Snapshot
from tercet.project.views import fenced, view
from tercet.prompts import prompt
from tercet.runtime.caller import ATTEMPTS, Speaker, Unusable

T = TypeVar("T")
DEFAULT_TURNS = 10  # ChatDev's meaning of a max_turn_step of 0 or less
RECENT = 6  # the messages of a long dialogue that a prompt keeps
CEO = "Chief Executive Officer"
_UNBOUNDED = (
    "comments",
    "test_reports",
    "check_results",
    "failing_before",
    "error_summary",
    "description",
    "question",
    "guidance",
    "summary",
)


class Dialogue:
    def __init__(self, work: Work, name: str, step: Step | None = None) -> None:
        self.work, self.company, self.name = work, work.company, name
        self.step = step or Step(phase=name, phaseType="SimplePhase")
        self.phase = self.company.phases[name]
        self.assistant, self.instructor = self.phase.assistant_role_name, self.phase.user_role_name
        self.template = "\n\n".join(self.phase.phase_prompt)
        self.speaker = Speaker(self.assistant)
        self.postscript = ""
        self.has_changed = False  # the programmer's last turn changed the files
        self.show: Callable[[int], dict[str, str]] = self._show_code  # fills `{codes}` within some tokens
        self.fields: dict[str, str] = {
            **dict.fromkeys([*PLACEHOLDERS, *self.company.quoted], ""),
            **work.state["conclusions"],
            "modality": "program",
            "language": "Python",
            **{key: value for key, value in work.findings.items() if isinstance(value, str)},
            "task": work.task,
            "guidance": _guidance(work.files),
            "summary": prompt("chatchain.summary", summary=work.summary) if work.summary else "",
            "gui": prompt("chatchain.gui") if self.company.switches.gui_design else "",
            "requirements": work.files.get(REQUIREMENTS, ""),
            "chatdev_prompt": self.company.switches.background_prompt,
            "assistant_role": self.assistant,
            "user_role": self.instructor,
        }

    @property
    def strategy(self) -> Strategy:
        return strategy_for(self.assistant, self.work.caller)

    @property
    def is_standard(self) -> bool:
        """Whether it is a bundled phase of one turn. Any other dialogue is held just as its company wrote it."""
        return self.company.is_bundled_phase(self.name) and self.step.max_turn_step == 1

    @property
    def focus(self) -> str:
        """The text by which the relevant parts of a large project are chosen."""
        keys = ("task", "comments", "test_reports", "failing_before", "unimplemented_file")
        return "\n".join(self.fields[key] for key in keys)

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
        caller, turns = self.work.caller, self.work.turns

        def logged(reply: str) -> T:
            self.log(role, reply)
            try:
                return read(reply)
            except BadReply as error:
                turns[-1]["refused"] = str(error)
                raise

        try:
            return caller.decide(
                replace(self.speaker, name=role), prompt or self.opening(role), logged, schema, attempts
            )
        except Unusable as error:
            if not turns or turns[-1].get("call") != caller.last_call:
                self.log(role, error.reply)
            turns[-1]["refused"] = str(error)
            return None

    def say(self, role: str, prompt: Prompt) -> str:
        reply = self.work.caller.say(Speaker(role), prompt).text
        self.log(role, reply)
        return reply

    def converse(self, settles: Callable[[Prompt], bool] | None = None) -> str:
        """Talk until someone concludes or the turns run out, and give the last word.

        `settles` takes the assistant's turns in place of a plain reply, and tells whether the matter is settled.
        """
        said: list[str] = []
        turns = self.step.max_turn_step if self.step.max_turn_step > 0 else DEFAULT_TURNS
        if turns > 1 and not settles and "INFO" not in self.template:
            self.postscript = prompt("chatchain.conclude")
        for index in range(1 if turns == 1 else 2 * turns):
            role = self.instructor if index % 2 else self.assistant
            settled = False
            if settles and index % 2 == 0:
                settled = settles(self.opening(role, said))
            else:
                self.say(role, self.opening(role, said))
            said.append(self.work.turns[-1]["text"])
            if settled or conclusion(said[-1]):
                return said[-1]
            if len(said) > 3 and said[-2:] == said[-4:-2]:
                self.work.turns[-1]["ended"] = "repetition"
                break
        if self.step.need_reflect and not settles:
            return self._reflect(said)
        return said[::2][-1]

    def opening(self, role: str, said: Sequence[str] = (), template: str | None = None) -> Prompt:
        """The inception prompt, then what was `said` so far, as the one who speaks next sees it."""
        template = template or self.template

        def fit(room: int) -> list[Message]:
            later = _recent(said, room // 2)
            fields = self.clipped_fields(room)

            def render(shown: dict[str, str]) -> list[Message]:
                system, instruction = self._inception(role, template, fields | shown)
                texts = [instruction, *later]
                if len(texts) % 2 == 0:  # the instructor's view: the instruction was its own
                    texts = [f"You said:\n{instruction}\n\n{self.assistant} replied:\n{later[0]}", *later[1:]]
                turns = (Message("assistant" if i % 2 else "user", text) for i, text in enumerate(texts))
                return [Message("system", system), *turns]

            left = max(room - size(render({})), 0)
            return render(self.show(self.strategy.code_room(left)))

        return fit

    def clipped_fields(self, room: int) -> dict[str, str]:
        return self.fields | {key: clip(self.fields[key], room // 5) for key in _UNBOUNDED if key in self.fields}

    def system(self, role: str) -> str:
        return "\n".join(self.company.roles[role]).format_map(self.fields)

    def log(self, role: str, reply: str) -> Turn:
        entry = self.work.log(role, reply)
        entry["to"] = self.instructor if role == self.assistant else self.assistant
        entry["call"] = self.work.caller.last_call
        return entry

    def _show_code(self, room: int) -> dict[str, str]:
        return {"codes": view(self.work.code, self.focus, room).text}

    def _inception(self, role: str, template: str, fields: dict[str, str]) -> tuple[str, str]:
        system = "\n".join(self.company.roles[role])
        briefed = "{task}" in system + template or not self.company.is_bundled_role(role)
        system = system.format_map(fields)
        if not briefed:
            known = [key for key in ("modality", "language") if key in self.work.findings]
            concluded = "\n".join(f"The {key} is: {fields[key]}" for key in known)
            system = f"{system}\n{prompt('chatchain.briefing', task=fields['task'], concluded=concluded)}".strip()
        paragraphs = (paragraph.format_map(fields).rstrip(" ") for paragraph in template.split("\n\n"))
        return system, "\n\n".join(filter(None, [*paragraphs, self.postscript]))

    def _reflect(self, said: list[str]) -> str:
        roles = (self.assistant, self.instructor)
        discussion = "\n\n".join(f"{roles[i % 2]}: {text}" for i, text in enumerate(said))
        self.fields["discussion"] = clip(discussion, self.work.caller.room(Speaker(CEO)) // 2)
        self.postscript = ""
        reply = self.say(CEO, self.opening(CEO, template=prompt("chatchain.reflect", discussion="{discussion}")))
        self.work.turns[-1]["to"] = "Counselor"
        return reply


def _guidance(project: Snapshot) -> str:
    """The project's AGENTS.md files, the outermost first."""
    names = [name for name in project.names if f"/{name}".lower().endswith("/agents.md")]
    found = {name: project.get(project.followed(name)) for name in sorted(names, key=lambda name: (len(name), name))}
    files = [fenced(name, text) for name, text in found.items() if text]
    return prompt("chatchain.guidance", files="\n\n".join(files)) if files else ""


def _recent(said: Sequence[str], room: int) -> list[str]:
    skipped = max(len(said) - RECENT, 0) // 2 * 2  # whole exchanges, so that the roles still alternate
    recent = said[skipped:]
    texts = [clip(text, room // len(recent)) if text.strip() else "(no reply)" for text in recent]
    if skipped:
        texts[0] = f"[{skipped} earlier messages left out]\n{texts[0]}"
    return texts
