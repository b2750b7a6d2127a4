"""Reading what a model wrote: reasoning, continuations, JSON and choices."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from tercet.errors import BadReply

_FENCE = re.compile(r"^ {0,3}(?:`{3,}|~{3,})", re.MULTILINE)
_THOUGHT_MARK = re.compile(
    r"(?P<fence>^ {0,3}(?:```|~~~))|(?P<open><think(?:ing)?>)|(?P<close></think(?:ing)?>)", re.IGNORECASE | re.MULTILINE
)
_JSON_START = re.compile(r"[{\[]")
_NEGATION = re.compile(
    r"(?:\b(?:not|but|except|besides|never|no|than|instead of)|n't)(?:\s+(?:be|the|pick|choose))*\W*$"
    r"|(?:不是|除了|不要)\W*$"
)


def without_reasoning(text: str) -> str:
    """Drop `<think>` blocks, also when the template opened one or the model never closed it. Code keeps its tags."""
    kept: list[str] = []
    start = 0  # of the text that is neither kept nor dropped yet
    thinking = fenced = quoted = False
    answered = False  # once there is code, an opening tag belongs to the answer
    for found in _THOUGHT_MARK.finditer(text):
        if thinking:
            if found["close"]:
                thinking, start = False, found.end()
        elif found["fence"]:
            fenced, answered = not fenced, True
        elif found["open"]:
            at_start = not quoted and not text[start : found.start()].strip()
            if not answered and (at_start or text[found.start() - 1] == "\n"):
                kept.append(text[start : found.start()])
                thinking = True
            else:
                quoted = True
        elif not fenced and not quoted:
            kept, start, answered = [], found.end(), False
    if not thinking:
        kept.append(text[start:])
    return "".join(kept).strip()


def in_fence(text: str) -> bool:
    return len(_FENCE.findall(text)) % 2 == 1


def join(head: str, tail: str) -> str:
    """Join a reply that was cut off to its continuation, which may reopen the code fence or repeat the end."""
    if len(head.strip()) >= 8 and tail.lstrip().startswith(head.strip()):
        return tail
    line = head[head.rfind("\n") + 1 :]
    if in_fence(head):
        # A bare fence is the close of the open block, unless the fences that follow show it to be a new opening.
        reopened = re.match(r"(?:[^\n`]*(?::|\.\w+\W*)\n+|\s*)`{3,}(\S*)[^\n]*\n", tail)
        if reopened and (reopened[1] or (not in_fence(tail) and "`" not in reopened[0][:-5].strip("`\n"))):
            tail = tail[reopened.end() :]
    for length in range(min(len(head), len(tail), 4000), 0, -1):
        if head.endswith(repeated := tail[:length]):
            starts_line = length == len(head) or head[-length - 1] == "\n"
            whole_line = starts_line and length >= len(line) and len(repeated.strip()) >= 3
            if whole_line or len(repeated.strip()) >= 12:
                return head + tail[length:]
    return head + tail


def adds_nothing(text: str, longer: str) -> bool:
    """Whether a continuation is empty, or its three or more whole lines all stand in `text` already."""
    _, *added = longer[len(text) :].split("\n")
    return longer == text or (len(added) > 3 and set(added[:-1]) <= set(text.split("\n")))


def is_looping(text: str, least: int = 800) -> bool:
    """Whether a reply's last `least` characters or more say one thing over and over, perhaps counting or growing."""
    if len(text) < least:
        return False
    uncounted = re.sub(r"(?<=[A-Za-z_])\d+|^ *\d+(?=[.)] )", "", text[-least:], flags=re.MULTILINE)
    shape = re.sub(r"([^\n]{1,8}?)\1+", r"\1", uncounted)
    return _is_periodic(text, least) or _is_periodic(shape, len(shape) * 2 // 3) or _repeats_lines(text, least)


def _repeats_lines(text: str, least: int) -> bool:
    """Whether each of the last lines that have words stands three times or more, in whatever order."""
    lines = [line for line in text[-least:].split("\n")[1:-1] if re.search(r"[^\W\d]{3}", line)]
    return sum(map(len, lines)) > least // 2 and all(f"\n{text}".count(f"\n{line}") >= 3 for line in lines)


def _is_periodic(text: str, least: int) -> bool:
    """Whether the text ends in the same thing three times or more, over at least `least` characters."""
    period = len(text) - 80 - text.rfind(text[-80:], 0, -1)
    span = max(2 * period, least)
    return period > 0 and len(text) >= span + period and text[-span:] == text[-span - period : -period]


def find_json(text: str) -> Any:
    """The first JSON object or array in `text`, or None."""
    return next(json_values(text), None)


def json_values(text: str) -> Iterator[Any]:
    """The JSON objects and arrays that stand in `text`, in order."""
    return (value for value, _, _ in json_spans(text))


def json_spans(text: str) -> Iterator[tuple[Any, int, int]]:
    """Each of `json_values`, with its start and its end."""
    decoder = json.JSONDecoder(strict=False)
    place = failures = 0
    # Each false start may read to the end of the text, so their number is bounded.
    while failures < 50:
        start = _JSON_START.search(text, place)
        if not start:
            return
        try:
            value, place = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            place, failures = start.end(), failures + 1
        else:
            yield value, start.start(), place


def choice_schema(key: str, options: Sequence[str]) -> dict[str, Any]:
    properties = {key: {"type": "string", "enum": list(options)}}
    return {"type": "object", "properties": properties, "required": [key], "additionalProperties": False}


def read_choice(reply: str, options: Sequence[str]) -> str:
    """The one option that a reply names, in JSON or in prose. Raises BadReply with the reason if there is none."""
    reply = without_reasoning(reply)
    data = find_json(reply)
    values = [value for value in data.values() if isinstance(value, str)] if isinstance(data, dict) else []
    for value in [*values, reply]:
        if value in options:
            return value
    exact = {option for option in options for value in values if _plain(value) == _plain(option)}
    if len(exact) == 1:
        return exact.pop()
    text, named = _plain(" ".join(values) or reply), set()
    for option in sorted(options, key=len, reverse=True):  # "Senior Writer" uses up its "Writer"
        pattern = rf"(?<![a-z0-9]){re.escape(_plain(option))}(?![a-z0-9+#])"
        places = [found.start() for found in re.finditer(pattern, text)]
        if any(not _NEGATION.search(text, max(place - 80, 0), place) for place in places):
            named.add(option)
        text = re.sub(pattern, "\0", text)
    if len(named) != 1:
        raise BadReply(f"name exactly one of: {', '.join(options)}.")
    return named.pop()


def _plain(text: str) -> str:
    return re.sub(r"[\s_-]+", " ", text).strip().casefold()
