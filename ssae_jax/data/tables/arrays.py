"""Rows of cells from named arrays: NumPy's files and MATLAB's."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ssae_jax.data import units
from ssae_jax.data.formats import unread
from ssae_jax.data.limits import check_size
from ssae_jax.data.options import FaultError, listed
from ssae_jax.data.tables import columns
from ssae_jax.data.tables.cells import Row
from ssae_jax.errors import InputError

ACROSS = re.compile(r"(?i)wave|axis|^w[nl]s?(_|$)|^nu$|^nm$|lambda|freq|feature|column")  # one entry a column
DOWN = (*columns.CLASS_NAMES, "classes", "gases", "y")  # one entry a sample


def numpy_rows(path: Path) -> Iterator[Row]:
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    return rows(path, {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded))


def matlab_rows(path: Path) -> Iterator[Row]:
    from scipy.io import loadmat, whosmat

    if re.search("HDF5|Octave", found := unread.name(path)):
        raise FaultError(f"{path}: is {found}, which is not read; save it with -v7")
    with path.open("rb") as file:
        for _, shape, kind in whosmat(file):
            check_size(path, math.prod(shape) * (kind != "sparse"), "values in memory")
        variables = loadmat(file, simplify_cells=True, spmatrix=False)
    if "__function_workspace__" in variables:  # where MATLAB keeps what only it can read
        raise InputError(
            f"{path}: holds a MATLAB object such as a table, a string or a categorical; "
            "save numbers and cell arrays of text, or use writetable"
        )
    own = {name: value for name, value in variables.items() if not name.startswith("__")}
    return rows(path, matlab_arrays(path, own))


def matlab_arrays(path: Path, variables: dict[str, Any]) -> dict[str, np.ndarray]:
    """The variables as plain arrays. A struct gives its fields."""
    from scipy.sparse import issparse

    arrays: dict[str, np.ndarray] = {}
    for name, value in variables.items():
        if issparse(value):
            check_size(path, math.prod(value.shape), "values in memory")
            value = value.toarray()
        found = matlab_arrays(path, value) if isinstance(value, dict) else {name: plain(path, name, value)}
        if twice := found.keys() & arrays.keys():
            raise InputError(f"{path}: holds more than one {listed(sorted(twice))}; save one set of data")
        arrays |= {name: array for name, array in found.items() if array.size}
    return arrays


def plain(path: Path, name: str, value: Any) -> np.ndarray:
    """An array in which a cell array's empty cells are empty text."""
    array = np.asarray(value, dtype=object if isinstance(value, list) else None)
    if array.dtype != object:
        return array
    cells = [cell if np.size(cell) else "" for cell in array.flat]
    if not all(map(np.isscalar, cells)):
        raise InputError(f"{path}: {name} is an array of structs or of arrays; save one matrix")
    return np.array(cells, dtype=object).reshape(array.shape)


def rows(path: Path, arrays: dict[str, np.ndarray]) -> Iterator[Row]:
    """A matrix, with perhaps its axis or column names, and vectors or single texts of metadata."""
    title, matrix, vectors = split(path, arrays)
    header = list(matrix.dtype.names or ())
    count, width = len(matrix), len(header) or matrix.shape[1]
    check_size(path, width, "points in a spectrum")
    across = [name for name in vectors if len(vectors[name]) == width]
    across = [name for name in across if width != count or ACROSS.search(name)]
    if len(across) > 1 or {len(vector) for vector in vectors.values()} - {count, width}:
        raise InputError(f"{path}: cannot tell how {listed(arrays)} belong to a {count} by {width} matrix")
    texts = {name: one.item() for name, one in arrays.items() if not one.ndim and one.dtype.kind == "U"}
    if across:
        header = vectors.pop(across[0]).tolist()
        stated = {
            units.AXIS_COLUMN: units.named(across[0].replace("_", " "), units.AXIS_UNITS),
            units.VALUE_COLUMN: units.named(title.replace("_", " ") * (len(title) > 1), units.VALUE_UNITS),
        }
        texts = {name: unit for name, unit in stated.items() if unit and name not in vectors} | texts
    if header or vectors or texts:
        yield Row(0, [*texts, *vectors, *(header or (f"f{place + 1}" for place in range(width)))])
    lists = [vector.tolist() for vector in vectors.values()]
    for place, values in enumerate(matrix):
        yield Row(place + 1, [*texts.values(), *(own[place] for own in lists), *values.tolist()])


def split(path: Path, arrays: dict[str, np.ndarray]) -> tuple[str, np.ndarray, dict[str, np.ndarray]]:
    """The matrix's name, the matrix with a row for each sample, and the vectors."""
    matrices = {name: array for name, array in arrays.items() if array.ndim > 1 or array.dtype.names}
    vectors = {name: array for name, array in arrays.items() if array.ndim == 1 and name not in matrices}
    if len(matrices) > 1 or any(array.ndim > 2 or array.dtype.kind == "c" for array in arrays.values()):
        shapes = (f"{name} {array.dtype.name}{list(array.shape)}".strip() for name, array in arrays.items())
        raise InputError(f"{path}: must hold one real matrix, and holds {listed(shapes)}")
    axes = [name for name, one in vectors.items() if ACROSS.search(name) and len(set(one)) == len(one)]
    others = [name for name in vectors if name not in axes]
    if matrices:
        ((title, matrix),) = matrices.items()
        turned = [len(vectors[name]) == len(matrix) for name in axes]
        turned += [len(vectors[name]) != len(matrix) for name in others if columns.find(name, DOWN)]
        return title, matrix.T if turned and all(turned) and len(matrix.T) != len(matrix) else matrix, vectors
    if len(others) == 1 and len(axes) < 2:  # one sample
        return others[0], vectors.pop(others[0])[None], vectors
    return "", np.empty((max(map(len, vectors.values()), default=0), 0)), vectors
