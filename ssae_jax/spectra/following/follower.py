"""Follows the background of a stream of spectra, and gathers the evidence that something has left it.

With u a whitened row and b the background, moving averages of u − b are tested: by each gas's matched filter,
and by their energy for any other gas. During an alarm b stands still, and a CUSUM looks for the end.
"""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from ssae_jax.maths import Array
from ssae_jax.side.follower import Follower, Sighting, where_all
from ssae_jax.spectra.following.noise import WARM, WINDOWS, Noise
from ssae_jax.spectra.front import Spectra
from ssae_jax.spectra.preparation import Preparation
from ssae_jax.spectra.whitening import Whitening

MEMORY = 100  # rows, over which the background is followed
LONGEST = int(WINDOWS[-1])  # rows in an alarm's mean
PLAIN = 30.0  # noise units: a dose that the model judges as well as any
CLEAR = 12.0  # and one that a name waits for,
PATIENCE = 16  # for so many independent rows
NOISY = 5.0  # times the model's noise, from which the instrument is at fault
FOCUSED = 0.03  # the least weight of a direction that is kept
UNSEEN = 1e3  # the doubt of a background that is to be learnt anew


class Alarm(NamedTuple):
    age: Array  # rows since it was set off; 0 while there is none
    lead: Array  # rows before that, in which the gas seems to have been there
    mean: Array  # of the rows less the background
    count: Array  # of rows that the mean is worth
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
    averages: Array  # (windows, vector): of the rows less the background
    noise: Noise
    alarm: Alarm

    @property
    def variance(self) -> Array:
        """That of the alarm's mean."""
        rows = jnp.minimum(self.noise.long_run / self.alarm.count, self.noise.trusted[0])
        return rows + jnp.minimum(self.noise.long_run / MEMORY + self.doubt, self.noise.wander)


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
        power = float(np.sum(own.focus[kept] ** 2))
        return cls(np.arange(0), front.preparation, whitening, mean, power)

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

    def measures(self, vectors: Array) -> tuple[Array, Array]:
        """Their scores, and their energies over that of the model's noise."""
        _, scores, focused = self.parts(vectors)
        return scores, jnp.square(focused).sum(axis=-1) / self.power

    def init(self) -> State:
        vector = jnp.zeros(len(self.air) + self.whitening.matrix.shape[1])
        noise, alarm = Noise.unlearnt(self.gases), Alarm.of(0, 0, vector)
        return State(vector, jnp.array(UNSEEN, float), jnp.outer(WINDOWS, vector), noise, alarm)

    def update(
        self, state: State, row: Array, risk: Array, clean: Array, drifted: Array
    ) -> tuple[State, Sighting]:
        difference, noise = self.vector(row) - state.background, state.noise
        state = state._replace(averages=state.averages + (difference - state.averages) / WINDOWS[:, None])
        measures, variances = self.measures(state.averages), noise.trusted + state.doubt
        strengths = jnp.maximum(*noise.tests(*measures, variances, risk, slice(None)))
        rises = (strengths.max() > 1) & (noise.rows >= WARM)

        state = jax.lax.switch(
            jnp.where(state.alarm.age > 0, 2, rises),
            [
                lambda: self.followed(state, difference),
                lambda: self.risen(state, strengths.argmax(), drifted),
                lambda: self.held(state, difference, risk, clean),
            ],
        )
        state = where_all(state.alarm.age > 1, state, self.checked(state, measures[1][0]))
        return self.sighted(state, strengths.max(), risk)

    def checked(self, state: State, energy: Array) -> State:
        """Where rows have become much noisier or quieter, the noise and the background are learnt anew."""
        noise = state.noise.surprised(energy, state.doubt)
        fresh = Noise.unlearnt(self.gases)._replace(variances=jnp.full(len(WINDOWS), energy))
        doubt, none = state.doubt + noise.long_run / MEMORY, Alarm.of(0, 0, state.alarm.mean)
        anew = State(state.background, doubt, 0 * state.averages, fresh, none)
        return where_all(abs(noise.surprise) > np.log(2), anew, state._replace(noise=noise))

    def followed(self, state: State, difference: Array) -> State:
        """The background moves by a Kalman filter's gain, and the noise is learnt."""
        background, doubt, averages, noise, alarm = state
        gain = jnp.maximum(doubt / (doubt + noise.long_run), 1 / MEMORY)
        sure = doubt < noise.trusted[0]  # until then the differences are the background's error
        learns = sure | (noise.rows < WARM) & (doubt < UNSEEN)
        noise = where_all(learns, noise.learnt(*self.measures(averages)), noise)
        return State(background + gain * difference, doubt * (1 - gain), sure * averages, noise, alarm)

    def risen(self, state: State, window: Array, drifted: Array) -> State:
        """An alarm, unless something strange that the background held has gone again."""
        step = state.averages[window]
        way, held = self.parts(step)[2], self.parts(state.background)[2]
        gone = drifted & (way @ held < -0.5 * jnp.linalg.norm(way) * jnp.linalg.norm(held))
        anew = state._replace(doubt=state.doubt + UNSEEN, averages=0 * state.averages)
        return where_all(
            gone, anew, state._replace(alarm=Alarm.of(1, jnp.asarray(WINDOWS)[window] - 1, step))
        )

    def held(self, state: State, difference: Array, risk: Array, clean: Array) -> State:
        """With z a row's part along the gas, the ebb grows by μ (μ / 2 − z), in units of one row's noise.

        That is the log likelihood ratio of none against a level μ: the present one, but no less than can be
        told from the background.
        """
        alarm, noise, ratios = state.alarm, state.noise, state.noise.along[0]
        (_, scores, focused), (_, new_scores, new_focused) = self.parts(alarm.mean), self.parts(difference)
        known, other = noise.tests(*self.measures(alarm.mean), state.variance, risk, 0)
        gas, length = jnp.argmax(scores**2 / ratios), jnp.linalg.norm(focused) + 1e-30
        by_gas = (
            jnp.array([abs(scores[gas]), new_scores[gas] * jnp.sign(scores[gas]), 0]) / ratios[gas] ** 0.5
        )
        by_energy = jnp.array(
            [length, new_focused @ focused / length, 2 * jnp.sqrt(state.variance * self.power)]
        )
        level, part, least = jnp.where(known > other, by_gas, by_energy) / jnp.sqrt(noise.long_run)

        peak = jnp.maximum(alarm.peak, level)
        assumed = jnp.maximum(level, jnp.maximum(least, jnp.minimum(peak, 1.5)))
        ebb, limit = jnp.maximum(alarm.ebb + assumed * (assumed / 2 - part), 0), -jnp.log(risk)
        longest = jnp.clip(jnp.square(PLAIN / level), 4, LONGEST)  # so that amounts keep up
        counts = ebb < limit / 3  # rows that may be clean air would dilute the mean
        count = jnp.where(counts, jnp.minimum(alarm.count + 1, longest), alarm.count)
        mean = alarm.mean + counts * (difference - alarm.mean) / count
        wandered = clean & (alarm.age > LONGEST) & (alarm.plainest < CLEAR)  # nothing has come of it
        age = (alarm.age + 1) * ((ebb <= limit) & ~wandered)
        alarm = Alarm(age, alarm.lead, mean, count, peak, alarm.plainest, ebb)
        return self.skipped(state, 1)._replace(averages=(age > 0) * state.averages, alarm=alarm)

    def sighted(self, state: State, strength: Array, risk: Array) -> tuple[State, Sighting]:
        """A mean of n rows, times √n, is one row with √n times the dose. Past `PLAIN` that gains nothing."""
        alarm, noise = state.alarm, state.noise
        measured, scores, focused = self.parts(alarm.mean)
        size = jnp.maximum(
            abs(scores).max(), jnp.linalg.norm(focused) - jnp.sqrt(state.variance * self.power)
        )
        gain = jnp.minimum(state.variance**-0.5, jnp.maximum(PLAIN / size, 1))
        dose, rows = jnp.minimum(gain * size, PLAIN), alarm.age + alarm.lead

        # A steady gas is judged now and then, and one that is new or changing at every row.
        stirs = jnp.maximum(
            *noise.tests(*self.measures(state.averages[1] - alarm.mean), noise.trusted[1], risk, 1)
        )
        pace = jnp.select([(alarm.age <= WARM) | (stirs > 1), alarm.age <= LONGEST], [1, 4], 8)
        present = alarm.age > 1  # one row alone may be a spike
        return state._replace(alarm=alarm._replace(plainest=jnp.maximum(alarm.plainest, dose))), Sighting(
            probe=self.air + gain * measured,
            due=present & (alarm.age % pace == 0),
            gain=gain,
            present=present,
            absent=alarm.age == 0,
            age=rows - 1,
            fading=alarm.ebb > 0,
            early=(dose < CLEAR) & (rows < PATIENCE * noise.long_run / noise.trusted[0]),
            young=(alarm.age < 2 * PATIENCE) | (alarm.age < 2 * LONGEST) & (alarm.plainest < PLAIN),
            weaker=dose < 0.8 * alarm.plainest,
            noisy=noise.variances[0] > NOISY**2,
            strength=strength,
        )

    def skipped(self, state: State, rows: Array) -> State:
        """An unwatched background is taken to walk on at random, as fast as the longest average shows."""
        walked = state.doubt + rows * state.noise.variances[-1] / MEMORY
        return state._replace(doubt=jnp.maximum(state.doubt, jnp.minimum(walked, state.noise.wander)))

    def background(self, state: State) -> Array:
        """It has little of a row's noise, so it is magnified until it varies as the model's clean air did."""
        noise = state.noise
        variance = noise.wander + jnp.minimum(state.doubt + noise.trusted[-1], noise.trusted[0])
        return self.air + self.parts(state.background)[0] / jnp.sqrt(variance)

    def released(self, state: State) -> State:
        rows = state.noise.rows
        noise = where_all(
            rows < MEMORY, Noise.unlearnt(self.gases), state.noise
        )  # it may have learnt the gas
        alarm = Alarm.of(1, jnp.minimum(rows, LONGEST), state.background)
        return State(0 * state.background, noise.wander, 0 * state.averages, noise, alarm)
