import json

import numpy as np
import pytest
from sklearn import metrics

from ssae_jax.pipeline.predict import Prediction
from ssae_jax.study.metrics import calibration_error, score

CLASSES = ("a", "b", "c")


def prediction(labels, nearest):
    return Prediction(np.array(labels, object), np.array(nearest), np.eye(3)[nearest], *[None] * 7)


@pytest.mark.parametrize("seed", range(5))
def test_scores_agree_with_scikit_learn(seed):
    truth, nearest = np.random.default_rng(seed).choice(3, (2, 60), p=(0.6, 0.3, 0.1))
    names = np.array(CLASSES, object)
    scores = score(CLASSES, names[truth], prediction(names[nearest], nearest))
    for name in ("f1", "precision", "recall"):
        measure = getattr(metrics, f"{name}_score")
        assert scores[name] == pytest.approx(measure(truth, nearest, average="weighted"))
        assert scores["classes"]["b"][name] == pytest.approx(measure(truth, nearest, average=None)[1])
    assert scores["confusion"][0][1] == np.sum((truth == 0) & (nearest == 1))


def test_each_kind_of_row_is_scored_by_its_own_right_answer():
    rows = [  # the truth, the answer, the dose
        ("a", "a", "10"),
        (" A", "none", "2"),
        ("b", "unknown", "2"),
        ("b", "a", "10"),
        ("none", "none", "0"),
        ("None", "unknown", "0"),
        ("x", "unknown", "1"),
        ("x", "a", "1"),
        ("x", "none", "1"),
        ("b+a", "a+b", "1"),
        ("a+c", "a", "1"),
        ("", "a", "1"),
    ]
    truth, answers, doses = np.array(rows, object).T
    scores = json.loads(json.dumps(score(CLASSES, truth, prediction(answers, [0] * 12), {"amount": doses})))
    rates = (
        "accuracy",
        "named",
        "misnamed",
        "missed",
        "share_unknown",
        "false_alarm_rate",
        "mixtures_flagged",
    )
    assert [scores[key] for key in rates] == [0.5, 0.25, 0.25, 0.25, 0.25, 0.5, 0.5]
    assert (scores["mixtures_named"], scores["mixtures_unknown"]) == (0.5, 0)
    assert scores["unseen_flagged"] == pytest.approx(1 / 3)
    assert list(scores["by"]["amount"].items()) == [
        ("2", {"rows": 2, "recall": 0.5, "named": 0}),
        ("10", {"rows": 2, "recall": 0.5, "named": 0.5}),
    ]


def test_calibration_error_by_hand():
    confidence, right = np.array([0.95, 0.95, 0.55, 0.55]), np.array([True, False, True, True])
    assert calibration_error(confidence, right) == pytest.approx((0.45 + 0.45) / 2)
