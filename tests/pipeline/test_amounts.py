"""Amounts from a simulated sensor array, before and after drift."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from ssae_jax import SSAEClassifier
from ssae_jax.data.sensor_array import simulate_batches
from ssae_jax.data.write import to_table
from ssae_jax.errors import InputError
from ssae_jax.pipeline import gauge
from ssae_jax.side.front import Readings

QUICK = {"train.members": 1, "train.epochs": 15}
FIRST, _, LATER, *_ = (to_table(batch).astype({"amount": float}) for batch in simulate_batches())


def features(table):
    return table.drop(columns=["gas", "amount"]).select_dtypes("number")


def errors(answers, table):
    """For the rows that are named rightly: the relative error, and whether two sigma cover it."""
    right = table[answers.label == table.gas]
    amount, sigma = (
        np.array([answers.at[row, f"{kind}_{gas}"] for row, gas in right.gas.items()], float)
        for kind in ("amount", "sigma")
    )
    return np.abs(amount / right.amount - 1), np.abs(amount - right.amount) <= 2 * sigma


@pytest.fixture(scope="module")
def nose():
    return SSAEClassifier("enose", QUICK).fit(features(FIRST[::2]), FIRST.gas[::2], amounts=FIRST.amount[::2])


def test_the_regression_is_scikit_learns_ridge(monkeypatch):
    rng = np.random.default_rng(0)
    x, rows = rng.normal(size=(200, 5)), np.arange(200)
    amounts = np.exp(x @ [0.5, 0.2, 0, 0, -0.1] + 3 + rng.normal(0, 0.05, 200))
    monkeypatch.setattr(gauge, "RIDGES", [0.01])
    fitted = gauge.Gauge.fit(Readings(x[:, None]), gauge.Standards(x, 0 * rows, rows, amounts), 2, 0)
    found, sigma = fitted(Readings(np.vstack([x, 30 * np.eye(5)[2]])[:, None]))
    peer = Ridge(0.01 * 200 * x.var(axis=0).mean()).fit(x, np.log(amounts))
    np.testing.assert_allclose(found[:200, 0], np.exp(peer.predict(x)), rtol=1e-6)
    shares = sigma[:, 0] / found[:, 0]
    assert np.median(shares) == pytest.approx(0.05, rel=0.2) and shares[-1] > 2 * np.median(shares)
    assert np.isnan(found[:, 1]).all()


def test_held_out_rows_are_measured_within_their_uncertainty(nose):
    error, covered = errors(nose.identify(features(FIRST[1::2])), FIRST[1::2])
    assert np.median(error) < 0.1 and 0.85 < covered.mean() < 1


def test_drift_takes_the_amounts_away_and_labels_with_amounts_restore_them(nose):
    blind = nose.calibrate(features(LATER))
    assert blind.identify(features(LATER)).filter(like="amount_").isna().all(axis=None)
    assert blind.summary_.unmeasured == list(nose.classes_)

    asked = LATER.iloc[nose.suggest(features(LATER), 10)]
    told = nose.calibrate(features(LATER), asked.gas.to_dict(), amounts=asked.amount.to_dict())
    error, covered = errors(told.identify(features(LATER)), LATER)
    assert not told.summary_.unmeasured and np.median(error) < 0.2 and covered.mean() > 0.85


def test_a_gain_that_looks_like_a_dose_is_mended_by_one_amount(nose):
    rows = FIRST[1::2].reset_index(drop=True)
    assert nose.calibrate(features(rows)).model_.params.gauge is nose.model_.params.gauge
    halved, asked = rows.assign(amount=rows.amount / 2), rows.groupby("gas").head(2)
    told = nose.calibrate(features(rows), asked.gas.to_dict(), amounts=(asked.amount / 2).to_dict())
    assert np.median(errors(told.identify(features(rows)), halved)[0]) < 0.2


def test_the_commands_ask_for_amounts_and_explain_a_row(ssae, nose):
    nose.save("jan")
    LATER.to_csv("june.csv", index=False)
    assert not ssae("suggest", "--model=jan", "--data=june.csv", "--out=picks.csv").error
    picks = pd.read_csv("picks.csv")
    assert picks.amount.isna().all()
    flags = "calibrate", "--model=jan", "--data=june.csv", "--labels=picks.csv", "--workdir=jun"
    picks.assign(label=picks.gas, amount="some").to_csv("picks.csv", index=False)
    assert "has the amount 'some'" in ssae(*flags).error
    picks.assign(label=picks.gas, amount=picks.input_amount).to_csv("picks.csv", index=False)
    assert not ssae(*flags).error
    said = ssae("explain", "--model=jun", "--data=june.csv", f"--row={picks.row[0]}").out
    assert said.startswith(f"This sample holds {picks.gas[0]} (") and "±" in said
    assert "beside the likeliest classes" in Path("explain.html").read_text()


def test_what_cannot_be_measured_is_refused_or_left_empty(caplog):
    rows, model = FIRST[::4], SSAEClassifier("enose", QUICK)
    with pytest.raises(InputError, match="no row of a gas has an amount"):
        model.fit(features(rows), rows.gas, amounts=0 * rows.amount)
    with pytest.raises(InputError, match="measures no amounts"):
        SSAEClassifier("enose_paper", QUICK | {"train.epochs": 1}).fit(
            features(rows), rows.gas, amounts=rows.amount
        )
    model.fit(features(rows), rows.gas, amounts=rows.amount.where(rows.gas != "ammonia", 50))
    assert (
        model.identify(features(rows)).amount_ammonia.isna().all() and "No amounts for ammonia" in caplog.text
    )
