"""Times eager PyTorch's steps of training. `page/training.mjs` has the same data and method."""

import math
from collections.abc import Callable

import torch
from pytorch_measure import hashed, time_repeated
from torch import Tensor
from torch.nn import functional

Params = dict[str, Tensor]
HEAD_SIZE = 64
WITNESS_STEPS = 4
SAMPLE_MS = 200


def mlp(p: Params, x: Tensor) -> Tensor:
    for layer in "12":
        x = functional.linear(x, p[f"w{layer}"], p[f"b{layer}"]).relu()
    return functional.linear(x, p["w3"], p["b3"])


def cnn(p: Params, x: Tensor) -> Tensor:
    for layer in "12":
        x = functional.max_pool2d(functional.conv2d(x, p[f"w{layer}"], p[f"b{layer}"], padding=1).relu(), 2)
    return functional.linear(functional.linear(x.flatten(1), p["w3"], p["b3"]).relu(), p["w4"], p["b4"])


def transformer(p: Params, tokens: Tensor) -> Tensor:
    def normed(x: Tensor, norm: str, weight: str) -> Tensor:
        return functional.linear(functional.layer_norm(x, x.shape[-1:], p[norm]), p[weight])

    x = functional.embedding(tokens, p["embedding"]) + p["position"]
    for n in range(sum(name.startswith("qkv") for name in p)):
        parts = normed(x, f"norm1.{n}", f"qkv.{n}").chunk(3, 2)
        q, k, v = (part.unflatten(2, (-1, HEAD_SIZE)).transpose(1, 2) for part in parts)
        seen = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + functional.linear(seen.transpose(1, 2).flatten(2), p[f"out.{n}"])
        hidden = functional.gelu(normed(x, f"norm2.{n}", f"up.{n}"), approximate="tanh")
        x = x + functional.linear(hidden, p[f"down.{n}"])
    return normed(x, "norm", "embedding").flatten(0, 1)


NETWORKS: dict[str, Callable[[Params, Tensor], Tensor]] = {"mlp": mlp, "cnn": cnn, "transformer": transformer}


def measure(network: str, input: list[int], params: dict[str, list[int]]) -> dict[str, list[float]]:
    is_text = network == "transformer"

    def labels(shape: list[int], seed: int) -> Tensor:
        return ((hashed(shape, seed).double() + 1) / 2 * (256 if is_text else 10)).long()

    p = {
        name: hashed(shape, seed + 2) / math.prod(shape[1:]) ** 0.5 for seed, (name, shape) in enumerate(params.items())
    }
    x, y = labels(input, 0) if is_text else hashed(input, 0), labels(input if is_text else input[:1], 1).flatten()
    optimizer = torch.optim.AdamW([tensor.requires_grad_() for tensor in p.values()])

    def steps(count: int) -> float:
        for _ in range(count):
            optimizer.zero_grad()
            loss = functional.cross_entropy(NETWORKS[network](p, x), y)
            loss.backward()
            optimizer.step()
        return loss.item()

    losses = torch.tensor([steps(1) for _ in range(WITNESS_STEPS)], dtype=torch.float64)
    samples = time_repeated(steps, calls=3, trials=4, samples=5, ms=SAMPLE_MS)
    return {"samples": samples, "witness": functional.normalize(losses[1:] - losses[0], dim=0).tolist()}
