import ast
import subprocess
import sys
from pathlib import Path

import ibdtool

PACKAGE = Path(ibdtool.__file__).parent
LAYERS = [
    {"arrays", "compiled", "defaults", "errors", "version"},
    {"cluster"},
    {"tables", "stats", "parallel"},
    {"peaks", "taxa"},
    {"model", "differential"},
    {"train"},
    {"evaluate"},
    {"report"},
    {"cli"},
    {"__init__", "__main__"},
]
LAYER_OF = {name: number for number, names in enumerate(LAYERS) for name in names}


def sources():
    for path in PACKAGE.rglob("*.py"):
        yield path.relative_to(PACKAGE).parts[0].removesuffix(".py"), path, ast.parse(path.read_text())


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_point_down_never_up_or_sideways():
    edges = {
        (own, name.split(".")[1])
        for own, _, tree in sources()
        for name in imported(tree)
        if name.startswith("ibdtool.")
    }
    assert ("train", "model") in edges
    assert [(own, other) for own, other in edges if own != other and LAYER_OF[other] >= LAYER_OF[own]] == []


def test_only_the_command_line_prints_exits_or_knows_options():
    for own, path, tree in sources():
        calls = {ast.unparse(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
        libraries = {name.split(".")[0] for name in imported(tree)}
        assert own == "cli" or not (calls & {"print", "sys.exit"} or libraries & {"typer", "rich"}), path


def test_help_loads_no_numerical_library():
    script = "import sys; from ibdtool.cli.main import run; run(['--help']); print(*sys.modules, file=sys.stderr)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr.split()
    assert "ibdtool.cli.commands.denoise" in loaded
    assert "numpy" not in loaded


def test_every_public_name_is_there_and_documented():
    manual = (PACKAGE.parent / "docs" / "api.md").read_text()
    assert len(ibdtool.__all__) > 30
    for name in ibdtool.__all__:
        assert getattr(ibdtool, name).__doc__, name
        assert f"`{name}" in manual, name
