"""Makes the inputs of the accuracy check: SmolLM2-135M as five GGUF files, and their logits by transformers.

Needs torch, transformers, accelerate and gguf, and llama.cpp's llama-quantize on the PATH.
"""

import argparse
import json
import subprocess
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import gguf
import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file
from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM

ROOT = Path(__file__).resolve().parents[2]
REPO = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHECKPOINT = ROOT / ".cache/models" / REPO
OUT = ROOT / ".cache/accuracy"
# Prose and code. The texts must differ in their first token, so that none finds another in the KV cache.
TEXTS = ["LICENSE", "docs/models.md", "js/llm/text/subwords.ts", "bench/models/prepare.py"]
SETTINGS = {
    "context_length": "max_position_embeddings",
    "embedding_length": "hidden_size",
    "feed_forward_length": "intermediate_size",
    "block_count": "num_hidden_layers",
    "attention.head_count": "num_attention_heads",
    "attention.head_count_kv": "num_key_value_heads",
    "vocab_size": "vocab_size",
}


def read(name: str) -> dict:
    return json.loads((CHECKPOINT / name).read_text())


def add_tokenizer(writer: gguf.GGUFWriter, config: dict) -> None:
    tokenizer = read("tokenizer.json")
    by_id = {index: token for token, index in tokenizer["model"]["vocab"].items()}
    control = {token["id"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[index] for index in range(len(by_id))])
    writer.add_token_types([3 if index in control else 1 for index in range(len(by_id))])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(read("tokenizer_config.json")["chat_template"])


def write_f16(path: Path) -> None:
    config, writer = read("config.json"), gguf.GGUFWriter(path, "llama")
    head = config["hidden_size"] // config["num_attention_heads"]
    for key, source in SETTINGS.items():
        writer.add_uint32(f"llama.{key}", config[source])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_rope_dimension_count(head)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    add_tokenizer(writer, config)

    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    # GGUF's llama pairs adjacent values for RoPE, so each head's two halves are interleaved.
    interleaved = torch.arange(head).view(2, -1).T.flatten()
    for name, weight in load_file(CHECKPOINT / "model.safetensors").items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weight = weight.unflatten(0, (-1, head))[:, interleaved].flatten(0, 1)
        stored = weight.float() if weight.dim() == 1 else weight.half()
        writer.add_tensor(names.get_name(name.removesuffix(".weight")) + ".weight", stored.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_reference(kind: str, texts: list[list[int]]) -> None:
    if kind != "F16":
        subprocess.run(
            ["llama-quantize", OUT / "F16.gguf", OUT / f"{kind}.gguf", kind], check=True, capture_output=True
        )
    torch.set_num_threads(3)
    model = AutoModelForCausalLM.from_pretrained(OUT, gguf_file=f"{kind}.gguf", dtype=torch.float32, device_map="cpu")
    with torch.no_grad():
        for index, ids in enumerate(texts):
            model(torch.tensor([ids])).logits.numpy().tofile(OUT / f"{kind}-{index}.f32")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("types", nargs="*", default=["F16", "Q8_0", "Q4_0", "Q4_K_M", "IQ4_XS"])
    parser.add_argument("--tokens", type=int, default=272, help="how many to take of each text")
    options = parser.parse_args()
    if not (CHECKPOINT / "model.safetensors").exists():
        snapshot_download(REPO, local_dir=CHECKPOINT, allow_patterns=["*.json", "model.safetensors"])
    OUT.mkdir(parents=True, exist_ok=True)
    write_f16(OUT / "F16.gguf")
    tokenizer = Tokenizer.from_file(str(CHECKPOINT / "tokenizer.json"))
    texts = [tokenizer.encode((ROOT / name).read_text()).ids[: options.tokens] for name in TEXTS]
    with ProcessPoolExecutor(mp_context=torch.multiprocessing.get_context("spawn")) as pool:
        list(pool.map(write_reference, options.types, [texts] * len(options.types)))
    (OUT / "inputs.json").write_text(json.dumps({"types": options.types, "texts": texts}))


if __name__ == "__main__":
    main()
