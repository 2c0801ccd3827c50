"""Who is a candidate, and who is on the panel."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from agreekit._util.arrays import Bools
from agreekit._util.text import count, listing, quote
from agreekit.data.ratings import Ratings
from agreekit.data.study import Study
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.reading.api import Expected, as_ratings, grouped_study, source_of
from agreekit.reading.layout import Layout
from agreekit.reading.table import ColumnNames, as_list, chosen
from agreekit.results.report import Table

_RUN = re.compile(
    r"\b(re ?run|run|seed|rep|repeat|replicate|sample|trial|try|attempt|pass|round|session|prompt|temp|temperature)"
    r"(( \d+)+| [a-z])?\b|(?<=\S )[rtv]( \d+)+$"
)
_NUMBERING = re.compile(r" (\d+|[a-z])$")
_MODEL = re.compile(r"\b(llm|ai|model|(chat)?gpt|claude|gemini|llama|mistral|qwen|deepseek)\b")
# Of the subjects that it was asked about, a candidate may have picked the easy ones if it answered a smaller share.
LEAST_ANSWERED = 0.75
NAME_THE_PANEL = Remedy("To say who is on the panel, use", panel=...)


def expecting(judges: ColumnNames, members: ColumnNames | None) -> Expected:
    return Expected(raters=(*as_list(judges), *as_list(() if members is None else members)))


def roles(ratings: Ratings, judges: ColumnNames, members: ColumnNames | None) -> tuple[Bools, Bools, list[Notice]]:
    """Runs of one model agree with each other, so a panel that held them would pass any model that repeats itself."""
    names = ratings.store.raters
    if names is None:
        raise AgreementError("The judge check needs to know who gave each rating, and counts do not say.")
    is_candidate, notices = chosen(judges, names, "rater"), []
    if members is not None:
        is_member = chosen(members, names, "rater") & ~is_candidate
    else:
        is_member = ~is_candidate
        for related, why in (
            (_same_key([_without_run(name) for name in names], is_candidate), "named as runs of a candidate"),
            (np.isin(names, ratings.models), "that are models"),
            (_from_own_file(names, ratings, is_candidate), "from a candidate's own file"),
        ):
            if (related & is_member).any():
                sentence = f"Raters {why} are not on the panel: {_listed(names, related & is_member)}."
                notices.append(note("left-off-panel", sentence))
                is_member = is_member & ~related
        notices += _doubts(names, is_candidate, is_member)
    if not is_member.any() or not is_candidate.any():
        left_off = "".join(f" {notice.sentence}" for notice in notices if notice.code == "left-off-panel")
        raise AgreementError(
            f"The judge check needs a candidate and other raters, whose agreement sets the standard.{left_off}"
        )
    return is_candidate, is_member, notices


def repeated_runs(names: tuple[str, ...], is_candidate: Bools) -> list[list[str]]:
    """The runs of each candidate that has several. A bare number is not enough here: gpt4 and gpt5 are two models."""
    by_stem: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        by_stem.setdefault(" ".join(_RUN.sub("", _words(name)).split()), []).append(place)
    return [[names[place] for place in runs] for runs in by_stem.values() if len(runs) > 1 and is_candidate[runs].any()]


def _listed(names: tuple[str, ...], which: Bools) -> str:
    return listing(quote(names[place]) for place in np.flatnonzero(which))


def _words(name: str) -> str:
    return " ".join(re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def _without_run(name: str) -> str:
    """A bare number marks a run only after a model's name: llm_2 is a run, and nurse_2 another nurse."""
    words = _words(name)
    stem = " ".join(_RUN.sub("", words).split())
    if stem == words and _MODEL.search(words):
        return _NUMBERING.sub("", words)
    return stem if stem != words else words or name


def _same_key(keys: list[str], is_candidate: Bools) -> Bools:
    own = {keys[place] for place in np.flatnonzero(is_candidate)}
    # gpt4 loses its number above, and gpt4_run2 keeps it.
    own |= {shorter for key in own if _MODEL.search(key) and (shorter := _NUMBERING.sub("", key))}
    return np.array([key in own or bool(_MODEL.search(key) and _NUMBERING.sub("", key) in own) for key in keys])


def _doubts(names: tuple[str, ...], is_candidate: Bools, is_member: Bools) -> list[Notice]:
    """Names that may as well be people's stay on the panel, but not in silence."""
    words = [_words(name) for name in names]
    alike = _same_key([_NUMBERING.sub("", one) for one in words], is_candidate) & is_member
    doubtful = is_member & np.array([bool(_MODEL.search(one)) for one in words])
    if (is_member & ~alike).any():
        doubtful |= alike
    if not doubtful.any():
        return []
    sentence = (
        f"The panel includes {_listed(names, doubtful)}. If those are models, or runs of a candidate, the verdict does "
        "not compare the candidate with people."
    )
    return [warning("doubtful-panel", sentence, NAME_THE_PANEL)]


def _from_own_file(names: tuple[str, ...], ratings: Ratings, is_candidate: Bools) -> Bools:
    """The raters who appear only beside a candidate. Files that all hold one are batches, and nobody's own."""
    found, pairs = np.zeros(len(names), dtype=bool), set(ratings.files_of_raters)
    if len(ratings.sources) < 2 or np.isin(names, ratings.models)[is_candidate].all():
        return found
    if not set(names) <= {rater for rater, _ in pairs}:
        raise AgreementError(
            "The ratings come from several files, and it is not clear which raters share a candidate's.",
            NAME_THE_PANEL,
            code="unclear-panel",
        )
    appears = np.array([[(name, file) in pairs for name in names] for file in {file for _, file in pairs}])
    own = appears[:, is_candidate].any(axis=1)
    return found if own.all() else np.asarray(~appears[~own].any(axis=0))


def study_to_judge(data: Any, layout: Layout, by: Sequence[str], expected: Expected) -> Study:
    """`expected` names the candidates."""
    try:
        return grouped_study(data, layout, by, expected)
    except AgreementError as error:
        if error.notice.code == "unclear-layout" and any("raters" in one.options for one in error.notice.remedies):
            with suppress(AgreementError):
                if raters := _raters_beside_runs(data, layout, by, expected):
                    return grouped_study(data, layout.adding(raters=raters), by, expected)
            # A guess at the raters may list a candidate's other runs, and naming the panel settles them as well.
            kept = (one for one in error.notice.remedies if not {"raters", "pattern"} & set(one.options))
            error.notice = replace(error.notice, remedies=(NAME_THE_PANEL, *kept))
        raise


def _raters_beside_runs(data: Any, layout: Layout, by: Sequence[str], expected: Expected) -> list[str]:
    """The table must be plain with one run of each model. Any other doubt about it still stops the reading."""
    names = tuple(source_of(data, layout).sheet(layout).table.names)
    models = repeated_runs(names, chosen(expected.raters, names, "rater"))
    if not (later := [name for runs in models for name in runs[1:]]):
        return []
    first = tuple(runs[0] for runs in models)
    kept = (*first, *(name for name in expected.raters if name in names and name not in later))
    raters = as_ratings(grouped_study(data, layout.adding(ignore=later), by, Expected(raters=kept))).raters or ()
    return [name for name in names if name in (*raters, *later)] if set(first) <= set(raters) <= set(names) else []


def panel_in_words(names: Sequence[str]) -> str:
    return f"{count(len(names), 'member')} ({listing(names, most=12)})"


def has_repeats(ratings: Ratings) -> bool:
    """Whether a subject stands once for each of its sessions or tasks."""
    return ratings.identity.subjects is not None and len(set(ratings.identity.subjects)) < ratings.store.rows


def counted(table: Table, with_repeats: bool) -> Table:
    """For people to read, a count is called subjects only if it is one."""
    names = ("readings" if with_repeats and name == "subjects" else name for name in table.columns)
    return replace(table, columns=tuple(names))
