"""Whisper's two networks as ONNX graphs, in which attention also reaches keys and values that the caller brings.

Keys have the shape (heads, head size, frames), and values (heads, frames, head size). A `bias` is added to the
attention scores, so it can hide a frame, or make one count for several.
"""

from collections.abc import Sequence
from itertools import count, islice, takewhile
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper
from onnxruntime import InferenceSession

from voice.engines.onnx import session_of
from voice.engines.whisper_weights import Weights

HEAD_SIZE = 64
_OPSETS = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]


def encoder(weights: Weights) -> InferenceSession:
    """Takes a spectrogram, its positions, a bias, and each layer's keys and values of the frames after it.

    Gives the keys and values that each layer of the decoder listens to, and then those of its own layers.
    """
    net = _Builder(weights)
    x, positions, bias = net.input(), net.input(), net.input()
    for name, stride in (("encoder/conv1", 1), ("encoder/conv2", 2)):
        x = net.op("Gelu", net.op("Conv", x, *net.floats(name, "weight", "bias"), pads=[1, 1], strides=[stride]))
    x = net.op("Add", net.op("Transpose", net.op("Squeeze", x, np.array([0]))), positions)
    own: list[str] = []
    for layer in layers(weights, "encoder"):
        x, *keys_and_values = net.self_attention(x, f"{layer}/self_attention", [net.input(), net.input()], bias)
        x = net.feed_forward(x, f"{layer}/ffn")
        own += keys_and_values
    x = net.norm(x, "encoder/layer_norm")
    sound: list[str] = []
    for layer in layers(weights, "decoder"):
        keys, values = net.split(net.linear(x, f"{layer}/attention/linear_1"), 2)
        sound += [net.keys(keys), net.heads(values)]
    return net.session([*sound, *own])


def decoder(weights: Weights) -> InferenceSession:
    """Takes embedded tokens, the rows to predict from, a bias over tokens and one over sound, each layer's keys and
    values of earlier tokens, and then each layer's of the sound.

    Gives the logits, and each layer's keys and values of all tokens so far.
    """
    net, names = _Builder(weights), layers(weights, "decoder")
    x, rows, token_bias, sound_bias = net.input(), net.input(TensorProto.INT64), net.input(), net.input()
    earlier, sound = ([[net.input(), net.input()] for _ in names] for _ in range(2))
    so_far: list[str] = []
    for layer, tokens, (keys, values) in zip(names, earlier, sound, strict=True):
        x, *keys_and_values = net.self_attention(x, f"{layer}/self_attention", tokens, token_bias)
        queries = net.linear(net.norm(x, f"{layer}/attention/layer_norm"), f"{layer}/attention/linear_0")
        x = net.op("Add", x, net.linear(net.attend(queries, keys, values, sound_bias), f"{layer}/attention/linear_2"))
        x = net.feed_forward(x, f"{layer}/ffn")
        so_far += keys_and_values
    logits = net.linear(net.norm(net.op("Gather", x, rows), "decoder/layer_norm"), "decoder/projection")
    return net.session([logits, *so_far])


def layers(weights: Weights, side: str) -> list[str]:
    names = (f"{side}/layer_{index}" for index in count())
    return list(takewhile(lambda layer: f"{layer}/ffn/linear_0/weight" in weights, names))


class _Builder:
    """Its methods take and return the names of tensors. Activations have the shape (frames, width)."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._names = (f"t{number}" for number in count())
        self._nodes: list[NodeProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._constants: list[TensorProto] = []
        self._matrices: dict[str, np.ndarray] = {}

    def session(self, outputs: Sequence[str]) -> InferenceSession:
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self._nodes, "whisper", self._inputs, results, self._constants)
        model = helper.make_model(graph, ir_version=10, opset_imports=_OPSETS)
        return session_of(model.SerializeToString(), self._matrices, threads=2)

    def input(self, kind: int = TensorProto.FLOAT) -> str:
        self._inputs.append(helper.make_tensor_value_info(next(self._names), kind, None))
        return self._inputs[-1].name

    def op(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._nodes.append(helper.make_node(kind, names, [output := next(self._names)], **attributes))
        return output

    def split(self, x: str, parts: int) -> list[str]:
        outputs = list(islice(self._names, parts))
        self._nodes.append(helper.make_node("Split", [x], outputs, axis=1, num_outputs=parts))
        return outputs

    def floats(self, name: str, *parts: str) -> list[np.ndarray]:
        return [self._weights.floats(f"{name}/{part}") for part in parts]

    def norm(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, *self.floats(name, "gamma", "beta"))

    def linear(self, x: str, name: str) -> str:
        matrix, steps = self._weights.in_8_bits(f"{name}/weight")
        # Unsigned, since the products of signed weights overflow on processors without VNNI.
        unsigned, zero = matrix.T.view(np.uint8) ^ 128, np.array(128, np.uint8)
        # The operator rounds all rows to one scale, which a single large row would make coarse.
        peaks = self.op("ReduceMax", self.op("Abs", x), np.array([1]))
        y = self.op("DynamicQuantizeMatMul", self.op("Div", x, peaks), unsigned, steps, zero, domain="com.microsoft")
        y = self.op("Mul", y, peaks)
        return self.op("Add", y, *self.floats(name, "bias")) if f"{name}/bias" in self._weights else y

    def heads(self, x: str, order: Sequence[int] = (1, 0, 2)) -> str:
        return self.op("Transpose", self.op("Reshape", x, np.array([0, -1, HEAD_SIZE])), perm=order)

    def keys(self, x: str) -> str:
        return self.heads(x, (1, 2, 0))

    def attend(self, queries: str, keys: str, values: str, bias: str) -> str:
        scores = self.op("MatMul", self.heads(self.op("Mul", queries, np.array(HEAD_SIZE**-0.5, np.float32))), keys)
        mixed = self.op("MatMul", self.op("Softmax", self.op("Add", scores, bias)), values)
        return self.op("Flatten", self.op("Transpose", mixed, perm=[1, 0, 2]))

    def self_attention(self, x: str, name: str, brought: Sequence[str], bias: str) -> tuple[str, str, str]:
        """Also returns the keys and the values: those that were brought, and then those of `x`."""
        queries, keys, values = self.split(self.linear(self.norm(x, f"{name}/layer_norm"), f"{name}/linear_0"), 3)
        keys = self.op("Concat", brought[0], self.keys(keys), axis=2)
        values = self.op("Concat", brought[1], self.heads(values), axis=1)
        return (
            self.op("Add", x, self.linear(self.attend(queries, keys, values, bias), f"{name}/linear_1")),
            keys,
            values,
        )

    def feed_forward(self, x: str, name: str) -> str:
        hidden = self.op("Gelu", self.linear(self.norm(x, f"{name}/layer_norm"), f"{name}/linear_0"))
        return self.op("Add", x, self.linear(hidden, f"{name}/linear_1"))

    def _constant(self, array: np.ndarray) -> str:
        name, kind = next(self._names), helper.np_dtype_to_tensor_dtype(array.dtype)
        if array.ndim < 2:
            self._constants.append(numpy_helper.from_array(array, name))
        else:
            outside = TensorProto(name=name, data_type=kind, dims=array.shape, data_location=TensorProto.EXTERNAL)
            outside.external_data.add(key="location", value=name)
            self._constants.append(outside)
            self._matrices[name] = np.ascontiguousarray(array)
        return name
