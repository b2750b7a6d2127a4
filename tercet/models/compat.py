"""Every use of a library's internals by the model layer. Each has a test that fails when the library moves."""

from collections.abc import Callable
from typing import Any


def langchain_providers() -> list[str]:
    """The providers that `init_chat_model` knows. It has no public list, and trying one may load or contact it."""
    from langchain.chat_models import base

    return list(base._BUILTIN_PROVIDERS)


def take_openai_body(arguments: dict[str, Any]) -> dict[str, Any]:
    """Remove a request's body from the arguments of OpenAI's `post`, which holds `extra_body` apart from the rest."""
    return {**arguments.pop("body"), **arguments["options"].pop("extra_json", {})}


def packs_half_weights() -> bool:
    import torch

    return torch.backends.quantized.engine in ("x86", "fbgemm") and hasattr(torch.ops.quantized, "linear_prepack_fp16")


def half_linear(weight: Any, bias: Any) -> Callable[[Any], Any]:
    """FBGEMM's product with 16-bit weights. The public module around it is deprecated, and packs them twice."""
    import torch

    packed = torch.ops.quantized.linear_prepack_fp16(
        weight.detach().float(), None if bias is None else bias.detach().float()
    )
    multiply = torch.ops.quantized.linear_dynamic_fp16.default
    return lambda inputs: multiply(inputs, packed)
