"""The playground's modules import one way."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "mdpdsl/service/playground"
LAYERS = ["lib", "client", "editor", "views", "player", "playground"]


def imports(module):
    names = re.findall(r'from "(\.[^"]+)"', module.read_text(encoding="utf-8"))
    return {(module.parent / name).resolve(strict=True) for name in names}


def test_imports_point_one_way_and_reach_every_module():
    graph = {module.resolve(): imports(module) for module in FOLDER.rglob("*.js")}
    TopologicalSorter(graph).prepare()  # raises at a circle
    for module, needed in graph.items():
        allowed = LAYERS[: LAYERS.index(module.parent.name) + 1]
        assert [each for each in needed if each.parent.name not in allowed] == [], module
    assert [each.name for each in graph.keys() - set().union(*graph.values())] == ["main.js"]
