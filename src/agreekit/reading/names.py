"""What a column's name suggests that it holds."""

import re

from agreekit.data.labels import tidy


def _words(name: str) -> str:
    """The name in lower-case words: studyID and Study.ID both give "study id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", tidy(name))
    return " ".join(re.findall(r"[^\W_]+|#", spaced.casefold()))


_SUBJECTS = (
    "subject|item|case|patient|participant|sample|record|unit|document|doc|image|lesion|example|question|task|essay"
    "|file|filename|name|study|specimen|student|target|observation|respondent"
)
_RATERS = "rater|annotator|judge|worker|coder|reviewer|reader|observer|labell?er|assessor|grader|evaluator|user|model"

_KINDS = {
    "id": re.compile(rf"(.* )?(id|ids|uuid|mrn)|id .*|({_SUBJECTS}) ?(id|no|nr|num|number|code|key|#)"),
    "subject": re.compile(rf"({_SUBJECTS})s?"),
    "row number": re.compile(r"|#|n|no|nr|row|index|idx|unnamed \d+|index level \d+|row (no|nr|number)"),
    "rater": re.compile(rf"({_RATERS})s?( ?(id|name|no|nr))?"),
    "rating": re.compile(r"(rating|label|score|value|code|answer|response|vote|grade|category|annotation)s?"),
    "remark": re.compile(
        r"(.* )?(comment|note|remark|text|description|rationale|reason|explanation|url|prompt|sentence|timestamp)s?"
        r"( .*)?"
    ),
    "covariate": re.compile(
        r"age|sex|gender|group|arm|site|centre|center|school|year|batch|wave|cohort|condition|fold|split|visit|session"
        r"|time ?point|side|difficulty|quality"
        r"|(.* )?(conf|confidence|certainty|duration|seconds)( .*)?"
    ),
    "frequency": re.compile(r"n|freq|frequency|counts?"),
    "statistic": re.compile(
        r"(grand |sub ?)?totals?|sums?|mean|average|avg|median|sd|std( dev| deviation)?|standard deviation|variance"
        r"|min(imum)?|max(imum)?|count|n( rated| valid| missing)?|valid( n)?|missing"
    ),
    "kind of rater": re.compile(rf"({_RATERS}|human|expert|novice|trainee|resident|llm|gpt|run|[a-z])s?|"),
    "summary": re.compile(
        r"(grand |row )?(totals?|sums?|mean|average|avg|median|mode|sd|std|min|max|count|all|overall|consensus|majority"
        r"|final|adjudicated|agree|agreed|agreement|disagreement|match|diff|difference|discrepancy|kappa|gesamt|summe)"
        r"( (score|label|rating|vote|agreement))?"
    ),
}


def suggests(name: str, *kinds: str) -> bool:
    words = _words(name)
    return any(_KINDS[kind].fullmatch(words) for kind in kinds)


def family(name: str) -> str | None:
    """What rater1 and rater2, or A and B, have in common. None for names that a program made up."""
    words = _words(name)
    stem = re.sub(r"\d+|\b[a-z]\b| ", "", words)
    return (
        None if stem in ("column", "col", "unnamed", "var", "field") or re.fullmatch(r"[vx]? ?\d*|n", words) else stem
    )
