"""`ssae simulate`"""

import logging
from argparse import Namespace
from dataclasses import replace

from ssae_jax.commands.inputs import run_config
from ssae_jax.commands.outputs import Output
from ssae_jax.data.layouts.levels import apparent_unit
from ssae_jax.data.write import to_table
from ssae_jax.spectra.gases import built_in
from ssae_jax.spectra.references import load_references
from ssae_jax.spectra.releases import with_releases
from ssae_jax.spectra.simulator import Settings, simulate

log = logging.getLogger(__name__)


def main(args: Namespace) -> None:
    config, out = run_config(args, default="ftir"), Output(args)
    settings = Settings(**config.simulate)
    library = (
        load_references(config.data.references, settings, config.data.metadata)
        if config.data.references
        else built_in(settings)
    )
    if args.minutes:
        samples = with_releases(library, settings, args.minutes, config.seed)
    else:
        samples = simulate(library, settings, settings.doses, config.seed)
    if apparent_unit(samples.values) == samples.layout.unit:  # then the table needs no column to say so
        samples = replace(samples, layout=replace(samples.layout, unit=""))
    out.write(to_table(samples))
    log.info("Simulated %s spectra of %d gases and of clean air", f"{len(samples):,}", len(library.gases))
