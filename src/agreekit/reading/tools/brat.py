"""brat's standoff files: a folder for each annotator, with a .ann file beside each text."""

import re
from pathlib import Path

import numpy as np

from agreekit._util.text import listing, quote
from agreekit.data.regions import Region
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import warning
from agreekit.reading.formats import paths
from agreekit.reading.formats.decoding import as_utf8
from agreekit.reading.tools.files import names_for
from agreekit.reading.tools.work import MARKED, Drawn, Mark, Work

_ENTITY = re.compile(r"T\S*\t(\S+) (-?\d{1,9} (?:\d{1,9};\d{1,9} )*-?\d{1,9})(?:\t|\s*$)")
_OTHERS = {
    "R": "relation",
    "*": "relation",
    "E": "event",
    "A": "attribute",
    "M": "attribute",
    "N": "normalization",
    "#": "comment",
}


def read(folders: list[Path], encoding: str | None) -> Work:
    """One folder holds the annotators' folders. Of several, each is an annotator's."""
    if len(folders) == 1:
        folders = sorted(one for one in folders[0].iterdir() if paths.brat_files(one))
    if len(folders) < 2:
        raise AgreementError("A brat project needs a folder for each annotator. Give the folder that holds them all.")
    work = Work("brat", "document", "annotator")
    texts: dict[str, int] = {}
    differing = {}
    for rater, folder in zip(names_for(folders), folders, strict=True):
        work.file = rater
        for work.line, path in enumerate(paths.brat_files(folder), 1):
            place = path.relative_to(folder).with_suffix("")
            task, source = place.as_posix(), path.with_suffix(".txt")
            text = _text(source, encoding) if source.is_file() else None
            if text is not None and texts.setdefault(task, hash(text)) != hash(text):
                differing[task] = True
            marks = Drawn()
            lines = list(filter(str.strip, _text(path, encoding).split("\n")))
            for line in lines:
                if entity := _ENTITY.match(line):
                    marks += _entity(entity[2], entity[1], text, task, work)
                    if _ENTITY.search(line, entity.end()):
                        work.fault("entity", "on the line of another", task)
                elif line[0] in _OTHERS and "\t" in line:
                    work.set_aside(_OTHERS[line[0]])
                else:
                    work.fault("broken line", "", task)
            work.add(
                task,
                rater,
                {"entities": marks},
                {"collection": place.parent.as_posix(), MARKED: "yes" if lines else "no"},
            )
    if differing:
        sentence = f"The annotators' texts of {listing(map(quote, differing))} differ, so their spans may not line up."
        work.notices.append(warning("texts-differ", sentence))
    return work


def _entity(places: str, label: str, text: str | None, task: str, work: Work) -> list[Mark]:
    pieces = [(int(start), int(end)) for start, end in map(str.split, places.split(";"))]
    if not all(work.span_in(text, task, *piece, label) for piece in pieces):
        return []
    if len(pieces) == 1:
        return [(*pieces[0], label)]
    starts, ends = np.transpose(pieces)
    region = Region.of(starts, ends)
    return [(*region.bounds, region, label) if len(region.edges) > 2 else (*region.bounds, label)]


def _text(path: Path, encoding: str | None) -> str:
    with paths.naming(path):
        return as_utf8(paths.bytes_of(path, may_be_empty=True), encoding)[0].decode()
