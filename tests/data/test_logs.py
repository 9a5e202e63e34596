import numpy as np
import pytest

from ssae_jax.data.logs import settled
from ssae_jax.data.read import Options, read
from ssae_jax.data.samples import Layout, Samples


def log(nose, air="none", delay=7):
    table = nose([own for gas in "abab" for own in ((air, 0, 60), (gas, 1, 50))], slowness=1)
    values = table.filter(regex="^s").shift(delay).bfill()
    return Samples.of(values, Layout(tuple(values)), "log.csv", table.gas)


@pytest.mark.parametrize("air", ["none", "Clean air", "0"])
def test_a_log_loses_its_unsettled_rows_and_gains_groups(nose, air):
    found = settled(log(nose, air))
    assert found.layout.lag == 7 and len(found) == 440 - 8 * 7 and len(set(found.groups)) == 8
    assert set(found.labels) == {"none", "a", "b"}
    assert list(found.labels == "none") == list(np.abs(found.values - 100).max(axis=1) < 10)


def test_a_table_in_blocks_without_a_lag_stays_as_it_is(nose):
    samples = log(nose, "air", delay=0)
    assert settled(samples) is samples


def test_no_batch_of_features_passes_for_a_log(data_folder):
    for path in [
        *(data_folder / "arrays").glob("*/*.csv"),
        *(data_folder / "uci-drift").glob("batch[1-5].dat"),
    ]:
        samples = read(
            path, Options(usual_label="gas", group="run" if ",run" in path.read_text()[:2000] else "")
        )
        assert settled(samples) is samples, path
