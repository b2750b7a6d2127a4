"""Finding the window of a server that lists none, and noticing when it cuts a prompt without saying so."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from tercet.models.answer import Answer
from tercet.models.messages import Message, size
from tercet.models.request import Request

SMALLEST_WINDOW = 2048  # that a server gives a model by default
CALIBRATING = 100  # the fewest tokens in a prompt whose count says something about others
TOLERANCE = 0.97  # of the tokens that earlier prompts lead one to expect


@dataclass
class CutDetector:
    """Judges by the tokens that a server says it read. Where that leaves doubt, it has the server count the prompt."""

    count: Callable[[Request], int]  # asks the server for a request's tokens; 0 if it does not say
    least_count: int = 200  # some servers report a small constant where they count no tokens
    _whole: int = SMALLEST_WINDOW  # the largest prompt that is known to have been read whole, by Tercet's estimate
    _ratio: float = 0  # of the server's count to that estimate, in the latest such prompt

    def was_cut(self, answer: Answer) -> bool:
        sent, read = answer.sent, answer.counts["input_tokens"]
        if answer.estimated or read < self.least_count:
            return False
        estimate = size(sent.messages)
        # The first comparison spares counting the words of most prompts.
        if read <= estimate * 0.6 and read < sum(len(re.findall(r"\w+", each.content)) for each in sent.messages) * 0.9:
            return True
        if estimate > self._whole:
            if self._ratio and read >= estimate * self._ratio * TOLERANCE and not _is_full(read, sent):
                return False
            if read < self._least_tokens(sent):
                return True
            self._whole = estimate
        if estimate >= CALIBRATING:
            self._ratio = read / estimate
        return False

    def _least_tokens(self, request: Request) -> int:
        """The sum of the prompt's halves, each of which fits, less what the server adds to any request."""
        text = "\n".join(message.content for message in request.messages)
        middle = len(text) // 2
        bare = replace(request, tools=())
        first = self.count(replace(request, messages=[Message("user", text[:middle])]))
        second = self.count(replace(bare, messages=[Message("user", text[middle:])]))
        added = self.count(replace(bare, messages=[Message("user", "?")]))
        # The cut through a word and the line breaks between the messages may cost tokens of their own.
        return first + second - 2 * added - len(request.messages) - 4 if added else 0


def _is_full(read: int, request: Request) -> bool:
    """Whether a count lies at the edge of a usual window, with or without the room for the reply."""
    return any(-total % step <= 8 for total in (read, read + request.max_output_tokens) for step in (1000, 1024))
