"""Trains a small convolutional network on made-up images."""
# mypy: disable-error-code=import-not-found
import time

import torch
from torch import nn

torch.manual_seed(1)
images = torch.randint(256, (2048, 3, 64, 64), dtype=torch.uint8)
labels = torch.randint(10, (2048,))
layers = [nn.Conv2d(3, 128, 3), nn.ReLU(), nn.Conv2d(128, 128, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
model = nn.Sequential(*layers, nn.Linear(128, 10)).cuda()
optimiser = torch.optim.SGD(model.parameters(), lr=0.01)


def load(first: int) -> tuple[torch.Tensor, torch.Tensor]:
    batch = images[first : first + 256] / 255
    batch = batch + 0.05 * torch.randn_like(batch)
    return batch.cuda(), labels[first : first + 256].cuda()


def step(number: int) -> torch.Tensor:
    batch, truth = load(number % 8 * 256)
    loss = nn.functional.cross_entropy(model(batch), truth)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    return loss


def train(steps: int) -> None:
    start = time.perf_counter()
    losses = [step(number).detach() for number in range(steps)]
    print(f"loss {losses[-1].item():.3f} after {time.perf_counter() - start:.2f} s")


step(0)  # loads cuDNN's kernels
train(100)
