"""Loading a model in the form that this machine multiplies fastest."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psutil
import torch
import transformers

from tercet import compat
from tercet.environment import variable


def load(name: str) -> tuple[Any, int]:
    """The model, on an accelerator if there is one, and the number of its parameters."""
    token = variable("HF_TOKEN") or None
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="auto", token=token).eval()
    parameters = model.num_parameters()
    if torch.accelerator.is_available():
        return model.to(torch.accelerator.current_accelerator()), parameters
    if model.dtype == torch.bfloat16 and compat.packs_bfloat16_weights():
        if 2 * parameters < psutil.virtual_memory().available:  # unpacked weights are read from their file
            _pack(_linears(model), compat.bfloat16_linear)
        return model, parameters
    if model.dtype == torch.float32 or (model.dtype == torch.bfloat16 and _multiplies_bfloat16()):
        return model, parameters
    # Here 16-bit arithmetic is emulated, and reads a prompt several times as slowly as 32-bit arithmetic does.
    linears = _linears(model) if compat.packs_half_weights() else []
    widened = parameters - sum(layer.weight.numel() for layer in linears)
    if 2 * parameters + 2 * widened < psutil.virtual_memory().available:
        _pack(linears, compat.half_linear)
        model.float()
    return model, parameters


def free_bytes(device: Any) -> int:
    if device.type == "cuda":
        return int(torch.cuda.mem_get_info(device)[0])
    return int(psutil.virtual_memory().available)


def _multiplies_bfloat16() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))


def _linears(model: Any) -> list[Any]:
    """The linear layers that the model calls. A state-space layer or a router may use another's weights directly."""
    called: dict[Any, None] = {}
    linears = [layer for layer in model.modules() if type(layer) is torch.nn.Linear]
    hooks = [layer.register_forward_pre_hook(lambda layer, _: called.update({layer: None})) for layer in linears]
    with torch.inference_mode():
        model(torch.tensor([[0]]), use_cache=False)
    for hook in hooks:
        hook.remove()
    return list(called)


def _pack(layers: list[Any], product: Callable[[Any, Any], Callable[[Any], Any]]) -> None:
    """Store the weights in 16 bits, in the order in which `product` reads them. That bounds the speed of writing."""

    def pack(layer: Any) -> None:
        layer.forward = product(layer.weight, layer.bias)
        layer.weight = torch.nn.Parameter(layer.weight.new_empty(0), requires_grad=False)

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        list(pool.map(pack, layers))
