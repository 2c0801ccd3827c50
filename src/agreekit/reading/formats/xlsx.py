"""Surveying a sheet of an xlsx workbook. Patterns do it in a twentieth of the time that an XML parser takes."""

import re
from collections import Counter
from itertools import pairwise
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

from agreekit.reading.formats.survey import UNCALCULATED, Cell, Survey, unpacked

WORKBOOK_PART = "xl/workbook.xml"
_STRETCH_BYTES = 1 << 20
_DIGITS = b"0123456789"
_AS_ZEROS = bytes.maketrans(_DIGITS + b"-", b"0" * 11)

# A cell that has only a format closes at once.
_FILLED = rb'([A-Z]++)%b"[^>]*+(?<!/)>(?!</)'
_FILLED_COLUMN = re.compile(_FILLED % b"")
_LAST_FILLED = re.compile(rb'(?s).* r="' + _FILLED % rb"(\d++)")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):([A-Z]+)(\d+)"')
_FORMULA = re.compile(rb"<(?:\w+:)?f\b[^>]*+(?:(?<=/)>|>[^<]*+</[^>]*+>)\s*+(?:<(?:\w+:)?v\b[^>]*+>([^<]*+))?")
_LONG_NUMBER = re.compile(rb"v>(-?\d{16,300})<")
_ADDRESS = re.compile(rb' r="([A-Z]+)(\d+)"')
_RECALCULATES = re.compile(rb'fullCalcOnLoad="(1|true)"')


def survey_xlsx(archive: ZipFile, sheet: str) -> Survey:
    book = unpacked(archive, WORKBOOK_PART)
    xml = unpacked(archive, _part_of(archive, book, sheet))
    # A stretch at a time, cut where a row ends, since a list of all the cells would be larger than the XML.
    cuts = sorted({0, len(xml), *(max(0, xml.find(b"row>", at)) for at in range(0, len(xml), _STRETCH_BYTES))})
    filled, corrections, last_stretch = Counter[bytes](), dict[Cell, Any](), (0, 0)
    for stretch in pairwise(cuts):
        part = xml[slice(*stretch)]
        # Without their digits, most cells of a column read the same, so that few need a look.
        for cell, times in Counter(part.translate(None, _DIGITS).split(b' r="')).items():
            if found := _FILLED_COLUMN.match(cell):
                filled[found[1]] += times
                last_stretch = stretch
        if b">" + b"0" * 16 in part.translate(_AS_ZEROS):
            corrections |= _long_numbers(part)
    columns, last = set(map(_column, filled)), _LAST_FILLED.match(xml, *last_stretch)
    merged = [(_cell(*found[:2]), _cell(*found[2:])) for found in _MERGED.findall(xml, max(0, xml.rfind(b"sheetData")))]
    corrections |= _uncalculated(xml, _RECALCULATES.search(book) is not None)
    rows = int(last[2]) if last else 0
    return Survey(rows, max(columns, default=-1) + 1, filled.total(), len(columns), merged, corrections)


def _part_of(archive: ZipFile, book: bytes, sheet: str) -> str:
    entry = next(entry for entry in ElementTree.fromstring(book).iterfind(".//{*}sheet") if entry.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(unpacked(archive, "xl/_rels/workbook.xml.rels"))
    target = next(found.attrib["Target"] for found in links if found.get("Id") == link)
    path = "xl/" + target.removeprefix("/").removeprefix("xl/")
    return {name.lower(): name for name in archive.namelist()}[path.lower()]


def _uncalculated(xml: bytes, recalculates: bool) -> dict[Cell, Any]:
    """A program that cannot calculate saves a formula with no result, or saves 0 for all and asks Excel to do it."""
    # The search for one letter is many times faster than that for two.
    start = xml.find(b"f", xml.find(b"sheetData"), xml.rfind(b"sheetData"))
    if start < 0 or max(xml.find(b"<f", start - 1), xml.find(b":f", start - 1)) < 0:
        return {}
    formulas = [(found.start(), found[1] or b"") for found in _FORMULA.finditer(xml, 0, xml.rfind(b"sheetData"))]
    no_results = (b"", b"0") if recalculates and all(result in (b"", b"0") for _, result in formulas) else (b"",)
    tags = (_tag_before(xml, start) for start, result in formulas if result in no_results)
    # A formula may well give empty text.
    return {cell: UNCALCULATED for cell, tag in tags if cell and b't="str"' not in tag and b't="inlineStr"' not in tag}


def _long_numbers(xml: bytes) -> dict[Cell, Any]:
    found = ((_tag_before(xml, number.start()), number[1]) for number in _LONG_NUMBER.finditer(xml))
    return {cell: int(digits) for (cell, tag), digits in found if cell and b't="str"' not in tag}


def _tag_before(xml: bytes, place: int) -> tuple[Cell | None, bytes]:
    """The cell that a place in the XML lies in, and its opening tag."""
    start = xml.rfind(b' r="', max(0, place - 10_000), place)
    address = _ADDRESS.match(xml, start) if start >= 0 else None
    if address is None:
        return None, b""
    return _cell(*address.groups()), xml[xml.rfind(b"<", 0, start) : xml.find(b">", start)]


def _cell(letters: bytes, row: bytes) -> Cell:
    return int(row) - 1, _column(letters)


def _column(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number - 1
