"""What an export does not say: which columns are questions, and whether an empty task was ever opened."""

from typing import Any

from agreekit._util.text import count, listing, quote, without_addresses
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy, note
from agreekit.reading.layout import Layout
from agreekit.reading.rows.filters import has_condition
from agreekit.reading.table import chosen, name_key
from agreekit.reading.tools.work import MARKED, Choices, Drawn, Work


def varies(name: str, work: Work, layout: Layout) -> bool:
    """Whether two annotations of one subject differ in a field or an answer."""
    first: dict[Any, Any] = {}
    for entry in work.entries:
        subject = tuple(str(entry.about.get(str(one), entry.task)) for one in layout.subject or [""])
        cell = entry.answers.get(name, entry.about.get(name))
        if first.setdefault(subject, cell) != cell:
            return True
    return False


def settle_questions(work: Work, layout: Layout) -> None:
    """Where data and answers stand side by side, only the joined files show in which of them annotators differ."""
    keys = {name_key(str(name).removesuffix(".key")) for name in layout.key_columns()}
    unsure = [name for name in work.unsure if name_key(name) not in keys]
    asked = chosen(layout.rating or (), unsure, "question", strict=False)
    questions = [name for name, is_asked in zip(unsure, asked, strict=True) if is_asked or varies(name, work, layout)]
    if unsure and not questions and not any(entry.answers for entry in work.entries):
        # Once the data has named the subjects, a single column that is left can only be the question.
        if len(unsure) > 1 or len(unsure) == len(work.unsure):
            raise AgreementError(
                "No two annotators differ in any column, so it is not clear which holds the answers.",
                *(Remedy(f"If it is {quote(name)}, add", rating=name) for name in unsure[:6]),
                code="no-question",
            )
        questions = unsure
    for entry in work.entries if questions else ():
        entry.answers |= {name: entry.about.get(name) for name in questions}
        entry.about = {name: cell for name, cell in entry.about.items() if name not in questions}
    if others := [name for name in unsure if name not in questions]:
        sentence = f"Took {listing(map(quote, others))} for the task's data, since no two annotators differ there."
        work.notices.append(note("columns-aside", sentence, Remedy("If one is a question, name it in", rating=...)))


def settle_unopened(work: Work, layout: Layout) -> None:
    empty = [entry.rater for entry in work.entries if entry.about.get(MARKED) == "no"]
    if not empty or has_condition(layout.where, MARKED):
        return
    answers = (one for entry in work.entries for one in entry.answers.values())
    # An empty answer to a single choice is a gap in any case.
    if not any(isinstance(one, Drawn) or (isinstance(one, Choices) and len(one) > 1) for one in answers):
        return
    sentence = without_addresses(
        f"Nothing is marked in {count(len(empty), 'task')} of {listing(map(quote, dict.fromkeys(empty)))}. "
        f"In {work.tool}, a task that was never opened looks the same as one in which there was nothing to mark."
    )
    raise AgreementError(
        sentence,
        Remedy("To compare only the tasks in which a rater marked something, add", where=f"{MARKED}=yes"),
        Remedy("If every rater went through every task, add", where=f"{MARKED}=*"),
        code="unopened-tasks",
    )
