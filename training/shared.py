"""What the training scripts share."""

from pathlib import Path

import torch

ASKING = ("recall", "advice", "recap")


def read(name):
    return [line.split("\t") for line in Path(__file__).with_name(name).read_text("utf-8").splitlines()]


def descend(loss, parameters, count, size, epochs, rate):
    """Lower `loss` of batches of the numbers below `count`, at a rate that soon peaks and then falls."""
    optimiser, steps = torch.optim.Adam(parameters, rate, fused=True), count // size
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, epochs * steps, pct_start=0.1, anneal_strategy="linear"
    )
    for _ in range(epochs):
        for batch in torch.randperm(count)[: steps * size].view(steps, size):
            optimiser.zero_grad()
            loss(batch).backward()
            optimiser.step()
            schedule.step()
