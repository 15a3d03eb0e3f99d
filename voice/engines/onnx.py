from importlib.resources import files
from pathlib import Path

import onnxruntime

from companion.errors import KithError, first_line


def load_session(model: Path, *, gpu: bool = False) -> onnxruntime.InferenceSession:
    """One thread per run: the scheduler's workers supply the parallelism."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # The arena never gives memory back, and would keep the peak of the longest sentence.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    provider = "CUDAExecutionProvider" if gpu else "CPUExecutionProvider"
    if provider not in onnxruntime.get_available_providers():
        raise KithError('ONNX Runtime has no CUDA support here. Install onnxruntime-gpu, or set tts.device = "cpu".')
    try:
        return onnxruntime.InferenceSession(model, options, providers=[provider])
    except Exception as error:  # its errors share no base class
        raise KithError(f"Could not load {model} ({first_line(error)}). Replace the file.") from error


def bundled_with_pipecat(package: str, name: str) -> onnxruntime.InferenceSession:
    return load_session(Path(str(files(package) / name)))
