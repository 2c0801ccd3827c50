"""The commands that say why raters disagree, what to settle on, and how many subjects to rate."""

from dataclasses import replace
from typing import Annotated

from cyclopts import Parameter

import agreekit as ak
from agreekit.analyses.consensus.gold import study_beside_gold
from agreekit.analyses.consensus.masks import MaskConsensus
from agreekit.analyses.diagnose import TITLES
from agreekit.cli.input import Input
from agreekit.cli.options import OUTPUT, Choices, Files, Level, Signed, one_table, parsed
from agreekit.cli.printing import Output
from agreekit.messages.syntax import split
from agreekit.output.formats import FORMATS, extension_of

_Top = Annotated[int | None, Parameter(group=OUTPUT)]


def diagnose(
    *files: Files,
    how: Choices = Choices(),
    source: Input = Input(),
    level: Level = 0.95,
    table: Annotated[str | None, one_table(*TITLES)] = None,
    top: _Top = None,
    output: Output = Output(),
) -> None:
    """Which raters, pairs, categories and subjects the disagreement comes from."""
    output.check(files, how)
    if top is None and table != "subjects":
        top = 50
    result = ak.diagnose(source.whole(files).single(), level=level, top=top, **how.keywords())
    output.emit(result.to_report(), table)


def conflicts(
    *files: Files,
    source: Input = Input(),
    columns: Annotated[str | None, Parameter(group=OUTPUT)] = None,
    output: Output = Output(),
) -> None:
    """Every subject on which raters disagree, as a sheet with an empty column for the decision."""
    output.check(files)
    output.emit(ak.conflicts(source.whole(files), columns=split(columns) or ()).to_report())


def consensus(
    *files: Files,
    gold: str | None = None,
    method: str = "auto",
    source: Input = Input(),
    table: Annotated[str | None, one_table("labels", "raters", "queue")] = None,
    top: _Top = None,
    output: Output = Output(),
) -> None:
    """One label for each subject, the raters' error rates, and a queue for another look.

    --csv prints every subject's label. For masks, -o FOLDER saves one for each subject.
    """
    output.check(files)
    if top is None and table != "queue":
        top = 50
    study = study_beside_gold(*source.opened(files), gold)
    found = ak.consensus(study, gold, method=method, top=top)
    if isinstance(found, MaskConsensus) and output.output and extension_of(output.output) not in FORMATS:
        found.save(output.output)
        output = replace(output, output=None)
    output.emit(found.to_report(), table)


def plan(
    *files: Files,
    width: float | None = None,
    null: Annotated[float | None, Signed] = None,
    power: float | None = None,
    alternative: str = "two-sided",
    icc: float | None = None,
    rater_share: float | None = None,
    kappa: float | None = None,
    prevalences: str | None = None,
    how: Choices = Choices(),
    source: Input = Input(),
    level: Level = 0.95,
    output: Output = Output(),
) -> None:
    """How many subjects an interval's width or a test's power needs, from a pilot file or from assumptions.

    Without a file, --raters is the number of raters (2).
    """
    output.check(files, how)
    if not files and (vars(source) != vars(Input(raters=source.raters)) or not (source.raters or "2").isdecimal()):
        raise ak.AgreementError("Without a pilot file, the only input option is `raters`, and it takes their number.")
    result = ak.plan(
        source.whole(files).single() if files else None,
        width=width,
        null=null,
        power=power,
        alternative=alternative,
        icc=icc,
        rater_share=rater_share,
        kappa=kappa,
        prevalences=parsed("prevalences", prevalences),
        raters=None if files else int(source.raters or 2),
        level=level,
        **how.keywords(),
    )
    output.emit(result.to_report())
