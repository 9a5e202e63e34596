"""Stepwise least squares with positive coefficients, on one spectrum's cross-products.

All works on the matrix [[XᵀX, Xᵀy], [yᵀX, yᵀy]], for columns X of length one. Sweeping a column takes it into
the fit, and sweeping it again takes it out. Afterwards a chosen column has its coefficient in the last place,
and minus its variance on the diagonal. The corner holds the residual sum of squares.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp

from ssae_jax.maths import Array, diagonal

Merit = Callable[[Array, Array], Array]  # of each column's t, and the residual's squares with it in the fit


def bordered(gram: Array, along: Array, energy: float = 0) -> Array:
    return jnp.vstack([jnp.column_stack([gram, along]), jnp.append(along, energy)])


def row_of(matrix: Array, index: Array) -> Array:
    """`matrix[index]`, in a form that jax2onnx converts rightly under `vmap`."""
    return jnp.take(matrix, index, axis=0, mode="clip")


def sweep(products: Array, pivot: Array) -> Array:
    column, own = row_of(products, pivot), jnp.arange(len(products)) == pivot
    size = column[pivot]
    edge = jnp.where(own, -1 / size, column / jnp.abs(size))
    return jnp.where(
        own, edge[:, None], jnp.where(own[:, None], edge, products - jnp.outer(column, column / size))
    )


def variances(products: Array) -> Array:
    return jnp.abs(diagonal(products)[:-1]) + jnp.finfo(products.dtype).eps


def chosen(products: Array) -> Array:
    """A chosen column's variance is 1 or more. Rounding may leave its twin just under zero."""
    return diagonal(products)[:-1] < -0.5


def coefficients(products: Array) -> Array:
    return jnp.where(chosen(products), products[-1, :-1], 0)


def t_values(products: Array) -> Array:
    """Each coefficient over its standard error, as it is or as it would be if its column were added."""
    return products[-1, :-1] / jnp.sqrt(variances(products))


def standard_errors(products: Array) -> Array:
    """Likewise, for a noise of one."""
    return variances(products) ** jnp.where(chosen(products), 0.5, -0.5)


def stepwise(products: Array, merit: Merit) -> Array:
    """Drops the column of least `merit` while that is under 1, and otherwise adds the best that is over 1."""

    def next_pivot(products: Array) -> Array:
        t, inside = t_values(products), chosen(products)
        worth = merit(t, products[-1, -1] - jnp.where(inside, 0, t**2))
        distinct = variances(products) > 100 * jnp.finfo(products.dtype).eps
        drop, add = jnp.where(inside, 1 - worth, 0), jnp.where(~inside & distinct, worth - 1, 0)
        urge = jnp.where(drop.max() > 0, drop, add)
        return jnp.where(urge.max() > 0, urge.argmax(), -1)

    def step(state: tuple[Array, Array, int]) -> tuple[Array, Array, int]:
        products, pivot, count = state
        products = sweep(products, pivot)
        return products, next_pivot(products), count + 1

    def goes_on(state: tuple[Array, Array, int]) -> Array:
        return (state[1] >= 0) & (state[2] < 2 * len(products))

    return jax.lax.while_loop(goes_on, step, (products, next_pivot(products), 0))[0]


def swap_costs(products: Array) -> Array:
    """(chosen, other): how the residual's squares grow if that other column takes a chosen one's place."""
    variance, overlap, last = variances(products), products[:-1, :-1], products[-1, :-1]
    left = last + overlap * (last / variance)[:, None]
    gain = jnp.square(left.clip(0)) / (variance + overlap**2 / variance[:, None])
    return jnp.where(chosen(products), jnp.inf, jnp.square(t_values(products))[:, None] - gain)


def solved(square: Array, right: Array) -> Array:
    """square⁻¹ right, by Gauss–Jordan elimination of a positive definite matrix.

    Batched LAPACK can deadlock on CPUs, and these matrices are too small to gain from it.
    """

    def eliminate(pivot: Array, slab: Array) -> Array:
        row = row_of(slab, pivot)
        row = row / row[pivot]
        return slab - jnp.outer(slab[:, pivot] - (jnp.arange(len(slab)) == pivot), row)

    return jax.lax.fori_loop(0, len(square), eliminate, jnp.hstack([square, right]))[:, len(square) :]
