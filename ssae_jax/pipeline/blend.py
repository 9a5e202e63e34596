"""The networks' logits and those of a linear model on each view of a row, weighed by held-out rows."""

from typing import Self

import numpy as np
from flax import struct
from scipy.special import softmax

from ssae_jax.maths import Array
from ssae_jax.model.linear import cross_fitted, principal_components
from ssae_jax.steps import counted

NETWORKS = "networks"  # beside the views' names
PRIOR = 4.0  # how many rows' evidence the even blend counts for
SLIP = 0.01  # added to a label's probability, so that no wrong label decides alone


class Blend(struct.PyTreeNode):
    """z = w · z(networks) + Σᵥ wᵥ (xᵥ Wᵥ + bᵥ), over the views v. Each dict is keyed by their names."""

    slopes: dict[str, Array]  # (features, classes)
    intercepts: dict[str, Array]  # (classes,)
    weights: dict[str, Array]  # with those of `NETWORKS`, they sum to one
    accuracies: dict[str, Array]  # of each on the held-out rows, for the report; NaN if there were none

    @classmethod
    def fit(
        cls, views: dict[str, np.ndarray], targets: np.ndarray, fold: np.ndarray, networks: np.ndarray
    ) -> tuple[Self, np.ndarray]:
        """The blend, and the rows' held-out logits by it. `networks` are theirs.

        `targets` and `fold` are those of `cross_fitted`.
        """
        slopes, intercepts, logits = {}, {}, {NETWORKS: networks}
        for name, features in counted(views.items(), "Fitting: linear model", len(views)):
            reduced = principal_components(features)
            model, logits[name] = cross_fitted(reduced(features), targets, fold)
            slopes[name], intercepts[name] = model.after(reduced)
        opinions, held = np.stack(list(logits.values()), axis=-1), fold >= 0
        weights = best_weights(opinions[held], targets[held])
        right = np.take_along_axis(targets[held], opinions[held].argmax(axis=1), axis=1).sum(axis=0)
        accuracies = right / (targets[held].sum() or np.nan)
        named = (dict(zip(logits, numbers, strict=True)) for numbers in (weights, accuracies))
        return cls(slopes, intercepts, *named), opinions @ weights

    def __call__(self, views: dict[str, Array], networks: Array) -> Array:
        linear = (self.weights[v] * (views[v] @ self.slopes[v] + self.intercepts[v]) for v in self.slopes)
        return sum(linear, self.weights[NETWORKS] * networks)


def best_weights(opinions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The likeliest weights for held-out `opinions`, (rows, classes, models), with the networks' first.

    Under a gamma prior, few or easy rows leave half to the networks and share half among the others. To pick
    one model outright does worse on such rows, since the pick is mostly chance.
    """
    from scipy.optimize import minimize  # slow to import, and prediction does without

    others = opinions.shape[-1] - 1
    even = np.array([others, *[1] * others]) / (2 * others)

    def loss(logs: np.ndarray) -> float:
        likelihood = np.vdot(targets, np.log(SLIP + softmax(opinions @ np.exp(logs), axis=1)))
        return PRIOR * (np.exp(logs).sum() - even @ logs) - likelihood

    return softmax(minimize(loss, np.log(even), method="L-BFGS-B", bounds=[(-12, 3)] * len(even)).x)
