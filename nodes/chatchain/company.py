"""A company: the chain, the phases and the roles, read from a folder in ChatDev's format."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from string import Formatter
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, RootModel, model_validator

from tercet.errors import InputError, spelled, suggest
from tercet.files import expanded, read_config
from tercet.prompts import FOLDER
from tercet.validation import Strict, validated

PRESETS = ("default", "human", "incremental")
FILES = ("ChatChainConfig.json", "PhaseConfig.json", "RoleConfig.json")
Kind = Literal[
    "conclusion", "modality", "language", "code", "files", "completion", "review", "modification", "person",
    "tests", "diagnosis", "fix", "requirements", "manual",
]  # fmt: skip
# What ChatDev's phases are. No other place knows a phase by its name.
KINDS: dict[str, Kind] = {
    "DemandAnalysis": "modality",
    "LanguageChoose": "language",
    "Coding": "code",
    "CodeChange": "code",
    "CodeComplete": "completion",
    "CodeReviewComment": "review",
    "CodeReviewModification": "modification",
    "CodeReviewHuman": "person",
    "TestWriting": "tests",
    "TestErrorSummary": "diagnosis",
    "TestModification": "fix",
    "EnvironmentDoc": "requirements",
    "Manual": "manual",
}
CODING, CHANGING, TESTER = "Coding", "CodeChange", "TestWriting"  # the phases that run without a place in the chain
PLACEHOLDERS = (
    *("task", "description", "modality", "ideas", "language", "gui", "codes", "images", "comments", "requirements"),
    *("unimplemented_file", "test_reports", "exist_bugs_flag", "error_summary", "sample_request", "dispute_request"),
    *("chatdev_prompt", "assistant_role", "user_role", "reply_form", "test_form", "check_results", "failing_before"),
    *("manual_form", "layout", "review_form", "guidance", "summary"),
)

Lines = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Step(Strict):
    phase: str = Field(pattern=r"^\w[\w -]*$")
    phaseType: Annotated[str, BeforeValidator(lambda v: spelled(str(v), ("SimplePhase", "ComposedPhase"), "type"))]
    max_turn_step: int = Field(1, le=100)
    need_reflect: bool = False
    if_needed: bool = False  # no call where code can tell the answer, or nobody would read it
    cycleNum: int = Field(1, ge=0, le=1000)
    Composition: list["Step"] = []

    @model_validator(mode="after")
    def _shape(self) -> Self:
        if (self.phaseType == "ComposedPhase") != bool(self.Composition):
            raise ValueError("a ComposedPhase, and no other step, needs a Composition.")
        if any(step.Composition for step in self.Composition):
            raise ValueError("a Composition holds simple phases only.")
        return self


class Chain(Strict):
    chain: list[Step] = Field(min_length=1, max_length=200)
    recruitments: list[str] = []
    background_prompt: str = ""
    clear_structure: bool = False  # accepted and ignored: Tercet deletes nothing of the user's
    brainstorming: bool = False  # in older ChatDev folders, where it does nothing either
    gui_design: bool = False
    git_management: bool = False
    web_spider: bool = False
    self_improve: bool = False
    incremental_develop: bool = False
    with_memory: bool = False
    candidates: bool = False  # without --candidates, try as many solutions as the model's profile advises
    tools: bool = False  # a capable programmer works with tools, in the phases whose prompts are the bundled ones


class Phase(Strict):
    assistant_role_name: str
    user_role_name: str
    phase_prompt: Lines
    kind: Annotated[Kind, BeforeValidator(lambda value: spelled(str(value), get_args(Kind), "kind"))] | None = None
    yields: Literal["files", "conclusion"] | None = None
    choices: list[str] = []  # makes the phase one schema-constrained decision


class Company:
    def __init__(self, configs: dict[str, Any], where: str = "company") -> None:
        chain, phases, roles = (configs[name] for name in FILES)
        self.where = [f"{where}/{name}" for name in FILES]
        self.configs = configs
        self.switches = validated(Chain, chain, self.where[0])
        self.own_phases = validated(RootModel[dict[str, Phase]], phases, self.where[1]).root
        self.own_roles = validated(RootModel[dict[str, Lines]], roles, self.where[2]).root
        self.phases = {name: Phase(**phase) for name, phase in _preset_file(FILES[1]).items()} | self.own_phases
        self.roles: dict[str, list[str]] = _preset_file(FILES[2]) | self.own_roles
        self.quoted: set[str] = set()  # the phases that some prompt names
        self._check()

    def simple_steps(self) -> Iterator[Step]:
        for step in self.switches.chain:
            yield from step.Composition or [step]

    def kind(self, name: str) -> Kind:
        phase = self.phases[name]
        if phase.kind:
            return phase.kind
        if name in KINDS:
            return KINDS[name]
        return phase.yields or ("files" if phase.assistant_role_name == "Programmer" else "conclusion")

    def first_solution(self) -> Step | None:
        """The first step outside a loop that writes a solution."""
        simple = (step for step in self.switches.chain if not step.Composition)
        return next((step for step in simple if self.kind(step.phase) == "code"), None)

    def coding(self, existing: bool, name: str | None = None) -> str:
        """The phase whose prompt asks for a solution: `name`, or else the chain's first of that kind."""
        written = (step.phase for step in self.simple_steps() if self.kind(step.phase) == "code")
        name = name or next(written, CODING)
        shows_code = "codes" in _fields(self.phases[name].phase_prompt, name)
        return CHANGING if existing and not shows_code else name

    def tester(self) -> str:
        return next((name for name in self.own_phases if self.kind(name) == "tests"), TESTER)

    def is_bundled_phase(self, name: str) -> bool:
        return name in _preset_file(FILES[1]) and self.phases[name] == Phase(**_preset_file(FILES[1])[name])

    def may_use_tools(self, name: str) -> bool:
        return self.switches.tools and self.kind(name) in ("code", "completion", "modification", "person", "fix")

    def is_bundled_role(self, role: str) -> bool:
        return bool(self.roles[role] == _preset_file(FILES[2]).get(role))

    def _check(self) -> None:
        names = [step.phase for step in (*self.switches.chain, *self.simple_steps())]
        if self.switches.with_memory or {"Art", "ArtDesign", "ArtIntegration"} & set(names):
            feature = "with_memory" if self.switches.with_memory else "The Art phase"
            raise InputError(f"{self.where[0]}: {feature} is not supported. Remove it from the company.")
        for name in dict.fromkeys([*(step.phase for step in self.simple_steps()), CODING, CHANGING, self.tester()]):
            if name not in self.phases:
                raise InputError(f"{self.where[0]}: phase {name!r} is not in {FILES[1]}. {suggest(name, self.phases)}")
            phase = self.phases[name]
            self._check_placeholders(phase.phase_prompt, f"{self.where[1]}: {name}", names)
            for role in phase.user_role_name, phase.assistant_role_name:
                if role not in self.roles:
                    hint = suggest(role, self.roles)
                    raise InputError(f"{self.where[1]}: {name}: role {role!r} is not in {FILES[2]}. {hint}")
        for role, lines in self.own_roles.items():
            self._check_placeholders(lines, f"{self.where[2]}: {role}", names)

    def _check_placeholders(self, lines: list[str], where: str, phases: list[str]) -> None:
        known = (*PLACEHOLDERS, *phases)
        for name in _fields(lines, where):
            if name not in known:
                hint = suggest(name, known)
                raise InputError(f"{where}: unknown placeholder {{{name}}}. {hint} Write a literal brace twice.")
            if name not in PLACEHOLDERS:
                self.quoted.add(name)

    def check_order(self) -> None:
        """Refuse a placeholder that could only ever be empty. A stored run's company is past this."""
        spoken: set[str] = set()
        for step in self.switches.chain:
            spoken |= {inner.phase for inner in step.Composition}
            for inner in step.Composition or [step]:
                where = f"{self.where[1]}: {inner.phase}"
                for name in _fields(self.phases[inner.phase].phase_prompt, where):
                    if name not in PLACEHOLDERS and name not in spoken:
                        raise InputError(f"{where}: {{{name}}} would be empty. Name a simple phase that comes earlier.")
            if not step.Composition:
                spoken.add(step.phase)


def _fields(lines: list[str], where: str) -> list[str]:
    """A prompt's placeholders. One with a format or a conversion keeps it, and so is unknown."""
    try:
        parts = list(Formatter().parse("\n".join(lines)))
    except ValueError as error:
        raise InputError(f"{where}: {error}. Write a literal brace twice, as {{{{ or }}}}.") from None
    return [f"{name}:{form or cast}" if form or cast else name for _, name, form, cast in parts if name is not None]


def load_company(company: str | Path | dict[str, Any]) -> Company:
    """A preset by name, a folder, or the three configs as a run stored them."""
    if isinstance(company, dict):
        return Company(company)
    folder = expanded(company)
    present = {path.name.lower(): path for path in folder.glob("*")}
    if not any(name.lower() in present for name in FILES):
        if str(company).lower() == "art":
            raise InputError("The Art preset is not supported.")
        if str(company).lower() not in PRESETS:
            raise InputError(
                f"{company} is neither a folder with {', '.join(FILES)} nor a preset. {suggest(str(company), PRESETS)}"
            )
        return load_company(FOLDER / "companies" / str(company).lower())
    own = {name: read_config(present[name.lower()]) for name in FILES if name.lower() in present}
    loaded = Company({name: own[name] if name in own else _preset_file(name) for name in FILES}, str(company))
    loaded.check_order()
    return loaded


@cache
def _preset_file(name: str) -> Any:
    return read_config(FOLDER / "companies" / "default" / name)
