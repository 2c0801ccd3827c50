"""COCO boxes: one file with `rater` and `rater_list`, or a file for each rater."""

from collections import defaultdict
from typing import Any

from agreekit._util.text import count, listing, quote, show
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import warning
from agreekit.reading.tools.files import Files, Record
from agreekit.reading.tools.work import Drawn, Work, plain_fields

_PARTS = ("images", "annotations", "categories")


def read(files: Files) -> Work | None:
    if not files.have(lambda whole: all(isinstance(whole.get(part), list) for part in _PARTS)):
        return None
    work = Work("COCO", "file_name", "rater")
    for whole in files.records(work):
        with work.record(None):
            _read_file(whole, work)
    if len({entry.rater for entry in work.entries}) == 1:
        raise AgreementError(
            "This COCO export has one rater. Give a file for each rater, or a field 'rater' in each annotation."
        )
    return work


def _read_file(whole: Record, work: Work) -> None:
    """Ids count only within their file. Between files, images and categories are matched by name."""
    labels, images = _by_id(whole["categories"], "name", work), _by_id(whole["images"], "file_name", work)
    has_raters = any(isinstance(one, dict) and "rater" in one for one in whole["annotations"])
    drawn: dict[Any, dict[str, Drawn]] = defaultdict(lambda: defaultdict(Drawn))
    for one in whole["annotations"]:
        task = None
        # There may be a million of these, too many to enter `work.record` for each.
        try:
            task = images[one["image_id"]]["file_name"]
            if has_raters and one["rater"] is None:
                raise KeyError("rater")
            marks = drawn[one["image_id"]][show(one["rater"]) if has_raters else work.file]
            if one.get("iscrowd"):
                work.set_aside("crowd region")
            else:
                left, top, width, height = one["bbox"]
                marks += work.box(task, left, top, width, height, labels[one["category_id"]]["name"])
        except (KeyError, TypeError, ValueError):
            name = task or (f"annotation {one.get('id')}" if isinstance(one, dict) else None)
            work.fault("annotation", "without a known image, category, box or rater", name)
    unlisted = []
    for work.line, (key, image) in enumerate(images.items(), 1):
        listed = [*map(show, image.get("rater_list") or ())]
        if not has_raters:
            listed = [work.file]
        elif not listed or not drawn[key].keys() <= set(listed):
            unlisted.append(image["file_name"])
        for rater in dict.fromkeys([*listed, *drawn[key]]):
            work.add(image["file_name"], rater, {"boxes": drawn[key][rater]}, plain_fields(image))
    if unlisted:
        sentence = (
            f"For {count(len(unlisted), 'image')} ({listing(map(quote, unlisted[:6]), len(unlisted))}), "
            "'rater_list' is missing or lacks a rater. A rater who is not listed and drew nothing is not counted, "
            "which raises agreement."
        )
        work.notices.append(warning("raters-unlisted", sentence))


def _by_id(records: list[Any], name: str, work: Work) -> dict[Any, Record]:
    found: dict[Any, Record] = {}
    for work.line, record in enumerate(records, 1):
        with work.record(None):
            if record[name] != found.setdefault(record["id"], record)[name]:
                raise AgreementError(
                    f"The id {quote(record['id'])} stands for both {quote(record[name])} and "
                    f"{quote(found[record['id']][name])} in {quote(work.file)}. Give each its own id."
                )
    return found
