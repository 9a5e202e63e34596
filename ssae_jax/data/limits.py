"""Sizes well above real use. A file that goes beyond them, or claims to, is refused before it is loaded."""

from ssae_jax.errors import InputError

LIMITS = {
    "points in a spectrum": 2_000_000,
    "features": 100_000,
    "characters in a line": 50_000_000,
    "values in memory": 250_000_000,
    "bytes to load at once": 2_000_000_000,
}


def check_size(source: object, count: float, what: str) -> None:
    if not count <= LIMITS[what]:
        raise InputError(f"{source}: {count:,.0f} {what} is beyond the limit of {LIMITS[what]:,}")
