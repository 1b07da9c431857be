"""PyTorch's exports of common networks, with random weights and onnxruntime's results. Usage: exports.py FOLDER"""

import sys
import warnings
from pathlib import Path

import numpy as np
import torch
import torchvision
import transformers
from cases import Cases
from torch import Tensor, nn

cases = Cases(Path(sys.argv[1]))
LAYERS, KV_HEADS, HEAD_SIZE = 6, 2, 64


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(80, 256, num_layers=2, bidirectional=True, batch_first=True)
        self.gru = nn.GRU(512, 128, batch_first=True)
        self.head = nn.Linear(128, 30)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.gru(self.lstm(x)[0])[0]).log_softmax(-1)


class Detector(nn.Module):
    """A backbone with a feature pyramid, a head of boxes, suppression, and features of the boxes that are left."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(*list(torchvision.models.resnet18().children())[:-3])
        self.head = nn.Sequential(
            nn.Upsample(scale_factor=2), nn.Conv2d(256, 64, 3, padding=1), nn.SiLU(), nn.Conv2d(64, 5, 1)
        )

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = self.body(x)
        raw = self.head(features)[0]
        rows, columns = torch.meshgrid(torch.arange(raw.shape[1]), torch.arange(raw.shape[2]), indexing="ij")
        centres = (torch.stack([columns, rows]) + raw[:2].sigmoid()).flatten(1).T * 8
        reach = raw[2:4].sigmoid().flatten(1).T * 64
        scores, best = raw[4].flatten().sigmoid().topk(100)
        boxes = torch.cat([centres - reach, centres + reach], 1)[best]
        kept = torchvision.ops.nms(boxes, scores, 0.5)
        return boxes[kept], scores[kept], torchvision.ops.roi_align(features, [boxes[kept]], 3, 1 / 16, 2)


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        sizes = {"hidden_size": 512, "intermediate_size": 1536, "num_attention_heads": 8, "vocab_size": 8000}
        config = transformers.LlamaConfig(num_hidden_layers=LAYERS, num_key_value_heads=KV_HEADS, **sizes)
        self.model = transformers.LlamaForCausalLM(config)

    def forward(self, ids: Tensor, mask: Tensor, past: list[Tensor]) -> list[Tensor]:
        cache = transformers.DynamicCache()
        for layer in range(LAYERS):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = self.model(ids, attention_mask=mask, past_key_values=cache).logits
        return [logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))]


def settled(model: nn.Module) -> nn.Module:
    """With statistics that keep a batch norm's values in a usual range, and no layer that starts as zeros."""
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
        if isinstance(module, nn.Linear):
            module.reset_parameters()
    with torch.no_grad():
        model.train()(torch.randn(2, 3, 224, 224))
    return model


def export(name: str, model: nn.Module, example: tuple, runs: dict[str, list[Tensor]], **options: object) -> None:
    path = cases.folder / f"{name}.onnx"
    program = torch.onnx.export(model.eval(), example, path, verbose=False, **options)
    names = [value.name for value in program.model.graph.inputs] if program else options["input_names"]
    for label, inputs in runs.items():
        cases.add(label, path, {key: np.array(value) for key, value in zip(names, inputs, strict=True)}, error=1e-4)


def step(tokens: int, past: int) -> list[Tensor]:
    caches = [torch.randn(1, KV_HEADS, past, HEAD_SIZE) for _ in range(2 * LAYERS)]
    return [torch.randint(0, 8000, (1, tokens)), torch.ones(1, past + tokens, dtype=torch.int64), *caches]


warnings.simplefilter("ignore")
torch.manual_seed(0)
cases.folder.mkdir(parents=True, exist_ok=True)
picture, sounds = torch.randn(1, 3, 224, 224), torch.randn(1, 50, 80)
# The older exporter writes opset 17, and the newer one its weights in a file beside the model.
older = {"dynamo": False, "opset_version": 17, "input_names": ["x"]}
export("resnet", settled(torchvision.models.resnet50()), (picture,), {"ResNet-50": [picture]}, **older)
export("mobilenet", settled(torchvision.models.mobilenet_v3_large()), (picture,), {"MobileNetV3": [picture]})
vit = torchvision.models.VisionTransformer(224, 16, num_layers=12, num_heads=6, hidden_dim=384, mlp_dim=1536)
export("vit", settled(vit), (picture,), {"ViT-S": [picture]})
export("detector", settled(Detector()), (picture,), {"Detector": [picture]}, **older)
export("recurrent", Recurrent(), (sounds[:, :9],), {"LSTM and GRU": [sounds]}, dynamic_axes={"x": {1: "time"}}, **older)
free, example = torch.export.Dim.DYNAMIC, step(3, 5)
runs = {"Decoder, prompt": step(32, 0), "Decoder, step": step(1, 100)}
shapes = ({1: free}, {1: free}, [{2: free}] * 2 * LAYERS)
export("decoder", Decoder(), (*example[:2], example[2:]), runs, dynamic_shapes=shapes)
cases.save()
