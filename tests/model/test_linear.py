import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from ssae_jax.model.linear import COST, cross_fitted, principal_components


@pytest.mark.parametrize("seed", range(3))
def test_each_fit_is_scikit_learns_on_the_rows_that_it_saw(seed):
    rng = np.random.default_rng(seed)
    labels, fold, weights = rng.integers(3, size=150), rng.integers(-1, 3, 150), rng.uniform(0.5, 2, 150)
    features = 0.1 * (rng.normal(size=(3, 4))[labels] + rng.normal(size=(150, 4)))
    whole, held = cross_fitted(features, np.eye(3)[labels] * weights[:, None], fold)

    def expected(rows):
        model = LogisticRegression(alpha=1 / COST, tol=1e-8, max_iter=1000)
        return model.fit(features[rows], labels[rows], weights[rows]).predict_proba(features)

    np.testing.assert_allclose(softmax(whole(features), axis=1), expected(fold > -2), atol=0.03)
    np.testing.assert_allclose(softmax(held, axis=1)[fold == 1], expected(fold != 1)[fold == 1], atol=0.03)


def test_the_components_of_few_rows_keep_the_distances_of_their_z_scores():
    features = np.random.default_rng(0).normal(5, np.geomspace(0.5, 3, 200), (20, 200))
    scores = (features - features.mean(axis=0)) / features.std(axis=0) / np.sqrt(200)
    found = principal_components(features)(features)
    np.testing.assert_allclose(found @ found.T, scores @ scores.T, atol=0.01)
