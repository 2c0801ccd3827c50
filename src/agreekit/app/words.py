"""Options, analyses and estimators in the words of the page, since its users type none of their names."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from agreekit._util.text import capital, show
from agreekit.analyses.options import ANALYSIS_OPTIONS, described
from agreekit.measures.base import MEASURES, Measure
from agreekit.messages.notices import Notice, worded
from agreekit.messages.options import Option
from agreekit.messages.syntax import Syntax, names_interval
from agreekit.reading.layout import OPTIONS
from agreekit.results.blocks import Block, Bullets, Facts, Text
from agreekit.results.report import Report

PAGES = {
    "files": "Files",
    "reading": "Reading",
    "table": "Table",
    "variable": "Variable",
    "judge": "Judge check",
    "consensus": "Consensus",
    "plan": "Sample size",
}
CHECKS = {
    "judge": "Kappa against the panel",
    "alt_test": "Alternative annotator test",
    "corrected_rate": "Corrected rate",
}
_ESTIMATORS = {
    "ipw": "inverse probability weighting",
    "fleiss_cuzick": "Fleiss-Cuzick",
    "cat_fiml": "maximum likelihood for categories",
    "nt_fiml": "maximum likelihood for normal scores",
    "nt_fiml_cs": "maximum likelihood for raters who are alike",
    "latent_class": "latent classes",
    "two_phase": "two-phase",
    "reml": "restricted maximum likelihood",
}
_ESTIMATOR = re.compile(rf"(?<![\w'])({'|'.join(_ESTIMATORS)})(?!\w)")
_FOR_PROGRAMMERS = re.compile(r" In Python, .*?\.(?= [A-Z]|$)")
_PAGE_FIRST = re.compile(rf"(^|\. )the( (?:{'|'.join(PAGES.values())}) page)")
# For the values that do not speak for themselves.
_VALUES = {
    "estimator": _ESTIMATORS | {"auto": "automatic", "pairwise": "all available pairs", "gwet": "Gwet's"},
    "weight": {"nominal": "no credit", "hubert": "Hubert's: all must agree", "rms": "root mean square"},
    "metric": {"masi": "MASI"},
    "coefficient": {
        "kappa": "the usual kappa",
        "Conger": "Cohen's or Conger's kappa",
        "Fleiss": "Fleiss' kappa",
        "Gwet": "Gwet's AC",
        "Krippendorff": "Krippendorff's alpha",
        "Cronbach": "Cronbach's alpha",
        "Kendall": "Kendall's W",
    },
    "interval": {
        "adjusted": "adjusted Wald",
        "wald": "plain Wald",
        "fisher": "Fisher's z",
        "widened": "widened Fisher's z",
        "log": "logarithmic",
        "normal": "normal theory",
        "published": "as textbooks and other programs give it",
    },
}
_SIGNS = {"=*": " is anything", "!=": " is not ", "<=": " is at most ", ">=": " is at least ", "=": " is "}


def further_analyses() -> dict[str, type[Measure]]:
    """The measures that answer another question than the agreement table does, and have tables of their own."""
    return {name: family for name, family in MEASURES.items() if family.tables and not family.default_for}


def place_of(function: str) -> tuple[str, str]:
    """The page that has this analysis, and its entry in that page's menu of analyses."""
    if family := next((one for one in MEASURES.values() if one.function == function), None):
        return "variable", family.name if family.name in further_analyses() else ""
    if function in CHECKS:
        return "judge", function
    pages = {"conflicts": "table", "diagnose": "variable", "crosstab": "variable"}
    return pages.get(function, function if function in PAGES else "reading"), ""


def _analysis_in_words(function: str) -> str:
    page, entry = place_of(function)
    title = CHECKS.get(entry) or (entry and MEASURES[entry].caption)
    return f"\u201c{title}\u201d on the {PAGES[page]} page" if title else f"the {PAGES[page]} page"


def own_name(name: str, value: Any) -> str:
    """Python calls the interval `method`."""
    return "interval" if names_interval(name, value) else name


def option_called(name: str) -> Option:
    if name in OPTIONS:
        return OPTIONS[name]
    if name in ANALYSIS_OPTIONS or any(name in family.options() for family in MEASURES.values()):
        return described(name)
    return Option(capital(name.replace("_", " ")), "")


def menu_of(name: str, option: Option) -> dict[str, str]:
    return {value: capital(_VALUES.get(name, {}).get(value, words)) for value, words in option.menu.items()}


def in_words(options: Mapping[str, Any]) -> str:
    return "; ".join(_option_in_words(own_name(name, value), value) for name, value in options.items())


def _option_in_words(name: str, value: Any) -> str:
    option = option_called(name)
    label, menu = f"\u201c{option.label}\u201d", menu_of(name, option)

    def one(item: Any) -> str:
        if isinstance(item, Mapping):
            return ", ".join(f"{show(old)} as {show(new) or 'a gap'}" for old, new in item.items())
        if isinstance(item, list | tuple):
            return ", ".join(map(one, item))
        if option.form == "conditions":
            text = re.sub("|".join(map(re.escape, _SIGNS)), lambda sign: _SIGNS[sign[0]], item, count=1)
            return f"{text}empty" if text.endswith(" ") else text
        text = show(item)
        return (
            "no" if item is False else "all" if text == "*" else menu.get(text) or _VALUES.get(name, {}).get(text, text)
        )

    if value is ... or value is True:
        return label
    if isinstance(value, Mapping) and option.form not in ("pairs", "amounts", "runs"):
        return f"{label}: " + "; ".join(
            f"{one(item)} (for {one(key) if key == '*' else key})" for key, item in value.items()
        )
    return f"{label}: {one(value)}"


ON_SCREEN = Syntax(in_words, _analysis_in_words)


def like_estimators(names: Iterable[str]) -> frozenset[str]:
    """The words in the user's own names that are also an estimator's code."""
    return frozenset(_ESTIMATOR.findall(" ".join(names)))


def plain(text: str, kept: Collection[str] = ()) -> str:
    """One of the library's sentences with no name from code in it. The words in `kept` may be the user's."""

    def in_full(found: re.Match[str]) -> str:
        return found[1] if found[1] in kept else f"\u201c{capital(_ESTIMATORS[found[1]])}\u201d"

    text = _FOR_PROGRAMMERS.sub("", worded(text, ON_SCREEN))
    return _ESTIMATOR.sub(in_full, _PAGE_FIRST.sub(r"\1The\2", text))


def plain_notices(notices: Iterable[Notice], kept: Collection[str]) -> tuple[Notice, ...]:
    return tuple(replace(one, sentence=plain(one.sentence, kept)) for one in notices)


def _plain_values(texts: Mapping[str, str], kept: Collection[str]) -> dict[str, str]:
    return {name: plain(text, kept) for name, text in texts.items()}


def plain_report(report: Report, kept: Collection[str]) -> Report:
    facts, in_print = _plain_values(report.facts, kept), _plain_values(report.in_print, kept)
    return replace(report, notices=plain_notices(report.notices, kept), facts=facts, in_print=in_print)


def plain_blocks(blocks: Iterable[Block], kept: Collection[str]) -> Iterator[Block]:
    for block in blocks:
        match block:
            case Text():
                yield replace(block, text=plain(block.text, kept))
            case Facts(facts):
                yield Facts(_plain_values(facts, kept))
            case Bullets(items):
                yield Bullets([(plain(text, kept), is_warning) for text, is_warning in items])
            case _:
                yield block
