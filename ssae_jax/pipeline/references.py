"""A model from reference spectra alone, and the instrument's blanks if there are any."""

import logging
from dataclasses import replace
from functools import partial

import numpy as np
from ml_collections import ConfigDict

from ssae_jax.config import changed
from ssae_jax.data.background import as_clean_air
from ssae_jax.data.files import Data
from ssae_jax.data.layouts.blank import is_light, ratioed
from ssae_jax.data.layouts.crop import in_range
from ssae_jax.data.layouts.resample import resample
from ssae_jax.data.options import listed
from ssae_jax.data.rows import coded
from ssae_jax.data.samples import NONE, Layout, Samples, concatenate
from ssae_jax.data.units import CONVERTIBLE, FULL_SCALE, convert
from ssae_jax.errors import InputError
from ssae_jax.model.training import Callback, train
from ssae_jax.pipeline.blanks import without_gas_in_blanks
from ssae_jax.pipeline.fit import fit, record
from ssae_jax.pipeline.gauge import Gauge
from ssae_jax.pipeline.model import Model
from ssae_jax.spectra.front import Spectra
from ssae_jax.spectra.preparation import Preparation
from ssae_jax.spectra.references import load_references
from ssae_jax.spectra.simulator import UNITS, Library, Settings, simulate
from ssae_jax.spectra.unmixing.labelled import step_of
from ssae_jax.spectra.unmixing.library import Optics, from_library

log = logging.getLogger(__name__)
SCALES = {False: 0.03, True: 0.3}  # how well a reference's amount is known, by whether it is rough
RUNS = 1500  # simulated for the network, at most


def for_blanks(config: ConfigDict, blanks: Samples, mode: str | None = None) -> tuple[ConfigDict, Samples]:
    """`config` in the mode that the unit of `blanks` calls for, and those as clean air.

    Single beams are divided by their mean, which gives absorbances. `mode` is one that the user named.
    """
    layout, source = blanks.layout, blanks.source[0]
    if not layout.axis:
        raise InputError(f"{source}: has no wavenumber axis, and a model from references needs one")
    blanks = as_clean_air(in_range(config, blanks), ())
    low, high = np.percentile(blanks.values.mean(axis=0), [2, 98])
    level = layout.unit in FULL_SCALE or (layout.looks in ("kelvin", *FULL_SCALE) and low > 0.7 * high)
    if is_light(blanks) and not level and mode != "standoff":
        blanks = ratioed(blanks, blanks, np.array(blanks.layout.axis))
    unit = blanks.layout.unit or blanks.layout.looks
    needed = "standoff" if unit == "kelvin" else "absorbance" if unit in CONVERTIBLE else mode
    if not needed or needed != (mode or needed):
        cause = (
            f"is in {unit}, which --mode={mode} does not give" if needed else "states no unit; give --mode"
        )
        raise InputError(f"{source}: {cause}")
    blanks = replace(blanks, layout=replace(blanks.layout, looks=unit or UNITS[needed]))
    return changed(config, {"simulate.mode": needed}), blanks


def fit_references(
    config: ConfigDict,
    references: Data,
    metadata: str = "",
    blanks: Samples | None = None,
    callback: Callback | None = None,
) -> Model:
    """The axis and the unit are those of the `blanks`, or else those of `config.simulate`."""
    if config.front != "spectra" or config.spectra.snv or config.spectra.window:
        raise InputError("--references needs --config=ftir, without config.spectra.snv or window")
    settings = Settings(**config.simulate)
    if blanks is None:
        blanks = Samples.of(
            np.empty((0, len(settings.axis))),
            Layout(axis=tuple(settings.axis.tolist()), unit=UNITS[settings.mode]),
            "config.simulate",
        )
    blanks = in_range(config, blanks)
    layout, axis = replace(blanks.layout, profile=()), np.array(blanks.layout.axis)
    preparation = Preparation.of(config, layout)
    step = min(step_of(layout.axis, preparation), np.ptp(axis) / 11)
    settings = replace(settings, low=axis[0], high=axis[-1], step=step, dose_unit="peak")
    library = load_references(references, settings, metadata)

    samples = simulated(library, settings, layout, config.seed)
    if len(blanks) and len(library.gases) > 1:
        both = concatenate([blanks, samples[samples.labels != NONE]])
        blanks = blanks[without_gas_in_blanks(config, both)[: len(blanks)]]
    optics = Optics(settings, axis, preparation.replace(full_scale=None))
    unmixer, peaks = from_library(config, library, optics, preparation(blanks.values))

    classes = tuple(library.gases)
    rows = coded(on_air(samples, blanks), classes)
    front = Spectra.fit(config, layout, rows, unmixer)
    model = fit(config, layout, classes, rows, front, trainer=partial(train, callback=callback))
    scatters = np.array([SCALES[gas.rough] if gas.quantitative else np.inf for gas in library.gases.values()])
    if settings.mode == "standoff":
        log.info(
            "A stand-off model gives no amounts: they hang on the gas's temperature against its background"
        )
    elif np.isinf(scatters).any():
        log.info(
            "Named but never measured, for want of ppm and path: %s",
            listed(np.array(classes)[np.isinf(scatters)]),
        )
    gauge = None if settings.mode == "standoff" else Gauge.proportional(1 / peaks, scatters)
    entry = record(rows, simulated=False) | {"references": len(classes), "blanks": len(blanks)}
    return replace(model, params=model.params.replace(gauge=gauge), ancestry=(entry,))


def simulated(library: Library, settings: Settings, layout: Layout, seed: int) -> Samples:
    """What the network learns to propose from, in this `layout`."""
    runs = int(np.clip(RUNS // (len(library.gases) * len(settings.doses)), 2, settings.runs))
    samples = simulate(library, replace(settings, runs=runs, rows=2, mixtures=0), settings.doses, seed)
    values, unit = resample(samples.values, settings.axis, np.array(layout.axis)), layout.unit or layout.looks
    return replace(
        samples, values=convert(values, "absorbance", unit) if unit in FULL_SCALE else values, layout=layout
    )


def on_air(samples: Samples, blanks: Samples) -> Samples:
    """Simulated `samples`, each with one of the measured `blanks` in the place of the usual simulated air."""
    if not len(blanks):
        return samples
    usual, air = (
        samples.values[samples.labels == NONE].mean(axis=0),
        np.resize(blanks.values, samples.values.shape),
    )
    transmitted = (samples.layout.unit or samples.layout.looks) in FULL_SCALE
    return replace(
        samples, values=samples.values * air / usual if transmitted else samples.values + air - usual
    )
