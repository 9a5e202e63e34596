import pytest

from ssae_jax.errors import InputError
from ssae_jax.model.workdir import building


def build(folder, text, overwrite=False):
    with building(folder, overwrite) as partial:
        assert partial.name == "jan.partial"
        (partial / "model.json").write_text(text)


def test_a_failure_leaves_what_was_there(tmp_path):
    build(tmp_path / "jan", "old")
    with pytest.raises(OSError), building(tmp_path / "jan", overwrite=True) as partial:
        (partial / "model.json").write_text("half")
        raise OSError
    assert [path.name for path in tmp_path.iterdir()] == ["jan"]
    assert (tmp_path / "jan" / "model.json").read_text() == "old"


def test_overwriting_must_be_asked_for_and_keeps_the_users_files(tmp_path):
    build(tmp_path / "jan", "old")
    (tmp_path / "jan" / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        build(tmp_path / "jan", "new")
    build(tmp_path / "jan", "new", overwrite=True)
    found = {path.name: path.read_text() for path in (tmp_path / "jan").iterdir()}
    assert found == {"model.json": "new", "notes.txt": "mine"}


def test_a_folder_that_is_not_ours_is_never_replaced(tmp_path):
    (tmp_path / "jan").mkdir()
    (tmp_path / "jan" / "spectra.csv").write_text("data")
    with pytest.raises(InputError, match="not a result folder"):
        build(tmp_path / "jan", "new", overwrite=True)


def test_two_runs_cannot_build_one_folder(tmp_path):
    with building(tmp_path / "jan") as partial:
        with pytest.raises(InputError, match="another run"):
            build(tmp_path / "jan", "second")
        (partial / "model.json").write_text("first")
    assert (tmp_path / "jan" / "model.json").read_text() == "first"
