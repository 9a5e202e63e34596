"""A narrow network inside a wider one, so that trials of many sizes share a few compiled programs.

The added units have no weights in or out. They pass nothing on and get no gradient, so they stay so.
"""

from dataclasses import replace

import jax
import numpy as np

from ssae_jax.model.network import SSAE, Weights, weight_shapes

BUCKETS = 6  # hidden widths that a search compiles
SILENT = -1e4  # the bias that holds a sigmoid unit at zero


def bucket(network: SSAE, hidden: tuple[int, int], latent: int, head: int) -> SSAE:
    """The narrowest of the networks that stand for a range of `hidden` widths in which `network` fits."""
    widths = np.ceil(np.linspace(*hidden, BUCKETS + 1)[1:])
    return replace(network, hidden=int(widths[widths >= network.hidden][0]), latent=latent, head=head)


def widened(weights: Weights, wide: SSAE, columns: int) -> Weights:
    """`weights` for the network `wide`, which then computes the same logits and reconstruction."""

    def pad(path: tuple, narrow: np.ndarray, shape: jax.ShapeDtypeStruct) -> np.ndarray:
        silenced = wide.latent_activation == "sigmoid" and [key.key for key in path[-2:]] == [
            "latent",
            "bias",
        ]
        padded = np.full(shape.shape, SILENT * silenced, np.float32)
        padded[tuple(map(slice, narrow.shape))] = narrow
        return padded

    return jax.tree.map_with_path(pad, weights, weight_shapes(wide, columns))
