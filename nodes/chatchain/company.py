"""A company: the chain, the phases and the roles, read from a folder in ChatDev's format."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from string import Formatter
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, RootModel, model_validator

from tercet.errors import InputError, Strict, spelled, suggest, validated
from tercet.files import read_config
from tercet.prompts import FOLDER

PRESETS = ("default", "human", "incremental")
FILES = ("ChatChainConfig.json", "PhaseConfig.json", "RoleConfig.json")
# What the known phases give. Every other phase gives a conclusion, which later prompts can use by its name.
YIELDS = {
    **dict.fromkeys(("Coding", "CodeChange", "CodeComplete", "CodeReviewModification"), "files"),
    **dict.fromkeys(("CodeReviewHuman", "TestModification"), "files"),
    "DemandAnalysis": "modality",
    "LanguageChoose": "language",
    "CodeReviewComment": "comments",
    "TestErrorSummary": "error_summary",
    "EnvironmentDoc": "requirements",
    "Manual": "manual",
}
PLACEHOLDERS = (
    *("task", "description", "modality", "ideas", "language", "gui", "codes", "images", "comments", "requirements"),
    *("unimplemented_file", "test_reports", "exist_bugs_flag", "error_summary", "sample_request", "dispute_request"),
    *("chatdev_prompt", "assistant_role", "user_role"),
)

Lines = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Step(Strict):
    phase: str = Field(pattern=r"^\w[\w -]*$")
    phaseType: Annotated[str, BeforeValidator(lambda v: spelled(str(v), ("SimplePhase", "ComposedPhase"), "type"))]
    max_turn_step: int = Field(1, le=100)
    need_reflect: bool = False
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


class Phase(Strict):
    assistant_role_name: str
    user_role_name: str
    phase_prompt: Lines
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
        self._check()

    def simple_steps(self) -> Iterator[Step]:
        for step in self.switches.chain:
            yield from step.Composition or [step]

    def yields(self, name: str) -> str:
        phase = self.phases[name]
        if phase.yields == "files" or (
            name not in YIELDS and not phase.yields and phase.assistant_role_name == "Programmer"
        ):
            return "files"
        return YIELDS.get(name, name)

    def is_bundled_role(self, role: str) -> bool:
        return bool(self.roles[role] == _preset_file(FILES[2]).get(role))

    def _check(self) -> None:
        names = [step.phase for step in (*self.switches.chain, *self.simple_steps())]
        if self.switches.with_memory or {"Art", "ArtDesign", "ArtIntegration"} & set(names):
            feature = "with_memory" if self.switches.with_memory else "The Art phase"
            raise InputError(f"{self.where[0]}: {feature} is not supported. Remove it from the company.")
        for name in dict.fromkeys([*(step.phase for step in self.simple_steps()), "Coding", "TestWriting"]):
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

    @staticmethod
    def _check_placeholders(lines: list[str], where: str, phases: list[str]) -> None:
        try:
            fields = [(name, form or cast) for _, name, form, cast in Formatter().parse("\n".join(lines))]
        except ValueError as error:
            raise InputError(f"{where}: {error}. Write a literal brace twice, as {{{{ or }}}}.") from None
        for name, formatted in fields:
            if name is not None and (formatted or name not in (known := (*PLACEHOLDERS, *phases))):
                hint = "" if formatted else suggest(name, known)
                raise InputError(f"{where}: unknown placeholder {{{name}}}. {hint} Write a literal brace twice.")


def load_company(company: str | Path | dict[str, Any]) -> Company:
    """A preset by name, a folder, or the three configs as a run stored them."""
    if isinstance(company, dict):
        return Company(company)
    folder = Path(company).expanduser()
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
    return Company({name: own[name] if name in own else _preset_file(name) for name in FILES}, str(company))


@cache
def _preset_file(name: str) -> Any:
    return read_config(FOLDER / "companies" / "default" / name)
