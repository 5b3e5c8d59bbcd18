"""Computes NaNs in a library until it is ended. The line that calls it is marked with the case."""

import sys

import numpy as np


def product():
    good, bad = np.ones((200, 200)), np.full((500, 500), np.inf) * 0
    while True:
        good @ good
        bad @ bad  # product


def lower_half():
    """Of two threads, only the pool's gets the rows that have NaNs."""
    left, right = np.ones((1200, 400)), np.ones((400, 1200))
    left[700:] = np.inf * np.zeros(1)
    while True:
        right.T @ left.T  # lower_half


def solver():
    import scipy.linalg
    matrix = np.full((500, 500), np.inf) * 0
    while True:
        scipy.linalg.solve_triangular(matrix, matrix, check_finite=False)  # solver


def training():
    import torch

    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.frozen = torch.nn.Linear(768, 768).requires_grad_(False)
            self.head = torch.nn.Linear(768, 1)

        def forward(self, batch):
            hidden = self.frozen(batch)  # training
            return self.head(hidden)

    model, batch = Model(), torch.zeros(256, 768) / 0
    optimizer = torch.optim.SGD(model.head.parameters(), lr=0.1)
    while True:
        optimizer.zero_grad()
        model(batch).sum().backward()
        optimizer.step()


np.seterr(all="ignore")
globals()[sys.argv[1]]()
