"""Reading a data set: HotpotQA, GSM8K and HumanEval as they are published, or Tercet's own format."""

import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from tercet.errors import InputError
from tercet.files import numbered_lines
from tercet.project.snapshot import Files
from tercet.prompts import prompt
from tercet.runs.batch import MAX_BATCH_BYTES

FORMS = '{"question", "answer"}, {"question", "reference"} or {"task", "test"}, perhaps with "files"'


@dataclass(frozen=True)
class Case:
    id: str
    kind: str  # answer, number, summary or code
    text: str  # all that the workflow sees
    expected: list[str]  # the right answers, the reference summary, or the hidden test
    docs: list[str] = field(default_factory=list)
    gold_titles: list[str] = field(default_factory=list)
    entry_point: str = ""
    preamble: str = ""  # HumanEval's prompt, whose imports and helpers a solution may assume
    files: Files = field(default_factory=dict)  # the project to repair


def read_cases(path: Path) -> list[Case]:
    cases = []
    for number, line in numbered_lines(path, MAX_BATCH_BYTES):
        try:
            row = {key.strip().lower(): value for key, value in json.loads(line).items() if value is not None}
            cases.append(_case(row, number, path.parent))
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {number}: not valid JSON: {error.msg}.") from None
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        except (LookupError, AttributeError, TypeError, ValueError, RecursionError):
            raise InputError(f"{path}, line {number}: expected {FORMS}.") from None
    if not cases:
        raise InputError(f"{path} has no cases.")
    kinds = sorted({case.kind for case in cases})
    if len(kinds) > 1:
        raise InputError(f"{path} mixes kinds of case: {', '.join(kinds)}.")
    id, count = Counter(case.id for case in cases).most_common(1)[0]
    if count > 1:
        raise InputError(f"{path} has {count} cases with the id {id!r}. Give each its own.")
    return cases


def _case(row: dict[str, Any], number: int, folder: Path) -> Case:
    id = next((str(row[key]) for key in ("id", "_id", "task_id") if row.get(key, "") != ""), f"line {number}")
    if "entry_point" in row:
        test = f"{row['test']}\ncheck({row['entry_point']})\n"
        task = prompt("evaluation.complete", prompt=row["prompt"].strip())
        return Case(id, "code", task, [test], entry_point=row["entry_point"], preamble=row["prompt"])
    if "task" in row:
        test = row["test"].rstrip() + "\n"
        return Case(id, "code", row["task"].strip(), [test], files=_files(row.get("files") or {}))
    question, docs = row["question"].strip(), [str(folder / name) for name in _listed(row.get("docs") or [])]
    if "reference" in row:
        return Case(id, "summary", question, [row["reference"].strip()], docs)
    answers = list(map(str, _listed(row["answer"])))
    if "\n#### " in answers[0]:
        return Case(id, "number", question, [answers[0].rpartition("####")[2].strip()], docs)
    facts = row.get("supporting_facts", [])  # HotpotQA's pairs, which Hugging Face's copy keeps as columns
    titles = facts["title"] if isinstance(facts, dict) else [title for title, _ in facts]
    return Case(id, "answer", question, answers, docs, _listed(row.get("gold_titles") or sorted(set(titles))))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _files(given: object) -> Files:
    if not isinstance(given, dict) or not all(isinstance(text, str) for text in given.values()):
        raise InputError('"files" must map each file\'s name to its text.')
    files = {}
    for name, text in given.items():
        path = PurePosixPath(name.replace("\\", "/"))
        if path.is_absolute() or not path.parts or not name.isprintable() or {"..", ".git"} & set(path.parts):
            raise InputError(f"{name!r} is a path outside the project.")
        files[str(path)] = text
    return files
