"""networks.py CASE [SECONDS]: PyTorch on one CPU."""

import torch
from torch import nn

from numeric import later, run

torch.set_num_threads(1)
torch.manual_seed(3)


def training(model, loss, optimizer=torch.optim.SGD, rate=0.01):
    steps = optimizer(model.parameters(), lr=rate)

    def step():
        steps.zero_grad()
        error = loss(model)
        error.backward()
        steps.step()
        return error
    return step


def perceptron(hole=False, **options):
    inputs, targets = torch.randn(256, 128), torch.randn(256, 1)
    if hole:
        inputs[17, 5] = float("nan")
    model = nn.Sequential(nn.Linear(128, 256), nn.ReLU(), nn.Linear(256, 256), nn.Tanh(),
                          nn.Linear(256, 1))
    return training(model, lambda net: (net(inputs) - targets).square().mean(), **options)


def encoder():
    return nn.TransformerEncoder(nn.TransformerEncoderLayer(96, 4, 384, 0, batch_first=True), 2)


def causal(**options):
    mask = nn.Transformer.generate_square_subsequent_mask(96)
    return training(encoder(), lambda net: (net(torch.randn(8, 96, 96), mask) - 1).square().mean(),
                    **options)


def scoring(empty_rows):
    """A row that is all padding gets NaN from softmax."""
    model, batch = encoder(), torch.randn(16, 96, 96)
    padding = torch.arange(96) >= torch.randint(48, 96, (16, 1))
    padding[:empty_rows] = True
    return lambda: model(batch, src_key_padding_mask=padding).square().mean()


def convolutions():
    model = nn.Sequential(nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2),
                          nn.Conv2d(16, 32, 3), nn.Flatten(), nn.Linear(32 * 13 * 13, 10))
    images, labels = torch.randn(32, 3, 32, 32), torch.randint(10, (32,))
    return training(model, lambda net: nn.functional.cross_entropy(net(images), labels))


run({
    "causal": causal,
    "causal-diverged": lambda: causal(rate=1e12),
    "convolutions": convolutions,
    "perceptron-hole": lambda: perceptron(hole=True, optimizer=torch.optim.Adam),
    "scoring": lambda: scoring(0),
    "scoring-empty-row": lambda: scoring(1),
    "scoring-empty-row-later": lambda: later(scoring(0), scoring(1)),
})
