"""The page that checks a model or a trainee, and corrects a model's rate."""

from dataclasses import replace

from htmltools import TagChild, tags

from agreekit.app.pages.opened import Opened, analysis_menu, with_result
from agreekit.app.results import finished, repeating, shown, table_files
from agreekit.app.settings import options_in
from agreekit.app.tab import Tab
from agreekit.app.widgets import hint
from agreekit.app.words import CHECKS
from agreekit.measures.choice import coefficient_names
from agreekit.measures.kappa import Kappa


def judge_page(tab: Tab) -> TagChild:
    opened = Opened(tab)
    help = "The test asks whether it could replace a member. The rate is what people would have found."
    analysis, picker = analysis_menu(tab, "judge", "Check", help, CHECKS)
    is_rate = analysis == "corrected_rate"
    settings = opened.settings("judge", [*options_in(analysis, *opened.if_read), "by", *(["level"] if is_rate else [])])

    coefficient = opened.coefficient
    if coefficient and coefficient_names()[coefficient] is not Kappa:
        # Weights that are set here must not clash with that coefficient in the table.
        settings = replace(settings, own_scope=f"check of {opened.name}")
    is_other = analysis == "judge" and coefficient not in (None, "kappa", "Conger")
    said = "This check rests on Cohen's and Conger's kappa, and not on the coefficient that you chose for the table."

    def result() -> TagChild:
        if "judge" not in (options := settings.values()):
            return tags.p("Tick a candidate to see the result.", class_="prompt")
        # The rate is a fit, which takes its level when it is shown.
        interval = {"level": options.pop("level")} if is_rate and "level" in options else {}
        done = finished(tab, opened.by_group(analysis, options, interval))
        stem = "corrected-rate" if is_rate else "judge-check"
        return [hint(said) if is_other else None, shown(settings, done, table_files(done, stem)), repeating(done.job)]

    return with_result(settings, settings.form(opened.field, picker), result)
