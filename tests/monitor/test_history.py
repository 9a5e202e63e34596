import numpy as np

from ssae_jax.monitor.history import BINS, EVENTS, History


def test_a_long_stream_keeps_each_stretchs_largest_value_in_a_fixed_space():
    history, values = History(), np.random.default_rng(0).random(BINS * 16)
    values[:16] = np.nan
    for part in np.split(values, [1, 700, 9000]):
        history.add(part)
        history.keep([{"event": number} for number in range(300)])
    np.testing.assert_array_equal(history.strengths, values.reshape(BINS, 16).max(axis=1))
    assert len(history.lines) == EVENTS
