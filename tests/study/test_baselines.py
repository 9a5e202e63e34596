import numpy as np
from sklearn.naive_bayes import GaussianNB
from threadpoolctl import threadpool_info, threadpool_limits

from ssae_jax.study.baselines import Baseline, baseline_problem


def test_a_search_leaves_the_blas_threads_as_they_were():
    def build(seed):
        threadpool_limits(1, "blas")  # as KNN leaves them when two of its fits overlap
        return GaussianNB()

    inputs, rows = np.random.default_rng(0).normal(size=(30, 4)), np.arange(30)
    problem = baseline_problem(Baseline(build, {}), inputs, rows % 2, rows % 3, seed=0)
    before = threadpool_info()
    assert np.isfinite(problem.losses([{}])).all()
    assert threadpool_info() == before
