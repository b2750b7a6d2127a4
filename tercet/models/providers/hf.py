"""A Hugging Face model in this process."""

from typing import Any

from tercet.models.endpoint import Endpoint
from tercet.models.faults import ModelError
from tercet.models.request import Request
from tercet.models.runnables import ChatModel

try:
    import transformers

    from tercet.models.embedded import weights
    from tercet.models.embedded.chat import EmbeddedChat
    from tercet.models.embedded.engine import Engine
    from tercet.models.embedded.template import Template
except ImportError:
    raise ModelError(
        'The embedded model needs the `local` extra: run `pip install ".[local]"` in Tercet\'s folder, '
        "or choose another provider, such as --model ollama."
    ) from None

DEFAULT_WINDOW = 16_384  # attention over a longer prompt takes minutes on a processor


class Embedded(Endpoint):
    parallel = 64
    reports_finish = True
    image_schemes = ()

    def __init__(self, spec: str) -> None:
        transformers.logging.set_verbosity_error()
        name = spec.partition(":")[2]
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

    def model_for(self, request: Request) -> ChatModel:
        return self.chat

    def arguments(self, request: Request) -> dict[str, Any]:
        return {
            "window": request.window,
            "max_tokens": request.max_output_tokens,
            "temperature": request.temperature or 0,
            "seed": request.seed,
            "schema": request.schema,
            "tools": request.tools,
            "reasoning": request.reasoning,
        }
