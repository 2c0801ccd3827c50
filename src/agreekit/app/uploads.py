"""The copies of one tab's files, in a private folder."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from html import escape
from pathlib import Path
from typing import BinaryIO

from agreekit._util.text import quote
from agreekit.messages.errors import AgreementError
from agreekit.reading.formats.paths import KNOWN
from agreekit.reading.layout import NO_OPTIONS
from agreekit.reading.study_file import is_study_file, opened

_UNSAFE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff" + r'<>:"|?*' * (os.name == "nt") + "]")
# The start of the name of a file that the app itself keeps among them for a moment.
SCRATCH = ".agreekit-"


class Uploads:
    """Each file keeps its name and its folders, since raters are named after them."""

    def __init__(self, root: Path) -> None:
        self.root, self.folder = root, Path(tempfile.mkdtemp(dir=root), "files")
        self.folder.mkdir(mode=0o700)
        # The files and folders at the top, with any study file first, as the library takes them.
        self.paths: tuple[Path, ...] = ()

    @property
    def study_file(self) -> Path | None:
        return next(filter(is_study_file, self.paths), None)

    @property
    def data(self) -> tuple[Path, ...]:
        return tuple(path for path in self.paths if not is_study_file(path))

    def received(self, files: Sequence[tuple[str, BinaryIO]]) -> Path:
        """A folder with these files. They join the others all at once or not at all."""
        lot = Path(tempfile.mkdtemp(dir=self.root))
        for name, content in files:
            path = lot.joinpath(*map(safe_name, name.split("/")))
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("xb") as copy:
                    shutil.copyfileobj(content, copy)
            except OSError as error:
                shutil.rmtree(lot)
                raise AgreementError(f"Cannot keep a copy of {quote(name)}: {error.strerror}.") from None
        return lot

    def add(self, lot: Path) -> tuple[bool, list[str]]:
        """Whether there is a study file in it, and the names of what it has replaced.

        A file or folder takes the place of one of the same name, also if that is the only one so called in a folder.
        """
        new = [path for top in lot.iterdir() for path in _unpacked(top)]
        if (studies := sum(map(is_study_file, new))) > 1:
            shutil.rmtree(lot)
            raise AgreementError("These hold several study files. Add only one.")
        earlier, replaced = self.study_file if studies else None, []
        with self._changing():
            if earlier is not None:
                _delete(self.folder / earlier.name)
            inside = [path for path in self.folder.glob("*/**/*") if path.is_file()]
            for path in new:
                same = [one for one in inside if one.name == path.name and path.is_file()]
                target = (
                    same[0] if len(same) == 1 and not (self.folder / path.name).exists() else self.folder / path.name
                )
                replaced += [target.relative_to(self.folder).as_posix()] if target.exists() else []
                _delete(target)
                path.rename(target)
        shutil.rmtree(lot)
        return bool(studies), replaced

    def remove(self, *names: str) -> None:
        with self._changing():
            for path in (self.folder / name for name in names):
                _delete(path)
                while (path := path.parent) != self.folder and path.exists() and not any(path.iterdir()):
                    path.rmdir()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """The folder gets a new path. So no work on the old files can read a new one, or be found under the new."""
        self.folder = self.folder.parent.rename(self.root / os.urandom(8).hex()) / self.folder.name
        yield
        found = (path for path in self.folder.iterdir() if not path.name.startswith(SCRATCH))
        self.paths = tuple(sorted(found, key=lambda path: (not is_study_file(path), path)))

    def without_folder(self, html: str) -> str:
        """Messages name a file by its path, and the user knows it only by its name."""
        return html.replace(escape(f"{self.folder}{os.sep}", quote=False), "")


def safe_name(name: str) -> str:
    base = _UNSAFE.sub("_", re.split(r"[/\\]", name)[-1])
    return base if base.strip(".- ") else "ratings"


def _unpacked(path: Path) -> list[Path]:
    """A folder with a study file stands for that file, and for the tables or else the folders beside it."""
    inside = sorted(one for one in path.iterdir() if not one.name.startswith((".", "~"))) if path.is_dir() else []
    for saved in filter(is_study_file, inside):
        # Another program's settings may have the same extension.
        with suppress(AgreementError):
            opened([saved, saved], NO_OPTIONS)
            return [saved, *([one for one in inside if one.suffix.lower() in KNOWN] or filter(Path.is_dir, inside))]
    return [path]


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
