"""A simulated stream of spectra: releases of gas, now and then, on a background that wanders."""

import numpy as np
from numpy.polynomial.legendre import legvander

from ssae_jax.data.radiance import planck
from ssae_jax.data.samples import NONE, Layout, Samples
from ssae_jax.errors import InputError
from ssae_jax.spectra import simulator
from ssae_jax.spectra.simulator import Library, Settings

INTERVAL = 0.5  # seconds between rows
RESTLESS = 2000  # rows, in which the air and the baseline forget where they were
PAUSES, LENGTHS, RISE = (150, 300), (40, 100), 4  # in rows
PIECE = 500  # rows that are on the fine grid at once


def wandering(rows: int, spreads: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ornstein–Uhlenbeck paths with these standard deviations: (rows, paths)."""
    from scipy.signal import lfilter  # slow to import, and a training table does without

    keep, kicks = np.exp(-1 / RESTLESS), rng.normal(0, spreads, (rows, len(spreads)))
    kicks[1:] *= np.sqrt(1 - keep**2)
    return lfilter([1], [1, -keep], kicks, axis=0)


def schedule(rows: int, gases: int, doses: tuple[float, ...], rng: np.random.Generator) -> np.ndarray:
    """The dose of each gas in each row. The gases take turns."""
    plan, start, turn = np.zeros((rows, gases)), int(rng.integers(*PAUSES)), 0
    while start + (length := int(rng.integers(*LENGTHS))) < rows:
        dose = float(f"{np.exp(rng.uniform(*np.log([min(doses), max(doses)]))):.2g}")
        plan[start : start + length, turn % gases] = dose * np.minimum(np.arange(1, length + 1) / RISE, 1)
        start, turn = start + length + int(rng.integers(*PAUSES)), turn + 1
    return plan


def stream(library: Library, settings: Settings, plan: np.ndarray, seed: int) -> Samples:
    """A row for each of `plan`, (rows, gases), each the mean of frames of its own."""
    rng, axis, standoff = np.random.default_rng([seed, 2]), settings.axis, settings.mode == "standoff"
    gases = np.array([simulator.dosed(gas, 1, settings, rng) for gas in library.gases.values()])
    air = standoff + wandering(len(plan), np.full(len(library.air), simulator.HUMIDITY), rng)
    gains = (
        1
        + wandering(len(plan), np.array(simulator.TILTS), rng) @ legvander(np.linspace(-1, 1, len(axis)), 3).T
    )
    source, light = planck(axis, settings.temperature) if standoff else 1, []
    for part in (slice(start, start + PIECE) for start in range(0, len(plan), PIECE)):
        fine = simulator.radiance(
            plan[part] @ gases, air[part] @ library.air, settings.contrasts[0], settings
        )
        light += [np.interp(axis, settings.grid, row) for row in simulator.line_shape(fine, settings)]
    noise = source * rng.normal(0, settings.noise / np.sqrt(settings.frames), gains.shape)
    values = simulator.in_unit(axis, np.maximum(light * gains + noise, 1e-6 * source), settings.mode)

    names = np.array(list(library.gases))
    labels = ["+".join(names[doses > 0]) or NONE for doses in plan]
    amounts = ["+".join(f"{dose:g}" for dose in doses[doses > 0]) or "0" for doses in plan]
    layout = Layout(axis=tuple(axis.tolist()), unit=simulator.UNITS[settings.mode])
    values, times = values.round(4 if standoff else 6), INTERVAL * np.arange(len(plan))
    return Samples.of(values, layout, "simulated", labels, time=times, gas=labels, amount=amounts)


def with_releases(library: Library, settings: Settings, minutes: int, seed: int) -> Samples:
    """Doses run from the faintest of `test_doses` to the least but one of `doses`."""
    doses, rows = (*settings.test_doses, *sorted(settings.doses)[:2]), round(60 * minutes / INTERVAL)
    if rows * len(settings.axis) > simulator.LARGEST:
        raise InputError(f"that stream would have more than {simulator.LARGEST:,} values; make it shorter")
    return stream(
        library, settings, schedule(rows, len(library.gases), doses, np.random.default_rng(seed)), seed
    )
