"""What held-out rows say of the network's confidence: how to temper it, and how much of it a name needs."""

import numpy as np
from scipy.special import log_softmax, softmax

TEMPERATURES = np.geomspace(1, 30, 50)  # never below 1: easy held-out rows are no reason to be bolder


def best_temperature(logits: np.ndarray, targets: np.ndarray) -> float:
    """The T that maximises Σ y · log softmax(z / T), for held-out `logits` z.

    A row y of `targets` is the classes' probabilities times the row's weight.
    """
    likelihoods = [np.vdot(log_softmax(logits / t, axis=1), targets) for t in TEMPERATURES]
    return float(TEMPERATURES[np.argmax(likelihoods)])


def least_confidence(probabilities: np.ndarray, targets: np.ndarray, rate: float) -> float:
    """The lowest confidence from which at most a share `rate` of held-out answers is wrong.

    This is selective prediction. The result is zero if that holds for all of them, and infinite if for none.
    """
    probabilities, targets = probabilities[targets.any(axis=1)], targets[targets.any(axis=1)]
    weights = targets.sum(axis=1)
    misses = weights - targets[np.arange(len(targets)), probabilities.argmax(axis=1)]
    if misses.sum() <= rate * weights.sum():
        return 0.0
    levels, places = np.unique(-probabilities.max(axis=1), return_inverse=True)  # the surest first
    named, wrong = (np.bincount(places, own).cumsum() for own in (weights, misses))
    return float(np.min(-levels[wrong <= rate * named], initial=np.inf))


def caution(logits: np.ndarray, targets: np.ndarray, rate: float, coolest: float = 1) -> tuple[float, float]:
    """The temperature, and the `least_confidence` at it."""
    temperature = max(best_temperature(logits, targets), coolest)
    return temperature, least_confidence(softmax(logits / temperature, axis=1), targets, rate)
