"""Using a server: waiting until it listens, then requesting its routes."""

import json
import re
from contextlib import suppress
from typing import TypedDict

from tercet.verify.checks import Check, check
from tercet.verify.harness import OWN_DRIVER, Harness
from tercet.verify.products import pages
from tercet.verify.products.programs import DEFECT, Program, error_text, failure

MAX_ROUTES = 40
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_NAMED = re.compile(r"\b(GET|POST|PUT|PATCH|DELETE) +`?(/[\w/<>{}:.?=&%-]*)(?:`? *(?:with )?`?(\{.*\}))?")
_DECLARED = re.compile(
    r"""(?:@\w+|\b(?:app|router|api|server|routes))\.(?:add_)?(route|get|post|put|patch|delete)\(\s*["'`](/[^"'`]*)(.*)"""
)
_QUOTED = re.compile(r"""["'`](/[\w/.-]*)["'`]""")
_SPOKEN = re.compile(r"(?<![^\s`(])/[a-z][\w/-]*", re.I)
_FIELD = re.compile(r"""(?:json|form|data|body|payload)(?:\(\))?(?:\[["']|\.get\(["']|\.(?=\w+\b(?!\()))(\w+)""")
_PARAMETER = re.compile(r"<[^>]*>|\{[^}]*\}|(?<=/):\w+\??|\*")


class Route(TypedDict):
    method: str
    path: str  # as written, with its parameters
    url: str
    body: str
    asked: bool  # the task names it


def routes(task: str, text: str) -> list[Route]:
    """Those that the task names and those that the source shows, in an order that reads again after writing."""
    found: dict[tuple[str, str], Route] = {}
    guess = json.dumps(dict.fromkeys(_FIELD.findall(text), "1"))

    def add(method: str, path: str, asked: bool = False, body: str = "") -> None:
        url = _PARAMETER.sub("1", path)
        body = "" if method in ("GET", "DELETE") else body or guess
        found.setdefault((method, url), Route(method=method, path=path, url=url, body=body, asked=asked))

    for method, path, body in _NAMED.findall(task):
        add(method, re.sub(r"[.:?]+$", "", path), True, _json_start(body))
    for verb, path, rest in _DECLARED.findall(text):
        listed = [method for method in _METHODS if method in rest] or ["GET"]
        for method in listed if verb == "route" else [verb.upper()]:
            add(method, path)
    declared = {route["path"] for route in found.values()}
    for path in ["/", *_SPOKEN.findall(task), *_QUOTED.findall(text)]:
        if path not in declared:
            add("GET", path)
    return sorted(list(found.values())[:MAX_ROUTES], key=lambda route: _METHODS.index(route["method"]))


def _json_start(text: str) -> str:
    with suppress(ValueError):
        return json.dumps(json.JSONDecoder().raw_decode(text)[0])
    return ""


def use(harness: Harness, program: Program) -> list[Check]:
    known = routes(harness.job.task, program.text)
    reads = [route for route in known if route["method"] == "GET"]
    updates = [route for route in known if route["method"] in ("POST", "PUT", "PATCH")]
    removals = [route for route in known if route["method"] == "DELETE"]
    requests = [*reads, *updates, *(reads if updates else []), *removals]
    browser = pages.browser()
    settings = {"server": list(program.command), "requests": requests, "seconds": harness.seconds, "browser": browser}
    run = harness.run(
        [*OWN_DRIVER, "serving"], settings=settings, seconds=harness.seconds * 6, heavy=True, readable=pages.readable()
    )
    if not run.told("port"):
        if run.told("silent"):
            detail = f"{error_text(run.outcome.output)}\nthe server did not listen on a port".strip()
            return [check(program.label, "run", False, detail)]
        return [failure(harness, program.label, run.outcome)]
    results: dict[str, Check] = {}
    for route, answer in zip(requests, run.told("answer"), strict=False):
        result = answer and _judge(route, answer["status"], answer["log"], given=route["body"] in harness.job.task)
        if result and not (result["name"] in results and results[result["name"]]["status"] == "failed"):
            results[result["name"]] = result
    answered = any(each["status"] == "passed" for each in results.values())
    if answered or run.told("raw"):
        started = check(program.label, "run", True, "it listens and answers", harness.shows_it_runs(run))
    else:
        started = check(program.label, "run", "skipped", "the server listens, but no request is known that it accepts")
    return [started, *results.values(), *pages.page_checks(harness, run)]


def _judge(route: Route, status: int, log: str, given: bool) -> Check | None:
    """A status of 0 is no answer. A request with guessed values may be refused, but a defect still shows."""
    name = f"request {route['method']} {route['path']}"
    guessed = route["url"] != route["path"] or not given
    answer = f"status {status}" if status else "no answer"
    detail = f"{error_text(log)}\n{route['method']} {route['url']} {route['body']}".strip() + f" gave {answer}"
    if status in (405, 501) or (status == 404 and route["url"] == route["path"]):
        return check(name, "run", False, detail) if route["asked"] else None
    if 0 < status < 500:
        return check(
            name, "run", status < 400 or "skipped", answer if status < 400 else f"{name} was refused: {answer}"
        )
    wrong_type = re.search(r"^TypeError", log, re.M) and route["body"]
    if guessed and route["body"] and (wrong_type or not DEFECT.search(log)):
        return check(name, "run", "skipped", f"{name} gave {answer} for a guessed body")
    return check(name, "run", False, detail)
