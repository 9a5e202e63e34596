from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ssae_jax import config as configs
from ssae_jax.data.read import Options, read
from ssae_jax.data.recordings.response import features
from ssae_jax.data.samples import Layout
from ssae_jax.data.write import to_table
from ssae_jax.errors import InputError
from ssae_jax.pipeline.fit import fit_samples
from ssae_jax.pipeline.predict import predict

PULSE = np.r_[np.zeros(20), np.linspace(0, 1, 30), np.ones(20), np.linspace(1, 0, 30)]
KINDS = ("baseline", "level", "final", "peak_response")
EARLIER = ("response", "relative", *(f"{way}_{r}" for way in ("rise", "fall") for r in (0.001, 0.01, 0.1)))


def recording(height):
    columns = {"time": np.arange(100) / 2, "MQ2": 200 + height * PULSE, "VOC": 50 - 10 * PULSE}
    return pd.DataFrame(columns | {"Temperature": 20 + PULSE, "rel_humidity": 40.0})


@pytest.fixture
def folder(tmp_path):
    for name, height in (("nut/a.csv", 100), ("nut/b.csv", 50), ("tea/a.csv", -20)):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        recording(height).to_csv(tmp_path / name, index=False)
    return tmp_path


@pytest.mark.parametrize(
    "series, expected",
    [
        ([10, 10, 10, 20, 40, 40, 30, 20, 20, 20], [10, 22, 20, 4]),
        ([10, 10, 10, 8, 5, 5, 6, 8, 9, 9], [10, 8, 9, 0.5]),
        ([7, 7, 7, 7, 900, 7, 7, np.nan, 7, 7], [7, 7, 7, 1]),
        ([0, 0, 0, 0, 0, 4, 4, 4, 4, 4], [0, 2, 4, 1]),
        ([np.nan] * 10, [0, 0, 0, 1]),
    ],
    ids=["rises", "falls", "spike and gap", "zero baseline", "dead"],
)
def test_features_of_a_channel(series, expected):
    found = features(np.array(series, float))
    assert [found[kind] for kind in KINDS] == pytest.approx(expected)


@pytest.mark.parametrize("channels", [("MQ2", "VOC"), ()], ids=["from recordings", "from their table"])
def test_an_earlier_model_gets_the_features_that_it_was_trained_on(tmp_path, channels):
    recording(80).assign(VOC=65535).to_csv(tmp_path / "a.csv", index=False)
    names = tuple(f"{channel}_{kind}" for channel in ("MQ2", "VOC") for kind in EARLIER)
    layout = Layout(names, channels=channels, moments=100)
    trends = [
        pd.Series(np.r_[0, np.diff(PULSE)]).ewm(alpha=a, adjust=False).mean() for a in (0.001, 0.01, 0.1)
    ]
    expected = [80, 0.4, *(80 * trend.max() for trend in trends), *(80 * trend.min() for trend in trends)]
    sample = read(tmp_path / "a.csv", Options(recordings=not channels), layout)
    np.testing.assert_allclose(sample.values, [expected + [0] * 8], atol=1e-12)
    assert sample.metadata.empty


def test_a_model_reads_a_table_of_its_features(folder):
    trained = read(folder, Options(recordings=True))
    to_table(trained).to_csv(folder / "table.csv", index=False)
    np.testing.assert_allclose(read(folder / "table.csv", layout=trained.layout).values, trained.values)


@pytest.mark.slow
def test_measured_nuts_are_named_at_least_as_well_as_by_their_changes_alone(data_folder):
    folder = data_folder / "recordings"
    layout = read(folder / "train", Options(recordings=True)).layout
    earlier = replace(layout, names=tuple(f"{each}_{kind}" for each in layout.channels for kind in EARLIER))

    def right(layout):
        train, test = (read(folder / part, layout=layout) for part in ("train", "test"))
        model = fit_samples(configs.load("enose"), train)
        return np.sum(np.array(model.classes)[predict(model, test.values).nearest] == test.labels)

    assert right(layout) >= max(7, right(earlier))


def test_a_file_is_one_sample_without_its_clock_or_the_weather(folder):
    samples = read(folder, Options(recordings=True))
    assert samples.layout.channels == ("MQ2", "VOC") and list(samples.labels) == ["nut", "nut", "tea"]
    assert samples.layout.names == tuple(f"{channel}_{kind}" for channel in ("MQ2", "VOC") for kind in KINDS)
    expected = [[200, 200 + h / 2, 200 + h * 2 / 29, 1 + h / 200] for h in (100, 50, -20)]
    np.testing.assert_allclose(samples.values[:, :4], expected)
    assert len(read(folder, Options(recordings=True, ambient=True)).layout.channels) == 4


def test_a_channel_can_be_ignored(folder):
    assert read(folder, Options(recordings=True, ignore=("voc",))).layout.channels == ("MQ2",)
    with pytest.raises(InputError, match="no column 'vox'"):
        read(folder, Options(recordings=True, ignore=("vox",)))


def test_the_recipe_reads_a_reordered_file_with_overflows_and_a_torn_line(folder):
    trained = read(folder, Options(recordings=True))
    table = recording(100).iloc[:, ::-1]
    table.loc[5:12, "MQ2"] = 4294967295
    header, rest = table.to_csv(index=False).split("\n", 1)
    (folder / "new.csv").write_text(f"{header}\n9000,1,,,\n{rest}")
    np.testing.assert_allclose(read(folder / "new.csv", layout=trained.layout).values, trained.values[:1])
    table.drop(columns="VOC").to_csv(folder / "new.csv", index=False)
    with pytest.raises(InputError, match="new.csv: lacks 1 of the 2 channels"):
        read(folder / "new.csv", layout=trained.layout)


def test_recordings_are_not_read_as_samples(folder):
    with pytest.raises(InputError, match="--recordings"):
        read(folder)


def test_a_folder_of_feature_tables_is_not_taken_for_recordings(folder):
    rng = np.random.default_rng(0)
    for path in folder.glob("*/*"):
        pd.DataFrame(rng.random((50, 2)), columns=["a", "b"]).to_csv(path, index=False)
    assert read(folder).values.shape == (150, 2)
