import contextlib
import importlib
import re
from pathlib import Path

import pytest

from jtc.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: page.name)
def test_a_pages_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(python_blocks(page)), {})


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_reference_lists_the_public_names_and_no_others(capsys):
    page = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    rows = [line.split("|")[1:-2] for line in page.splitlines() if line.startswith("| `")]
    listed = {
        (module[0].strip(" `") if module else "jtc", name)
        for *module, names in rows
        for name in re.findall("`(.+?)`", names)
    }
    public = set()
    for path in (
        path for path in ROOT.glob("jtc/**/*.py") if "\n__all__ =" in path.read_text(encoding="utf-8")
    ):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        is_alias = module in ("jtc.completion", "jtc.search", "jtc.grid")
        public |= {("jtc" if is_alias else module, name) for name in importlib.import_module(module).__all__}
    with contextlib.suppress(SystemExit):
        main(["--help"])
    commands = re.findall(r"^  (\w+)  ", capsys.readouterr().out, re.MULTILINE)
    assert listed == public | {("jtc", f"jtc {command}") for command in commands}
