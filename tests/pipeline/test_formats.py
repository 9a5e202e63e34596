"""Model folders that a release saved keep their answers. All were trained on simulated data."""

import json
import shutil
import sys
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

from ssae_jax import config as configs
from ssae_jax.data.layouts.quality import Saturation
from ssae_jax.data.read import read
from ssae_jax.data.write import to_table
from ssae_jax.drift.calibrate import calibrate
from ssae_jax.errors import InputError
from ssae_jax.pipeline.apply import apply
from ssae_jax.pipeline.fit import fit_samples
from ssae_jax.pipeline.folder.store import digest, load, write_model
from ssae_jax.pipeline.predict import predict
from ssae_jax.study.networks import study_name

HERE = Path(__file__).parent
DATA = {
    "ftir": "spectra.csv",
    "ftir_paper": "spectra.csv",
    "ftir_filtered": "percent.csv",  # binned and differentiated; mixed, mirrored and saturated rows
    "enose": "array.csv",
    "enose_paper": "array.csv",
    "enose_dead": "dead.csv",  # knows clean air, and was calibrated to a dead sensor
}


@pytest.mark.parametrize("name", DATA)
def test_a_model_of_format_1_gives_the_answers_that_it_gave(ssae, name):
    folder = HERE / "format-1"
    done = ssae("predict", f"--model={folder / name}", f"--data={folder / DATA[name]}", "--out=answers.csv")
    assert not done.error
    found, saved = (
        pd.read_csv(path, usecols=lambda c: c != "source") for path in ("answers.csv", folder / f"{name}.csv")
    )
    assert (found.reason.notna() == (found.label == "unknown")).all()
    more_right = (saved.label == "unknown") & (found.label == found.get("gas"))
    saved.loc[more_right, "label"] = found.label
    pd.testing.assert_frame_equal(found.drop(columns=["reason", "candidates"]), saved, rtol=1e-3, atol=2e-3)


@pytest.mark.parametrize("name", ["ftir", "references", "enose", "search"])
def test_a_model_of_format_2_gives_the_answers_that_it_gave(ssae, name):
    """The first three give amounts, and `enose` was calibrated with ten labels."""
    folder, data = HERE / "format-2", "spectra.csv" if name in ("ftir", "references") else "array.csv"
    assert not ssae("predict", f"--model={folder / name}", f"--data={folder / data}", "--out=new.csv").error
    found, saved = (pd.read_csv(path).drop(columns="source") for path in ("new.csv", folder / f"{name}.csv"))
    pd.testing.assert_frame_equal(found, saved, rtol=1e-3, atol=2e-3)


def test_a_search_of_format_2_finds_its_study_by_the_same_name():
    model = load(HERE / "format-2" / "search")
    assert study_name(model.config, model.buffer) == "ssae-2040fb678bb3"


def test_a_released_model_can_be_calibrated_again(ssae):
    folder = HERE / "format-1"
    Path("labels.csv").write_text("row,label\n1,ethylene\n3,acetone\n")
    flags = f"--model={folder / 'enose'}", f"--data={folder / 'array.csv'}", "--labels=labels.csv"
    assert not ssae("calibrate", *flags, "--workdir=next").error
    assert [step["step"] for step in load("next").ancestry] == ["train", "calibrate", "calibrate"]


@pytest.mark.parametrize("name", DATA)
def test_a_released_model_is_saved_again_whole_and_takes_labels(name, tmp_path):
    model = load(HERE / "format-1" / name)
    write_model(model, tmp_path)
    again = load(tmp_path)
    jax.tree.map(np.testing.assert_array_equal, (again.params, again.buffer), (model.params, model.buffer))
    assert again.ancestry == model.ancestry

    gas = model.buffer.take(model.buffer.labels >= 0)
    adapted, summary = calibrate(model, gas.values, np.array(model.classes)[gas.labels])
    assert not summary.declined and np.mean(predict(adapted, gas.values).nearest == gas.labels) > 0.9


@pytest.mark.parametrize("name", DATA)
def test_retuning_the_code_changes_no_saved_model(name, tmp_path, monkeypatch):
    released = HERE / "format-1" / name
    write_model(load(released), tmp_path)

    def programs():
        models = [load(released), load(tmp_path)]
        traced = [jax.make_jaxpr(lambda p, x: apply(p, x))(m.params, m.buffer.values) for m in models]
        return [*map(str, traced), digest([m.params for m in models])]

    before = programs()
    for module in [module for key, module in sys.modules.items() if key.startswith("ssae_jax.")]:
        for key, value in list(vars(module).items()):
            if isinstance(value, float):
                monkeypatch.setattr(module, key, 3 * value)
            elif isinstance(value, type) and value.__module__ == module.__name__:
                for make in (value.__init__, value.__new__):
                    if defaults := getattr(make, "__defaults__", None):
                        tripled = tuple(3 * own if isinstance(own, float) else own for own in defaults)
                        monkeypatch.setattr(make, "__defaults__", tripled)
    assert Saturation().share != 0.2  # the defaults did change
    assert programs() == before


def test_a_model_folder_does_not_tell_where_it_was_made(tmp_path):
    model = load(HERE / "format-1" / "enose")
    write_model(model, tmp_path)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path for path in files if bytes(tmp_path) in path.read_bytes()] == []
    assert np.array_equal(load(tmp_path).buffer.values, model.buffer.values)


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("config.json", lambda config: config["network"].update(hidden=5)),
        ("config.json", lambda config: config["network"].update(batch_norm=True)),
        ("config.json", lambda config: config.update(front="minmax")),
        ("config.json", lambda config: config.update(front="spectra")),
        ("model.json", lambda model: model["classes"].pop()),
        ("model.json", lambda model: model["layout"]["names"].pop()),
        ("model.json", lambda model: model.update(temperature="warm")),
        ("model.json", lambda model: model.update(ancestry=[])),
    ],
)
def test_an_edit_that_does_not_fit_a_released_models_arrays_is_refused(tmp_path, name, edit):
    folder = shutil.copytree(HERE / "format-1" / "enose", tmp_path / "jan")
    edit(content := json.loads((folder / name).read_text()))
    (folder / name).write_text(json.dumps(content))
    with pytest.raises(InputError, match="edited|damaged"):
        load(folder)


def test_a_model_that_learnt_padding_takes_padded_files(chamber, tmp_path):
    lab = chamber(["acetone", "ammonia"], (0.1,), 0)
    lab.values[:, :9] = lab.values[:, -4:] = 0
    to_table(lab).to_csv(tmp_path / "lab.csv", index=False)
    write_model(fit_samples(configs.load("ftir_paper", ["--config.train.epochs=1"]), lab), tmp_path)
    assert len(read(tmp_path / "lab.csv").layout.axis) == len(lab.layout.axis) - 13
    np.testing.assert_allclose(read(tmp_path / "lab.csv", layout=load(tmp_path).layout).values, lab.values)
