"""Turning text into vectors. A provider is one class, and one line of PROVIDERS."""

from importlib import import_module
from typing import Protocol

from tercet.environment import variable
from tercet.errors import InputError, spelled
from tercet.files import expanded

DEFAULT = "hf:Xenova/all-MiniLM-L6-v2"
NONE = "none"
PROVIDERS = {"hf": "local.load", "ollama": "served.Ollama", "openai": "served.OpenAI", "watsonx": "served.Watsonx"}
_BARE_NAMES = {
    "hf": DEFAULT.partition(":")[2],
    "ollama": "nomic-embed-text",
    "openai": "text-embedding-3-small",
    "watsonx": "ibm/granite-embedding-278m-multilingual",
}


class Embedder(Protocol):
    """The two methods of LangChain's Embeddings, so that any of those is an Embedder."""

    def embed_documents(self, texts: list[str]) -> list[list[float]]: ...

    def embed_query(self, text: str) -> list[float]: ...


def embedder_name(spec: str | None) -> str:
    """`none` or `provider:name`, checked and in full. With no `spec`, TERCET_EMBEDDER or the default."""
    spec = (spec or "").strip() or variable("TERCET_EMBEDDER").strip() or DEFAULT
    if spec.lower() == NONE:
        return NONE
    provider, _, name = (part.strip() for part in spec.partition(":"))
    try:
        provider = spelled(provider, PROVIDERS, "provider")
    except InputError as error:
        raise InputError(
            f"The embedder: {error} Write none or provider:name, such as ollama:nomic-embed-text."
        ) from None
    name = name or _BARE_NAMES[provider]
    folder = expanded(name)
    if provider == "hf" and folder.is_dir():
        name = str(folder.resolve())
    elif provider == "hf" and name.startswith(("/", ".", "~")):
        raise InputError(f"The embedder's folder {name} does not exist. Check the path.")
    return f"{provider}:{name}"


def connect(spec: str) -> Embedder:
    """Return the embedder that `spec` names. Only now are its libraries imported, and its model downloaded."""
    provider, _, name = spec.partition(":")
    module, _, maker = PROVIDERS[provider].partition(".")
    embedder: Embedder = getattr(import_module(f"{__name__}.{module}"), maker)(name)
    return embedder


def prefixes(spec: str) -> tuple[str, str]:
    """Return the prefixes that the model was trained with: for a query, and for a passage."""
    return ("search_query: ", "search_document: ") if "nomic-embed-text" in spec.lower() else ("", "")


def identity(embedder: Embedder) -> str:
    """The name under which the vectors of a program's own embedder are kept."""
    fields = ("model", "model_name", "model_id", "deployment", "dimensions", "size")
    values = [getattr(embedder, field, None) for field in fields]
    kind = type(embedder)
    facts = [str(value) for value in values if isinstance(value, str | int)]
    return " ".join([f"{kind.__module__}.{kind.__qualname__}", *facts])


def probe() -> tuple[bool, str]:
    """Check the embedder for `tercet doctor`, without downloading anything."""
    spec = embedder_name(None)
    provider, _, name = spec.partition(":")
    if spec == NONE:
        return True, "none, so documents are searched by keyword only"
    if provider == "hf":
        from tercet.retrieval.search.embedders.local import downloaded

        return True, spec if downloaded(name) else f"{spec}, which is downloaded on first use"
    return True, f"{spec}, {len(connect(spec).embed_query('Tercet'))} dimensions"
