"""Times PyTorch on the table of shapes, in true f32: a line of JSON in, a line out.

`page/weft-shapes.mjs` has the same inputs, ops and method.
"""

import json
import math
import sys
from collections.abc import Callable
from typing import Any

import pytorch_training
import torch
from pytorch_measure import hashed, time_repeated
from torch import Tensor
from torch.nn import functional

SAMPLE_MS = 60
SAMPLES = 3
WITNESSES = 251

CALLS: dict[str, Callable[..., Tensor]] = {
    "conv1d": functional.conv1d,
    "conv2d": functional.conv2d,
    "conv3d": functional.conv3d,
    "convTranspose1d": functional.conv_transpose1d,
    "convTranspose2d": functional.conv_transpose2d,
    "maxPool2d": lambda x, kernelSize, **options: functional.max_pool2d(x, kernelSize, **options),
    "avgPool2d": lambda x, kernelSize: functional.avg_pool2d(x, kernelSize),
    "interpolate": lambda x, scaleFactor=None, alignCorners=None, **options: functional.interpolate(
        x, scale_factor=scaleFactor, align_corners=alignCorners, **options
    ),
    "linear": functional.linear,
    "matmul": torch.matmul,
    "gram": lambda x: x.T @ x,
    "attention": lambda q, k, v, causal=False: functional.scaled_dot_product_attention(q, k, v, is_causal=causal),
    "softmax": lambda x, axis=-1: x.softmax(axis),
    "logSoftmax": lambda x, axis=-1: x.log_softmax(axis),
    "layerNorm": lambda x, weight, bias: functional.layer_norm(x, weight.shape, weight, bias),
    "groupNorm": lambda x, weight, bias, groups: functional.group_norm(x, groups, weight, bias),
    "normalize": lambda x, axis=-1: functional.normalize(x, dim=axis),
    "sum": lambda x, axis: x.sum(axis),
    "mean": lambda x, axis: x.mean(axis),
    "var": lambda x, axis: x.var(axis),
    "max": lambda x, axis: x.amax(axis),
    "argmax": lambda x, axis=-1: x.argmax(axis),
    "cumsum": lambda x, axis=-1: x.cumsum(axis),
    "sort": lambda x: x.sort().values,
    "topK": lambda x, k: x.topk(k).values,
    "permute": lambda x, axes: x.permute(axes).contiguous(),
    "add": torch.add,
    "concat": lambda *parts, axis: torch.cat(parts, axis),
    "pad": lambda x, padding, mode: functional.pad(x, padding, mode),
    "roll": lambda x, shifts, axes: x.roll(shifts, axes),
    "flip": lambda x, axes: x.flip(axes),
    "rfft": lambda x: torch.view_as_real(torch.fft.rfft(x)),
    "randn": lambda shape: torch.randn(shape, device="cuda"),
    "scatterAdd": lambda x, indices, bins: x.new_zeros(bins).scatter_add_(0, indices, x),
}


def measure(op: str, inputs: list[list[int]], options: dict[str, Any]) -> dict[str, list[float]]:
    tensors = [hashed(shape, seed) for seed, shape in enumerate(inputs)]
    if "bins" in options:
        tensors.append(((hashed(inputs[0], 1) + 1) * (options["bins"] / 2)).long())

    def work(calls: int) -> Tensor:
        for _ in range(calls):
            result = CALLS[op](*tensors, **options)
        torch.cuda.synchronize()
        return result

    values = work(1).flatten()
    witness = functional.normalize(values[:: math.ceil(len(values) / WITNESSES) | 1].double(), dim=0)
    samples = time_repeated(work, calls=20, trials=2, samples=SAMPLES, ms=SAMPLE_MS)
    return {"samples": samples, "witness": witness.tolist()} if inputs else {"samples": samples}


if __name__ == "__main__":
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    for line in sys.stdin:
        size = json.loads(line)
        print(json.dumps((pytorch_training.measure if "network" in size else measure)(**size)), flush=True)
