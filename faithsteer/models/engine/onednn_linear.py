"""Faster float32 matrix products on x86 CPUs, for any PyTorch model with frozen weights.

    with use_onednn_linear(model):
        model(...)

PyTorch dispatches float32 `nn.Linear` to MKL, which runs at half of oneDNN's speed on AMD CPUs. The weights are
neither copied nor modified, and the results differ only by rounding. On other devices and dtypes the context is a
no-op, so callers need no check.
"""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_HAS_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
# oneDNN compiles a kernel per shape, which smaller layers do not amortize.
_MIN_WEIGHT_NUMEL = 2**16
# A kernel takes 0.6 MB, and PyTorch and oneDNN each cache 1,024 by default. Both read these variables on first use.
os.environ.setdefault("LRU_CACHE_CAPACITY", "96")
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "96")


def _compute_onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


class _FrozenLinearFunction(torch.autograd.Function):
    """A linear layer that computes the gradient of its inputs only."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, layer: nn.Linear) -> Tensor:
        context.weight = layer.weight
        return _compute_onednn_linear(inputs, layer.weight, layer.bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _compute_onednn_linear(gradient, context.weight.T), None


def _forward_linear(layer: nn.Linear, inputs: Tensor) -> Tensor:
    is_trainable = torch.is_grad_enabled() and any(parameter.requires_grad for parameter in layer.parameters())
    if is_trainable or torch.is_autocast_enabled("cpu") or not inputs.numel():
        return functional.linear(inputs, layer.weight, layer.bias)
    if inputs.requires_grad:
        return _FrozenLinearFunction.apply(inputs, layer)
    return _compute_onednn_linear(inputs, layer.weight, layer.bias)


def _forward_gelu(inputs: Tensor) -> Tensor:
    """Compute GELU's tanh approximation as 1 + tanh(x) = 2 sigmoid(2x), which takes a third of the time."""
    if inputs.requires_grad or inputs.dtype != torch.float32:
        return functional.gelu(inputs, approximate="tanh")
    scale = (8 / torch.pi) ** 0.5
    return (
        torch.addcmul(torch.tensor(scale), inputs, inputs, value=scale * 0.044715).mul_(inputs).sigmoid_().mul_(inputs)
    )


class use_onednn_linear:
    """A reusable context manager that patches the `forward` of the linear and GELU modules of `model`."""

    def __init__(self, model: nn.Module) -> None:
        self._patches: list[tuple[nn.Module, Callable[[Tensor], Tensor]]] = []
        if not _HAS_ONEDNN or any(p.dtype != torch.float32 or p.device.type != "cpu" for p in model.parameters()):
            return
        for module in model.modules():
            if "forward" in vars(module):  # already patched, by accelerate or by an enclosing context
                continue
            if type(module) is nn.Linear and type(module.weight) is nn.Parameter:
                if module.weight.numel() >= _MIN_WEIGHT_NUMEL:
                    self._patches.append((module, partial(_forward_linear, module)))
            elif type(module).__name__ == "NewGELUActivation":
                self._patches.append((module, _forward_gelu))

    def __enter__(self) -> None:
        for module, forward in self._patches:
            vars(module)["forward"] = forward

    def __exit__(self, *_: Any) -> None:
        for module, _forward in self._patches:
            vars(module).pop("forward", None)
