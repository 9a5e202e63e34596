"""From a stream of rows to events."""

from ssae_jax.monitor.core import Monitor, init, update
from ssae_jax.monitor.watch import Watch

__all__ = ["Monitor", "Watch", "init", "update"]
