"""Trains the 2x upscaler and writes its weights as JSON, for export.ts. Needs PyTorch, NumPy and Pillow."""

import argparse
import json
import random
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pictures import find_fonts, make_pair

CHANNELS = 24
HIDDEN_LAYERS = 4
PATCH = 32
BATCH = 12


class Upscaler(nn.Module):
    """Takes and gives RGB from -1 to 1. The layers learn only what bilinear resizing leaves out."""

    def __init__(self) -> None:
        super().__init__()
        sizes = [3, *[CHANNELS] * HIDDEN_LAYERS, 3 * 4]
        self.convolutions = nn.ModuleList(nn.Conv2d(a, b, 3, padding=1) for a, b in zip(sizes, sizes[1:]))
        self.activations = nn.ModuleList(nn.PReLU(CHANNELS) for _ in range(HIDDEN_LAYERS))
        for parameter in self.convolutions[-1].parameters():
            nn.init.zeros_(parameter)

    def forward(self, small: Tensor) -> Tensor:
        features = small
        for convolution, activation in zip(self.convolutions, self.activations):
            features = activation(convolution(features))
        detail = functional.pixel_shuffle(self.convolutions[-1](features), 2)
        return detail + functional.interpolate(small, scale_factor=2, mode="bilinear")


class WhitenedAdam:
    """Adam in the eigenbasis of each gradient's covariance (the SOAP method).

    Neighbouring pixels are so alike that plain Adam needs many times the steps.
    """

    def __init__(self, parameter: Tensor) -> None:
        self.parameter = parameter
        rows, columns = len(parameter), parameter[0].numel()
        self.covariances = [torch.zeros(rows, rows), torch.zeros(columns, columns)]
        self.bases = [torch.eye(rows), torch.eye(columns)]
        self.momentum = torch.zeros(rows, columns)
        self.variance = torch.zeros(rows, columns)

    @torch.no_grad()
    def step(self, count: int, rate: float) -> None:
        gradient = self.parameter.grad.reshape(self.momentum.shape)
        self.covariances[0].lerp_(gradient @ gradient.T, 0.02)
        self.covariances[1].lerp_(gradient.T @ gradient, 0.02)
        if count < 10 or count % 40 == 0:
            self.bases = [torch.linalg.eigh(covariance.double())[1].float() for covariance in self.covariances]
        left, right = self.bases
        self.momentum.lerp_(gradient, 0.07)
        self.variance.lerp_((left.T @ gradient @ right) ** 2, max(0.02, 1 / count))
        direction = (left.T @ self.momentum @ right / (self.variance.sqrt() + 1e-12)).clamp(-1, 1)
        self.parameter -= rate * (left @ direction @ right.T).reshape(self.parameter.shape)


def make_batch(pairs: list[tuple[np.ndarray, np.ndarray]]) -> list[Tensor]:
    smalls, larges = [], []
    for small, large in random.choices(pairs, k=BATCH):
        y, x = np.random.randint(0, len(small) - PATCH + 1, 2)
        order = np.random.permutation(3)
        smalls.append(small[y : y + PATCH, x : x + PATCH, order])
        larges.append(large[2 * y : 2 * (y + PATCH), 2 * x : 2 * (x + PATCH), order])
    return [torch.from_numpy(np.stack(patches)).permute(0, 3, 1, 2) / 127.5 - 1 for patches in (smalls, larges)]


def train(model: Upscaler, pairs: list[tuple[np.ndarray, np.ndarray]], steps: int) -> None:
    optimizers = [WhitenedAdam(parameter) for parameter in model.parameters()]
    running_loss = 0.0
    for count in range(1, steps + 1):
        small, large = make_batch(pairs)
        result = model(small)
        # Results are clamped when they become pixels, so overshooting pure black or white is no error.
        is_free = (large.abs() == 1) & (result * large > 1)
        errors = torch.where(is_free, 0, result - large)
        # A root for each patch keeps the hard ones from drowning out the rest.
        loss = ((errors.square().mean((1, 2, 3)) + 1e-4) ** 0.25).mean()
        model.zero_grad()
        loss.backward()
        for optimizer in optimizers:
            optimizer.step(count, 4e-3 * min(count / 100, 1 - count / steps))
        running_loss += loss.item()
        if count % 500 == 0:
            print(f"step {count}: loss {running_loss / 500:.5f}", flush=True)
            running_loss = 0.0


def layers_of(model: Upscaler) -> list[dict[str, list[float]]]:
    layers = [{"weights": conv.weight.flatten().tolist(), "bias": conv.bias.tolist()} for conv in model.convolutions]
    for layer, activation in zip(layers, model.activations):
        layer["slopes"] = activation.weight.tolist()
    return layers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--fonts", type=Path, default=Path("/usr/share/fonts"))
    parser.add_argument("--pictures", type=int, default=900)
    parser.add_argument("--steps", type=int, default=12000)
    arguments = parser.parse_args()
    for seed in (random.seed, np.random.seed, torch.manual_seed):
        seed(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)

    fonts = find_fonts(arguments.fonts)
    pairs = [make_pair(fonts) for _ in range(arguments.pictures)]
    model = Upscaler().to(memory_format=torch.channels_last)
    train(model, pairs, arguments.steps)
    arguments.output.write_text(json.dumps(layers_of(model)))


if __name__ == "__main__":
    main()
