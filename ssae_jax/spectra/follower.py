"""Follows the background of a stream of spectra, and gathers the evidence that something has left it.

With u a whitened row and b the background, moving averages of u − b over 1 to 64 rows are tested: by each
gas's matched filter, and by their energy for any other gas. Their variances are learnt from the stream, so
that correlated frames and a restless background raise the thresholds. During an alarm b stands still, and a
CUSUM looks for the end.
"""

from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtri

from ssae_jax.maths import Array
from ssae_jax.side.follower import Follower, Sighting, where_all
from ssae_jax.spectra.front import Spectra
from ssae_jax.spectra.preparation import Preparation
from ssae_jax.spectra.whitening import Whitening

WINDOWS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64])  # the rows that each average reaches back
SHARES = 1 / (2 * WINDOWS - 1)  # of a row's variance that is left in each, if rows are independent
MEMORY = 100  # rows, over which the background is followed
WARM = 8  # rows that only teach
PLAIN = 30.0  # noise units: a dose that the model judges as well as any
CLEAR = 12.0  # and one that a name waits for,
PATIENCE = 16  # for so many rows
FOCUSED = 0.03  # the least weight of a direction that is kept
SCATTER = 2 / (9 * 20)  # as for a χ² with 20 degrees of freedom
UNSEEN = 1e3  # the doubt of a background that is to be learnt anew


class Noise(NamedTuple):
    """Variances are in units of the model's noise."""

    rows: Array  # that it was learnt from
    variances: Array  # (windows,): in the usual direction
    along: Array  # (windows, gases): how many times larger they are along each signature
    scatter: Array  # (windows,): the variance of the cube root of the energy over its mean

    @classmethod
    def unlearnt(cls, gases: int) -> Self:
        return cls(
            jnp.zeros(()),
            jnp.ones(len(WINDOWS)),
            jnp.full((len(WINDOWS), gases), 1.5),
            jnp.full(len(WINDOWS), SCATTER),
        )

    @property
    def trusted(self) -> Array:
        """The variances, with the model's own on top until a window has been seen several times over."""
        return self.variances + jnp.exp(-self.rows / (2 * WINDOWS + WARM)) + 1e-12

    @property
    def long_run(self) -> Array:
        """n times the variance of a mean of n rows."""
        return jnp.max((self.variances / SHARES)[WINDOWS <= 16]) + jnp.exp(-self.rows / WARM) + 1e-12

    def learnt(self, scores: Array, energies: Array) -> Self:
        """Early rows count for less than later ones, since the averages start from nothing."""
        rates = jnp.maximum(4 / (self.rows + 4), 1 / (16 * WINDOWS + 256))
        variances = self.variances + rates * (jnp.minimum(energies, 4 * self.trusted) - self.variances)
        rates = 1 / jnp.minimum(self.rows + 16 * (WINDOWS + 1), 1024 + 32 * WINDOWS)
        along = self.along + rates[:, None] * (scores**2 / (variances[:, None] + 1e-12) - self.along)
        strays = jnp.square(jnp.cbrt(energies / (variances + 1e-12)) - 1).clip(max=0.25)
        return type(self)(self.rows + 1, variances, along, self.scatter + rates * (strays - self.scatter))

    @property
    def ratios(self) -> Array:
        """`along`, but a long window, which has been seen less often, is never taken to be quieter."""
        return jnp.maximum(self.along, self.along[0])


class Alarm(NamedTuple):
    age: Array  # rows since it was set off; 0 while there is none
    lead: Array  # rows before that, in which the gas seems to have been there
    mean: Array  # of the rows less the background
    count: Array  # of independent rows that the mean is worth
    peak: Array  # the highest level so far
    plainest: Array  # the largest dose that a probe has had
    ebb: Array  # the CUSUM for a fall to half the level

    @classmethod
    def of(cls, age: float, lead: Array, mean: Array) -> Self:
        zero = jnp.zeros(())
        return cls(zero + age, zero + lead, mean, zero + lead + 1, zero, zero, zero)


class State(NamedTuple):
    background: Array  # less the model's clean air; as `Spectral.vector`
    doubt: Array  # its variance, beyond that of a background which has been followed all along
    averages: Array  # (windows, vector)
    noise: Noise
    alarm: Alarm


class Spectral(Follower):
    preparation: Preparation
    whitening: Whitening  # to each gas's score, and then the directions in focus
    air: np.ndarray  # (columns,)
    power: float  # the energy of the model's noise

    @classmethod
    def of(cls, front: Spectra, air: np.ndarray) -> Self:
        """`air` are the model's rows of clean air."""
        own, mean = front.whitening, air.mean(axis=0)
        kept = own.focus**2 > FOCUSED
        matrix = np.column_stack([own.matrix @ own.signatures.T, (own.matrix * own.focus)[:, kept]])
        whitening = own.replace(matrix=matrix, origin=front.preparation(mean[None])[0])
        return cls(
            np.zeros(len(mean), bool), front.preparation, whitening, mean, float(np.sum(own.focus[kept] ** 2))
        )

    @property
    def gases(self) -> int:
        return len(self.whitening.signatures)

    def vector(self, row: Array) -> Array:
        """A row less clean air: as measured, which is what the model judges, and whitened."""
        white = self.whitening(self.preparation(row[None]))[0]
        return jnp.concatenate([row - self.air, jnp.nan_to_num(white).clip(-1e9, 1e9)])

    def parts(self, vectors: Array) -> list[Array]:
        """Their measured values, their scores, and their parts in focus."""
        return jnp.split(vectors, [len(self.air), len(self.air) + self.gases], axis=-1)

    def energy(self, vectors: Array) -> Array:
        return jnp.square(self.parts(vectors)[2]).sum(axis=-1) / self.power

    def init(self) -> State:
        vector, noise = jnp.zeros(len(self.air) + self.whitening.matrix.shape[1]), Noise.unlearnt(self.gases)
        return State(
            vector, jnp.array(UNSEEN, float), jnp.outer(WINDOWS, vector), noise, Alarm.of(0, 0, vector)
        )

    def tests(
        self, means: Array, variances: Array, ratios: Array, scatter: Array, risk: Array
    ) -> tuple[Array, Array]:
        """For a known gas and for any gas: statistics that clean air takes above 1 with this `risk` in all.

        The energy's threshold is that of a χ², by its cube root, as in `detector.air_thresholds`.
        """
        each = risk / (1 / WINDOWS).sum() / 2
        known = jnp.max(jnp.square(self.parts(means)[1]) / ratios, axis=-1) / variances
        most = (1 - ndtri(each) * jnp.sqrt(scatter)) ** 3
        return known / ndtri(each / (2 * self.gases)) ** 2, (self.energy(means) / variances - 1) / (most - 1)

    def update(
        self, state: State, row: Array, risk: Array, clean: Array, drifted: Array
    ) -> tuple[State, Sighting]:
        difference, alarmed = self.vector(row) - state.background, state.alarm.age > 0
        watching, strength = self.watched(state, difference, risk, drifted)
        holding = self.held(state, difference, risk)
        state = where_all(alarmed, holding, watching)

        # A mean of n rows, times √n, is one row with √n times the dose. Beyond `PLAIN` that gains nothing.
        alarm = state.alarm
        measured, scores, focused = self.parts(alarm.mean)
        size = jnp.maximum(
            abs(scores).max(), jnp.linalg.norm(focused) - jnp.sqrt(self.variance(state) * self.power)
        )
        gain = jnp.minimum(self.variance(state) ** -0.5, jnp.maximum(PLAIN / size, 1))
        dose = jnp.minimum(gain * size, PLAIN)
        state = state._replace(alarm=alarm._replace(plainest=jnp.maximum(alarm.plainest, dose)))
        present = alarm.age > 1  # one row alone may be a spike
        pace = jnp.select([alarm.age <= WARM, alarm.age <= WINDOWS[-1]], [1, 4], 8)
        return state, Sighting(
            probe=self.air + gain * measured,
            due=present & (alarm.age % pace == 0),
            gain=gain,
            present=present,
            absent=alarm.age == 0,
            age=alarm.age + alarm.lead - 1,
            fading=alarm.ebb > 0,
            early=(dose < CLEAR)
            & (alarm.age + alarm.lead < PATIENCE * state.noise.long_run / state.noise.trusted[0]),
            young=(alarm.age < 2 * PATIENCE) | (alarm.age < 2 * WINDOWS[-1]) & (alarm.plainest < PLAIN),
            weaker=dose < 0.8 * alarm.plainest,
            strength=strength,
        )

    def variance(self, state: State) -> Array:
        """That of an alarm's mean."""
        noise = state.noise
        rows = jnp.minimum(noise.long_run / state.alarm.count, noise.trusted[0])
        return rows + jnp.minimum(noise.long_run / MEMORY + state.doubt, self.wander(noise))

    def wander(self, noise: Noise) -> Array:
        """How far backgrounds differ: by what the frames' own noise leaves of the model's, or by half."""
        return jnp.maximum(1 - noise.variances[0], 0.5)

    def watched(self, state: State, difference: Array, risk: Array, drifted: Array) -> tuple[State, Array]:
        """The next state while there is no alarm, and the largest test statistic."""
        background, doubt, averages, noise, _ = state
        averages += (difference - averages) / WINDOWS[:, None]
        strengths = jnp.maximum(
            *self.tests(averages, noise.trusted + doubt, noise.ratios, noise.scatter, risk)
        )
        best, rises = strengths.argmax(), (strengths.max() > 1) & (noise.rows >= WARM)
        step, window = averages[best], jnp.asarray(WINDOWS, float)[best]

        # What the background held from the start may go again, and that is no release.
        nearer = self.energy(background + step) < self.energy(background) - self.energy(step) / 2
        anew = state._replace(doubt=doubt + UNSEEN, averages=0 * averages)
        risen = where_all(
            drifted & nearer, anew, state._replace(averages=averages, alarm=Alarm.of(1, window - 1, step))
        )

        share = jnp.maximum(doubt / (doubt + noise.long_run), 1 / MEMORY)  # a Kalman filter's gain
        sure = doubt < noise.trusted[0]  # until then the differences are the background's error
        following = state._replace(
            background=background + share * difference,
            doubt=doubt * (1 - share),
            averages=jnp.where(sure, averages, 0),
            noise=where_all(
                sure | (noise.rows < WARM) & (doubt < UNSEEN),
                noise.learnt(self.parts(averages)[1], self.energy(averages)),
                noise,
            ),
        )
        return where_all(rises, risen, following), strengths.max()

    def held(self, state: State, difference: Array, risk: Array) -> State:
        """The next state during an alarm. Levels are in units of one row's noise.

        With z a row's part along the gas, the ebb grows by μ (μ / 2 − z): the log likelihood ratio of none
        against a level μ. That is the present level, but no less than can be told from the background.
        """
        (age, lead, mean, count, peak, plainest, ebb), noise, variance = (
            state.alarm,
            state.noise,
            self.variance(state),
        )
        (_, scores, focused), (_, new_scores, new_focused) = self.parts(mean), self.parts(difference)
        ratios = noise.along[0]
        known, other = self.tests(mean, variance, ratios, noise.scatter[-1], risk)
        gas, length = jnp.argmax(scores**2 / ratios), jnp.linalg.norm(focused) + 1e-30
        by_gas = jnp.array([abs(scores[gas]), new_scores[gas] * jnp.sign(scores[gas]), 0])
        by_energy = jnp.array([length, new_focused @ focused / length, 2 * jnp.sqrt(variance * self.power)])
        along = jnp.where(known > other, by_gas / jnp.sqrt(ratios[gas]), by_energy)
        level, part, least = along / jnp.sqrt(noise.long_run)

        peak = jnp.maximum(peak, level)
        assumed = jnp.maximum(level, jnp.maximum(least, jnp.minimum(peak, 1.5)))
        ebb = jnp.maximum(ebb + assumed * (assumed / 2 - part), 0)
        longest = jnp.clip(jnp.square(PLAIN / level), 4, WINDOWS[-1])  # so that amounts keep up
        counts = ebb < -jnp.log(risk) / 3  # rows that may be clean air would dilute the mean
        count = jnp.where(counts, jnp.minimum(count + 1, longest), count)
        mean += counts * (difference - mean) / count

        state = self.skipped(state, 1)
        lasting = state._replace(
            averages=state.averages + (difference - state.averages) / WINDOWS[:, None],
            alarm=Alarm(age + 1, lead, mean, count, peak, plainest, ebb),
        )
        over = state._replace(averages=0 * state.averages, alarm=state.alarm._replace(age=0 * age))
        return where_all(ebb > -jnp.log(risk), over, lasting)

    def skipped(self, state: State, rows: Array) -> State:
        """An unwatched background is taken to walk on at random, as fast as the longest average shows."""
        walked = state.doubt + rows * state.noise.variances[-1] / MEMORY
        return state._replace(doubt=jnp.maximum(state.doubt, jnp.minimum(walked, self.wander(state.noise))))

    def background(self, state: State) -> Array:
        """It has little of a row's noise, so it is magnified until it varies as the model's clean air did."""
        noise = state.noise
        variance = self.wander(noise) + jnp.minimum(state.doubt + noise.trusted[-1], noise.trusted[0])
        return self.air + self.parts(state.background)[0] / jnp.sqrt(variance)

    def released(self, state: State) -> State:
        rows, gases = state.noise.rows, self.gases
        noise = where_all(rows < MEMORY, Noise.unlearnt(gases), state.noise)  # it may have learnt the gas
        alarm = Alarm.of(1, jnp.minimum(rows, WINDOWS[-1]), state.background)
        return State(0 * state.background, self.wander(noise), 0 * state.averages, noise, alarm)
