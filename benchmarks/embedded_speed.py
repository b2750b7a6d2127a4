"""The embedded model's tokens a CPU-second, on one thread, for one caller and for several at once.

Arguments: the model, and the numbers of callers. Run as a file with PYTHONPATH set to another checkout, it measures
that one.
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from tercet.models.endpoint import connect
from tercet.models.messages import Message
from tercet.models.request import Request

TOPICS = ["rivers", "bread", "chess", "glass", "bees", "clocks", "tides", "paper"]
TOKENS = 128
CONFIG = {"metadata": {"phase": "benchmark", "agent": "Writer"}}


def ask(endpoint, text, tokens):
    """The number of tokens that the model wrote."""
    reply = endpoint.send(Request([Message("user", text)], 8192, tokens, 0, None, None, ()), CONFIG)
    counts = getattr(reply, "counts", None) or reply.usage_metadata  # the first release gives LangChain's message
    return counts["output_tokens"]


def seconds(action, *arguments):
    started = time.process_time()
    action(*arguments)
    return time.process_time() - started


def speed(endpoint, callers):
    """Reading the prompts is included."""
    texts = [f"Explain the history of {TOPICS[n % 8]} in detail, in {callers + n + 4} parts." for n in range(callers)]
    started = time.process_time()
    with ThreadPoolExecutor(callers) as pool:
        written = sum(pool.map(lambda text: ask(endpoint, text, TOKENS), texts))
    return written / (time.process_time() - started)


def questions(endpoint, count):
    """Questions about one document, all at once."""
    document = " ".join(f"Shelf {n} of row {count} holds {n * 37 % 101} jars." for n in range(80))
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(lambda n: ask(endpoint, f"{document}\n\nHow many jars does shelf {n} hold?", 1), range(count)))


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"  # before PyTorch loads, so that it holds in the model's own thread too
    model, *counts = sys.argv[1:]
    print(f"loading: {seconds(connect, model):.1f} s", flush=True)
    endpoint = connect(model)
    ask(endpoint, "Hello.", 2)
    for callers in map(int, counts):
        print(f"{callers} callers: {speed(endpoint, callers):.1f} tokens/s", flush=True)
    for count in 1, 8:
        print(f"{count} questions on a document: {seconds(questions, endpoint, count):.1f} s", flush=True)
