"""A Hugging Face model in this process."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tercet.models.endpoint import Endpoint
from tercet.models.faults import ModelError
from tercet.models.request import Request

DEFAULT_WINDOW = 16_384  # attention over a longer prompt takes minutes on a processor


class Embedded(Endpoint):
    parallel = 64
    reports_finish = True
    image_schemes = ()

    def __init__(self, spec: str) -> None:
        _require_extra()
        import transformers

        from tercet.models.embedded import weights
        from tercet.models.embedded.chat import EmbeddedChat
        from tercet.models.embedded.engine import Engine
        from tercet.models.embedded.template import Template

        transformers.logging.set_verbosity_error()
        name = spec.partition(":")[2]
        if _stored_config(name) or not sys.stderr.isatty():  # only a download is worth a progress bar
            transformers.logging.disable_progress_bar()
        try:
            template = Template(name)
            model, parameters = weights.load(name)
        except (OSError, ValueError, RuntimeError) as error:
            cause = str(error).partition("\n")[0]
            raise ModelError(f"{spec}: cannot load the model ({cause}). Check its name, or set --model.") from None
        stops = model.generation_config.eos_token_id
        stops = {template.tokenizer.eos_token_id, *(stops if isinstance(stops, list) else [stops])} - {None}
        trained = getattr(model.config.get_text_config(), "max_position_embeddings", DEFAULT_WINDOW)
        chat = EmbeddedChat(engine=Engine(model, stops), template=template)
        super().__init__(spec, chat, min(trained, DEFAULT_WINDOW))
        self.limits.parameters = parameters
        self.limits.reasons = template.thinks
        self.limits.lacks = set() if template.takes_tools() else {"tools"}

    @staticmethod
    def described(spec: str) -> str:
        _require_extra()
        name = spec.partition(":")[2]
        stored = _stored_config(name)
        if stored is None and Path(name).is_dir():
            raise ModelError(f"{spec}: the folder has no config.json. Name the folder that holds the model's files.")
        if stored is None:
            return f"{spec} is not downloaded yet, so it was not tried; the first run fetches it"
        config = json.loads(stored.read_bytes())
        trained = config.get("text_config", config).get("max_position_embeddings", DEFAULT_WINDOW)
        window = min(trained, DEFAULT_WINDOW)
        return f"{spec} is on this machine (not loaded for this check); window {window:,}; takes schemas and tools"

    def arguments(self, request: Request) -> dict[str, Any]:
        return {
            "window": request.window,
            "max_tokens": request.max_output_tokens,
            "temperature": request.temperature or 0,
            "seed": request.seed,
            "schema": request.schema,
            "reasoning": request.reasoning,
        }


def _require_extra() -> None:
    if not all(map(find_spec, ("torch", "transformers", "llguidance"))):
        raise ModelError(
            'The embedded model needs the `local` extra: run `pip install ".[local]"` in Tercet\'s folder, '
            "or choose another provider, such as --model ollama."
        )


def _stored_config(name: str) -> Path | None:
    """The model's config.json, if it is on this machine."""
    from huggingface_hub import try_to_load_from_cache

    if Path(name).is_dir():
        path = Path(name, "config.json")
        return path if path.is_file() else None
    try:
        cached = try_to_load_from_cache(name, "config.json")
    except ValueError as error:
        raise ModelError(f"hf:{name} is neither a folder nor a repository's name ({error})") from None
    return Path(cached) if isinstance(cached, str) else None
