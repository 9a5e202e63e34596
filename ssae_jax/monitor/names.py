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
HOLD = 32  # rows of clean air within which a gas may return, and be the same event


class Answer(NamedTuple):
    """What is kept of the model's `Scores` for one row."""

    clean: Array
    presence: Array
    reason: Array
    nearest: Array  # (gases,)
    named: Array  # (gases,)
    possible: Array  # (gases,): in some class that it may be
    amounts: Array  # (gases,)

    @property
    def known(self) -> Array:
        """Whether some gas of the model's is named, or may be there."""
        return (self.named | self.possible).any()

    def withheld(self) -> Self:
        """The same, with its names as mere candidates."""
        reason = jnp.where(self.clean | (self.reason == Reason.UNUSABLE), self.reason, Reason.AMBIGUOUS)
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
        shares = scores.probabilities @ self.members
        timid = (
            (scores.gases.sum() == 1) & (scores.reason == Reason.NONE) & (scores.probabilities.max() < SURE)
        )
        rivals = jnp.where(timid, candidates(scores.probabilities[None], SURE)[0], scores.candidates)
        sure = (scores.gases & ~timid) @ self.members | (
            rivals.any() & (shares > SURE) & ~(rivals @ ~self.members)
        )
        alone = self.members & (self.members.sum(axis=1, keepdims=True) == 1)
        return Answer(
            scores.answer == NONE_CODE,
            scores.presence.astype(float),
            jnp.where(timid, Reason.AMBIGUOUS, scores.reason).astype(int),
            self.members[scores.nearest],
            sure,
            rivals @ self.members,
            jnp.nanmax(jnp.where(alone, scores.amounts[:, None], jnp.nan), axis=0).astype(float)
            * self.scale
            / gain,
        )

    def update(self, state: State, sighting: Sighting, answer: Answer, risk: Array, row: Array) -> State:
        """`answer` counts only where the `sighting` is due."""
        # n flukes in a run come with the chance flukesⁿ. A slow instrument needs longer for each.
        rows = jnp.ceil(jnp.log(risk) / jnp.log(self.flukes)).clip(2) + self.lag / 8
        patience = rows + 2 * self.lag  # on its way from one gas to another, a slow instrument is like none

        answer = where_all(sighting.early, answer.withheld(), answer)
        any_held, vague = state.held[:-1].any(), ~state.held[-1] | (state.reason == Reason.AMBIGUOUS)
        faint = sighting.present & answer.clean  # something is there, but too little for the model as yet
        unsure = faint | (answer.reason == Reason.AMBIGUOUS) | (answer.reason == Reason.UNVERIFIED)
        strange, possible = ~unsure & (answer.reason != Reason.NONE), answer.possible | faint
        unknown = strange | unsure & ~(answer.named | possible & state.held[:-1]).any()
        gases = jnp.select([answer.named, possible, strange], [1 / rows, 0, -1 / patience], -1 / rows)
        votes = jnp.append(gases, jnp.select([~unknown, any_held], [-1 / rows, 1 / patience], 1 / rows))
        # A weaker probe takes nothing back, and does not name what a plainer one could not explain.
        votes = jnp.where(sighting.weaker, votes.clip(0) * vague, votes)

        # Where the follower vouches for a gas, the first answer stands at once.
        first = sighting.due & sighting.present & ~any_held & vague
        steps = jnp.select([first, sighting.due, sighting.absent], [2 * jnp.sign(votes), votes, -1 / HOLD])
        steps = steps.at[-1].set(jnp.where(first & answer.named.any() & ~strange, -1, steps[-1]))
        tallies = jnp.clip(state.tallies + steps, 0, 1)
        held = (tallies > 1 - 1e-6) | state.held & (tallies > 1e-6)

        affirmed = jnp.where(
            sighting.due,
            jnp.where(sighting.present, votes >= 0, votes > 0),
            state.affirmed & ~sighting.absent,
        )
        begins = (state.tallies <= 1e-6) & ~state.held
        began = jnp.where(sighting.young | first, row - sighting.age, row).clip(1).astype(int)
        amounts = jnp.where(sighting.due & answer.named, answer.amounts, state.amounts)
        awaited = unsure & (sighting.gain > 1.5) & (self.levels > 0) @ answer.nearest
        reached = jnp.append(~(amounts < self.levels), sighting.due & ~awaited)
        arriving = held[-1] & (row - state.since[-1] < 2 * self.lag) & (state.tentative | ~any_held)
        explains = sighting.due & unknown & (strange | vague)
        return State(
            tallies,
            held,
            held & (state.shown | reached),
            affirmed,
            jnp.where(begins, began, state.since),
            jnp.where(affirmed & ~sighting.fading | held & ~state.held, row, state.until),
            first
            | arriving
            | state.tentative & (sighting.young & ~sighting.absent | ~any_held & vague & held[-1]),
            jnp.where(explains, jnp.where(faint, Reason.AMBIGUOUS, answer.reason), state.reason),
            jnp.where(explains, answer.possible, state.possible),
            jnp.where(tallies[:-1] > 0, amounts, jnp.nan),
        )
