"""Which files some paths stand for, their bytes, and errors that name them."""

import glob
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import BinaryIO

from agreekit._util import limits
from agreekit._util.text import first_line
from agreekit.messages.errors import AgreementError, LimitError

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]

TEXT = (".csv", ".tsv", ".txt", ".tab")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson")
JSON = (*JSON_LINES, ".json")
PARQUET = (".parquet", ".pq")
NUMPY = (".npy",)
LABELLED = (".sav", ".zsav", ".dta")
KNOWN = (*TEXT, *WORKBOOKS, *JSON, *PARQUET, *NUMPY, *LABELLED)
NIFTI, NRRD = (".nii.gz", ".nii"), (".seg.nrrd", ".nrrd")
# A JPEG file is found so that it can be refused.
IMAGES = (*NIFTI, *NRRD, ".png", ".gif", ".tif", ".tiff", ".jpg", ".jpeg")

# Hidden files, and the locks that Office leaves beside an open file.
_NO_TABLE = (".", "~")
# The programs that write a table in parts mark their own files and folders so.
_NO_PART = (".", "_")
_CHUNK_BYTES = 1 << 20
_UNSPOOLED_BYTES = 1 << 27
_TOO_LARGE = "Convert it to Parquet, which is read lazily."


class FoundFiles(list[Path]):
    """Files, with the paths that were `given` for them."""

    given: Sequence[Path] = ()


def files_of(paths: Paths) -> list[Path]:
    """The files that some paths mean. A folder stands for its tables or masks, or for itself if Parquet or brat."""
    if isinstance(paths, FoundFiles):
        return paths
    found = FoundFiles()
    found.given = list(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))
    for given in found.given:
        with naming(given):
            for path in _expanded(given):
                found += _in_folder(path) if path.is_dir() else [path]
    if not found:
        raise AgreementError("Give a file of ratings, or - for standard input.")
    if len({os.path.realpath(path) for path in found}) < len(found):
        raise AgreementError("The same file was given twice, and a rater always agrees with a copy. Give each once.")
    return found


def _expanded(path: Path) -> list[Path]:
    """Windows hands a pattern such as *.csv to the program as it was typed."""
    if not set("*?") & set(str(path)) or os.path.exists(path):
        return [path]
    # Brackets are far more often part of a name than a pattern.
    matches = map(Path, glob.glob(str(path).replace("[", "[[]")))
    found = sorted(match for match in matches if not match.name.startswith(_NO_TABLE))
    if not found:
        raise AgreementError("No file has a name that matches this pattern.")
    return found


def _in_folder(folder: Path) -> list[Path]:
    inside = sorted(
        file
        for file in folder.iterdir()
        if file.suffix.lower() in KNOWN and not file.name.startswith(_NO_TABLE) and file.is_file()
    )
    if all(file.suffix.lower() == ".txt" for file in inside) and brat_files(folder):
        return [folder]
    if all(file.suffix.lower() in PARQUET or file.name.startswith(_NO_PART) for file in inside) and parquet_parts(
        folder
    ):
        return [folder]
    # Notes and fields in JSON may lie beside scans. Pictures beside a table are what it rates.
    suffixes = {file.suffix.lower() for file in inside}
    if suffixes <= {".txt", ".json"} and (images := _images_in(folder)):
        is_scans = all(image_suffix(file) in (*NIFTI, *NRRD) for file in images)
        if not inside or is_scans:
            return images
    if not inside:
        raise AgreementError("This folder holds no file of ratings.")
    return inside


def image_suffix(path: Path) -> str:
    """Empty for any other file."""
    return next((suffix for suffix in IMAGES if path.name.lower().endswith(suffix)), "")


def _images_in(folder: Path) -> list[Path]:
    """Those in its folders if several have any, and else its own."""
    inner, own = ([path for path in sorted(folder.glob(at)) if image_suffix(path)] for at in ("[!.]*/[!.~]*", "[!.~]*"))
    return inner if len({path.parent for path in inner}) > 1 else own or inner


def brat_files(folder: Path) -> list[Path]:
    found = folder.rglob("*.ann") if folder.is_dir() else ()
    return sorted(path for path in found if not path.name.startswith(_NO_TABLE))


def parquet_parts(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in PARQUET
        and not any(name.startswith(_NO_PART) and "=" not in name for name in path.relative_to(folder).parts)
        and path.is_file()
    )


def bytes_of(path: Path, may_be_empty: bool = False) -> bytes:
    if str(path) == "-":
        if sys.stdin is None or sys.stdin.closed:
            raise AgreementError("It is closed. Give the name of a file instead.")
        data = _streamed(sys.stdin.buffer)
    elif path.is_file():
        limits.require(path.stat().st_size, limits.FILE_BYTES, "bytes in memory", _TOO_LARGE)
        data = path.read_bytes()
    else:
        with path.open("rb") as pipe:
            data = _streamed(pipe)
    if not may_be_empty and (not data or data.isspace()):
        raise AgreementError("It is empty.")
    return data


def _streamed(stream: BinaryIO) -> bytes:
    """A stream's size shows only at its end, so a long one waits on disk until it is known to fit."""
    with SpooledTemporaryFile(_UNSPOOLED_BYTES) as spool:
        while chunk := stream.read(_CHUNK_BYTES):
            spool.write(chunk)
            if spool.tell() > limits.FILE_BYTES:
                raise LimitError(f"It is longer than the limit of {limits.FILE_BYTES:,} bytes. {_TOO_LARGE}")
        spool.seek(0)
        return spool.read()


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Say which file an error is about."""
    name = "standard input" if str(path) == "-" else str(path)
    try:
        yield
    except OSError as error:
        raise AgreementError(f"Cannot read {name}: {error.strerror or error}.") from None
    except AgreementError as error:
        error.notice = replace(error.notice, sentence=f"Cannot read {name}. {error.notice.sentence}")
        raise


@contextmanager
def opening(kind: str) -> Iterator[None]:
    """Each format's library has its own errors for a damaged file; the user gets one."""
    try:
        yield
    except (AgreementError, MemoryError):
        raise
    except Exception as error:
        raise AgreementError(
            f"It cannot be read as {kind} ({first_line(error)}). It may be damaged or cut short."
        ) from None
