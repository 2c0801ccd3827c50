"""What every public analysis does around its work: explain a wrong call, warn once, and remember the call."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import wraps
from inspect import signature
from numbers import Real
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

from agreekit import __version__
from agreekit._util.text import unknown, without_addresses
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
    """An analysis with its options, and the options that its data were read with."""

    function: str
    options: Mapping[str, Any]
    read_with: Mapping[str, Any]

    @classmethod
    def of(cls, function: str, data: Any, options: Mapping[str, Any]) -> "Call":
        read_with = data.read_with if isinstance(data, Ratings | Study) else {}
        kept = {
            name: ... if name in _BY_SUBJECT and not isinstance(value, str | None) else _recordable(value)
            for name, value in options.items()
        }
        return cls(function, kept, read_with)

    def text(self, sources: tuple[Path, ...]) -> str:
        names = [source.name for source in sources]
        data = repr(names if len(names) > 1 else names[0]) if names else "data"
        if self.read_with:
            data = f"ak.read_study({data}, {IN_PYTHON.options(_recordable(self.read_with))})"
        options = ", ".join(f"{name}={'...' if value is ... else repr(value)}" for name, value in self.options.items())
        return f"ak.{self.function}({', '.join(filter(None, [data, options]))})"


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
