"""The commands that print the figures of one variable."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import agreekit as ak
from agreekit.cli.commands import Command
from agreekit.cli.input import Input
from agreekit.cli.options import Benchmark, By, Choices, Files, Level, Uncertainty, choices, columns, one_table
from agreekit.cli.printing import Output
from agreekit.data.study import Study
from agreekit.measures.base import Measure
from agreekit.measures.run import run
from agreekit.reading.api import Expected


def analysed(analysis: Callable[..., Any], study: Study, by: list[str] | None, **options: Any) -> Any:
    """The result for the study, or for each of its conditions and groups."""
    is_split = by or study.by or study.conditions
    return ak.by_group(analysis, study, columns(by), **options) if is_split else analysis(study, **options)


def command_for(family: type[Measure]) -> Command:
    def analysis(data: Any, values: Any = None, **options: Any) -> ak.Result:
        return run(family(**options), data, values=values)

    def command(
        *files: Files,
        by: By = None,
        how: Choices = Choices(),
        source: Input = Input(),
        uncertainty: Uncertainty = Uncertainty(),
        benchmark: Benchmark = None,
        table: Annotated[str | None, one_table("coefficients", *family.tables)] = None,
        output: Output = Output(),
    ) -> None:
        output.check(files, how)
        options = {name: one.default for name, one in family.options().items()} | how.keywords()
        result = analysed(analysis, source.study(files, by, family.expected), by, **options)
        output.emit(result.to_report(**uncertainty.keywords(), benchmark=benchmark), table)

    command.__doc__ = family.__doc__
    lacks = family.lacks if family.tables else (*family.lacks, "table")
    return Command(command, partial(choices, *family.options(), "values", family=family), lacks)


def crosstab(
    *files: Files,
    by: By = None,
    reference: str | None = None,
    source: Input = Input(),
    level: Level = 0.95,
    table: Annotated[str | None, one_table("figures", "counts", "tests")] = None,
    output: Output = Output(),
) -> None:
    """Two raters' counts and agreement per category, or accuracy against a reference."""
    output.check(files)
    study = source.study(files, by, Expected(raters=() if reference is None else (reference,)))
    output.emit(analysed(ak.crosstab, study, by, reference=reference, level=level).to_report(), table)
