"""What one question about a whole text of 18,000 tokens costs, in calls and in tokens.

python -m benchmarks.whole_paper TEXT_FILE TOKENIZER_REPO

The text is cut to that length. The model is scripted: it reads the document and writes twelve sentences, none of which
code can settle. Prompts and replies are counted with the tokenizer.
"""

import re
import sys
import tempfile
from pathlib import Path

from tokenizers import Tokenizer

from tercet.graphs.rewoo import build_graph
from tests.scripted import Script, plan
from tests.scripts.ask import verdicts

TOKENS = 18_000
SENTENCES = 12


def measure(path, count, cites):
    quotes, replies = [], []

    def solve(asked):
        sources = re.findall(r"^Source (\d+), .*?: (.{80})", asked.text, re.M | re.S)
        chosen = sources[:: len(sources) // SENTENCES][:SENTENCES]
        quotes.extend(text for _, text in chosen)
        said = (f"At this point the text tells of {' '.join(re.findall('[a-z]+', text))}" for _, text in chosen)
        return " ".join(f"{each}{f' [{id}]' * cites}." for each, (id, _) in zip(said, chosen, strict=True))

    def recorded(reply):
        return lambda asked: replies.append(reply(asked)) or replies[-1]

    script = Script(
        plan=recorded(lambda _: plan(("Read", path.name), exhaustive=True)),
        solve=recorded(solve),
        judge=recorded(lambda _: verdicts(*((True, quote) for quote in quotes))),
    )
    graph = build_graph(script.model, context_window=128_000, allow=[path.parent])
    result = graph.invoke({"question": "What happens, from start to end?", "docs": [str(path)]})
    assert [entry["status"] for entry in result["support"]] == ["supported"] * SENTENCES and not result["partial"]
    spent = sum(count(text) for text in [*(asked.text for asked in script.asked), *replies])
    kind = "with citations" if cites else "with none, so that the Verifier reads all of it too"
    print(f"An answer {kind}: {len(script.asked)} calls, {spent:,} tokens, {spent / TOKENS:.2f} times the text's")


if __name__ == "__main__":
    tokenizer = Tokenizer.from_pretrained(sys.argv[2])
    with tempfile.TemporaryDirectory() as folder:
        paper = Path(folder, "paper.txt")
        paper.write_text(tokenizer.decode(tokenizer.encode(Path(sys.argv[1]).read_text()).ids[:TOKENS]))
        for cites in (True, False):
            measure(paper, lambda text: len(tokenizer.encode(text).ids), cites)
