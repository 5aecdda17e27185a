"""The manual's examples run, and its links lead somewhere."""

import re
import sys
from pathlib import Path
from types import ModuleType
from urllib.parse import unquote

import pytest

import sidemetric as sm

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(
    r"^(?P<skip><!-- (?:not run|needs pretrained) -->\n\s*)?^```(?P<language>\w*).*\n(?P<code>(?s:.*?))^```$",
    re.MULTILINE,
)
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(text):
    """Each block to run, after as many blank lines as put a traceback on the page's own line."""
    blocks = [block for block in FENCE.finditer(text) if block["language"] == "python" and not block["skip"]]
    return ["\n" * text.count("\n", 0, block.start("code")) + block["code"] for block in blocks]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_only_unmarked_python_blocks_are_run():
    text = "```python\na\n```\n<!-- not run -->\n```python\nb\n```\n```sh\nc\n```\n```python\nd\n```\n"
    assert examples(text) == ["\na\n", "\n" * 11 + "d\n"]


@every_page
def test_examples_run(page, tmp_path, monkeypatch):
    from matplotlib import pyplot

    # A real module, so that an example can define a dataclass or pickle what it defines.
    module = ModuleType("manual_example")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    try:
        with sm.Registry():  # what one page registers must not reach other tests
            for code in examples(page.read_text(encoding="utf-8")):
                exec(compile(code, page, "exec"), vars(module))
    finally:
        pyplot.close("all")


@every_page
def test_relative_links_resolve(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text(encoding="utf-8")))
    for link in re.findall(r"\]\(([^)\s]+)", prose) + re.findall(r'(?:src|href)="([^"]+)"', prose):
        if not re.match(r"[a-z]+:", link):
            path, _, anchor = unquote(link).partition("#")
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {link}, which does not exist"
            if anchor and target.suffix == ".md":
                assert anchor in anchors(target), f"{page.name} links to {link}, but there is no such heading"
