"""How well whitened spectra fit one class, or none."""

from typing import NamedTuple, Self

import numpy as np
from flax import struct

from ssae_jax.maths import Array, namespace, unit_length
from ssae_jax.spectra.whitening import Whitening

WAYS = 4  # in which a class's shape may vary without counting as a residual
ROWS = 150  # of a class, from which they are learnt


class Match(NamedTuple):
    """For each row. Sizes are in units of the noise; the others are squares of such sizes."""

    scores: Array  # (rows, classes): the matched filters
    energy: Array  # of anything that looks like a band
    residual: Array  # (rows, classes): the energy that a class leaves unexplained
    gain: Array  # what a second signature would explain beyond the best one


class Matcher(struct.PyTreeNode):
    signatures: np.ndarray  # (classes, points)
    focus: np.ndarray  # (points,)
    variations: np.ndarray  # (classes, ways, points): how a class's shape varies, in focus; of length one
    variances: np.ndarray  # (classes, ways): as a share of its energy

    @classmethod
    def fit(cls, whitening: Whitening, white: np.ndarray, labels: np.ndarray) -> Self:
        """`white` are upright whitened rows."""
        shapes = unit_length(whitening.signatures * whitening.focus)
        variations, variances = np.zeros((len(shapes), WAYS, white.shape[1])), np.zeros((len(shapes), WAYS))
        for label, shape in enumerate(shapes):
            own = white[labels == label]
            own = unit_length(own[:: -(-len(own) // ROWS)] * whitening.focus)
            _, sizes, directions = np.linalg.svd(own - np.outer(own @ shape, shape), full_matrices=False)
            variations[label, : len(sizes)] = directions[:WAYS]
            variances[label, : len(sizes)] = sizes[:WAYS] ** 2 / len(own)
        return cls(whitening.signatures, whitening.focus, variations, variances.astype(np.float32))

    @property
    def shapes(self) -> Array:
        return unit_length(self.signatures * self.focus)

    @property
    def filters(self) -> Array:
        """Every direction along which a row is measured, so that one product measures them all."""
        xp = namespace(self.signatures)
        focused = xp.concatenate([self.shapes, self.variations.reshape(-1, len(self.focus))]) * self.focus
        return xp.concatenate([self.signatures, focused]).T.astype(np.float32)

    def __call__(self, white: Array) -> Match:
        """For a whitened row w, focus f, and a class's shape u with variations vⱼ of variance λⱼ:

        energy = ‖f w‖²,  e = max(u · f w, 0)²,  residual = energy − e − Σⱼ (vⱼ · f w)² e λⱼ / (1 + e λⱼ)
        """
        xp = namespace(white)
        classes, rows = len(self.signatures), np.arange(len(white))
        scores, along, across = xp.split(white @ self.filters, [classes, 2 * classes], axis=1)
        energy, explained = xp.square(white) @ self.focus**2, xp.square(along.clip(0))
        expected = explained[:, :, None] * self.variances
        forgiven = xp.sum(xp.square(across).reshape(expected.shape) * (expected / (1 + expected)), axis=2)

        overlap = self.signatures @ self.signatures.T
        first = scores.argmax(axis=1)
        for _ in range(2):  # the best partner of the best class, then the best partner of that
            together = explained_by_two(scores[rows, first, None], scores, overlap[first])
            first = together.argmax(axis=1)
        gain = together[rows, first] - xp.square(scores.max(axis=1))
        residual = xp.maximum(energy[:, None] - explained - forgiven, 1e-9)
        return Match(scores, energy, residual, gain.clip(0))


def explained_by_two(first: Array, second: Array, overlap: Array) -> Array:
    """The energy that two unit vectors explain with positive doses, from a row's scores on each; else 0.

    That is a² + (b − ρ a)² / (1 − ρ²), for scores a and b and the vectors' overlap ρ.
    """
    xp = namespace(first)
    beyond = second - overlap * first
    positive = (beyond > 0) & (first > overlap * second) & (overlap < 1 - 1e-6)
    return xp.where(positive, first**2 + beyond**2 / xp.maximum(1 - overlap**2, 1e-6), 0)
