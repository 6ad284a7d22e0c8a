"""A table as one bare `tabular`, to \\input in a paper. It needs only the package booktabs."""

import re
import textwrap
from itertools import zip_longest

from cmcs.report.document import Block, Document, Entry
from cmcs.report.tables.latex import escape

# In letters. No cell of a plain `tabular` wraps by itself.
_HEADING_WIDTH, _TEXT_WIDTH = 12, 24


def as_caption(document: Document) -> str:
    """All that the bare table leaves out, in one paragraph."""
    statement, blocks = document.statement, document.blocks
    title = f"{document.title} ({blocks[0].title})" if len(blocks) == 1 else document.title
    remarks = [f"{title.rstrip('.')}.", *statement.warnings, statement.facts, *document.notes]
    return f"{escape(' '.join(remarks))}%\n"


def as_tabular(document: Document) -> str:
    blocks = document.blocks
    columns, words = max(len(block.header) for block in blocks), blocks[0].text_columns
    lines = [rf"\begin{{tabular}}{{@{{}}{'l' * words}{'r' * (columns - words)}@{{}}}}"]
    for block in blocks:
        lines.append(r"\toprule" if block is blocks[0] else r"\midrule")
        if len(blocks) > 1:
            lines.append(rf"\multicolumn{{{columns}}}{{@{{}}l}}{{{_bold(escape(block.title))}}} \\")
        lines += _block(block)
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}%", ""])


def _block(block: Block) -> list[str]:
    lines = [*_row(block.header, _HEADING_WIDTH), r"\midrule"]
    for row in block.rows:
        written = _row(row, _TEXT_WIDTH)
        lines += written
        if len(written) > 1 and row is not block.rows[-1]:
            lines.append(r"\addlinespace")  # or its small print could be taken for the next row's
    return lines


def _row(entries: list[Entry], width: int) -> list[str]:
    """As many lines of the tabular as the tallest entry takes."""
    cells = [_lines(entry, width) for entry in entries]
    return [" & ".join(line) + r" \\" for line in zip_longest(*cells, fillvalue="")]


def _lines(entry: Entry, width: int) -> list[str]:
    lines = _wrapped(entry.text, width)
    if entry.bold:
        lines = list(map(_bold, lines))
    small_print = [line for detail in entry.details for line in _wrapped(detail, _TEXT_WIDTH)]
    return lines + [rf"{{\scriptsize {line}}}" for line in small_print]


def _bold(latex: str) -> str:
    return rf"{{\bfseries\boldmath {latex}}}"


def _wrapped(text: str, width: int) -> list[str]:
    tied = re.sub(" (?=[±↑↓])|(?<=±) ", "\N{NO-BREAK SPACE}", text)
    lines = textwrap.wrap(tied, width, break_long_words=False, break_on_hyphens=False)
    return list(map(escape, lines)) or [""]
