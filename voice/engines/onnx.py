from functools import cache
from importlib.resources import files
from pathlib import Path

import onnxruntime

from companion.errors import KithError, first_line


@cache
def _share_one_arena() -> None:
    """Otherwise each model keeps working memory of its own, as much as it has ever needed."""
    kind, memory = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, onnxruntime.OrtMemType.DEFAULT
    onnxruntime.create_and_register_allocator(onnxruntime.OrtMemoryInfo("Cpu", kind, 0, memory), None)


def load_session(model: Path, *, threads: int = 1, gpu: bool = False) -> onnxruntime.InferenceSession:
    _share_one_arena()
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # It would keep a plan for every length of input.
    options.enable_mem_pattern = False
    provider = "CUDAExecutionProvider" if gpu else "CPUExecutionProvider"
    if provider not in onnxruntime.get_available_providers():
        raise KithError('ONNX Runtime has no CUDA support here. Install onnxruntime-gpu, or set tts.device = "cpu".')
    try:
        return onnxruntime.InferenceSession(model, options, providers=[provider])
    except Exception as error:  # its errors share no base class
        raise KithError(f"Could not load {model} ({first_line(error)}). Replace the file.") from error


def bundled_with_pipecat(package: str, name: str) -> onnxruntime.InferenceSession:
    return load_session(Path(str(files(package) / name)))
