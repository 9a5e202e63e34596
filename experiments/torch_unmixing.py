"""Non-negative least squares for many spectra at once in PyTorch, for `race.py`."""

import numpy as np
import torch
from torch_ssae import DEVICE

STEPS = 100  # of accelerated projected gradient descent


def named(gases, values):
    """(rows, gases): those with over six standard errors, in a fit beside a cubic baseline."""
    baselines = np.linalg.qr(np.vander(np.linspace(-1, 1, gases.shape[1]), 4))[0]
    design, rows = (torch.as_tensor(own, device=DEVICE) for own in (gases, values))
    flat = torch.as_tensor(np.eye(len(baselines)) - baselines @ baselines.T, device=DEVICE)
    design, rows = design @ flat, rows @ flat
    gram, scores = design @ design.T, rows @ design.T
    rate = 1 / torch.linalg.eigvalsh(gram)[-1]
    amounts = ahead = torch.zeros_like(scores)
    for step in range(STEPS):
        last, amounts = amounts, (ahead + rate * (scores - ahead @ gram)).clamp(min=0)
        ahead = amounts + step / (step + 3) * (amounts - last)
    errors = (rows - amounts @ design).std(dim=1, keepdim=True) * gram.inverse().diag().sqrt()
    return (amounts > 6 * errors).cpu().numpy()
