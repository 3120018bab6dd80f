"""Build a BERT-family model's layers as a fused int8 ONNX graph.

The graph maps one text's summed embeddings, shaped (1, tokens, width), to its last hidden states.
The embedding tables stay outside it, where they can be memory-mapped rather than loaded.
"""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from tactful.embedding.checkpoint import Affine, Checkpoint, Layer

_FUSED = "com.microsoft"
# x86 without VNNI adds pairs of products in 16 bits. 2 * 255 * 63 fits, so no processor clips a sum.
_PEAK = 63
_Shape = list[str | int]
Precision = Literal["int8", "mixed", "float"]


def build_graph(checkpoint: Checkpoint, precision: Precision) -> bytes:
    """With "mixed", each layer's last product stays in floats: its input has the wildest outliers."""
    graph = _Graph(checkpoint, precision)
    shape: _Shape = [1, "tokens", checkpoint.words.shape[1]]
    inputs = {"embedded": shape}
    if checkpoint.distance_bias is not None:
        inputs["bias"] = [1, checkpoint.heads, "tokens", "tokens"]
    states = graph.norm("embedded", checkpoint.norm)
    for layer in checkpoint.layers[:-1]:
        states = graph.layer(states, layer)
    first_only = checkpoint.pooling == ["cls"] and checkpoint.distance_bias is None
    states = graph.layer(states, checkpoint.layers[-1], first_only=first_only)
    return graph.serialise(inputs, {states: [1, 1, shape[2]] if first_only else shape})


class _Graph:
    def __init__(self, checkpoint: Checkpoint, precision: Precision) -> None:
        self.checkpoint, self.precision = checkpoint, precision
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def layer(self, states: str, layer: Layer, *, first_only: bool = False) -> str:
        """With `first_only`, just the first token's state comes out, which saves five sixths of the work."""
        if first_only:
            keys_and_values = self.linears(states, layer[1:3])
            states = self.node("Gather", [states, np.array([0])], domain="", axis=1)
            parts = [self.linear(states, layer.query), *keys_and_values]
        else:
            parts = self.linears(states, layer[:3])
        bias, heads = [] if self.checkpoint.distance_bias is None else ["bias"], self.checkpoint.heads
        # On texts this short, it takes two thirds of the time of the runtime's own MultiHeadAttention.
        attended = self.node("Attention", [*parts, *bias], domain="", q_num_heads=heads, kv_num_heads=heads)
        states = self.add_and_norm(self.linear(attended, layer.mix), states, layer.mix_norm)
        expanded = self.node("Gelu", [self.linear(states, layer.up)])
        down = self.linear(expanded, layer.down, exact=self.precision == "mixed")
        return self.add_and_norm(down, states, layer.down_norm)

    def linears(self, states: str, affines: Sequence[Affine]) -> list[str]:
        """One wide product for several, which quantises their shared input once."""
        packed = self.linear(states, Affine(*map(np.concatenate, zip(*affines, strict=True))))
        parts = [f"{packed}.{n}" for n in range(len(affines))]
        self.nodes.append(helper.make_node("Split", [packed], parts, axis=-1, num_outputs=len(parts)))
        return parts

    def linear(self, states: str, affine: Affine, *, exact: bool = False) -> str:
        if exact or self.precision == "float":
            product = self.node("MatMul", [states, affine.weight.T], domain="")
            return self.node("Add", [product, affine.bias], domain="")
        scale = np.maximum(np.abs(affine.weight).max(axis=1) / _PEAK, 1e-12).astype(np.float32)
        weight = np.rint(affine.weight.T / scale).astype(np.int8)
        zero = np.zeros(len(scale), np.int8)
        return self.node("DynamicQuantizeMatMul", [states, weight, scale, zero, affine.bias])

    def add_and_norm(self, states: str, residual: str, norm: Affine) -> str:
        # These two steps are several times faster than the runtime's fused SkipLayerNormalization.
        return self.norm(self.node("Add", [states, residual], domain=""), norm)

    def norm(self, states: str, norm: Affine) -> str:
        return self.node("LayerNormalization", [states, *norm], domain="", epsilon=self.checkpoint.epsilon)

    def serialise(self, inputs: dict[str, _Shape], outputs: dict[str, _Shape]) -> bytes:
        given, returned = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in side.items()]
            for side in (inputs, outputs)
        )
        model = helper.make_model(
            helper.make_graph(self.nodes, "encoder", given, returned, self.constants),
            opset_imports=[helper.make_opsetid("", 23), helper.make_opsetid(_FUSED, 1)],
            ir_version=11,
        )
        return bytes(model.SerializeToString())

    def node(
        self, op: str, inputs: Sequence[str | NDArray[Any]], domain: str = _FUSED, **attributes: Any
    ) -> str:
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        output = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, names, [output], domain=domain, **attributes))
        return output

    def constant(self, array: NDArray[Any]) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name
