import re
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "ssae_jax"
LAYERS = re.findall(r"\w+", "errors configs config data model drift study report estimator commands main")


def test_imports_point_one_way():
    upward = [
        (path.name, imported)
        for path in PACKAGE.rglob("*.py")
        if (own := Path(path.relative_to(PACKAGE).parts[0]).stem) != "__init__"
        for imported in re.findall(r"(?:from|import) ssae_jax(?:\.| import )(\w+)", path.read_text("utf-8"))
        if LAYERS.index(imported) > LAYERS.index(own)
    ]
    assert upward == []
