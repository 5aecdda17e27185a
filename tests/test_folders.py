"""No folder of the core uses an underscored member or name that another defines."""

import ast
from collections import defaultdict
from pathlib import Path

CORE = Path(__file__).parents[1] / "framework/sidemetric"


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def test_underscored_members_stay_in_their_folder():
    defined, used = defaultdict(set), defaultdict(set)
    for path in CORE.rglob("*.py"):
        folder = path.relative_to(CORE).parts[0]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                defined[node.name].add(folder)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                defined[node.id].add(folder)
            elif isinstance(node, ast.Attribute):
                (defined if isinstance(node.ctx, ast.Store) else used)[node.attr].add(folder)
            elif isinstance(node, ast.ImportFrom):
                package = CORE.parent.joinpath(*node.module.split("."))
                for alias in node.names:
                    if not (package / f"{alias.name}.py").exists():
                        used[alias.name].add(folder)
    assert len(used) > 500
    strays = {name: folders - defined[name] for name, folders in used.items() if is_private(name) and defined[name]}
    assert {name: folders for name, folders in strays.items() if folders} == {}
