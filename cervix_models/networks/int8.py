"""`Block` as the graph of 8-bit products that `runtime.quantising` makes the weights for. It is traced, never run.

Each photograph is run alone and sets its own scales, so its result cannot depend on any other.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from cervix_models.base.encoders import Base

OPSET = 23  # for Attention. It is newer than the tracer knows, and the other operators mean the same in it.


class _Attention(torch.autograd.Function):
    """`attend` as ONNX's one operator, which spares the runtime four transposes."""

    @staticmethod
    def forward(context: Any, query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
        return torch.zeros_like(query)

    @staticmethod
    def symbolic(graph: Any, query: Any, key: Any, value: Any, heads: int) -> Any:
        attended = graph.op("Attention", query, key, value, q_num_heads_i=heads, kv_num_heads_i=heads)
        return attended.setType(query.type())


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, levels: Tensor, step: Tensor) -> Tensor:
        return values.new_zeros(*values.shape[:-1], len(step))

    @staticmethod
    def symbolic(graph: Any, values: Any, levels: Any, step: Any) -> Any:
        rounded, scale, zero = graph.op("DynamicQuantizeLinear", values, outputs=3)
        product = graph.op("Cast", graph.op("MatMulInteger", rounded, levels, zero), to_i=1)
        return graph.op("Mul", product, graph.op("Mul", scale, step))


class _Linear(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.levels = nn.Buffer(torch.empty(inputs, outputs, dtype=torch.int8))
        self.step, self.bias = nn.Buffer(torch.empty(outputs)), nn.Buffer(torch.empty(outputs))

    def forward(self, values: Tensor) -> Tensor:
        return _Product.apply(values, self.levels, self.step) + self.bias


class Int8Block(nn.Module):
    def __init__(self, base: Base) -> None:
        super().__init__()
        self.base, width = base, base.width
        self.norm1, self.norm2 = nn.LayerNorm(width, 1e-6), nn.LayerNorm(width, 1e-6)
        self.qkv, self.project = _Linear(width, 3 * width), _Linear(width, width)
        self.expand, self.contract = _Linear(width, 4 * width), _Linear(4 * width, width)
        self.factor = nn.Buffer(torch.empty(4 * width))

    def forward(self, tokens: Tensor) -> Tensor:
        parts = self.qkv(self.norm1(tokens)).split(self.base.width, 2)
        tokens = tokens + self.project(_Attention.apply(*parts, self.base.heads))
        return tokens + self.contract(functional.gelu(self.expand(self.norm2(tokens))) * self.factor)
