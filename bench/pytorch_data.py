"""The values that `hashedValues` of `page/measure.mjs` gives."""

import math

import torch
from torch import Tensor

WORD = 0xFFFFFFFF


def hashed(shape: list[int], seed: int) -> Tensor:
    bits = (torch.arange(math.prod(shape), device="cuda") + 1_000_003 * (seed + 1)) * 0x2C1B3C6D & WORD
    bits = (bits ^ bits >> 15) * 0x297A2D39 & WORD
    return (((bits ^ bits >> 15) >> 8).float() / 2**23 - 1).reshape(shape)
