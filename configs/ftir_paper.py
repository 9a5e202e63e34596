"""The FTIR paper's method as published, with sizes and rates from the middle of its search space.

    ssae --config=ftir_paper

trains on high doses of a simulated chamber and scores low ones. It always names a trained gas.
"""

from ml_collections import ConfigDict

from ssae_jax.configs.base import defaults


def get_config() -> ConfigDict:
    config = defaults()
    config.front = "minmax"
    config.network.update(
        hidden=160, latent=32, head=32, latent_activation="sigmoid", output_activation="tanh", batch_norm=True
    )
    config.loss.summed = True
    config.train.update(
        epoch_steps=0,
        batch_size=1024,
        learning_rate=3e-3,
        cosine_decay=False,
        encoder_dropout=0.15,
        head_dropout=0.15,
        members=1,
    )
    config.search.grouped = False
    config.drift.method = "paper"
    return config
