"""The map in docs/code.md."""

import ast
import re
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [
    "errors maths steps configs",
    "config",
    "data model",
    "side",
    "spectra sensors",
    "pipeline",
    "drift monitor",
    "study",
    "report",
    "estimator commands",
    "main __init__",
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names.split()}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (name.name for name in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{name.name}" for name in node.names)


IMPORTS = [
    (".".join(path.relative_to(ROOT / "ssae_jax").with_suffix("").parts), imported)
    for path in (ROOT / "ssae_jax").rglob("*.py")
    for imported in imports(path)
]


def test_imports_point_down_and_never_sideways():
    pairs = {(own.split(".")[0], name.split(".")[1]) for own, name in IMPORTS if name.startswith("ssae_jax.")}
    assert len(pairs) > len(HEIGHT)
    assert [(own, other) for own, other in pairs if own != other and HEIGHT[other] >= HEIGHT[own]] == []


@pytest.mark.parametrize(
    ("modules", "barred"),
    [
        (r"data|maths", r"jax|flax|optax"),
        (r"data\.formats", r"ssae_jax\.data\.(tables|recordings)"),
        (r"model", r"pandas|ml_collections|ssae_jax\.config"),
        (r"pipeline\.apply", r"pandas|ml_collections|numpy"),
        (
            r"pipeline\.(?!sides|references|folder\.migration)|drift|monitor|study|estimator",
            r"ssae_jax\.(spectra|sensors)",
        ),
    ],
)
def test_what_a_layer_does_without(modules, barred):
    own = [(module, name) for module, name in IMPORTS if re.match(modules, module)]
    assert own and [(module, name) for module, name in own if re.match(barred, name)] == []


def test_every_package_is_shipped_and_on_the_map():
    folders = [path.parent.relative_to(ROOT) for path in (ROOT / "ssae_jax").rglob("__init__.py")]
    shipped = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    assert {".".join(folder.parts) for folder in folders} | {"ssae_jax.configs"} == set(shipped)
    text = (ROOT / "docs" / "code.md").read_text("utf-8")
    assert [folder for folder in folders if f"{folder.name}/`" not in text] == []
