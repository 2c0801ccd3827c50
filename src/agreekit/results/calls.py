"""What every public analysis does around its work: explain a wrong call, warn once, and remember the call."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import wraps
from inspect import signature
from numbers import Real
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

from agreekit import __version__
from agreekit._util.text import listing, unknown, without_addresses
from agreekit.data.ratings import Ratings
from agreekit.data.study import Study
from agreekit.messages.errors import CallError, collected, warn_of_doubts
from agreekit.messages.syntax import IN_PYTHON
from agreekit.reading.layout import OPTIONS

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_LONGEST_LIST = 100
_LISTS = {"categories", "values", "positions"}
# These may hold a value for each subject, which is data and no setting.
_BY_SUBJECT = ("cluster", "gold")


def made_with(command: str | None) -> str:
    """The line that ends a saved file."""
    return f"Made with agreekit {__version__}" + (f": {without_addresses(command)}" if command else ".")


@dataclass(frozen=True)
class Call:
    """An analysis with its options. Data that were read beforehand may have been changed since, so they stay `data`."""

    function: str
    options: Mapping[str, Any]
    # The names of the files, where these were given to the analysis itself.
    files: str | None
    read_with: Mapping[str, Any]
    # Calls on the result, such as ".with_interval('published')".
    then: str = ""

    @classmethod
    def of(cls, function: str, data: Any, options: Mapping[str, Any]) -> "Call":
        read_with = dict(data.read_with) if isinstance(data, Ratings | Study) else {}
        variables = data._read if isinstance(data, Study) else {"": data}
        for name, one in variables.items():
            for choice, value in one.choices.items() if isinstance(one, Ratings) else ():
                read_with[f"{name}.{choice}" if len(variables) > 1 else choice] = value
        kept = {
            name: ... if name in _BY_SUBJECT and not isinstance(value, str | None) else _recordable(value)
            for name, value in options.items()
        }
        files = repr(without_folders(os.fspath(data))) if isinstance(data, str | Path) else None
        return cls(function, kept, files, read_with)

    def followed_by(self, text: str) -> "Call":
        return replace(self, then=self.then + text)

    def text(self, sources: tuple[Path, ...]) -> str:
        arguments = filter(None, [self.files or "data", IN_PYTHON.options(self.options)])
        text = f"ak.{self.function}({', '.join(arguments)}){self.then}"
        names = [] if self.files else list(dict.fromkeys(repr(source.name) for source in sources))
        text += f", on data from {listing(names, most=12)}" if names else ""
        return text + (f", read with {IN_PYTHON.options(_recordable(self.read_with))}" if self.read_with else "")


def without_folders(path: str) -> str:
    """Folders may name people. Dots show that some were left out."""
    return f".../{Path(path).name}" if Path(path).parent.name else path


def _recordable(value: Any) -> Any:
    """Plain settings stay. Matrices and functions are left out as `...`."""
    if isinstance(value, Mapping) and len(value) <= _LONGEST_LIST:
        return {key: _recordable(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range) and len(value) <= _LONGEST_LIST:
        return list(map(_recordable, value))
    if isinstance(value, Real) and hasattr(value, "item"):
        return value.item()
    return value if value is None or isinstance(value, str | Real) else getattr(value, "name", ...)


def public(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """For a function that returns a result. The analyses inside it stay quiet, and its result's doubts are issued."""

    @wraps(function)
    def called(*args: Arguments.args, **options: Arguments.kwargs) -> Returned:
        # An analysis may need a scale more than once, and an iterator would run dry.
        for name in options.keys() & _LISTS:
            if isinstance(options[name], Iterator):
                options[name] = list(cast(Iterator[Any], options[name]))
        try:
            with collected():
                result: Any = function(*args, **options)
        except TypeError:
            _explain_mismatch(function, args, options)
            raise
        given = dict(zip(function.__code__.co_varnames, args, strict=False)) | options
        data = next((given.pop(name) for name in ("data", "study", "fits") if name in given), None)
        # Results are frozen, so the call is kept beside their fields.
        vars(result)["_call"] = Call.of(function.__name__, data, given)
        warn_of_doubts(result._doubts)
        return result  # type: ignore[no-any-return]

    return called


def _explain_mismatch(function: Callable[..., Any], args: tuple[Any, ...], options: Mapping[str, Any]) -> None:
    known, name = signature(function).parameters, function.__name__
    if any(one.kind is one.VAR_KEYWORD for one in known.values()):
        return
    if len(args) > sum(one.kind is one.POSITIONAL_OR_KEYWORD for one in known.values()):
        raise CallError(
            f"`{name}()` takes all the ratings as one table, and its options by name. For two raters' lists, write "
            f'ak.{name}({{"first": y1, "second": y2}}).'
        ) from None
    strays = {option: value for option, value in options.items() if option not in known}
    if for_reading := {option: _recordable(value) for option, value in strays.items() if option in OPTIONS}:
        raise CallError(
            "The layout of a table is given when it is read. Write "
            f"ak.{name}(ak.read_study(data, {IN_PYTHON.options(for_reading)}))."
        ) from None
    if strays:
        raise CallError(unknown(f"option of `{name}()` called", next(iter(strays)), list(known)[1:])) from None
