"""Collects what a release's user docs show, for test_examples.py. At a release, run:

python tests/release/freeze_examples.py CHECKOUT_OF_THE_RELEASE > tests/release/examples.json
"""

import ast
import json
import re
import shlex
import sys
from pathlib import Path

# A command may follow a launcher such as srun, or be quoted as the argument of one.
_COMMAND = re.compile(r"(?:^ *|(?<=\d )|(?<='))(?:jtc|python run\.py) [a-z-].*", re.MULTILINE)


def pages(root):
    paths = [root / "README.md", *sorted(root.glob("docs/*.md"))]
    return {path.name: path.read_text(encoding="utf-8") for path in paths}


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", page, re.DOTALL)


def commands(page):
    """Each `jtc` command in a page's shell blocks, as its arguments. A [part] in brackets is left out."""
    for language, block in re.findall(r"```(\w*)\n(.*?)```", page, re.DOTALL):
        block = re.sub(r" \[--\S+\]", "", block.replace("\\\n", ""))
        for match in _COMMAND.finditer(block) if language in ("", "sh", "bash") else ():
            is_quoted = block[: match.start()].endswith("'")
            line = match[0].removesuffix("'" * is_quoted).replace("python run.py", "jtc run")
            yield shlex.split(line, comments=True)[1:]


def flags(page):
    """The flags that a page explains in the first column of a table."""
    first_cells = re.findall(r"^\| (`--.*?) \|", page, re.MULTILINE)
    return {flag for cell in first_cells for flag in re.findall(r"`(--[a-z-]+)", cell)}


def public_names(root):
    """The names in every `__all__`, which are those of the reference."""
    for path in sorted(root.glob("jtc/**/*.py")):
        module = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        for listed in re.findall(r"^__all__ = (\[.*?\])", path.read_text(encoding="utf-8"), re.M | re.S):
            yield from (f"{module}.{name}" for name in ast.literal_eval(listed))


def imported_names(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "jtc":
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def examples(root):
    texts = pages(root)
    names = {*public_names(root), *re.findall(r"`(jtc(?:\.\w+)+)", "".join(texts.values()))}
    for folder in ("examples", "configs"):
        for path in root.glob(f"{folder}/*.py"):
            names |= set(imported_names(path.read_text(encoding="utf-8")))
    return {
        "python": {name: blocks for name, page in texts.items() if (blocks := python_blocks(page))},
        "commands": sorted({shlex.join(command) for page in texts.values() for command in commands(page)}),
        "flags": sorted({flag for page in texts.values() for flag in flags(page)}),
        "names": sorted(names),
    }


if __name__ == "__main__":
    print(json.dumps(examples(Path(sys.argv[1])), indent=1))
