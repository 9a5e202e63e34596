"""The classical models of the comparison, and the spaces in which their settings are searched."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, NamedTuple, Self

import numpy as np
from optuna.distributions import FloatDistribution, IntDistribution
from scipy.signal import savgol_filter
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, scale
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from ssae_jax.model.devices import cores
from ssae_jax.study.search import Problem, Settings, Space

FLOOR = 1e-7  # of a probability, so that one confident error costs much but not everything


class Baseline(NamedTuple):
    build: Callable[..., Any]  # (seed, **settings) → a classifier with `fit` and `predict_proba`
    space: Space
    published: bool = True  # the paper's, with its inputs and its folds; otherwise raw spectra, grouped


class Svm:
    """An RBF SVM with Platt's probabilities. Its kernel is computed once, for all of Platt's folds."""

    def __init__(self, seed: int, cost: float, gamma: float) -> None:
        folds = KFold(3, shuffle=True, random_state=seed)
        self.model = CalibratedClassifierCV(SVC(C=cost, kernel="precomputed"), cv=folds, ensemble=False)
        self.gamma = gamma

    def fit(self, inputs: np.ndarray, labels: np.ndarray) -> Self:
        self.kernel = partial(rbf_kernel, Y=inputs, gamma=self.gamma)
        self.model.fit(self.kernel(inputs), labels)
        return self

    def predict_proba(self, inputs: np.ndarray) -> np.ndarray:
        return self.model.predict_proba(self.kernel(inputs))


class PlsDa:
    """Partial least squares onto one-hot classes, after SNV. Its outputs, clipped, serve as probabilities."""

    def __init__(self, seed: int, components: int) -> None:
        self.components = components

    def fit(self, inputs: np.ndarray, labels: np.ndarray) -> Self:
        self.model = PLSRegression(min(self.components, *inputs.shape), scale=False)
        self.model.fit(scale(inputs, axis=1), np.eye(labels.max() + 1)[labels])
        return self

    def predict_proba(self, inputs: np.ndarray) -> np.ndarray:
        outputs = np.maximum(self.model.predict(scale(inputs, axis=1)), FLOOR)
        return outputs / outputs.sum(axis=1, keepdims=True)


def logistic(seed: int, log_cost: int, half_window: int) -> Any:
    """A Savitzky–Golay derivative, SNV, and logistic regression."""

    def prepare(spectra: np.ndarray) -> np.ndarray:
        window = min(2 * half_window + 1, spectra.shape[1])
        return scale(savgol_filter(spectra, window, polyorder=2, deriv=1), axis=1)

    return make_pipeline(FunctionTransformer(prepare), LogisticRegression(alpha=0.1**log_cost, max_iter=1000))


def forest(seed: int, **settings: int) -> RandomForestClassifier:
    return RandomForestClassifier(random_state=seed, **settings)


BASELINES = {
    "GNB": Baseline(lambda seed: GaussianNB(), {}),
    "KNN": Baseline(
        lambda seed, neighbours: KNeighborsClassifier(neighbours), {"neighbours": IntDistribution(1, 30)}
    ),
    "SVM": Baseline(
        Svm, {"cost": FloatDistribution(1e-2, 1e3, log=True), "gamma": FloatDistribution(1e-4, 1, log=True)}
    ),
    "RF": Baseline(
        forest,
        {
            "n_estimators": IntDistribution(20, 150),
            "max_depth": IntDistribution(4, 32),
            "min_samples_leaf": IntDistribution(1, 10),
        },
    ),
    "PLS-DA": Baseline(PlsDa, {"components": IntDistribution(2, 30)}, published=False),
    "Logistic": Baseline(
        logistic, {"log_cost": IntDistribution(-3, 2), "half_window": IntDistribution(2, 10)}, published=False
    ),
}


def baseline_problem(
    baseline: Baseline, inputs: np.ndarray, labels: np.ndarray, fold: np.ndarray, seed: int
) -> Problem:
    """The search for `baseline`'s settings, by mean cross-entropy on the held-out folds."""

    @cache
    def fold_loss(number: int, **settings: Any) -> float:
        held = fold == number
        try:
            model = baseline.build(seed, **settings).fit(inputs[~held], labels[~held])
            probabilities = model.predict_proba(inputs[held])[np.arange(held.sum()), labels[held]]
        except ValueError:  # such as more neighbours than rows
            return np.inf
        return -np.log(np.maximum(probabilities, FLOOR)).mean()

    def losses(trials: Sequence[Settings]) -> list[float]:
        # KNN sets and restores the process's BLAS threads. Fits that overlap would leave them at one.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(cores()) as pool:
            fits = [[pool.submit(fold_loss, k, **trial) for k in range(fold.max() + 1)] for trial in trials]
            return [np.mean([fit.result() for fit in folds], dtype=float) for folds in fits]

    return Problem(baseline.space, losses, together=2)
