"""The manual and the docstrings say what the code does."""

import contextlib
import doctest
import importlib
import inspect
import pkgutil
import re
from functools import cached_property
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def modules_with(text):
    return [
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for path in sorted(ROOT.glob("jtc/**/*.py"))
        if text in path.read_text(encoding="utf-8")
    ]


REFERENCE = [
    name
    for page in sorted(ROOT.glob("docs/reference*.md"))
    for name in re.findall(r"^::: (\S+)", page.read_text(encoding="utf-8"), re.MULTILINE)
]


@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: page.name)
@pytest.mark.slow
def test_a_pages_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(python_blocks(page)), {})


@pytest.mark.parametrize("module", modules_with(">>> "))
def test_a_modules_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    results = doctest.testmod(importlib.import_module(module), optionflags=flags, verbose=False)
    assert results.attempted and not results.failed


def test_links_lead_somewhere():
    links = [
        (page, target)
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert links and not [
        (page.name, target) for page, target in links if not (page.parent / target).exists()
    ]


def test_the_reference_has_every_public_name_once_and_no_other():
    modules = map(importlib.import_module, modules_with("\n__all__ ="))
    public = {id(getattr(module, name)): name for module in modules for name in module.__all__}
    listed = [
        public.pop(id(pkgutil.resolve_name(name)), f"{name}, which is not public") for name in REFERENCE
    ]
    assert listed == [name.rpartition(".")[2] for name in REFERENCE]
    assert not public


def public_members(owner):
    """The methods and properties of `owner`, but for those that another library's base class defines."""
    for name in dir(owner):
        member = inspect.getattr_static(owner, name)
        is_ours = all(base.__module__.startswith("jtc") for base in owner.__mro__ if name in vars(base))
        kinds = property | cached_property | classmethod | staticmethod
        if is_ours and name[0] != "_" and (isinstance(member, kinds) or inspect.isfunction(member)):
            yield name, getattr(owner, name)


def undocumented(found):
    """What the docstring of a function, a class or a property lacks."""
    text = inspect.getdoc(found) or ""
    if not text or text.startswith(f"{getattr(found, '__name__', '')}("):  # Dataclasses make one up.
        return ["a docstring"]
    if inspect.isclass(found):
        text += found.__init__.__doc__ or ""
    arguments = []
    with contextlib.suppress(TypeError, ValueError):  # Properties and exceptions have no signature.
        arguments = [
            name for name in inspect.signature(found).parameters if name != "self" and name[0] != "_"
        ]
    return [name for name in arguments if not re.search(rf"\b{name}\b", text)]


@pytest.mark.parametrize("name", [name for name in REFERENCE if name != "jtc.datasets.FIGURE_3"])
def test_a_public_name_and_its_methods_explain_every_argument(name):
    found = pkgutil.resolve_name(name)
    parts = [(name, found), *(public_members(found) if inspect.isclass(found) else ())]
    assert not {part: missing for part, each in parts if (missing := undocumented(each))}


def test_examples_have_the_heading_that_the_site_shows_as_code():
    assert not modules_with(" Example:\n"), 'Write "Examples:".'
