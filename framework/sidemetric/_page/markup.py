"""Pieces of HTML. Every function escapes the text that it is given."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Any, TypeAlias

from matplotlib import style as styles
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

#: A figure's size in inches, and its rows and columns of axes.
Layout: TypeAlias = tuple[tuple[float, float], tuple[int, int]]

# Nothing can run or be fetched, even if some text were to slip through unescaped.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 62rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: break-word; }
h1 { font-size: 1rem; font-weight: normal; color: #555; }
h2 { font-size: 1.2rem; margin: 2.2rem 0 0.3rem; }
h3 { font-size: 1.05rem; margin: 0; }
li { margin: 0.25rem 0; }
.verdict p { margin: 0.5rem 0; }
.verdict .finding { font-size: 1.3rem; line-height: 1.3; font-weight: 600; }
.verdict { padding: 0.5rem 1rem; border-left: 6px solid #e69f00; background: #fdf5e3; }
.verdict.helped { border-color: #0072b2; background: #e8f2f8; }
.alert { padding: 0.5rem 1rem; border-left: 6px solid #d55e00; background: #fbeee5; }
.note { color: #555; margin: 0.3rem 0 0.8rem; }
.table { overflow-x: auto; }
table { border-collapse: collapse; font-size: 0.95rem; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: 0.25rem 1.2rem 0.25rem 0; border-bottom: 1px solid #ddd; max-width: 20rem; }
img { max-width: 100%; }
.example { border-top: 1px solid #ddd; padding: 0.8rem 0; }
.example h4 { font-size: 0.9rem; margin: 0.4rem 0 0; color: #0072b2; }
.example p { margin: 0.15rem 0; }
.example .item { margin-top: 0.5rem; }
.why { display: grid; grid-template-columns: 4.2rem minmax(0, 1fr); font-size: 0.85rem; line-height: 1.35;
       margin-bottom: 0.2rem; overflow-wrap: anywhere; }
.why ul { list-style: none; margin: 0; padding: 0; }
.why li { margin: 0; padding-left: 1rem; text-indent: -1rem; }
.aside, .why i { color: #666; }
.sides { display: grid; grid-template-columns: minmax(0, 1fr) minmax(0, 1fr); gap: 0 2rem; }
.bars { display: grid; grid-template-columns: fit-content(50%) minmax(0, 1fr); gap: 0.3rem 0.8rem; align-items: center;
        font-size: 0.95rem; overflow-wrap: anywhere; max-width: 44rem; }
.bar { display: inline-block; height: 0.8rem; margin-right: 0.4rem; background: #0072b2; }
@media (max-width: 44rem) {
  body { margin: 1rem auto; }
  .sides { display: block; }
  table, tbody, tr, td { display: block; max-width: none; }
  tr:first-child { display: none; }
  tr { border-bottom: 1px solid #ddd; padding: 0.4rem 0; }
  td { border: 0; padding: 0; }
  td::before { content: attr(data-name) ": "; color: #555; }
}
"""


def document(title: str, pieces: Iterable[str]) -> str:
    """A whole page, from pieces that are already HTML."""
    head = [
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"{element('title', title)}\n<style>{_STYLE}</style>\n</head>\n<body>",
    ]
    return "\n".join([*head, element("h1", title), *pieces, "</body>\n</html>\n"])


def box(tag: str, pieces: Iterable[str], style: str = "") -> str:
    """An element around pieces that are already HTML."""
    return f"<{tag}" + (f' class="{style}"' if style else "") + ">" + "\n".join(pieces) + f"</{tag}>"


def section(heading: str, note: str) -> str:
    return element("h2", heading) + "\n" + element("p", note, "note")


def sentence(text: str) -> str:
    """A message as a sentence. It may begin with the user's own name for something, which keeps its case."""
    first = text.partition(" ")[0]
    return (text[0].upper() + text[1:] if first.isalpha() else text).removesuffix(".") + "."


def bars(shares: Sequence[tuple[str, float]]) -> str:
    """Named shares as bars. As text they wrap to any width, where a picture's labels would shrink."""
    longest, cells = max(share for _, share in shares), []
    for name, share in shares:
        bar = f'<span class="bar" style="width: calc((100% - 4.2rem) * {share / longest:.3f})"></span>'
        cells += [element("div", name), box("div", [bar + element("span", f"{share:.1%}")])]
    return box("div", cells, "bars")


def element(tag: str, text: object, style: str = "") -> str:
    # A file name that is not valid UTF-8 holds surrogates, which could not be written.
    plain = str(text).encode(errors="replace").decode()
    return box(tag, [escape(plain)], style)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["".join(element("th", cell) for cell in header)]
    # On a narrow screen each row is a list, whose cells need their headings.
    starts = [f'<td data-name="{escape(name)}"' for name in header]
    lines += ["".join(start + element("td", cell)[3:] for start, cell in zip(starts, row, strict=True)) for row in rows]
    return '<div class="table"><table>\n' + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table></div>"


def picture(description: str, draw: Callable[[Any], object], wide: Layout, narrow: Layout | None = None) -> str:
    """An image of what `draw` puts on a grid of axes, and perhaps another of it for narrow screens."""
    other = [f'<source media="(max-width: 44rem)" srcset="{_drawn(draw, *narrow)}">'] if narrow else []
    return box("picture", [*other, f'<img alt="{escape(description)}" src="{_drawn(draw, *wide)}">'])


def _drawn(draw: Callable[[Any], object], size: tuple[float, float], shape: tuple[int, int]) -> str:
    """A data URL. The text is left to the browser, which has more fonts."""
    file = io.BytesIO()
    # The user's own settings, such as text.usetex or a dark style, are for other pictures.
    with styles.context(["default", {"svg.fonttype": "none", "svg.hashsalt": "sidemetric"}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure = Figure(figsize=size, layout=ConstrainedLayoutEngine(compress=True, hspace=0.08))
        draw(figure.subplots(*shape))
        figure.savefig(file, format="svg", dpi=150, bbox_inches="tight", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()
