"""The one reading of an annotation tool's export."""

from dataclasses import replace

import numpy as np

from agreekit._util.text import count, listing, quote
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy, note
from agreekit.reading.design.reading import Expected, Reading, named
from agreekit.reading.layout import Layout, Names
from agreekit.reading.rows.addresses import asks_for_addresses, with_aliases
from agreekit.reading.rows.filters import prepared
from agreekit.reading.rows.stacking import with_name_parts
from agreekit.reading.shapes.keys import names_of
from agreekit.reading.source import Sheet
from agreekit.reading.table import Table, chosen
from agreekit.reading.tools.export import Export


def export_reading(sheet: Sheet, export: Export, expected: Expected) -> Reading:
    layout = sheet.layout
    wanted = (*(layout.raters or ()), *expected.raters)
    if not asks_for_addresses(layout):
        # A file may be named after its owner, while the raters in it have other names.
        export = replace(export, table=with_aliases(export.table, [export.rater, *export.table.origins], export.models))
    table, layout = with_name_parts(_without_unasked_models(export, layout, wanted), layout)
    sheet, table = replace(sheet, unfiltered=table), prepared(table, sheet.spelling)
    roles = layout.adding(subject=layout.subject or export.subject, rater=layout.rater or export.rater)
    taken = {column.name for column in table.select([*roles.key_columns(), *(layout.ignore or ())])}
    questions = [column.name for column in table.select(layout.rating or export.questions)]
    questions = [name for name in questions if name not in taken and (layout.rating or table.find(name).filled.any())]
    if not questions:
        raise AgreementError(f"No question is left. The export has {listing(map(quote, export.questions))}.")
    others = [name for name in table.names if name not in {*taken, *questions}]
    reasons = {
        **dict.fromkeys(table.names, "not a question"),
        **dict.fromkeys(questions, "a question in the export"),
        export.subject: "names the task",
        export.rater: "says who did the work",
    }
    description = f"the export ({export.tool}) with {named(questions, 'question')}"
    models = tuple(sorted(export.models))
    settled = replace(sheet, table=table, layout=roles.adding(rating=questions, ignore=others or None), models=models)
    return Reading(description, {}, settled, "export", reasons, notices=(note("reading", f"Read {description}."),))


def _without_unasked_models(export: Export, layout: Layout, wanted: Names) -> Table:
    table, raters = export.table, export.table.find(export.rater)
    names = names_of(raters.labels)
    is_model = np.array([name in export.models for name in names])
    is_asked = layout.predictions | chosen([name for name in wanted if name != "*"], names, "rater", strict=False)
    if (kept := is_model & is_asked).any():
        sentence = f"The ratings of {listing(map(quote, raters.labels[kept]))} are model-labelled."
        table = table.noting(note("model-labelled", sentence))
    if not (unasked := is_model & ~is_asked).any():
        return table
    rows = unasked[raters.codes]
    sentence = f"Set aside {count(rows.sum(), 'prediction')} by {listing(map(quote, raters.labels[unasked]))}."
    if rows.all():
        raise AgreementError(f"{sentence} No rating is left.", Remedy("To compare the models, add", predictions=True))
    remedy = Remedy("To count each model as a rater, add", predictions=True)
    return table.take(~rows).noting(note("predictions-aside", sentence, remedy))
