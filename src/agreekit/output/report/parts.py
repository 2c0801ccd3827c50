"""The parts that the reports on one variable and on a study share."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from agreekit._util.text import count, holds_address, listing
from agreekit.analyses.diagnose import Diagnosis
from agreekit.inference.intervals import holds_for
from agreekit.measures.result import Result
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, note
from agreekit.messages.syntax import Syntax
from agreekit.output.report.methods import rated_twice, references_in
from agreekit.results.blocks import Block, Bullets, Facts, Grid, Heading, Text, cell
from agreekit.results.numbers import confidence


def what_was_read(
    sources: Sequence[Path], facts: dict[str, str], notices: Iterable[Notice], syntax: Syntax
) -> list[Block]:
    names = [source.name for source in sources if not holds_address(source.name)]
    if hidden := len(sources) - len(names):
        names.append(f"{count(hidden, 'file or folder', 'files or folders')} named by e-mail address")
    files = {"From": listing(names, most=12)} if sources else {}
    return [Heading("What was read"), Facts(files | facts), Bullets.of(notices, syntax)]


def scope(fit: Result, level: float) -> list[str]:
    """What follows the headline: the interval for other raters, and the subjects that it rests on."""
    sentences = []
    if wider := fit.for_other_raters(level):
        lower, upper = wider[fit.headline]
        sentences.append(f"The interval {holds_for(True)} is {cell(lower)} to {cell(upper)}.")
    if fit.compared_subjects < fit.subjects:
        sentences.append(f"It rests on {rated_twice(fit)}.")
    return sentences


def diagnostic(diagnosis: Diagnosis, name: str, explanation: str, shown: int = 12, digits: int = 2) -> list[Block]:
    table = diagnosis.narrow(name)
    if not table.rows:
        return []
    if "lower" in table.columns:
        explanation += f" The {confidence(diagnosis.level)} intervals hold {holds_for()}."
    return [Heading(table.title, 3), Text(explanation, is_hint=True), Grid(table, digits, shown)]


def added_by(diagnosis: Diagnosis) -> list[Notice]:
    """Its notices beyond those of its fit. Those on rows left out have remedies, and the page says that itself."""
    return [notice for notice in diagnosis.notices[len(diagnosis.overall.notices) :] if not notice.remedies]


def no_diagnostics(error: AgreementError) -> Notice:
    return note("no-diagnostics", f"The diagnostics were left out. {error.notice.sentence}")


def methods_section(paragraph: str) -> list[Block]:
    references = [(reference, False) for reference in references_in(paragraph)]
    return [Heading("Methods, to paste into a paper"), Text(paragraph), Bullets(references)]
