"""What each command takes beside its own parameters: its options of analysis, and none that cannot act in it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, fields, is_dataclass
from functools import wraps
from inspect import signature
from pkgutil import resolve_name
from typing import Annotated, Any, cast

from cyclopts import Parameter

from agreekit.analyses.options import ANALYSIS_OPTIONS
from agreekit.cli.options import Choices, extended, help_for
from agreekit.messages.errors import AgreementError
from agreekit.reading.layout import OPTIONS

_HIDDEN = Parameter(show=False)


@dataclass(frozen=True)
class Command:
    """`how` makes the type of the function's parameter of that name. It waits, since most runs use one command.

    For the same reason, a `function` of this package that is given as "module:name" is imported only when it is built.
    """

    function: Callable[..., None] | str
    how: Callable[[], type[Choices]] = lambda: Choices
    lacks: Collection[str] = ()

    def built(self) -> Callable[..., None]:
        """What it `lacks` is left out of its help, and refused.

        An input option is still passed on, since a stop may have offered it, and the analysis then says why not.
        """

        function = self.function if callable(self.function) else resolve_name(f"agreekit.cli.{self.function}")

        @wraps(function)
        def command(*files: str, **options: Any) -> None:
            for name, value in options.items():
                for own, one in vars(value).items() if is_dataclass(value) else [(name, value)]:
                    if own in self.lacks and own not in OPTIONS and one is not None and one is not False:
                        raise AgreementError(f"`{own}` has no effect in this command. Leave it out.", code="bad-option")
            function(*files, **options)

        parameters = []
        for one in signature(function).parameters.values():
            kind = self.how() if one.name == "how" else one.annotation
            if is_dataclass(kind):
                hidden = [
                    (own.name, Annotated[own.type, _HIDDEN], field(default=own.default))
                    for own in fields(kind)
                    if own.name in self.lacks
                ]
                kind = extended(cast(type, kind), hidden) if hidden else kind
                one = one.replace(default=cast(Any, kind)())
            elif one.name in ANALYSIS_OPTIONS:
                kind = Annotated[kind, Parameter(help=help_for(one.name))]
            parameters.append(one.replace(annotation=Annotated[kind, _HIDDEN] if one.name in self.lacks else kind))
        vars(command)["__signature__"] = signature(function).replace(parameters=parameters)
        command.__annotations__ = {one.name: one.annotation for one in parameters}
        del vars(command)["__wrapped__"]
        return command
