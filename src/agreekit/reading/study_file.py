"""The study file: a layout and choices as TOML, with which nothing is detected. docs/design.md has the format."""

import hashlib
import os
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from agreekit._util.text import quote, unknown
from agreekit._util.writing import refuse_input_as_output, write_whole
from agreekit.data.ratings import Ratings
from agreekit.data.scale import KINDS
from agreekit.data.study import Study
from agreekit.messages.errors import AgreementError
from agreekit.reading.formats.paths import FoundFiles, PathLike, bytes_of, files_of, naming
from agreekit.reading.layout import NO_OPTIONS, OPTIONS, ROLES, Layout
from agreekit.reading.remembered import CHOICES, Remembered
from agreekit.reading.rows.filters import Condition, has_condition
from agreekit.reading.source import Sheet, is_paths
from agreekit.reading.table import globbed, matching

FORMAT, SUFFIX = 1, ".toml"
_BY_VARIABLE = tuple(name for name, option in OPTIONS.items() if option.per_variable)
_NAME_COLUMNS = (*ROLES, "raters", "rating", "subjects", "cluster", "frequency", "start", "stop", "box", "ignore")
_VALUE = (str, int, float)
_TYPES: dict[str, tuple[type, ...]] = {
    "flag": (bool,),
    "switch": (bool,),
    "number": (int,),
    "text": (str,),
    "name": (str, int),
}
_OF_THE_FILE = {"format": (int,), "files": (list,), "raters_seen": (list,), "by": (list, str)}
_OF_THE_LAYOUT = {
    name: _VALUE if name.endswith("_as") or name == "length" else _TYPES.get(option.form, (list, *_VALUE))
    for name, option in OPTIONS.items()
}
_OF_A_VARIABLE = {
    **{name: _OF_THE_LAYOUT[name] for name in _BY_VARIABLE},
    **dict.fromkeys(("seen_as", *CHOICES), (str,)),
    "labels": (list,),
    "ordered": (bool,),
}
_IN_WORDS = {bool: "true or false", int: "a whole number", str: "text in quotes", list: "a list", dict: "a table"}
_CHECKSUM = "# Checksum, which tells whether this file was edited: "
_ABOUT_VARIABLES = """\
`seen_as` and `labels` are what the data held. Later data that do not fit them stop the run.
You can add scale = "ordinal", categories = ["low", "high"] or missing = [99],
and coefficient = "Gwet", weight = "linear", estimator = "ipw" or interval = "published"."""


def is_study_file(path: Any) -> bool:
    return isinstance(path, str | os.PathLike) and Path(path).suffix.lower() == SUFFIX


def opened(data: Any, given: Layout) -> tuple[Any, Layout]:
    """For a study file, alone or in a list with other data, the data and its layout under the `given` options."""
    items = data if isinstance(data, list | tuple) and data else [data]
    if not is_study_file(items[0]):
        return data, given
    path, others = Path(items[0]), list(items[1:])
    with naming(path):
        content = _content(path)
        layout = _layout(content, path, given)
        if is_paths(others):
            return files_of(data.given[1:] if isinstance(data, FoundFiles) else others), layout
        if others:
            return others[0], layout
        if not content.get("files"):
            raise AgreementError("It names no files. Give the data after it.")
        files = [Path(os.path.normpath(path.resolve().parent / str(name))) for name in content["files"]]
        if lacking := [file for file in files if not (file.exists() or set("*?") & set(str(file)))]:
            raise AgreementError(f"Under 'files' it names {lacking[0]}, which does not exist. Give the data after it.")
    return files_of(files), layout


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _content(path: Path) -> dict[str, Any]:
    try:
        content = tomllib.loads(bytes_of(path).decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise AgreementError(f"It has a typing error: {error}.", code="bad-study-file") from None
    if type(found := content.get("format")) is not int or found != FORMAT:
        why = f"It has format {found!r}" if "format" in content else "It has no line 'format = 1'"
        raise AgreementError(
            f"{why}, and this version of agreekit reads study files of format {FORMAT}.", code="bad-study-file"
        )
    _check(content, _OF_THE_FILE | {"layout": (dict,), "variables": (dict,)}, "the top")
    _check(content.get("layout", {}), _OF_THE_LAYOUT, "[layout]")
    _check(variables := content.get("variables", {}), dict.fromkeys(variables, (dict,)), "[variables]")
    for name, own in variables.items():
        _check(own, _OF_A_VARIABLE, f"[variables.{name}]")
    return content


def _check(table: Mapping[str, Any], types: Mapping[str, tuple[type, ...]], place: str) -> None:
    for key, value in table.items():
        if key not in types:
            raise AgreementError(f"At {place}: {unknown('key', key, types)}", code="bad-study-file")
        items = [one for item in value for one in _listed(item)] if isinstance(value, list) else []
        if not isinstance(value, types[key]) or any(isinstance(one, list | dict) for one in items):
            sentence = f"At {place}: {quote(key)} takes {_IN_WORDS[types[key][0]]}, not {value!r}."
            raise AgreementError(sentence, code="bad-study-file")


def _layout(content: Mapping[str, Any], path: Path, given: Layout) -> Layout:
    saved, variables = dict(content.get("layout", {})), content.get("variables", {})
    columns = [column for name in _NAME_COLUMNS for column in _listed(saved.get(name, []))]
    overrides = {name: getattr(given, name) for name in given.given()}
    # A column that is given another role gives up its saved one.
    names = list(map(str, columns))
    taken = {
        columns[place]
        for name in _NAME_COLUMNS
        if name != "ignore"
        for wanted in given.columns_of(name)
        for place in globbed(wanted, names) or matching(wanted, names)
    }
    for name in _NAME_COLUMNS:
        kept = [column for column in _listed(saved.pop(name, [])) if column not in taken]
        saved |= {name: kept[0] if len(kept) == 1 else kept} if kept else {}
    by_variable = {key: {name: own[key] for name, own in variables.items() if key in own} for key in _BY_VARIABLE}
    layout = NO_OPTIONS.adding(**saved).adding(**{key: own for key, own in by_variable.items() if own})
    # Two conditions on one column would mean either, so the given ones take the place of the saved.
    where = (one for one in layout.where if "!=" in one or not has_condition(given.where, Condition.of(one).column))
    layout = replace(layout, where=tuple(where))
    raters, by = content.get("raters_seen"), tuple(map(str, _listed(content.get("by", []))))
    ignored = frozenset(layout.ignore or ()) - frozenset(given.ignore or ())
    remembered = Remembered(path, frozenset(columns), ignored, raters and tuple(raters), by, variables)
    layout = replace(layout.adding(**overrides), remembered=remembered)
    return replace(layout, lazy=False) if by else layout


def save(
    found: FoundFiles | None,
    sheet: Sheet,
    given: Layout,
    every: list[str],
    study: Study,
    path: PathLike,
    overwrite: bool,
) -> None:
    """`sheet` has the whole layout and `given` what the user stated of it. `every` names all variables, kept or not."""
    path = Path(path)
    if not is_study_file(path):
        raise AgreementError(f"The name of a study file ends in {SUFFIX}.", code="bad-option")
    refuse_input_as_output(path, [file for file in sheet.files if file.is_file()])
    if not overwrite and is_edited(path):
        raise AgreementError(
            f"{path} was written or edited by hand, and saving would lose that. Choose another name, or delete it.",
            code="edited-study-file",
        )
    # A folder or a pattern is kept as one, so that it takes in the files that come later.
    files = [one.absolute() for one in found.given if str(one) != "-"] if found else sheet.files
    names = [_relative(file, path.resolve().parent) for file in files]
    text = _text(given if sheet.export else _lasting(sheet, given), study, every, names)
    write_whole(path, f"{text}\n{_CHECKSUM}{_checksum(text)}\n".encode())


def is_edited(path: Path) -> bool:
    with naming(path):
        # Version control may change the ends of lines, which reading as text undoes.
        text = path.read_text("utf-8", errors="replace") if path.is_file() else ""
    body, _, checksum = text.rpartition(f"\n{_CHECKSUM}")
    return bool(text) and checksum.strip() != _checksum(body)


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _lasting(sheet: Sheet, given: Layout) -> Layout:
    """A glob keeps picking later columns, an empty column may yet be filled, and subjects' columns are not listed."""
    layout = sheet.layout
    globs = {
        name: getattr(given, name) for name in ("raters", "rating", "subjects") if "*" in str(getattr(given, name))
    }
    found = [name for name in (layout.ignore or ()) if name not in (given.ignore or ())]
    kept = [] if "subjects" in globs else [name for name in found if sheet.table.find(name).filled_count]
    return replace(replace(layout, subjects=None), **globs, ignore=(*(given.ignore or ()), *kept) or None)


def _text(layout: Layout, study: Study, every: list[str], files: list[str]) -> str:
    import tomlkit

    variables, raters = _variables(layout, study, every)
    document = tomlkit.document()
    document.add(
        tomlkit.comment("A study file of agreekit. Open it alone, or with other data files of the same design.")
    )
    document.add("format", tomlkit.item(FORMAT))
    document.add("files", tomlkit.item(files))
    if raters:
        document.add("raters_seen", tomlkit.item(raters))
    if study.by:
        document.add("by", tomlkit.item(list(study.by)))
    else:
        document.add(tomlkit.comment('For rows by group, add a line such as: by = ["site"]'))
    options = tomlkit.table()
    for name in layout.given():
        value = getattr(layout, name)
        if (value := value.get("*") if isinstance(value, Mapping) else value) is not None and name != "lazy":
            options.add(tomlkit.comment(OPTIONS[name].help)).add(name, _plain(value))
    document.add("layout", options).add(tomlkit.nl())
    for line in _ABOUT_VARIABLES.splitlines():
        document.add(tomlkit.comment(line))
    return tomlkit.dumps(document.add("variables", tomlkit.item(variables)))


def _relative(file: Path, folder: Path) -> str:
    # On Windows, no relative path leads to another drive.
    with suppress(ValueError):
        return Path(os.path.relpath(file.parent.resolve() / file.name, folder)).as_posix()
    return file.as_posix()


def _variables(layout: Layout, study: Study, every: list[str]) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """And the raters' names."""
    variables: dict[str, dict[str, Any]] = {}
    raters: dict[str, None] = {}
    for name in study:
        ratings = study[name] if isinstance(study[name], Ratings) else study[name].reduced_for_default(2)
        own, scale = layout.for_variable(name, every), ratings.scale
        stated = {key: getattr(own, key) for key in _BY_VARIABLE if isinstance(getattr(layout, key), Mapping)}
        found = {key: value for key, value in stated.items() if value not in (None, ())}
        if own.categories is None and scale.kind in KINDS[:3]:
            found |= {"seen_as": scale.kind} if own.scale is None else {}
            found |= {"labels": scale.labels.tolist()} if scale.kind != "measurement" else {}
            found |= {"ordered": True} if scale.ordered and scale.numbers is None and scale.values is None else {}
        variables[name] = {key: _plain(value) for key, value in (found | dict(ratings.choices)).items()}
        raters |= dict.fromkeys(ratings.raters or ratings.pooled_raters)
    return variables, list(raters)


def _plain(value: Any) -> Any:
    if isinstance(value, Sequence) and not isinstance(value, str):
        return list(map(_plain, value))
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return value if isinstance(value, _VALUE) else "" if value is None else str(value)
