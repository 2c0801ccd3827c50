"""COCO boxes, polygons and masks: one file with `rater` and `rater_list`, or a file for each rater."""

from collections import Counter, defaultdict
from typing import Any

from agreekit._util.text import count, listing, quote, show
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import warning
from agreekit.reading.tools.files import Files, Record
from agreekit.reading.tools.work import MARKED, Drawn, Mark, Work, plain_fields

_PARTS = ("images", "annotations", "categories")


def read(files: Files) -> Work | None:
    if not files.have(lambda whole: all(isinstance(whole.get(part), list) for part in _PARTS)):
        return None
    work = Work("COCO", "file_name", "rater", data={"file_name": None})
    kinds: Counter[str] = Counter()
    for whole in files.records(work):
        with work.record(None):
            _read_file(whole, work, kinds)
    if len({entry.rater for entry in work.entries}) == 1:
        raise AgreementError(
            "This COCO export has one rater. Give a file for each rater, or a field 'rater' in each annotation."
        )
    if kinds["box"] and kinds["shape"]:
        sentence = (
            f"There is no segmentation in {count(kinds['box'], 'annotation')}, while others have one. Those without "
            "are compared as filled rectangles, which lowers their overlap with an outline of the same object."
        )
        work.notices.append(warning("boxes-among-shapes", sentence))
    return work


def _read_file(whole: Record, work: Work, kinds: Counter[str]) -> None:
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
                marks += _marks(one, task, labels[one["category_id"]]["name"], work, kinds)
        except (KeyError, TypeError, ValueError, OverflowError):
            name = task or (f"annotation {one.get('id')}" if isinstance(one, dict) else None)
            work.fault("annotation", "without a known image, category, box or rater", name)
    unlisted = []
    for work.line, (key, image) in enumerate(images.items(), 1):
        work.sized(image["file_name"], image.get("width"), image.get("height"))
        listed = [*map(show, image.get("rater_list") or ())]
        if not has_raters:
            listed = [work.file]
        elif not listed or not drawn[key].keys() <= set(listed):
            unlisted.append(image["file_name"])
        about = plain_fields(image) | ({} if has_raters else {MARKED: "yes" if drawn[key] else "no"})
        for rater in dict.fromkeys([*listed, *drawn[key]]):
            work.add(image["file_name"], rater, {"boxes": drawn[key][rater]}, about)
    if unlisted:
        sentence = (
            f"For {count(len(unlisted), 'image')} ({listing(map(quote, unlisted[:6]), len(unlisted))}), "
            "'rater_list' is missing or lacks a rater. A rater who is not listed and drew nothing is not counted, "
            "which raises agreement."
        )
        work.notices.append(warning("raters-unlisted", sentence))


def _marks(one: Record, task: Any, label: Any, work: Work, kinds: Counter[str]) -> list[Mark]:
    outline, attributes = one.get("segmentation"), one.get("attributes")
    if has_keypoints := bool(one.get("keypoints")):
        work.fault("keypoint list", "", task)
    if outline and outline != [[]]:
        if corners := _upright_rectangle(outline):
            left, top, right, bottom = corners
            return work.box(task, left, top, right - left, bottom - top, label)
        kinds["shape"] += 1
        return [(outline, str(label))]
    if has_keypoints:
        return []
    # CVAT writes the box as it was before it was turned.
    if isinstance(attributes, dict) and attributes.get("rotation", 0) % 180:
        work.fault("rotated box", "", task)
        return []
    left, top, width, height = one["bbox"]
    kinds["box"] += 1
    return work.box(task, left, top, width, height, label)


def _upright_rectangle(outline: Any) -> tuple[Any, ...] | None:
    """Some tools write each box as a polygon too. It stays a box, whose overlap needs no pixels."""
    match outline:
        case [[x1, y1, x2, y2, x3, y3, x4, y4, *rest]] if rest in ([], [x1, y1]):
            if (x1, y2, x3, y4) == (x2, y3, x4, y1) or (y1, x2, y3, x4) == (y2, x3, y4, x1):
                return min(x1, x3), min(y1, y3), max(x1, x3), max(y1, y3)
    return None


def _by_id(records: list[Any], name: str, work: Work) -> dict[Any, Record]:
    found: dict[Any, Record] = {}
    for work.line, record in enumerate(records, 1):
        with work.record(None):
            if not isinstance(record[name], str | int) or not isinstance(record.get("rater_list") or [], list):
                raise TypeError(name)
            if record[name] != found.setdefault(record["id"], record)[name]:
                raise AgreementError(
                    f"The id {quote(record['id'])} stands for both {quote(record[name])} and "
                    f"{quote(found[record['id']][name])} in {quote(work.file)}. Give each its own id."
                )
    return found
