"""How a table is laid out: the one list of input options, for Python and for the command."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import compress
from numbers import Integral
from operator import ne
from typing import Any, Literal, TypedDict

from agreekit._util.text import capital, quote, show, unknown
from agreekit.data.scale import KINDS, declared_scale
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy
from agreekit.messages.options import Form, Option
from agreekit.reading.remembered import Remembered
from agreekit.reading.table import ColumnName, ColumnNames, as_list, chosen

DUPLICATES = {"error": "Stop", "first": "Keep the first", "last": "Keep the last", "drop": "Leave them out"}
FILE_OPTIONS = ("sheet", "header", "header_rows", "skip", "delimiter", "encoding", "unnest")
# What a factor can be. A factor is anything that tells ratings apart.
ROLES = ("subject", "facet", "condition", "session", "rater", "variable", "feature")
# What `segments` takes, each with what the table then holds.
SEGMENTS = {
    "times": "timed codes",
    "units": "codes on numbered units, such as paragraphs or frames (the last included)",
    "offsets": "spans of text (the end not included)",
    "tokens": "spans of text (the end included)",
    "tags": "spans of text in BIO tags",
}

Names = tuple[ColumnName, ...]
# As a dict, as pairs, or as text such as maybe=yes.
Pairs = Mapping[Any, Any] | Iterable[tuple[Any, Any] | str] | str
_SCALES = {"nominal": "Plain categories", "ordinal": "Ordered categories", "measurement": "Measurements"}
_BY_NAME = "Give names, positions or a glob: a,b,c or 'reader*'."


def _option(form: Form, label: str, help: str, default: Any = None, **more: Any) -> Any:
    return field(default=default, metadata={"option": Option(label, help, form, **more)})


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The role of every row and column. Detection fills in what the user left open."""

    raters: Names | None = _option("names", "Raters", "The raters who count.", typed=_BY_NAME)
    subject: Names | None = _option(
        "names", "Subject ids", "The column of subject ids, or several that identify a subject together."
    )
    rater: ColumnName | None = _option("name", "Who rated", "The column that says who rated.")
    rating: Names | None = _option(
        "names", "Columns of ratings", "In a long table or a file per rater, the column of each variable."
    )
    variable: ColumnName | None = _option(
        "name", "Which question", "The column that says which question a row answers."
    )
    session: ColumnName | None = _option(
        "name", "Which session", "The column that says on which occasion a rating was given."
    )
    condition: Names | None = _option(
        "names", "Which condition", "The column of conditions to keep apart, such as the modality."
    )
    facet: Names | None = _option(
        "names",
        "Which task or station",
        "The column of tasks or stations to pool, on each of which a subject is rated.",
    )
    nested: tuple[tuple[Any, Any], ...] = _option(
        "pairs", "Nesting", "If each station has its own raters, write rater=station.", ()
    )
    replicates: bool = _option(
        "flag", "Sessions are repeats", "The sessions are only repeats, and not occasions such as visits.", False
    )
    pattern: str | None = _option(
        "text", "Header pattern", "How the headers are built: '{variable}_{rater}', '{rater}_read{session}'."
    )
    file_pattern: str | None = _option(
        "text", "Parts of the files' names", "How the files or sheets are named: '{rater}_{session}'."
    )
    only: Names | None = _option("names", "Variables", "The variables to keep.", typed="Give names or a glob.")
    ignore: Names | None = _option("names", "Columns to set aside", "Columns that hold no ratings.")
    feature: ColumnName | None = _option(
        "name", "Which feature", "In a long table of vector ratings, the column of features."
    )
    cluster: ColumnName | None = _option(
        "name", "Clusters", "The column that groups subjects which are not independent."
    )
    frequency: ColumnName | None = _option("name", "Frequencies", "The column that says how many times a row counts.")
    counts: bool = _option(
        "flag", "Table of counts", "Columns are categories, and cells say how many raters chose them.", False
    )
    crosstab: bool = _option("flag", "Cross table", "The table is two raters' cross table.", False)
    raters_in_rows: bool = _option("flag", "Raters in rows", "Rows are raters and columns are subjects.", False)
    subjects: Names | None = _option(
        "names", "Columns of subjects", "With raters in rows, the columns that are subjects."
    )
    start: ColumnName | None = _option(
        "name", "Starts", "With a row for each segment or span, the column of its start."
    )
    stop: ColumnName | None = _option("name", "Ends", "With a row for each segment or span, the column of its end.")
    segments: str | None = _option(
        "text",
        "Kind of segments",
        "What the starts and ends are, or that each row has a BIO tag.",
        choices={name: capital(words) for name, words in SEGMENTS.items()},
    )
    length: str | float | None = _option(
        "text", "Length of the recording", "For timed codes, a column or number with the recording's length."
    )
    spacing: tuple[Any, ...] | None = _option(
        "labels", "Size of a pixel", "For masks in pictures, the size of a pixel: 0.5, or down,across."
    )
    box: Names | None = _option(
        "names", "Sides of the boxes", "With a row for each box, its four columns: left,top,right,bottom."
    )

    where: tuple[str, ...] = _option(
        "conditions", "Rows to keep", "Keep only these rows: status=submitted, site!=B or size<10.", ()
    )
    fill_down: Names | None = _option(
        "names", "Columns to fill down", "Columns whose value is written once for each block of rows."
    )
    explode: Names | None = _option(
        "names", "Columns of lists", "Columns whose cells are lists with one entry for each rater."
    )
    split: Names | None = _option(
        "names", "Columns to split", "Columns of ids with parts, such as day1_case3. The parts of id are id.1 and id.2."
    )
    rename: tuple[tuple[Any, Any], ...] = _option(
        "pairs", "Headers to replace", "Other names for columns, to make headers fit together: old=new.", ()
    )
    join: str | None = _option(
        "text", "Matching of files", "How to match files that have no ids.", choices={"position": "Row by row"}
    )
    duplicates: str = _option(
        "text", "Repeated ratings", "What to do with conflicting repeats of a rating.", "error", choices=DUPLICATES
    )
    predictions: bool = _option(
        "flag", "Models as raters", "In a tool's export, count each model's predictions as a rater.", False
    )
    emails: bool = _option(
        "flag", "Show e-mail addresses", "Name the raters by their e-mail addresses, where a file has them.", False
    )
    texts: bool = _option(
        "flag", "Show the texts", "Name the subjects by their texts, where the text is the id.", False
    )

    scale: Any = _option(
        "text", "Scale", "The kind of scale.", choices=_SCALES | {"sets": "Sets of labels"}, per_variable=True
    )
    categories: Any = _option("labels", "Order", "The whole scale in order: low,mid,high.", per_variable=True)
    missing: Any = _option("labels", "Missing codes", "More codes that mark a gap: 99,-1.", (), per_variable=True)
    recode: tuple[tuple[Any, Any], ...] = _option("pairs", "Labels to replace", "Labels to replace: maybe=yes.", ())
    blank_as: Any = _option("text", "Empty cells mean", "The label that an empty cell stands for.", per_variable=True)
    absent_as: Any = _option(
        "text", "Absent rows mean", "The label for a combination of subject, rater and variable that has no row."
    )
    separator: str | None = _option("text", "Separator in sets", "The character between the labels of a set.")
    keep_case: bool = _option(
        "flag", "Letter case matters", "Treat labels and ids that differ in letter case as different.", False
    )
    decimal: str | None = _option("text", "Decimal mark", "The decimal mark, a point or a comma.")

    sheet: Names | None = _option(
        "names", "Sheets", "The sheet of a workbook, or several to read together.", typed="For all, write '*'."
    )
    header: bool | None = _option("switch", "Has a header", "Whether the file has a header, where that is not plain.")
    header_rows: int | None = _option(
        "number", "Rows of the header", "How many rows the header has, where that is not plain."
    )
    skip: int = _option("number", "Rows to pass over", "Rows to pass over at the top.", 0)
    delimiter: str | None = _option("text", "Separator of cells", "The character between cells, or the word tab.")
    encoding: str | None = _option("text", "Text encoding", "The text encoding, if not UTF-8, UTF-16 or Windows-1252.")
    unnest: str | None = _option(
        "text", "Path in nested JSON", "The path to the ratings in JSON, with * for each level of keys or list: '*.*'."
    )
    lazy: bool | None = _option(
        "switch", "Lazy reading", "Reduce the table without loading it. By default, large files are."
    )

    # This is no option. A layout that has it came from a study file, and leaves nothing open.
    remembered: Remembered | None = None

    def __post_init__(self) -> None:
        for what, value, choices in (
            ("rule for duplicates", self.duplicates, DUPLICATES),
            ("way to join", self.join or "position", ("position",)),
            ("kind of segments", self.segments or "times", tuple(SEGMENTS)),
            *(("kind of scale", kind, KINDS) for kind in _each(self.scale)),
        ):
            if value not in choices:
                raise AgreementError(unknown(what, value, choices))
        if self.decimal not in (None, ".", ","):
            raise AgreementError(f"`decimal` is a point or a comma, not {quote(self.decimal)}.")
        if self.separator == "":
            raise AgreementError("`separator` needs the character that stands between the labels of a set.")
        if self.skip < 0 or (self.header_rows is not None and self.header_rows < 1):
            raise AgreementError("`skip` counts rows from 0 up, and `header_rows` from 1 up.")

    def adding(self, **options: Any) -> "Layout":
        """With options as a caller writes them. Conditions, gaps and recodings add to those already given."""
        changes: dict[str, Any] = {}
        for name, value in options.items():
            if name not in OPTIONS:
                raise AgreementError(unknown("input option", name, OPTIONS))
            if value is not None:
                value, earlier = _settled(name, value), getattr(self, name)
                changes[name] = _added(name, earlier, value)
        return Layout(**vars(self) | changes) if changes else self

    def given(self) -> list[str]:
        return list(compress(OPTIONS, map(ne, vars(self).values(), _DEFAULTS)))

    def as_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.given()}

    def refuse(self, shape: str, *options: str, advice: str = "Leave it out.") -> None:
        for name in options:
            if getattr(self, name) != getattr(Layout, name):
                raise AgreementError(f"`{name}` does not apply to {shape}. {advice}")

    def allow_only(self, kind: str, *allowed: str) -> None:
        """Refuse the options for files that mean nothing for this kind of file."""
        self.refuse(kind, *(name for name in FILE_OPTIONS if name not in allowed))

    @property
    def has_marks(self) -> bool:
        """Whether a row is a segment, a span, a box or a token, so that a rating takes several rows."""
        return any(one is not None for one in (self.start, self.stop, self.segments, self.length, self.box))

    @property
    def has_sets(self) -> bool:
        """Whether the options say that a rating is a set of labels."""
        return bool(self.separator) or self.scale == "sets"

    def columns_of(self, role: str) -> Names:
        names = getattr(self, role)
        return () if names is None else tuple(as_list(names))

    def role_columns(self) -> list[ColumnName]:
        return [name for role in ROLES for name in self.columns_of(role)]

    def key_columns(self) -> list[ColumnName]:
        """The columns that were given a role other than holding ratings."""
        return [*self.role_columns(), *self.columns_of("cluster"), *self.columns_of("frequency")]

    def for_variable(self, name: str, variables: list[str]) -> "Layout":
        settings = (self.scale, self.categories, self.blank_as, self.missing)
        if self.remembered is None and not any(isinstance(one, Mapping) for one in settings):
            return self
        # Later data may lack a variable for which the study file has settings.
        variables = list(dict.fromkeys([*variables, *(self.remembered.variables if self.remembered else ())]))
        return replace(
            self,
            remembered=self.remembered and replace(self.remembered, variable=name),
            scale=for_variable(self.scale, name, variables),
            categories=for_variable(self.categories, name, variables),
            blank_as=for_variable(self.blank_as, name, variables),
            missing=tuple(code for codes in _matching(self.missing, name, variables) for code in codes),
        )

    @property
    def gap_codes(self) -> list[Any]:
        """What `missing` lists for any variable."""
        return [code for codes in _each(self.missing) for code in codes]

    @property
    def blank_labels(self) -> list[Any]:
        """What `blank_as` names for any variable."""
        return _each(self.blank_as)


class OtherOptions(TypedDict, total=False):
    """`ReadOptions` without the three that `Ratings.from_long` has in its signature."""

    raters: ColumnNames | None
    variable: ColumnName | None
    session: ColumnName | None
    condition: ColumnNames | None
    facet: ColumnNames | None
    nested: Pairs | None
    replicates: bool | None
    pattern: str | None
    file_pattern: str | None
    only: ColumnNames | None
    ignore: ColumnNames | None
    feature: ColumnName | None
    # A column. For one variable, also a label for each row or by subject id.
    cluster: Any
    frequency: ColumnName | None
    counts: bool | None
    crosstab: bool | None
    raters_in_rows: bool | None
    subjects: ColumnNames | None
    start: ColumnName | None
    stop: ColumnName | None
    segments: Literal["times", "units", "offsets", "tokens", "tags"] | None
    length: str | float | None
    spacing: float | Sequence[float] | None
    box: ColumnNames | None
    where: str | Iterable[str] | Mapping[str, Any] | None
    fill_down: ColumnNames | None
    explode: ColumnNames | None
    split: ColumnNames | None
    join: Literal["position"] | None
    duplicates: Literal["error", "first", "last", "drop"] | None
    predictions: bool | None
    emails: bool | None
    texts: bool | None
    scale: str | Mapping[str, str] | None
    categories: Iterable[Any] | Mapping[str, Iterable[Any]] | None
    missing: Any
    recode: Pairs | None
    rename: Pairs | None
    blank_as: Any
    absent_as: Any
    separator: str | None
    keep_case: bool | None
    decimal: Literal[".", ","] | None
    sheet: ColumnNames | None
    header: bool | None
    header_rows: int | None
    skip: int | None
    delimiter: str | None
    encoding: str | None
    unnest: str | None
    lazy: bool | None


class ReadOptions(OtherOptions, total=False):
    """The options of `Layout` as a caller writes them, so that an editor can complete them. None leaves one open."""

    subject: ColumnNames | None
    rater: ColumnName | None
    rating: ColumnNames | None


OPTIONS: dict[str, Option] = {one.name: one.metadata["option"] for one in fields(Layout) if one.metadata}
_DEFAULTS = [getattr(Layout, name) for name in OPTIONS]
_ADDING_UP = ("where", "missing", "recode", "rename", "ignore")


def for_variable(setting: Any, name: str, variables: list[str]) -> Any:
    """One variable's value of a setting that is the same for all, or is a dict by name or glob, where the last wins."""
    found = _matching(setting, name, variables)
    return found[-1] if found else None


def for_variables(remedy: Remedy, variables: Sequence[str], also: Sequence[str] = ()) -> Remedy:
    """Advice for some variables must leave the others as they are. `also` has options of the analysis."""
    options = dict(remedy.options)
    for name, value in remedy.options.items():
        is_own = name in also or (name in OPTIONS and OPTIONS[name].per_variable)
        if is_own and variables and value is not ... and not isinstance(value, Mapping):
            options[name] = dict.fromkeys(variables, value)
    return Remedy(remedy.lead, **options)


def _matching(setting: Any, name: str, variables: list[str]) -> list[Any]:
    if not isinstance(setting, Mapping):
        return [setting]
    return [value for key, value in setting.items() if chosen(key, variables, "variable")[variables.index(name)]]


def _added(name: str, earlier: Any, value: Any) -> Any:
    if earlier is None or earlier == ():
        return value
    if not (isinstance(value, Mapping) or (name == "missing" and isinstance(earlier, Mapping))):
        return (*earlier, *value) if name in _ADDING_UP else value
    old, new = (one if isinstance(one, Mapping) else {"*": one} for one in (earlier, value))
    return {**old, **{key: _added(name, old.get(key), item) for key, item in new.items()}}


def _each(setting: Any) -> list[Any]:
    return list(setting.values()) if isinstance(setting, Mapping) else [] if setting is None else [setting]


def _settled(name: str, value: Any) -> Any:
    form = OPTIONS[name].form
    if name == "categories":
        if isinstance(value, Mapping):
            return {variable: tuple(declared_scale(labels).labels) for variable, labels in value.items()}
        return tuple(declared_scale(value).labels)
    if name == "missing" and isinstance(value, Mapping):
        return {variable: tuple(_listed(codes)) for variable, codes in value.items()}
    if form == "number" and not isinstance(value, Integral):
        raise AgreementError(f"`{name}` takes a whole number, not {value!r}.")
    if form == "name" and not isinstance(value, str | Integral):
        raise AgreementError(f"Here `{name}` takes the name or position of one column, not a {type(value).__name__}.")
    if form == "names":
        return tuple(as_list(value))
    if form not in ("labels", "conditions", "pairs"):
        return value
    if isinstance(value, Mapping) and form == "conditions":
        return tuple(f"{column}={','.join(map(show, _listed(kept)))}" for column, kept in value.items())
    if form == "pairs":
        return tuple(value.items()) if isinstance(value, Mapping) else tuple(_pair(name, one) for one in _listed(value))
    return tuple(_listed(value))


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _pair(name: str, text: Any) -> tuple[Any, Any]:
    if isinstance(text, list | tuple) and len(text) == 2:
        return text[0], text[1]
    old, sign, new = str(text).rpartition("=")
    if not (sign and old.strip()):
        example = {"recode": "maybe=yes", "rename": "old=new", "nested": "rater=station"}[name]
        raise AgreementError(f"`{name}` takes two names with = between them, as in {example}; got {quote(text)}.")
    return old.strip(), new.strip()


NO_OPTIONS = Layout()
