"""The embedded model as a 4-bit GGUF file, converted from SmolLM2's own weights without PyTorch."""

import json
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches NumPy the bfloat16 that the weights are stored in)
import numpy as np
from rich.console import Console
from rich.progress import track
from safetensors import safe_open

from companion.errors import KithError
from companion.hub import ModelCache

_PUBLISHED = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def gguf_file(model: str, cache: ModelCache) -> Path:
    """`model` is a GGUF file, used as it is, or a SmolLM2 repository."""
    if model.lower().endswith(".gguf"):
        file = Path(model).expanduser()
        if not file.is_file():
            raise KithError(f"{file} does not exist. Set llm.embedded to a GGUF file or a SmolLM2 repository.")
        return file
    if "smollm2" not in model.lower():
        raise KithError(f"Only SmolLM2 can be converted, not {model}. Set llm.embedded to that model's GGUF file.")
    return cache.fetch(model, model, _PUBLISHED, _convert) / "model.gguf"


def _convert(published: Path, ready: Path) -> None:
    config = json.loads((published / "config.json").read_bytes())
    writer = gguf.GGUFWriter(ready / "model.gguf", "llama")
    _describe_shape(writer, config)
    _describe_tokenizer(writer, config, published)
    _add_tensors(writer, config, published / "model.safetensors")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _describe_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _describe_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], published: Path) -> None:
    tokenizer = json.loads((published / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(json.loads((published / "tokenizer_config.json").read_bytes())["chat_template"])


def _add_tensors(writer: gguf.GGUFWriter, config: dict[str, Any], file: Path) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with safe_open(file, framework="numpy") as weights:
        for name in track(weights.keys(), "Converting the language model", console=Console(stderr=True)):
            tensor = weights.get_tensor(name).astype(np.float32)
            if count := heads.get(name.split(".")[-2]):
                # llama.cpp rotates neighbouring pairs of a head, where the published weights rotate its two halves.
                tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
            kind = gguf.GGMLQuantizationType.Q4_0
            if tensor.ndim == 1:
                kind = gguf.GGMLQuantizationType.F32
            elif "embed_tokens" in name:
                kind = gguf.GGMLQuantizationType.Q8_0
            gguf_name = names.get_name(name, try_suffixes=[".weight"]) or name
            writer.add_tensor(gguf_name, gguf.quants.quantize(tensor, kind), raw_dtype=kind)
