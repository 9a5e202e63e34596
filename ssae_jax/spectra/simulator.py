"""A radiometric simulator of a stand-off FTIR instrument or a gas cell.

A run is a gas or a mixture at one dose, with its own air, baseline and axis error. Its frames pass through
Beer–Lambert absorption, the instrument's line shape, noise and the moving average.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.legendre import legval
from scipy.ndimage import gaussian_filter1d

from ssae_jax.data.radiance import brightness_temperature, planck
from ssae_jax.data.samples import NONE, Layout, Samples, concatenate
from ssae_jax.errors import InputError
from ssae_jax.steps import counted

WIDTH = 2.3548  # a Gaussian's full width at half height, in standard deviations
MARGIN = 20.0  # cm⁻¹ beyond the range, from which the line shape and the axis error draw
BAND = 40.0  # cm⁻¹ over which laboratories agree on a band's strength
AIR_CONTRAST = -5.0  # K; the air on the path is a little colder than the background
HUMIDITY = 0.3  # how much the air's water and CO₂ vary, as a share of the usual
TILTS = (4e-3, 2e-3, 1e-3, 5e-4)  # and the baseline, in Legendre's terms
UNITS = {"standoff": "kelvin", "absorbance": "absorbance"}  # by mode
LARGEST = 200_000_000  # values in one table


@dataclass(frozen=True)
class Settings:
    """A config's `simulate` section, where each field is explained."""

    mode: str
    low: float
    high: float
    step: float
    resolution: float
    noise: float
    frames: int
    doses: tuple[float, ...]
    test_doses: tuple[float, ...]
    dose_unit: str
    runs: int
    rows: int
    temperature: float
    contrasts: tuple[float, ...]
    mismatch: float
    mixtures: int

    def __post_init__(self) -> None:
        if self.high - self.low < 10 * self.step:
            raise InputError("config.simulate.high must lie ten steps or more above config.simulate.low")
        for name, low, high in (
            ("doses", 0, 1e7),
            ("test_doses", 0, 1e7),
            ("contrasts", -self.temperature, 2000),
        ):
            values = getattr(self, name)
            if not values or not all(
                isinstance(x, int | float) and x != 0 and low < x < high for x in values
            ):
                raise InputError(
                    f"config.simulate.{name} must be numbers between {low:g} and {high:g}, but not 0"
                )

    @property
    def axis(self) -> np.ndarray:
        return np.arange(self.low, self.high + self.step / 1000, self.step).round(6)

    @property
    def inside(self) -> np.ndarray:
        """The part of `grid` that lies in the range."""
        return (self.grid >= self.low) & (self.grid <= self.high)

    @cached_property
    def grid(self) -> np.ndarray:
        """The finer and wider axis on which gases absorb."""
        return np.arange(self.low - MARGIN, self.high + MARGIN, min(self.step, self.resolution) / 4)


class Gas(NamedTuple):
    absorbance: np.ndarray  # on `Settings.grid`, base 10
    quantitative: bool = True  # it is that of 1 ppm·m
    measured: bool = False  # it comes from a reference file, with that laboratory's errors
    rough: bool = False  # that is a scanned chart, or is coarser than the instrument
    resolution: float = 0.0  # its own, in cm⁻¹


class Library(NamedTuple):
    gases: dict[str, Gas]
    air: tuple[np.ndarray, ...]  # the absorbance of water and of CO₂ over an ordinary path


def simulate(library: Library, settings: Settings, doses: tuple[float, ...], seed: int) -> Samples:
    """Runs of every gas at every dose, then as many of clean air as of two gases, then any mixtures."""
    plan = [{name: dose} for name, dose, _ in product(library.gases, doses, range(settings.runs))]
    plan += [{}] * (2 * len(doses) * settings.runs) + mixtures(
        list(library.gases), doses, settings.mixtures, seed
    )
    if len(plan) * settings.rows * len(settings.axis) > LARGEST:
        raise InputError(
            f"config.simulate asks for more than {LARGEST:,} values; lower its runs, rows or range"
        )
    rng = np.random.default_rng(seed)
    layout = Layout(axis=tuple(settings.axis.tolist()), unit=UNITS[settings.mode])
    parts = []
    for number, held in enumerate(counted(plan, "Simulating: run", len(plan))):
        name, amount = "+".join(held) or NONE, "+".join(f"{dose:g}" for dose in held.values()) or "0"
        each = [dosed(library.gases[gas], dose, settings, rng) for gas, dose in held.items()]
        absorbance = sum(each, np.zeros(len(settings.grid)))
        contrast = settings.contrasts[number % len(settings.contrasts)]
        values, run = record(absorbance, library.air, contrast, settings, rng), f"simulated{number + 1}"
        parts.append(Samples.of(values, layout, "simulated", name, run, gas=name, amount=amount, run=run))
    return concatenate(parts)


def mixtures(names: list[str], doses: tuple[float, ...], count: int, seed: int) -> list[dict[str, float]]:
    """Two to four gases each, at doses between the least and the most."""
    rng, span = np.random.default_rng([seed, 1]), np.log([min(doses), max(doses)])
    chosen = (np.sort(rng.permutation(len(names))[: rng.integers(2, 5)]) for _ in range(count))
    return [{names[k]: float(f"{np.exp(rng.uniform(*span)):.3g}") for k in own} for own in chosen]


def dosed(gas: Gas, dose: float, settings: Settings, rng: np.random.Generator) -> np.ndarray:
    """The absorbance of `dose` of a gas in one run."""
    absorbance, inside = gas.absorbance, settings.inside
    peak = line_shape(absorbance, settings)[inside].max()
    if gas.measured and settings.mismatch:
        absorbance = strayed(gas, settings, rng)
        absorbance *= peak / line_shape(absorbance, settings)[inside].max()
    return absorbance * dose / (peak if settings.dose_unit == "peak" else 1)


def strayed(gas: Gas, settings: Settings, rng: np.random.Generator) -> np.ndarray:
    """A reference as another laboratory might find it: its bands moved, and weighted a little otherwise.

    A rough one's axis is less sure, and its strongest bands are blunted by saturation, which an exponent
    above one undoes.
    """
    grid, size = settings.grid, settings.mismatch
    shift, exponents = (2.0, (-0.2, 1.1)) if gas.rough else (0.3, (-0.15, 0.1))
    place = np.linspace(-1, 1, len(grid))
    moved = np.interp(grid + size * shift * legval(place, rng.normal(0, (1, 0.5))), grid, gas.absorbance)
    knots = np.arange(grid[0] - rng.uniform(0, BAND), grid[-1] + BAND, BAND)
    by_band = np.interp(grid, knots, rng.normal(0, 0.03, len(knots)))
    weighting = np.exp(size * (legval(place, rng.normal(0, 0.1, 4)) + by_band))
    return (moved / moved.max()) ** np.exp(size * rng.uniform(*exponents)) * weighting


def line_shape(spectra: np.ndarray, settings: Settings, wider: float = 1) -> np.ndarray:
    points = wider * settings.resolution / (settings.grid[1] - settings.grid[0])
    return gaussian_filter1d(spectra, points / WIDTH, axis=-1, mode="nearest")


def widening(settings: Settings, rng: np.random.Generator) -> float:
    """How much wider than stated one run's line shape is."""
    return np.exp(settings.mismatch * rng.uniform(-0.6, 0.3))


def radiance(gas: np.ndarray, air: np.ndarray | float, contrast: float, settings: Settings) -> np.ndarray:
    """The light that passes these absorbances. In a cell it is a share of the source's."""
    through_gas, through_air = 10**-gas, 10.0**-air
    if settings.mode != "standoff":
        return through_gas * through_air
    wall, cloud, path = (
        planck(settings.grid, settings.temperature + warmer) for warmer in (0, contrast, AIR_CONTRAST)
    )
    return (wall * through_gas + cloud * (1 - through_gas)) * through_air + path * (1 - through_air)


def in_unit(axis: np.ndarray, light: np.ndarray, mode: str) -> np.ndarray:
    return brightness_temperature(axis, light) if mode == "standoff" else -np.log10(light)


def record(
    gas: np.ndarray,
    air: tuple[np.ndarray, ...],
    contrast: float,
    settings: Settings,
    rng: np.random.Generator,
) -> np.ndarray:
    """One run's rows, (rows, points), of a gas with this absorbance."""
    grid, axis, standoff = settings.grid, settings.axis, settings.mode == "standoff"
    # A cell's spectrum is divided by an earlier blank, so its air can be more or less than none.
    amounts = rng.uniform(0.5, 1.5, len(air)) if standoff else rng.normal(0, HUMIDITY, len(air))
    source = planck(axis, settings.temperature) if standoff else np.ones(len(axis))
    light = radiance(gas, amounts @ np.array(air), contrast, settings)
    light = line_shape(light, settings, widening(settings, rng))
    light = np.interp(axis * (1 + rng.normal(0, 5e-5)), grid, light)
    light *= 1 + legval(np.linspace(-1, 1, len(axis)), rng.normal(0, TILTS))

    count = 4 * settings.rows + settings.frames - 1
    frames = np.maximum(light + source * rng.normal(0, settings.noise, (count, len(axis))), 1e-6 * source)
    frames = in_unit(axis, frames, settings.mode)
    kept = np.sort(rng.choice(4 * settings.rows, settings.rows, replace=False))
    return (
        sliding_window_view(frames, settings.frames, axis=0)[kept].mean(axis=-1).round(4 if standoff else 6)
    )
