"""The parts of the report that say where one variable's raters disagree."""

from agreekit.analyses.diagnose import diagnose_measurements
from agreekit.app.job import Job
from agreekit.measures.icc.result import IccResult
from agreekit.measures.result import Result
from agreekit.messages.syntax import ON_COMMAND_LINE
from agreekit.output.report.categories import crosstab_blocks, diagnosis_of, table_blocks
from agreekit.output.report.measurements import rater_blocks
from agreekit.output.report.parts import diagnostic
from agreekit.results.blocks import Block, Bullets, Heading, Text

_PLOTTED_PAIRS, _LISTED_SUBJECTS = 3, 25


def details_of(fit: Result, job: Job) -> list[Block]:
    level = job.interval.get("level", 0.95)
    if isinstance(fit, IccResult):
        measured = diagnose_measurements(fit, level, top=_LISTED_SUBJECTS)
        blocks = rater_blocks(fit, measured, _PLOTTED_PAIRS)
        blocks += diagnostic(measured, "subjects", "The ones to check first.", 10)
    elif job.analysis == "kappa" and fit.given.features is None:
        diagnosis, added = diagnosis_of(fit, job.options.get("weight"), level)
        blocks = [*(crosstab_blocks(fit, level, ON_COMMAND_LINE) if fit.raters == 2 else ())]
        blocks.append(Bullets.of(added, ON_COMMAND_LINE))
        if diagnosis is not None:
            blocks += table_blocks(diagnosis)
            blocks += diagnostic(diagnosis, "subjects", "The ones to adjudicate first.", 10)
    elif job.analysis == "object_agreement":
        return []
    else:
        return [Text("Choose a kappa or an ICC to see the raters, categories and disputed subjects.", is_hint=True)]
    scope = "These figures compare the raters two at a time, and keep their own default intervals."
    return [Heading("Where raters disagree"), Text(scope, is_hint=True), *blocks]
