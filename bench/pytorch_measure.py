"""The values and the timing of `page/measure.mjs`."""

import math
import time
from collections.abc import Callable

import torch
from torch import Tensor

WORD = 0xFFFFFFFF


def hashed(shape: list[int], seed: int) -> Tensor:
    bits = (torch.arange(math.prod(shape), device="cuda") + 1_000_003 * (seed + 1)) * 0x2C1B3C6D & WORD
    bits = (bits ^ bits >> 15) * 0x297A2D39 & WORD
    return (((bits ^ bits >> 15) >> 8).float() / 2**23 - 1).reshape(shape)


def time_repeated(work: Callable[[int], object], *, calls: int, trials: int, samples: int, ms: float) -> list[float]:
    times = []
    for _ in range(trials + samples):
        start = time.perf_counter()
        work(calls)
        times.append((time.perf_counter() - start) * 1000 / calls)
        if len(times) <= trials:
            calls = math.ceil(ms / times[-1])
    return times[trials:]
