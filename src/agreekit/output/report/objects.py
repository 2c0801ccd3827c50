"""The report on spans or boxes."""

import math

from agreekit._util.text import count
from agreekit.inference.intervals import holds_for
from agreekit.measures.objects.result import ObjectsResult
from agreekit.messages.syntax import Syntax
from agreekit.output.report.methods import by_whom, compared, intervals_sentence, software
from agreekit.output.report.parts import methods_section, scope, what_was_read
from agreekit.results.blocks import Block, Grid, Heading, Lead, Text, cell
from agreekit.results.numbers import confidence

_SHOWN = 12


def f1_in_words(fit: ObjectsResult) -> str:
    rule = "the same edges" if fit.iou == 1 else f"an intersection over union of at least {fit.iou:g}"
    return (
        f"F1 over pairs of raters (Hripcsak & Rothschild, 2005), which is not corrected for chance; objects with the "
        f"same label and {rule} were matched one to one"
    )


def objects_page(fit: ObjectsResult, level: float, syntax: Syntax) -> list[Block]:
    lower, upper = map(cell, fit.confint(level)[fit.headline])
    interval = f"({confidence(level)} CI {lower} to {upper})"
    hint = [f"F1 is not corrected for chance. The interval holds {holds_for()}.", *scope(fit, level)]
    sentences = [
        f"Agreement on the {fit.given.scale.kind} marked in {count(fit.subjects, 'subject')}{by_whom(fit)} was "
        f"measured with {f1_in_words(fit)}.",
        *compared(fit),
        intervals_sentence(fit),
        *[f"F1 was {cell(float(fit))} {interval}, {holds_for()}."] * math.isfinite(float(fit)),
        software(),
    ]
    facts = {"Ratings": fit.given.describe(), "Scale": fit.scale, "Method": fit.title}
    return [
        Lead(f"F1 {cell(float(fit))}", f" {interval}", " ".join(hint)),
        Heading("Where agreement is lost"),
        *object_blocks(fit, level),
        *what_was_read(fit.given.sources, facts, fit.notices, syntax),
        *methods_section(" ".join(sentences)),
    ]


def object_blocks(fit: ObjectsResult, level: float) -> list[Block]:
    coefficients, *tables = fit.to_report(level).tables.values()
    hint = "Unlabelled F1 ignores the labels. The label kappa and the overlap are those of the objects that it matched."
    blocks: list[Block] = [Heading("F1 and its parts", 3), Text(hint, is_hint=True), Grid(coefficients)]
    for table in tables:
        blocks += [Heading(table.title, 3), Grid(table, shown=_SHOWN)] * (len(table.rows) > 1)
    return blocks
