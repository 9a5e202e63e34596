"""Wavelets over a spectrum's points. In them a band's residual stays near the band, and noise stays even."""

from typing import NamedTuple, Self

import numpy as np


class Scales(NamedTuple):
    matrix: np.ndarray  # (points, wavelets), which keeps lengths
    sizes: np.ndarray  # (wavelets,): 2 points for the finest, then 4, 8 …
    places: np.ndarray  # (wavelets,): the point at the centre of each

    @classmethod
    def of(cls, points: int) -> Self:
        import pywt  # prediction does without

        parts = pywt.wavedec(np.eye(points), "db2", "zero")[::-1]
        sizes = np.concatenate([np.full(part.shape[1], 2 << level) for level, part in enumerate(parts)])
        matrix = np.hstack(parts)
        inside = np.square(matrix).sum(axis=0) > 0
        matrix, sizes = matrix[:, inside], sizes[inside]
        return cls(matrix, sizes, np.average(np.indices(matrix.shape)[0], axis=0, weights=matrix**2))

    def smoothed(self, variances: np.ndarray, reach: int = 1) -> np.ndarray:
        """Each of `variances`, (…, wavelets), as the mean of its scale within `reach` wavelets."""
        near = bell((self.places[:, None] - self.places) / (reach * self.sizes))
        near *= self.sizes[:, None] == self.sizes
        return variances @ (near / near.sum(axis=0))

    def finest(self) -> np.ndarray:
        """(2, stretches, wavelets): the weights of means over stretches of the two finest scales."""
        points = len(self.matrix)
        stretches = min(-(-points // 64), 8)
        inside = (self.places * stretches // points == np.arange(stretches)[:, None]) * np.array(
            [[self.sizes == 2], [self.sizes == 4]]
        )
        return inside / inside.sum(axis=2, keepdims=True)

    def windows(self) -> np.ndarray:
        """(wavelets, windows): overlapping stretches of each scale, with some of the scales beside it."""
        points, parts = len(self.matrix), []
        for size in np.unique(self.sizes):
            width = max(2 * size, 16)
            apart = (self.places[:, None] - np.arange(0, points + width, 2 * width)) / width
            parts.append(bell(apart) * (np.minimum(self.sizes / size, size / self.sizes) ** 2)[:, None])
        return np.hstack(parts)


def bell(x: np.ndarray) -> np.ndarray:
    return np.exp(-np.square(x) / 2)
