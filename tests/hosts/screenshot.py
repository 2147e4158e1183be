"""Renders part of a terminal screen as the README's SVG screenshot."""

import html
import itertools
import re

import pyte

CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.4, 19, 16


def select_rows(screen: pyte.Screen, first: str, last: str) -> list[int]:
    """Returns the rows from the text `first` to the text `last`, collapsing runs of blank rows."""
    lines = screen.display
    start, end = (next(row for row, line in enumerate(lines) if marker in line) for marker in (first, last))
    return [row for row in range(start, end + 1) if lines[row].strip() or lines[row - 1].strip()]


def render_svg(screen: pyte.Screen, rows: list[int]) -> str:
    width, height = screen.columns * CELL_WIDTH + 2 * MARGIN, len(rows) * CELL_HEIGHT + 2 * MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:g} {height}" font-size="14" '
        'font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" fill="#e6e6e6" xml:space="preserve">',
        f'<rect width="{width:g}" height="{height}" rx="8" fill="#1b1d23"/>',
    ]
    for index, row in enumerate(rows):
        column = 0
        cells = (screen.buffer[row][column] for column in range(screen.columns))
        for (color, bold), cell_group in itertools.groupby(cells, lambda cell: (cell.fg, cell.bold)):
            # Few fonts have the corner glyph that Claude Code prints.
            text = "".join(cell.data for cell in cell_group).replace("⎿", "└")
            if stripped_text := text.strip():
                x = MARGIN + (column + text.index(stripped_text)) * CELL_WIDTH
                style = f' fill="#{color}"' if re.fullmatch("[0-9a-f]{6}", color) else ""
                style += ' font-weight="bold"' if bold else ""
                position = f'x="{x:g}" y="{MARGIN + index * CELL_HEIGHT + 14}"'
                parts.append(f"<text {position}{style}>{html.escape(stripped_text, quote=False)}</text>")
            column += len(text)
    return "\n".join([*parts, "</svg>\n"])


def extract_text(svg: str) -> str:
    """Returns the text content of `svg`, without whitespace."""
    return "".join(html.unescape(re.sub("<[^>]*>", "", svg)).split())
