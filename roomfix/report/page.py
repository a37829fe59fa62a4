"""One self-contained HTML page: no scripts, no links out, and every text escaped."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SURVEY_TITLE, EVALUATION_TITLE = "Survey of ", "roomfix: "
"""How the title of each kind of report begins."""

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1d2430; background: #fff; max-width: 60rem;
       margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d5dae1 }
img { display: block; max-width: 100%; margin: 1rem 0 }
table { display: block; overflow-x: auto; border-collapse: collapse; margin: 1rem 0;
        font-variant-numeric: tabular-nums }
caption { text-align: left; font-weight: 600 }
th, td { padding: .25rem .8rem; text-align: left; border-bottom: 1px solid #e6e9ee }
th { background: #f3f5f8 }
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_BEFORE_TITLE = (
    '<!DOCTYPE html>\n<html lang="en"><head>'
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}"><title>'
)
_END = "\n</body></html>\n"


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    """Plain text; an empty line starts a paragraph."""
    figures: Sequence[Figure] = ()
    tables: Sequence[Table] = ()


def new_figure(width: float = 9.0, height: float = 4.0) -> Figure:
    """A figure of that many inches, which needs no display and no closing."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def render(title: str, sections: Iterable[Section]) -> str:
    body = "\n".join([f"<h1>{escape(title)}</h1>", *map(_section, sections)])
    return f"{_BEFORE_TITLE}{escape(title)}</title><style>{_STYLE}</style></head>\n<body>\n{body}{_END}"


def is_page(path: Path, title_start: str) -> bool:
    """Whether the file is a page from `render` whose title begins so."""
    start = f"{_BEFORE_TITLE}{escape(title_start)}".encode()
    with path.open("rb") as file:
        return file.read(len(start)) == start and file.read().endswith(_END.encode())


def _section(section: Section) -> str:
    parts = [f"<h2>{escape(section.title)}</h2>"]
    parts += [f"<p>{escape(paragraph)}</p>" for paragraph in section.text.split("\n\n") if paragraph]
    parts += [_image(figure, section.title) for figure in section.figures]
    parts += map(_table, section.tables)
    return "\n".join(parts)


def _image(figure: Figure, description: str) -> str:
    from matplotlib.text import Text

    # A room called "$x_$" is a name, not a formula.
    for text in figure.findobj(Text):
        text.set_parse_math(False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110, metadata={"Software": None})
    data = base64.b64encode(picture.getvalue()).decode()
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{data}">'


def _table(table: Table) -> str:
    def row(cells: Sequence[object], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    caption = f"<caption>{escape(table.caption)}</caption>" if table.caption else ""
    rows = [row(table.header, "th"), *(row(cells, "td") for cells in table.rows)]
    return f"<table>{caption}\n" + "\n".join(rows) + "\n</table>"
