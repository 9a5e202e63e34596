"""From flags to how today's samples were measured."""

from argparse import Namespace

from ssae_jax.data.layouts.blank import Blank
from ssae_jax.data.read import quietly
from ssae_jax.pipeline.conditions import Conditions, blank_for
from ssae_jax.pipeline.model import Model


def todays_blank(args: Namespace, model: Model) -> Blank | None:
    return blank_for(model, quietly(args.blank)) if args.blank else None


def conditions(args: Namespace) -> Conditions:
    return Conditions(*(vars(args)[name] for name in Conditions._fields))
