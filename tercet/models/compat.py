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


def packs_bfloat16_weights() -> bool:
    import torch

    capabilities = torch.cpu.get_capabilities()
    is_native = any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return is_native and torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_reorder_linear_weight")


def bfloat16_linear(weight: Any, bias: Any) -> Callable[[Any], Any]:
    """oneDNN's product with weights that are laid out for it once. `linear` lays them out again at every call."""
    import torch

    packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), 16)  # the rows to expect; any number works
    multiply = torch.ops.mkldnn._linear_pointwise.default
    return lambda inputs: multiply(inputs, packed, bias, "none", [], "")


def half_linear(weight: Any, bias: Any) -> Callable[[Any], Any]:
    """FBGEMM's product with 16-bit weights. The public module around it is deprecated, and packs them twice."""
    import torch

    packed = torch.ops.quantized.linear_prepack_fp16(
        weight.detach().float(), None if bias is None else bias.detach().float()
    )
    multiply = torch.ops.quantized.linear_dynamic_fp16.default
    return lambda inputs: multiply(inputs, packed)
