"""A table as a whole LaTeX document for pdflatex. Columns wrap, so it always fits the page."""

import re
import unicodedata

from cmcs.report.document import Block, Document, Entry

_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage[margin=18mm]{geometry}
\usepackage{array,booktabs,longtable}
\pagestyle{empty}
\begin{document}
\begingroup\footnotesize\raggedright\setlength{\tabcolsep}{3pt}
\setlength{\extrarowheight}{3pt}\setlength{\LTpre}{8pt}\setlength{\LTpost}{4pt}"""

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi mathit{o} pi rho "
    "varsigma sigma tau upsilon phi chi psi omega"
)
_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
_SIGNS = "pm times uparrow downarrow to leq geq approx infty"
_MATHS = zip(
    "αβγδεζηθικλμνξοπρςστυφχψω" + "ΓΔΘΛΞΠΣΦΨΩ" + "±×↑↓→≤≥≈∞",
    f"{_GREEK} {_CAPITALS} {_SIGNS}".split(),
    strict=True,
)
_CHARACTERS = (
    {character: f"$\\{command}$" for character, command in _MATHS}
    | {character: f"\\{character}" for character in "&%#"}
    | {character: f"$\\{character}$" for character in "${}"}
    | {character: f"${character}$" for character in "<>|"}
    | {
        "_": r"\_",
        "\\": r"$\backslash$",
        '"': "''",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        # After a line break, these would be read as its arguments.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "−": "$-$",
        "–": "--",
        "—": "---",
        "‘": "`",
        "’": "'",
        "“": "``",
        "”": "''",
    }
)
_NOT_IN_THE_FONTS = "ÐðÞþ÷ĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų"
_LONGEST_WORD = 16
_ROWS_ON_A_PAGE = 12


def as_latex(document: Document) -> str:
    parts = [_PREAMBLE, rf"{{\normalsize\bfseries {escape(document.title)}\par}}\smallskip"]
    parts += [rf"\textbf{{{escape(warning)}}}\par" for warning in document.statement.warnings]
    parts.append(rf"{escape(document.statement.facts)}\par")
    parts += map(_block, document.blocks)
    parts += [rf"\smallskip {escape(note)}\par" for note in document.notes]
    return "\n".join([*parts, r"\endgroup", r"\end{document}", ""])


def escape(text: str) -> str:
    words = unicodedata.normalize("NFC", text).split()
    return " ".join(
        (r"\penalty500{}" if len(word) > _LONGEST_WORD else "").join(
            "".join(map(_character, piece)) for piece in re.findall(".{1,8}", word)
        )
        for word in words
    )


def _character(character: str) -> str:
    if character in _CHARACTERS:
        return _CHARACTERS[character]
    latin = "À" <= character <= "ž" and character not in _NOT_IN_THE_FONTS
    if latin or (character.isascii() and character.isprintable()):
        return character
    return f"{{[}}U+{ord(character):04X}{{]}}"


def _block(block: Block) -> str:
    numbers = len(block.header) - block.text_columns
    words = [0.16, 0.14, 0.055][: block.text_columns]
    widths = [*words, *[(0.999 - sum(words)) / numbers] * numbers]
    columns = "".join(
        rf">{{\ragged{'right' if index < block.text_columns else 'left'}\arraybackslash}}"
        rf"p{{\dimexpr{width:.4f}\linewidth-2\tabcolsep}}"
        for index, width in enumerate(widths)
    )
    title = rf"\textbf{{{escape(block.title)}}}"
    # A starred break keeps a block that fits on a page in one piece.
    end = r" \\*" if len(block.rows) <= _ROWS_ON_A_PAGE else r" \\"
    return "\n".join(
        [
            rf"\begin{{longtable}}{{{columns}}}",
            rf"\multicolumn{{{len(widths)}}}{{p{{0.95\linewidth}}}}{{{title}}} \\ \toprule",
            _row(block.header) + r" \\ \midrule \endhead \bottomrule \endfoot",
            f"{end}\n".join(map(_row, block.rows)) + r" \\",
            r"\end{longtable}",
        ]
    )


def _row(entries: list[Entry]) -> str:
    def cell(entry: Entry) -> str:
        text = rf"{{\bfseries\boldmath {escape(entry.text)}}}" if entry.bold else escape(entry.text)
        return text + "".join(rf"\par\scriptsize {escape(line)}" for line in entry.details)

    return " & ".join(map(cell, entries))
