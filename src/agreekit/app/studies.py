"""Reads one set of files under changing options, and parses them only once."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agreekit.data.study import Study
from agreekit.messages.errors import AgreementError
from agreekit.reading.api import study_from
from agreekit.reading.formats.paths import files_of
from agreekit.reading.layout import FILE_OPTIONS, Layout
from agreekit.reading.masks import holds_masks
from agreekit.reading.source import Source
from agreekit.reading.study_file import is_study_file, opened

_KEPT_STUDIES = 3


class Studies:
    def __init__(self) -> None:
        self._sources: dict[str, Source] = {}
        self._studies: dict[str, Study] = {}

    def opened(self, files: tuple[Path, ...], reading: Mapping[str, Any]) -> tuple[Any, Layout]:
        """A `Source`, or the files if they are masks, with the layout that the options and any study file give."""
        # A study file alone would have the files that it names read, wherever they are on this computer.
        if all(map(is_study_file, files)):
            raise AgreementError("Add the file of ratings on `files()`.", code="no-files")
        data, layout = opened(list(files), Layout().adding(**reading))
        if holds_masks(data := files_of(data)):
            return data, layout
        key = repr([files, *(getattr(layout, name) for name in FILE_OPTIONS)])
        source = self._sources.get(key) or Source.of_files(data)
        self._sources = {key: source}
        return source, layout

    def read(self, files: tuple[Path, ...], reading: Mapping[str, Any]) -> Study:
        if (study := self._studies.get(key := repr((files, reading)))) is None:
            study = study_from(*self.opened(files, reading))
            self._studies = dict([*self._studies.items(), (key, study)][-_KEPT_STUDIES:])
        return study
