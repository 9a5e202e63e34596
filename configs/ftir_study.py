"""The FTIR paper's full protocol: for each of 5 seeds, a search of 100 trials for every model.

    ssae compare --config=ftir_study --data=train.csv --test=test.csv --label=gas --workdir=runs/study

takes about two hours on 2 cores for 2,800 spectra. After a kill, the same command goes on.
"""

from ml_collections import ConfigDict

from ssae_jax.configs import ftir_paper


def get_config() -> ConfigDict:
    config = ftir_paper.get_config()
    config.compare.update(seeds=5, trials=100)
    return config
