"""From the model's answers, which flicker, to names that stand.

Each gas has a tally from 0 to 1, and so has `unknown`, which comes last. An answer moves them up or down. A
name is given at 1, and taken back at 0.
"""

from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from flax import struct

from ssae_jax.maths import Array
from ssae_jax.pipeline.apply import NONE_CODE, Scores, candidates
from ssae_jax.side.follower import Sighting, where_all
from ssae_jax.side.front import Reason

SURE = 0.8  # the probability that a name needs; the rows to come will settle what one row cannot
SNUG = 0.8  # the novelty under which a name may replace `unexplained`
ROUNDING = 1e-6
HOLD = 32  # rows of clean air within which a gas may return, and be the same event


class Answer(NamedTuple):
    """What is kept of the model's `Scores` for one row."""

    clean: Array
    presence: Array
    novelty: Array
    reason: Array
    nearest: Array  # (gases,)
    named: Array  # (gases,)
    possible: Array  # (gases,): in some class that it may be
    amounts: Array  # (gases,)

    @property
    def known(self) -> Array:
        """Whether some gas of the model's is named, or may be there."""
        return (self.named | self.possible).any()

    @property
    def unsure(self) -> Array:
        return (self.reason == Reason.AMBIGUOUS) | (self.reason == Reason.UNVERIFIED)

    @property
    def strange(self) -> Array:
        return ~self.unsure & (self.reason != Reason.NONE)

    def withheld(self) -> Self:
        """Something is there, but it is too soon to say what. Any names are mere candidates."""
        reason = jnp.full_like(self.reason, Reason.AMBIGUOUS)
        return self._replace(reason=reason, named=self.named & False, possible=self.possible | self.named)


class State(NamedTuple):
    """The first six have an entry for each gas, and one for `unknown`."""

    tallies: Array
    held: Array  # the name stands,
    shown: Array  # and its gas has reached its level
    affirmed: Array  # the last answer did not deny it
    since: Array  # the row on which it first showed
    until: Array  # and the last
    tentative: Array  # the names may still be corrected
    reason: Array  # for `unknown`
    possible: Array  # (gases,): what that may be
    amounts: Array  # (gases,): the latest

    @property
    def naming(self) -> Array:
        return self.held[:-1].any()

    @property
    def puzzled(self) -> Array:
        """Whether `unknown` stands for what no gas explains, and not for a name that is yet to be settled."""
        return self.held[-1] & (self.reason != Reason.AMBIGUOUS)


class Names(struct.PyTreeNode):
    members: np.ndarray  # (classes, gases): a class such as a+b has two
    levels: np.ndarray  # (gases,): the amount from which each is reported
    scale: float  # takes the model's amounts to the user's
    flukes: float  # the share of clean rows for which the model raises an alarm
    lag: float

    def init(self) -> State:
        gases = len(self.levels)
        flags, rows = jnp.zeros(gases + 1, bool), jnp.zeros(gases + 1, int)
        amounts = jnp.full(gases, jnp.nan, float)
        return State(
            jnp.zeros(gases + 1), flags, flags, flags, rows, rows, flags[0], rows[0], flags[1:], amounts
        )

    def answer(self, scores: Scores, gain: Array) -> Answer:
        """A gas that is in every class which the row may be is named, though the class is not."""
        single = (scores.gases.sum() == 1) & (scores.reason == Reason.NONE)
        timid = single & (scores.probabilities.max() < SURE)
        rivals = jnp.where(timid, candidates(scores.probabilities[None], SURE)[0], scores.candidates)
        common = rivals.any() & ~(rivals @ ~self.members) & (scores.probabilities @ self.members > SURE)
        alone = self.members & (self.members.sum(axis=1, keepdims=True) == 1)
        amounts = jnp.nanmax(jnp.where(alone, scores.amounts[:, None], jnp.nan), axis=0).astype(float)
        return Answer(
            clean=scores.answer == NONE_CODE,
            presence=scores.presence.astype(float),
            novelty=scores.novelty.astype(float),
            reason=jnp.where(timid, Reason.AMBIGUOUS, scores.reason).astype(int),
            nearest=self.members[scores.nearest],
            named=(scores.gases & ~timid) @ self.members | common,
            possible=rivals @ self.members,
            amounts=amounts * self.scale / gain,
        )

    def votes(self, state: State, sighting: Sighting, answer: Answer, risk: Array) -> Array:
        """How far an answer moves each tally."""
        # n flukes in a run come with the chance flukesⁿ. A slow instrument needs longer for each.
        rows = jnp.ceil(jnp.log(risk) / jnp.log(self.flukes)).clip(2) + self.lag / 8
        patience = rows + 2 * self.lag  # on its way from one gas to another, a slow instrument is like none

        possible = answer.possible | answer.unsure & answer.clean
        gases = jnp.select([answer.named, possible, answer.strange], [1 / rows, 0, -1 / patience], -1 / rows)
        unknown = answer.strange | answer.unsure & ~(answer.named | possible & state.held[:-1]).any()
        votes = jnp.append(gases, jnp.select([~unknown, state.naming], [-1 / rows, 1 / patience], 1 / rows))

        # A weaker probe takes nothing back. Neither it nor a bare fit names what could not be explained.
        barely = sighting.present & state.puzzled & ~answer.strange & (answer.novelty > SNUG)
        return jnp.where(sighting.weaker | barely, votes.clip(0) * ~state.puzzled, votes)

    def update(self, state: State, sighting: Sighting, answer: Answer, risk: Array, row: Array) -> State:
        """`answer` counts only where the `sighting` is due."""
        answer = where_all(sighting.early | sighting.present & answer.clean, answer.withheld(), answer)
        votes = self.votes(state, sighting, answer, risk)

        # Where the follower vouches for a gas, the first answer stands at once.
        first = sighting.due & sighting.present & ~state.naming & ~state.puzzled
        at_once = jnp.sign(votes).at[-1].add(-1.0 * (answer.named.any() & ~answer.strange))
        steps = jnp.select([first, sighting.due, sighting.absent], [at_once, votes, -1 / HOLD])
        tallies = jnp.clip(state.tallies + steps, 0, 1)
        held = (tallies > 1 - ROUNDING) | state.held & (tallies > ROUNDING)

        upheld = jnp.where(sighting.present, votes >= 0, votes > 0)
        affirmed = jnp.where(sighting.due, upheld, state.affirmed & ~sighting.absent)
        began = jnp.where(sighting.young | first, row - sighting.age, row).clip(1).astype(int)
        arriving = held[-1] & (row - state.since[-1] < 2 * self.lag) & (state.tentative | ~state.naming)
        unsettled = sighting.young & ~sighting.absent | ~state.naming & ~state.puzzled & held[-1]

        # What is too faint or too new to name, and may be a gas with a level, waits for its name.
        awaited = (answer.unsure & (sighting.gain > 1.5) | arriving) & (self.levels > 0) @ answer.nearest
        amounts = jnp.where(sighting.due & answer.named, answer.amounts, state.amounts)
        reached = jnp.append(~(amounts < self.levels), sighting.due & ~awaited & (votes[-1] > 0))
        explains = sighting.due & (votes[-1] > 0) & (answer.strange | ~state.puzzled)
        return State(
            tallies=tallies,
            held=held,
            shown=held & (state.shown | reached),
            affirmed=affirmed,
            since=jnp.where(state.tallies > ROUNDING, state.since, began),
            until=jnp.where(affirmed & ~sighting.fading | held & ~state.held, row, state.until),
            tentative=first | arriving | state.tentative & unsettled,
            reason=jnp.where(explains, answer.reason, state.reason),
            possible=jnp.where(explains, answer.possible, state.possible),
            amounts=jnp.where(tallies[:-1] > 0, amounts, jnp.nan),
        )
