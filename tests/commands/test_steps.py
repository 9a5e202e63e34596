from ssae_jax.commands import process


def test_a_long_loop_breaks_a_silence_and_a_short_one_says_nothing(ssae, tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("gas,s1,s2\nCO,1.5,2.5\nNO,3.5,1.5\n")
    assert "Reading: file" not in ssae("convert", "--data=?.csv").log
    monkeypatch.setattr(process, "SILENCE", -1)
    assert "Reading: file 2 of 2\n" in ssae("convert", "--data=?.csv").log
