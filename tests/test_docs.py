import re

import pytest

PAGES = ["README.md", "docs/completing.md", "docs/search.md", "docs/experiments.md"]


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_code_runs(repository, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (repository / page).read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})


def test_links_lead_somewhere(repository):
    for page in [repository / "README.md", *repository.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
