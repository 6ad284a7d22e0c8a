"""A table as a whole LaTeX document for pdflatex. Columns wrap, so it always fits the page."""

import re
import unicodedata

from jinja2 import Environment, PackageLoader, StrictUndefined

from cmcs.report.document import Block, Document

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi mathit{o} pi rho "
    "varsigma sigma tau upsilon phi chi psi omega"
)
_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
_SIGNS = "pm times uparrow downarrow to leq geq approx infty cdot ldots ell mu"
_MATHS = zip(
    "αβγδεζηθικλμνξοπρςστυφχψω" + "ΓΔΘΛΞΠΣΦΨΩ" + "±×↑↓→≤≥≈∞·…ℓ\N{MICRO SIGN}",
    f"{_GREEK} {_CAPITALS} {_SIGNS}".split(),
    strict=True,
)
_CHARACTERS = (
    {character: f"$\\{command}$" for character, command in _MATHS}
    | {character: f"\\{character}" for character in "&%#"}
    | {character: f"$\\{character}$" for character in "${}"}
    | {character: f"${character}$" for character in "<>|"}
    | {raised: f"$^{digit}$" for digit, raised in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}
    | {lowered: f"$_{digit}$" for digit, lowered in enumerate("₀₁₂₃₄₅₆₇₈₉")}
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
        "°": r"$^\circ$",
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


def as_latex(document: Document) -> str:
    templates = Environment(
        loader=PackageLoader(__package__, ""),
        variable_start_string="<<",
        variable_end_string=">>",
        line_statement_prefix="%%",
        keep_trailing_newline=True,
        undefined=StrictUndefined,
        finalize=_breakable,  # every value that the template prints is text
    )
    return templates.get_template("table.tex").render(document=document, widths_of=_widths)


def escape(text: str) -> str:
    return "".join(map(_character, " ".join(unicodedata.normalize("NFC", text).split())))


def _breakable(text: str) -> str:
    """Escaped, with places at which a narrow column may break a long word."""
    words = unicodedata.normalize("NFC", text).split()
    pieces = [re.findall(".{1,8}", word) if len(word) > _LONGEST_WORD else [word] for word in words]
    return " ".join(r"\penalty500{}".join(map(escape, word)) for word in pieces)


def _character(character: str) -> str:
    if character in _CHARACTERS:
        return _CHARACTERS[character]
    latin = "À" <= character <= "ž" and character not in _NOT_IN_THE_FONTS
    if latin or (character.isascii() and character.isprintable()):
        return character
    return f"{{[}}U+{ord(character):04X}{{]}}"


def _widths(block: Block) -> list[float]:
    """Each column's share of the line."""
    numbers = len(block.header) - block.text_columns
    words = [0.16, 0.14, 0.055][: block.text_columns]
    return [*words, *[(0.999 - sum(words)) / numbers] * numbers]
