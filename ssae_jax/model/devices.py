"""Runs one function over many jobs or many rows, in the way that suits the hardware."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache, partial
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from ssae_jax.steps import counted

# XLA would pick its GPU kernels by timing them, so that one seed gave another model in each process. For
# networks this small that also takes ten times as long to compile, and the kernels are no faster.
GPU_OPTIONS = {"xla_gpu_autotune_level": 0, "xla_gpu_enable_triton_gemm": False}
BLOCK = 256  # rows go through a function so many at once, or one alone, so that two shapes are compiled


def stack(trees: Sequence[Any]) -> Any:
    """Trees of one structure as one tree of host arrays, with a leading axis over them."""
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def pick(tree: Any, index: Any) -> Any:
    """Index the leading axis of every array in `tree`."""
    return jax.tree.map(lambda leaf: leaf[index], tree)


def on_one_cpu() -> bool:
    return jax.default_backend() == "cpu" and jax.local_device_count() == 1


def cores() -> int:
    """The cores that this process may use, which under a scheduler are fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def compiled(function: Callable[..., Any], *static: Any, mapped: bool = False) -> Any:
    """`function`, given its first arguments, under `jax.jit`. `mapped` maps the second of two more."""
    bound = partial(function, *static)
    options = GPU_OPTIONS if jax.default_backend() == "gpu" else None
    return jax.jit(jax.vmap(bound, in_axes=(None, 0)) if mapped else bound, compiler_options=options)


def double_precision() -> AbstractContextManager[Any]:
    """Lets float64 into JAX, in this thread and for now. A TPU has none."""
    return jax.enable_x64(jax.default_backend() != "tpu")


def in_blocks(function: Callable[[Any], Any], rows: np.ndarray, block: int = BLOCK) -> Any:
    """`function` of `rows`, computed in padded blocks, a core for each, and joined on the host."""
    count = len(rows)
    size = 1 if count == 1 else block
    blocks = [rows[start : start + size] for start in range(0, count, size)]
    if count % size:
        blocks[-1] = np.resize(blocks[-1], (size, rows.shape[1]))
    precise = jax.enable_x64.value  # which each thread has for itself

    def run(part: np.ndarray) -> Any:
        with jax.enable_x64(precise):
            return jax.device_get(function(part))

    results = [run(blocks[0])]  # this compiles, before the threads could race to
    with ThreadPoolExecutor(cores()) as pool:
        results += counted(pool.map(run, blocks[1:]), "Scoring: block", len(blocks) - 1)
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *results)


def map_jobs(
    function: Callable[..., Any], static: tuple[Any, ...], shared: Any, jobs: Any, lapack: bool = False
) -> Any:
    """`function(*static, shared, job)` for each leading entry of `jobs`, stacked on the host.

    On accelerators the jobs run together under `vmap`, divided among the devices. On a CPU `vmap` gains
    nothing, so each core takes a job at a time. A function that calls `lapack` always runs so on CPUs:
    batched over several CPU devices, it can deadlock.
    """
    count = len(jax.tree.leaves(jobs)[0])
    if on_one_cpu() or (lapack and jax.default_backend() == "cpu"):
        run = compiled(function, *static)
        run.lower(shared, pick(jobs, 0)).compile()  # once, before the threads race to do it
        with ThreadPoolExecutor(cores()) as pool:
            results = pool.map(lambda i: jax.device_get(run(shared, pick(jobs, i))), range(count))
            return stack(list(counted(results, "Fitting: job", count)))
    devices = jax.local_devices()[:count]
    mesh = Mesh(np.array(devices), "jobs")
    filled = pick(jobs, np.arange(count + -count % len(devices)) % count)  # an equal share for each device
    results = compiled(function, *static, mapped=True)(
        jax.device_put(shared, NamedSharding(mesh, PartitionSpec())),
        jax.device_put(filled, NamedSharding(mesh, PartitionSpec("jobs"))),
    )
    return pick(jax.device_get(results), slice(count))
