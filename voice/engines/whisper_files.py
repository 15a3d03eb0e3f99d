"""Whisper in CTranslate2's format, converted from OpenAI's own weights without PyTorch."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from huggingface_hub import list_repo_files
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from companion.errors import KithError
from companion.hub import ModelCache

_COPIED = ("tokenizer.json", "preprocessor_config.json")
_PUBLISHED = ("config.json", "generation_config.json", "model.safetensors", *_COPIED)


def whisper_folder(model: str, cache: ModelCache) -> Path:
    """`model` is an `openai/whisper-*` repository, or a CTranslate2 folder or repository that is used as it is."""
    local = Path(model).expanduser()
    if (local / "model.bin").is_file():
        return local
    if local.is_absolute() or local.exists():
        raise KithError(f"{local} holds no model.bin. Set stt.model to a CTranslate2 Whisper folder or a repository.")
    if model.startswith("openai/"):
        return cache.fetch(model, model, _PUBLISHED, _convert)
    return cache.find(model) or cache.fetch(model, model, _ready_files(model))


def _ready_files(repository: str) -> list[str]:
    try:
        return [file for file in list_repo_files(repository) if file.endswith((".bin", ".json", ".txt"))]
    except Exception as error:
        raise KithError(f"Could not find {repository} on the model hub. Check stt.model and the network.") from error


def _convert(published: Path, ready: Path) -> None:
    config = json.loads((published / "config.json").read_bytes())
    generation = json.loads((published / "generation_config.json").read_bytes())
    weights = _Weights(published / "model.safetensors")
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    _fill_encoder(spec.encoder, weights)
    _fill_decoder(spec.decoder, weights)
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())

    ids = Tokenizer.from_file(str(published / "tokenizer.json")).get_vocab()
    timestamps = [f"<|{step * 0.02:.2f}|>" for step in range(config["vocab_size"] - len(ids))]
    spec.register_vocabulary(sorted(ids, key=ids.__getitem__) + timestamps)
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(ready))
    for name in _COPIED:
        shutil.copy(published / name, ready)


class _Weights:
    def __init__(self, file: Path) -> None:
        self._tensors = load_file(file)

    def __getitem__(self, name: str) -> Any:
        return self._tensors[f"model.{name}"].astype(np.float32)

    def norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self[f"{name}.weight"], self[f"{name}.bias"]

    def linear(self, spec: Any, *names: str) -> None:
        """Several names are fused into one matrix. Whisper's key projections have no bias."""
        matrices = [self[f"{name}.weight"] for name in names]
        biases = [
            np.zeros(len(matrix), np.float32) if name.endswith("k_proj") else self[f"{name}.bias"]
            for name, matrix in zip(names, matrices, strict=True)
        ]
        spec.weight, spec.bias = np.concatenate(matrices), np.concatenate(biases)


def _fill_stack(spec: Any, weights: _Weights, side: str) -> None:
    spec.position_encodings.encodings = weights[f"{side}.embed_positions.weight"]
    weights.norm(spec.layer_norm, f"{side}.layer_norm")
    for index, layer in enumerate(spec.layer):
        at = f"{side}.layers.{index}"
        weights.norm(layer.self_attention.layer_norm, f"{at}.self_attn_layer_norm")
        weights.linear(layer.self_attention.linear[0], *(f"{at}.self_attn.{part}_proj" for part in "qkv"))
        weights.linear(layer.self_attention.linear[1], f"{at}.self_attn.out_proj")
        weights.norm(layer.ffn.layer_norm, f"{at}.final_layer_norm")
        weights.linear(layer.ffn.linear_0, f"{at}.fc1")
        weights.linear(layer.ffn.linear_1, f"{at}.fc2")


def _fill_encoder(spec: Any, weights: _Weights) -> None:
    _fill_stack(spec, weights, "encoder")
    weights.linear(spec.conv1, "encoder.conv1")
    weights.linear(spec.conv2, "encoder.conv2")


def _fill_decoder(spec: Any, weights: _Weights) -> None:
    _fill_stack(spec, weights, "decoder")
    spec.embeddings.weight = spec.projection.weight = weights["decoder.embed_tokens.weight"]
    for index, layer in enumerate(spec.layer):
        at = f"decoder.layers.{index}.encoder_attn"
        weights.norm(layer.attention.layer_norm, f"{at}_layer_norm")
        weights.linear(layer.attention.linear[0], f"{at}.q_proj")
        weights.linear(layer.attention.linear[1], f"{at}.k_proj", f"{at}.v_proj")
        weights.linear(layer.attention.linear[2], f"{at}.out_proj")
