"""Tables of text."""

from pathlib import Path

import pandas as pd

from ssae_jax.data.write import unguard


def read_table(path: str | Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False).map(unguard)
