"""The page that finds how many subjects a study needs."""

from htmltools import TagChild, tags

from agreekit._util.text import joined
from agreekit.app.job import Job
from agreekit.app.pages.opened import Opened, analysis_menu, coefficient_menu, table_choices, with_result
from agreekit.app.results import finished, repeating, shown, table_files
from agreekit.app.settings import IN_THE_TABLE, Settings, usable
from agreekit.app.tab import Tab
from agreekit.measures.choice import coefficient_names

_AIMS = ("width", "null", "power", "alternative", "level")
# What has to be filled in, and what else can be.
_ASSUMED = {
    "kappa": (("kappa", "prevalences"), ("raters", "coefficient", "weight")),
    "icc": (("icc",), ("rater_share", "raters", "coefficient")),
}


def plan_page(tab: Tab) -> TagChild:
    bases = {"kappa": "A kappa that I expect", "icc": "An ICC that I expect"}
    bases |= {"pilot": "My file, as a pilot"} if tab.uploads.data else {}
    basis, picker = analysis_menu(tab, "plan", "Plan from", "Your file can serve as a pilot study.", bases)
    opened, needed = Opened(tab) if basis == "pilot" else None, _ASSUMED.get(basis, ((), ()))[0]
    if opened:
        family = coefficient_names()[opened.coefficient or "kappa"]
        own = usable(
            ["coefficient", *(family.options().keys() & {*IN_THE_TABLE, "g", "feature_weights"}), "values"],
            *opened.if_read,
        )
        settings = opened.settings("plan", [*_AIMS, *sorted(own)], family=family if opened.coefficient else None)
    else:
        menus = coefficient_menu(lambda family: family.name == basis)
        settings = Settings(
            tab, "plan", [*needed, *_AIMS, *_ASSUMED[basis][1]], menus=menus, own_scope=f"assumed {basis}"
        )

    def result() -> TagChild:
        options = settings.values()
        lacking = [f"\u201c{settings.option(name).label}\u201d" for name in needed if name not in options]
        if not options.keys() & {"width", "null"}:
            lacking.append(" or ".join(f"\u201c{settings.option(name).label}\u201d" for name in ("width", "null")))
        if lacking:
            return tags.p(f"Fill in {joined(lacking)}.", class_="prompt")
        if opened:
            options.pop("metric", None)
            options |= {
                name: one for name, one in table_choices(tab, opened.found, opened.name).items() if name != "interval"
            }
        done = finished(tab, opened.job("plan", options) if opened else Job("plan", (), {}, options))
        answer = tags.p(f"You need {done.result.subjects:,} subjects.", class_="lead")
        return [shown(settings, done, table_files(done, "sample-size"), answer), repeating(done.job)]

    return with_result(settings, settings.form(picker, opened.field if opened else None), result)
