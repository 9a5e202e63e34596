"""Tell which gas is in the air from an FTIR spectrum or a drifting sensor array."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ssae_jax.estimator import SSAEClassifier

__all__ = ["SSAEClassifier"]


def __getattr__(name: str) -> Any:
    """JAX and scikit-learn take seconds to import, so that waits until the estimator is asked for."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ssae_jax.estimator import SSAEClassifier

    return SSAEClassifier
