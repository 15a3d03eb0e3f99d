from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np
import onnxruntime

from companion.errors import KithError, first_line


@cache
def _share_one_arena() -> None:
    """Otherwise each model keeps working memory of its own, as much as it has ever needed."""
    kind, memory = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, onnxruntime.OrtMemType.DEFAULT
    onnxruntime.create_and_register_allocator(onnxruntime.OrtMemoryInfo("Cpu", kind, 0, memory), None)


def _options(threads: int) -> onnxruntime.SessionOptions:
    _share_one_arena()
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # It would keep a plan for every length of input.
    options.enable_mem_pattern = False
    return options


def session_of(graph: bytes, weights: Mapping[str, np.ndarray], *, threads: int) -> onnxruntime.InferenceSession:
    """The weights come apart from the graph, because a session keeps the bytes that it was made from."""
    options, values = _options(threads), [onnxruntime.OrtValue.ortvalue_from_numpy(each) for each in weights.values()]
    options.add_external_initializers(list(weights), values)
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def load_session(model: Path, *, threads: int = 1, gpu: bool = False) -> onnxruntime.InferenceSession:
    provider = "CUDAExecutionProvider" if gpu else "CPUExecutionProvider"
    if provider not in onnxruntime.get_available_providers():
        raise KithError('ONNX Runtime has no CUDA support here. Install onnxruntime-gpu, or set tts.device = "cpu".')
    try:
        return onnxruntime.InferenceSession(model, _options(threads), providers=[provider])
    except Exception as error:  # its errors share no base class
        raise KithError(f"Could not load {model} ({first_line(error)}). Replace the file.") from error


def bundled_with_pipecat(package: str, name: str) -> onnxruntime.InferenceSession:
    return load_session(Path(str(files(package) / name)))


def run(session: onnxruntime.InferenceSession, inputs: Sequence[np.ndarray], shrink: bool = False) -> list[np.ndarray]:
    """`shrink`: afterwards, give back the working memory that earlier runs needed."""
    options = onnxruntime.RunOptions()
    if shrink:
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    names = (each.name for each in session.get_inputs())
    return list(session.run(None, dict(zip(names, inputs, strict=True)), options))
