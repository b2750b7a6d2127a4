"""The embedded model: transformers in this process, with llguidance holding decisions to their schema."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from functools import cached_property
from typing import Any

from langchain_core.callbacks import CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk, BaseMessage, convert_to_openai_messages
from langchain_core.outputs import ChatGenerationChunk, ChatResult

from tercet.models.endpoint import Endpoint, Request
from tercet.models.faults import ModelError, Overflow
from tercet.models.replies import is_looping

try:
    import llguidance
    import llguidance.hf
    import torch
    import transformers
except ImportError:
    raise ModelError(
        'The embedded model needs the `local` extra: run `pip install ".[local]"` in Tercet\'s folder, '
        "or choose another provider, such as --model ollama."
    ) from None

DEFAULT_WINDOW = 16_384  # attention over a longer prompt takes minutes on a processor


class _Widened(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Multiplies in 32 bits. A processor without 16-bit arithmetic then reads a prompt several times as fast."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function not in (torch.nn.functional.linear, torch.nn.functional.scaled_dot_product_attention):
            return function(*args, **(kwargs or {}))
        wide = [each.float() if getattr(each, "dtype", None) == args[0].dtype else each for each in args]
        return function(*wide, **(kwargs or {})).to(args[0].dtype)


class _Engine:
    """The weights, and the key-value cache of the last call, whose prefix the next call often shares."""

    def __init__(self, name: str) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        if not self.tokenizer.chat_template:
            raise ModelError(f"hf:{name} has no chat template. Choose an instruction-tuned model.")
        device = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else "cpu"
        self.model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="auto").to(device).eval()
        stops = self.model.generation_config.eos_token_id
        self.stops = {self.tokenizer.eos_token_id, *(stops if isinstance(stops, list) else [stops])}
        native = torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
        self.widens = device == "cpu" and not native
        self.lock = threading.Lock()
        self.cache: Any = None
        self.cached: list[int] = []

    @cached_property
    def vocabulary(self) -> Any:
        return llguidance.hf.from_tokenizer(self.tokenizer)

    def generate(self, prompt: list[int], limit: int, request: Request) -> Iterator[int]:
        matcher = None
        if request.schema:
            grammar = llguidance.LLMatcher.grammar_from_json_schema(
                request.schema, defaults={"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
            )
            matcher = llguidance.LLMatcher(self.vocabulary, grammar)
        dice = torch.Generator()
        dice.manual_seed(dice.seed() if request.seed is None else request.seed)
        cache, seen = self._reusable(prompt)
        sequence = list(prompt)
        for _ in range(limit):
            with torch.inference_mode(), _Widened() if self.widens and len(sequence) - seen > 8 else nullcontext():
                fresh = torch.tensor([sequence[seen:]], device=self.model.device)
                output = self.model(fresh, past_key_values=cache, use_cache=True, logits_to_keep=1)
                cache, seen, logits = output.past_key_values, len(sequence), output.logits[0, -1].float().cpu()
                if matcher:
                    allowed = torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)
                    logits = logits[: len(allowed)].masked_fill(allowed[: len(logits)] == 0, -torch.inf)
                token = int(logits.argmax())
                if request.temperature:
                    likely = logits.topk(40)
                    draw = torch.multinomial((likely.values / request.temperature).softmax(0), 1, generator=dice)
                    token = int(likely.indices[draw])
            yield token
            if token in self.stops:
                break
            sequence.append(token)
            if matcher:
                matcher.consume_token(token)
        self.cache, self.cached = cache, sequence[:seen]

    def _reusable(self, prompt: list[int]) -> tuple[Any, int]:
        cache, self.cache = self.cache, None
        pairs = enumerate(zip(prompt[:-1], self.cached, strict=False))
        shared = next((i for i, (new, old) in pairs if new != old), min(len(prompt) - 1, len(self.cached)))
        # Sliding-window and state-space layers cannot be wound back.
        if cache is None or not shared or {type(layer) for layer in cache.layers} != {transformers.DynamicLayer}:
            return None, 0
        if shared < len(self.cached):
            cache.crop(shared - len(self.cached))
        return cache, shared


class _Chat(BaseChatModel):
    engine: Any

    @property
    def _llm_type(self) -> str:
        return "tercet-embedded"

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        return generate_from_stream(self._stream(messages, **kwargs))

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        engine, request = self.engine, Request(messages=(), tools=(), **kwargs["request"])
        with engine.lock:
            turns = convert_to_openai_messages(messages)
            prompt = engine.tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_dict=False)
            if (limit := min(request.max_output_tokens, request.window - len(prompt))) < 1:
                raise Overflow(f"The prompt has {len(prompt)} tokens, too many for --context-window {request.window}.")
            written: list[int] = []
            shown = ""
            for token in engine.generate(prompt, limit, request):
                written.append(token)
                text = engine.tokenizer.decode(written, skip_special_tokens=True, clean_up_tokenization_spaces=False)
                if not text.endswith("\ufffd"):  # half a character
                    yield ChatGenerationChunk(message=AIMessageChunk(content=text[len(shown) :]))
                    shown = text
                if is_looping(text, least=2500):  # longer than the rows of a map or a table are likely to repeat
                    break
        usage = {"input_tokens": len(prompt), "output_tokens": len(written), "total_tokens": len(prompt + written)}
        finish = {"finish_reason": "stop" if written[-1] in engine.stops else "length"}
        yield ChatGenerationChunk(message=AIMessageChunk(content="", usage_metadata=usage, response_metadata=finish))


class Embedded(Endpoint):
    parallel = 1
    reports_finish = True
    variables = ()

    def __init__(self, name: str) -> None:
        transformers.logging.set_verbosity_error()
        warnings.filterwarnings("ignore", "`past_key_values` is deprecated")  # pyproject.toml bounds the version
        try:
            engine = _Engine(name)
        except (OSError, ValueError) as error:
            cause = str(error).splitlines()[0]
            raise ModelError(f"hf:{name}: cannot load the model ({cause}). Check its name, or set --model.") from None
        trained = getattr(engine.model.config, "max_position_embeddings", DEFAULT_WINDOW)
        super().__init__(f"hf:{name}", _Chat(engine=engine), min(trained, DEFAULT_WINDOW))

    def arguments(self, request: Request) -> dict[str, Any]:
        return {"request": {key: value for key, value in vars(request).items() if key not in ("messages", "tools")}}
