"""A Piper voice cut in two, so that its vocoder can make a long sentence a block at a time.

The vocoder needs about 15 MB for each second that it makes at once, and ONNX Runtime keeps whatever it has needed.
"""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
from onnxruntime import InferenceSession

from companion.errors import KithError, first_line
from voice.engines.onnx import load_session

_FIRST_VOCODER_WEIGHT = "dec.conv_pre.weight"
# A frame is 256 samples. The context is as far as one frame's influence reaches, so the joins cannot be heard.
_BLOCK_FRAMES, _CONTEXT_FRAMES = 160, 14


class InBlocks:
    """Stands in for the voice's session."""

    def __init__(self, model: onnx.ModelProto, frames: str) -> None:
        self._frames = frames
        self._front, self._vocoder = _part(model, frames), _part(model, model.graph.output[0].name, after=frames)

    def run(self, _: None, inputs: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        frames, blocks = _output(self._front, inputs), []
        for own in np.array_split(np.arange(frames.shape[2]), -(-frames.shape[2] // _BLOCK_FRAMES)):
            before = min(own[0], _CONTEXT_FRAMES)
            block = frames[:, :, own[0] - before : own[-1] + 1 + _CONTEXT_FRAMES]
            by_frame = _output(self._vocoder, {**inputs, self._frames: block}).reshape(block.shape[2], -1)
            blocks.append(by_frame[before : before + len(own)])
        return [np.concatenate(blocks, axis=None)]


def load_voice(file: Path, gpu: bool) -> Any:
    """A voice that was exported in some other way runs whole."""
    try:
        model = onnx.load(file, "protobuf")
    except Exception as error:  # its errors share no base class
        raise KithError(f"Could not load {file} ({first_line(error)}). Replace the file.") from error
    frames = next((node.input[0] for node in model.graph.node if _FIRST_VOCODER_WEIGHT in node.input), None)
    has_subgraphs = any(each.HasField("g") for node in model.graph.node for each in node.attribute)
    return InBlocks(model, frames) if frames and not (gpu or has_subgraphs) else load_session(file, threads=2, gpu=gpu)


def _part(model: onnx.ModelProto, output: str, after: str | None = None) -> InferenceSession:
    """What it takes to get `output`, with `after` as a further input."""
    needed, nodes = {output}, []
    for node in reversed(model.graph.node):
        if needed.intersection(node.output) and after not in node.output:
            needed.update(node.input)
            nodes.append(node)
    inputs = [each for each in model.graph.input if each.name in needed] + ([_floats(after)] if after else [])
    weights = [each for each in model.graph.initializer if each.name in needed]
    graph = onnx.helper.make_graph(nodes[::-1], output, inputs, [_floats(output)], weights)
    part = onnx.helper.make_model(graph, ir_version=model.ir_version, opset_imports=model.opset_import)
    # By way of a file, because a session keeps the bytes that it was made from.
    with TemporaryDirectory() as folder:
        onnx.save(part, file := Path(folder, "voice.onnx"))
        return load_session(file, threads=2)


def _floats(name: str) -> onnx.ValueInfoProto:
    return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)


def _output(session: InferenceSession, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.asarray(session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})[0])
