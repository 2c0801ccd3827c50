"""A LaTeX document that compiles as it is, and whose tables can be pasted into another."""

import re
import unicodedata
from collections.abc import Sequence

from agreekit._util.text import printable
from agreekit.output.formats import widths
from agreekit.results.numbers import parts_of
from agreekit.results.report import Report, Table

_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma sigma tau"
_GREEK += " upsilon phi chi psi omega"
_MATH = {chr(0x3B1 + place): f"\\{name}" for place, name in enumerate(_GREEK.split()) if name != "-"}
_MATH |= {"\u2212": "-", "\u221e": r"\infty", "\u2264": r"\leq", "\u2265": r"\geq", "\u0394": r"\Delta"}
_MATH |= {sign: sign for sign in "<>|"}
_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    # At the start of a row, these would be read as options of the rule or line break before it.
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {sign: f"${math}$" for sign, math in _MATH.items()}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"`": r"\textasciigrave{}", '"': r"\textquotedbl{}"}
)
# TeX's own font is wider than Times, so a line holds this share of the text.
_AS_TIMES = 0.92
_LIGATURE = re.compile(r"([-,'])(?=\1)")
# TeX finds no place to break a long name that has no spaces.
_LONG_WORD = re.compile(r"(\S{20,})")


def as_latex(report: Report) -> str:
    tables = widths.on_paper(report)
    turned = any(widths.is_wide(table, _AS_TIMES * widths.PORTRAIT) for table in tables)
    room = _AS_TIMES * (widths.LANDSCAPE if turned else widths.PORTRAIT)
    body = "\n\n".join(_table(table, room) for table in tables)
    lines = [
        r"\documentclass{article}",
        rf"\usepackage[a4paper,{'landscape,' * turned}margin=2cm]{{geometry}}",
        r"\usepackage[T1]{fontenc}",
        r"\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}",
        r"\usepackage{array,booktabs,longtable}",
        *_stand_ins(body),
        r"\begin{document}",
        "",
        r"% To paste: copy from here to the mark below, and add \usepackage{array,booktabs,longtable} to the preamble.",
        body,
        "% End of what to copy.",
        "",
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"


def _stand_ins(body: str) -> list[str]:
    """pdfLaTeX stops at a character that its fonts lack, so each such character prints as its code instead."""
    if not (lacking := sorted(one for one in set(body) if not _is_in_font(one))):
        return []
    return [
        "% These characters print as their codes. To see them, use XeLaTeX or LuaLaTeX with a font that has them.",
        r"\ifdefined\DeclareUnicodeCharacter",
        *(rf"\DeclareUnicodeCharacter{{{ord(one):04X}}}{{{{[}}U+{ord(one):04X}{{]}}\allowbreak}}" for one in lacking),
        r"\fi",
    ]


def _is_in_font(character: str) -> bool:
    # T1 has Latin-1 and all but a few letters of Latin Extended-A.
    if character < "\u0180":
        return character not in "\u0126\u0127\u0138\u013f\u0140\u0149\u0166\u0167\u017f"
    return character in "\u0218\u0219\u021a\u021b\u2013\u2014\u2018\u2019\u201c\u201d\u2026\u20ac"


def _table(table: Table, room: float) -> str:
    lines = [rf"\begingroup\small\setlength{{\tabcolsep}}{{{widths.PADDING}pt}}\renewcommand{{\arraystretch}}{{1.15}}"]
    if table.columns:
        # Shares of the line, so that the table fits the page that it is pasted into.
        columns = [
            rf"  >{{\ragged{'left' if right else 'right'}\arraybackslash}}"
            rf"p{{\dimexpr {int(1000 * width / room) / 1000}\linewidth-2\tabcolsep\relax}}"
            for width, right in zip(widths.column_widths(table, room), table.numeric(), strict=True)
        ]
        header = [r"\toprule", _row([rf"\textbf{{{_text(name)}}}" for name in table.columns]), r"\midrule"]
        lines += [r"\setlength{\LTpost}{4pt}\setlength{\LTcapwidth}{\linewidth}", r"\begin{longtable}{", *columns, "}"]
        if table.title:
            lines.append(rf"\caption{{{_text(table.title)}}} \\")
        lines += [*header, r"\endfirsthead", *header, r"\endhead", r"\bottomrule", r"\endfoot"]
        lines += [*(_row(list(map(_text, row))) for row in table.rows), r"\end{longtable}"]
    notes = (rf"\noindent {_text(footnote)}\par" for footnote in table.footnotes)
    return "\n".join([*lines, r"\footnotesize\raggedright", *notes, r"\endgroup"])


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _text(cell: object) -> str:
    before, mark, after = parts_of(cell)
    raised = rf"\textsuperscript{{{mark}}}" if mark else ""
    return f"{_escaped(before)}{raised} {_escaped(after)}".rstrip()


def _escaped(text: str) -> str:
    pieces = _LONG_WORD.split(printable(unicodedata.normalize("NFC", text)))
    return "".join(
        r"\allowbreak{}".join(piece[start : start + 4].translate(_ESCAPES) for start in range(0, len(piece), 4))
        if place % 2
        else _LIGATURE.sub(r"\1{}", piece.translate(_ESCAPES))
        for place, piece in enumerate(pieces)
    )
