"""The unmixer's algebra, beside NumPy and SciPy."""

import jax
import numpy as np
import pytest
from scipy.optimize import nnls

from ssae_jax.maths import unit_length
from ssae_jax.spectra.unmixing import stepwise
from ssae_jax.spectra.unmixing.decoder import Component, Decoder
from ssae_jax.spectra.unmixing.scales import Scales


@jax.jit
def selected(columns, row, threshold):
    products = stepwise.bordered(columns @ columns.T, columns @ row, row @ row)
    return stepwise.stepwise(products, lambda t, _: t / threshold)


def problem(seed):
    rng = np.random.default_rng(seed)
    columns = unit_length(rng.normal(0.3, 1, (8, 40)))
    return columns, (rng.uniform(5, 30, 8) * (rng.random(8) < 0.5)) @ columns + rng.normal(size=40)


def squares_left(columns, row):
    return np.sum(np.square(row - np.linalg.lstsq(columns.T, row)[0] @ columns))


@pytest.mark.parametrize("seed", range(10))
def test_with_no_threshold_it_is_non_negative_least_squares(seed):
    columns, row = problem(seed)
    products, (expected, left) = selected(columns, row, 1e-4), nnls(columns.T, row)
    np.testing.assert_allclose(stepwise.coefficients(products), expected, atol=2e-3)
    assert products[-1, -1] == pytest.approx(left**2, rel=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_errors_and_swaps_are_those_of_a_refit(seed):
    columns, row = problem(seed)
    products = selected(columns, row, 3.0)
    kept, t = np.asarray(stepwise.chosen(products)), np.asarray(stepwise.t_values(products))
    assert (t[kept] >= 3).all() and (t[~kept] <= 3).all()
    errors = np.sqrt(np.diag(np.linalg.inv(columns[kept] @ columns[kept].T)))
    np.testing.assert_allclose(stepwise.standard_errors(products)[kept], errors, rtol=1e-4)
    gone = np.flatnonzero(kept)[0]
    rest = [k for k in np.flatnonzero(kept) if k != gone]
    for other in np.flatnonzero(~kept):
        helps = np.linalg.lstsq(columns[[*rest, other]].T, row)[0][-1] > 0
        lost = squares_left(columns[[*rest, other] if helps else rest], row) - squares_left(
            columns[kept], row
        )
        assert stepwise.swap_costs(products)[gone, other] == pytest.approx(lost, rel=1e-3, abs=1e-2)


def test_the_fit_is_generalised_least_squares():
    rng, doses = np.random.default_rng(0), np.array([30.0, 20, 40])
    signatures, strays = unit_length(rng.normal(size=(3, 50))), rng.normal(0, 0.02, (3, 4, 50))
    gases = [Component.of(*own, np.eye(50), 4, 0.3) for own in zip(signatures, strays, strict=True)]
    decoder = jax.device_put(Decoder.of(gases, np.eye(50), 12))
    row = doses @ (signatures + strays[:, 0]) + rng.normal(size=50)
    products, parts = decoder.fit(decoder.directions @ row, np.float32(doses), 1.0, lambda t, _: t)

    precision = np.linalg.inv(np.eye(50) + np.einsum("k,kjp,kjq->pq", doses**2, strays, strays))
    covariance = np.linalg.inv(signatures @ precision @ signatures.T)
    expected = covariance @ signatures @ precision @ row
    np.testing.assert_allclose(parts[:3], expected, rtol=1e-3)
    np.testing.assert_allclose(stepwise.standard_errors(products), np.sqrt(np.diag(covariance)), rtol=2e-3)
    np.testing.assert_allclose(
        row - parts @ decoder.directions, precision @ (row - expected @ signatures), atol=0.02
    )


@pytest.mark.parametrize("points", [16, 17, 65, 327])
def test_the_wavelets_keep_lengths(points):
    scales = Scales.of(points)
    np.testing.assert_allclose(scales.matrix @ scales.matrix.T, np.eye(points), atol=1e-12)
    np.testing.assert_allclose(scales.finest().sum(axis=2), 1)
