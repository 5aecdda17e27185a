"""Pieces of HTML. Every function escapes the text that it is given."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Any

from matplotlib import style as styles
from matplotlib.figure import Figure

# Nothing can run or be fetched, even if some text were to slip through unescaped.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 62rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: break-word; }
h1 { font-size: 1rem; font-weight: normal; color: #555; }
h2 { font-size: 1.2rem; margin: 2.2rem 0 0.3rem; }
.verdict { font-size: 1.3rem; padding: 0.8rem 1rem; border-left: 6px solid #e69f00; background: #fdf5e3; }
.verdict.helped { border-color: #0072b2; background: #e8f2f8; }
.alert { padding: 0.5rem 1rem; border-left: 6px solid #d55e00; background: #fbeee5; }
.note { color: #555; margin: 0.3rem 0 0.8rem; }
.table { overflow-x: auto; }
table { border-collapse: collapse; font-size: 0.95rem; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: 0.25rem 1.2rem 0.25rem 0; border-bottom: 1px solid #ddd; max-width: 20rem; }
img { max-width: 100%; }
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


def element(tag: str, text: object, style: str = "") -> str:
    # A file name that is not valid UTF-8 holds surrogates, which could not be written.
    plain = str(text).encode(errors="replace").decode()
    return f"<{tag}" + (f' class="{style}"' if style else "") + f">{escape(plain)}</{tag}>"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["".join(element("th", cell) for cell in header)]
    lines += ["".join(element("td", cell) for cell in row) for row in rows]
    return '<div class="table"><table>\n' + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table></div>"


def picture(description: str, size: tuple[float, float], shape: tuple[int, int], draw: Callable[[Any], object]) -> str:
    """An image of what `draw` puts on a grid of axes. Its text is left to the browser, which has more fonts."""
    file = io.BytesIO()
    # The user's own settings, such as text.usetex or a dark style, are for other pictures.
    with styles.context(["default", {"svg.fonttype": "none", "svg.hashsalt": "sidemetric"}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure = Figure(figsize=size, layout="compressed")
        draw(figure.subplots(*shape))
        figure.savefig(file, format="svg", dpi=150, bbox_inches="tight", metadata={"Date": None})
    source = "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()
    return f'<img alt="{escape(description)}" src="{source}">'
