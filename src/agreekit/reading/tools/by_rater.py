"""Several JSON files of {rater: {item: label}}, such as one of people and one of models, as one study."""

from typing import Any

from agreekit.reading.tools.files import Files
from agreekit.reading.tools.work import Work


def read(files: Files) -> Work | None:
    if len(files.contents) < 2 or not files.have(_is_keyed_twice):
        return None
    wholes = files.rows
    if len(wholes) != len(files.contents):
        return None
    raters = [rater for whole in wholes for rater in whole]
    items = [{item for labels in whole.values() for item in labels} for whole in wholes]
    # Keys that recur in the files may be columns or items, and so may keys that outnumber those under them.
    if len(set(raters)) < len(raters) or len(set.union(*items)) <= len(raters):
        return None
    if sum(map(len, items)) == len(set.union(*items)):
        return None
    work = Work("JSON by rater", "item", "rater", omits_empty=False)
    for whole in files.records(work):
        for rater, labels in whole.items():
            for work.line, (item, label) in enumerate(labels.items(), 1):
                work.add(item, rater, {"rating": label}, {})
    return work


def _is_keyed_twice(whole: Any) -> bool:
    return bool(whole) and all(
        isinstance(labels, dict) and not any(isinstance(label, dict) for label in labels.values())
        for labels in whole.values()
    )
