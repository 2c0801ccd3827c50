"""The one table of words that headers are known by. They add to the evidence of structure, which needs no words."""

import re
from collections.abc import Sequence
from functools import lru_cache

from agreekit.data.labels import tidy

_TOKEN = re.compile(r"\d+|[^\W\d_]+|#")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=Id$)")

_THINGS = (
    "item|case|sample|record|unit|document|doc|image|img|photo|picture|video|clip|lesion|example|question|task|essay|hit"
    "|file|filename|study|specimen|slide|scan|target|observation|stimulus|stim|trial|segment|paper|article|instance|pair"
    "|fall|bild|probe|caso|imagen|imagem|muestra|amostra|pregunta|cas|échantillon|objekt|样本|项目"
)
# People may be rated, and may just as well be the raters.
_PEOPLE = "subject|subj|patient|participant|student|respondent|child|name|sujet|sujeto|paciente|paziente|proband"
_RATERS = (
    "rater|annotator|judge|worker|coder|reviewer|reader|observer|labell?er|assessor|grader|evaluator|scorer|marker"
    "|examiner|doctor|screener|tester|taster|panell?ist|radiologist|pathologist|user|bewerter|beurteiler|gutachter|prüfer"
    "|[kc]odierer|beobachter|evaluador|avaliador|observador|anotador|revisor|juez|lector|[eé]valuateur|annotateur"
    "|juge|observateur|lecteur|codeur|valutatore|beoordelaar|эксперт"
    "|评分者|标注者|評価者|평가자"
)
_KINDS_OF_RATER = (
    f"{_RATERS}|human|expert|novice|trainee|resident|junior|senior|fellow|attending|nurse|clinician|physician"
    "|model|llm|gpt|claude|gemini|llama|ai"
)
_SESSIONS = (
    "session|read|reading|occasion|rep|repeat|repetition|replicate|replication|retest"
    "|sitzung|lesung|sesi[oó]n|sess[aã]o|lectura|s[eé]ance"
)
# These may as well be conditions, or parts of the subject.
_OCCASIONS = "round|run|test|time ?point|durchgang|ronda|t|time|day|visit|trial"
_RATINGS = (
    "rating|label|score|value|code|answer|response|vote|grade|category|annotation|judge?ment|decision|verdict|choice"
    "|bewertung|urteil|wert|nota|valor|puntuaci[oó]n|calificaci[oó]n|etiqueta|valeur"
)
_UNITS = "(time|t|s|sec|secs|seconds|ms|msec|hh|mm|ss|frame|char|offset|token|pos|position|index|idx)"
_NUMBERED = "id|no|nr|num|number|code|key|idx|index|#"

# Each is compiled when it is first used, since most runs need few of them.
_KINDS = {
    "id": rf"(.* )?(id|ids|uuid|mrn|uid|pmid|doi)|id .*|({_THINGS}|{_PEOPLE}) ?({_NUMBERED})",
    "thing": rf"({_THINGS})s?( ?({_NUMBERED}|name))?",
    "person": rf"({_PEOPLE})s?( ?({_NUMBERED}))?",
    "row number": r"|#|n|no|nr|row|index|idx|unnamed \d+|index level \d+|row (no|nr|number)",
    # A column that says who rated, and the column of one such rater.
    "rater": rf"((.* )?({_RATERS})|expert)s?( ?({_NUMBERED}|name|initials))?|(.* )?\w+ed by",
    "one rater": rf"(.* )?(({_KINDS_OF_RATER})s?|(r|h|obs|ann|rad|rev) \d+)( .*)?",
    "nothing but a rater": rf"(({_KINDS_OF_RATER})s?|[rh])( (\d+|[a-z]|{_KINDS_OF_RATER}|mini|pro))*",
    "system": r"(model|system|method)( ?(id|name))?",
    "rating": rf"(.* )?({_RATINGS})s?|answer .*",
    "variable": r"(variable|question|criterion|criteria|dimension|aspect|attribute|metric|measure|feature|finding"
    r"|frage|merkmal|kriterium|pregunta|criterio|crit[eè]re|variabile)( ?(name|type))?",
    "session": rf"({_SESSIONS})( ?({_NUMBERED}))?",
    "occasion": rf"({_OCCASIONS})( ?({_NUMBERED}))?",
    "one plain session": rf"(.* )?({_SESSIONS}) \d+|(re ?)?test|again|repeat|reread",
    "one session": rf"(.* )?({_SESSIONS}|{_OCCASIONS}) \d+|(re ?)?test|first|second|pre|post|again|repeat|reread",
    "status": r"(.* )?(status|state)",
    "remark": r"(.* )?(comment|note|remark|text|description|rationale|reason|reasoning|explanation|justification"
    r"|url|prompt|sentence|timestamp|title|abstract|kommentar|bemerkung|comentario|commentaire)s?( .*)?",
    "covariate": r"age|sex|gender|group|arm|site|centre|center|school|year|batch|wave|cohort|condition|fold|split"
    r"|visit|session|time ?point|side|order|language|country",
    # These go with a rating and say how it came about.
    "circumstance": r"(.* )?(conf|confidence|confident|certainty|duration|seconds|secs"
    r"|elapsed|sure|timestamp|ip ?address|latitude|longitude)( .*)?"
    r"|((lead|work|response|reaction|reading) )?time( spent| taken| ms)?( \d+)?|rt ms",
    "start": rf"({_UNITS} )?(start|begin|beginning|onset)( {_UNITS})*",
    "stop": rf"({_UNITS} )?(stop|end|offset)( {_UNITS})*",
    "time": r"(.* )?(onset|time|t|s|sec|secs|seconds|ms|msec)( .*)?",
    "text start": r"(char )?(start|begin)( (char|offset))?",
    "length": r"((total|recording|video|media) )?length( s)?|(recording|video|media) duration( s)?",
    "size": r"(.* )?(w|h|width|height)",
    # What is marked, what a mark is called, and what may keep one rater's marks apart.
    "marked": r"(recording|media|audio|interview|transcript|sentence|sent)( (file|name|id|no|#))*|file path",
    "text": r"(doc|document|text|sentence|sent|article|note)( (name|id|no))?",
    "code": r"(label|code|behaviou?r|annotation|tag|class|event|entity)( name)?",
    "layer": r"(tier|layer|track|channel|speaker|actor|animal|condition|page|frame|slice)( (name|id|no))?",
    "frequency": r"n|freq|frequency|counts?|wt|anzahl|häufigkeit|frecuencia|effectif",
    "number of": rf"totals?|number|(n|no|nr|num|number|total)( of)? ({_THINGS}|{_PEOPLE})s?",
    "statistic": r"(grand |sub ?)?totals?|sums?|mean|average|avg|median|sd|std( dev| deviation)?"
    r"|standard deviation|variance|min(imum)?|max(imum)?|count|n( rated| valid| missing)?|valid( n)?|missing",
    "summary": r"(grand |row )?(totals?|sums?|mode|sd|std|min|max|count|all|overall|match|gesamt|summe)"
    r"( (score|label|rating|vote|agreement))?"
    r"|(.* )?(mean|average|avg|median|consensus|majority|final|adjudicated|resolved|combined|reconciled"
    r"|agree|agreed|agreement|konsens|consenso|consenso final|mehrheit|mayor[ií]a|mittelwert|moyenne|promedio"
    r"|disagreement|conflict|diff|difference|discrepancy|kappa)( .*)?",
    "reference": r"(.* )?(gold|golden|truth|true|gt|reference|correct|expected|actual"
    r"|goldstandard|referenz|r[eé]f[eé]rence|referencia|v[eé]rit[eé]|verdad|wahrheit)( .*)?",
}


def token_spans(name: str) -> list[tuple[int, int]]:
    """Where the words and numbers of a name stand: studyID and Study.ID have two each."""
    cuts = [found.start() for found in _CAMEL.finditer(name)]
    return [
        found.span()
        for start, end in zip([0, *cuts], [*cuts, len(name)], strict=True)
        for found in _TOKEN.finditer(name, start, end)
    ]


@lru_cache(maxsize=1 << 15)
def tokens(name: str) -> tuple[str, ...]:
    name = tidy(name)
    return tuple(name[start:end].casefold() for start, end in token_spans(name))


@lru_cache(maxsize=1 << 17)
def suggests(name: str, *kinds: str) -> bool:
    words = " ".join(tokens(name[:200]))
    return any(re.fullmatch(_KINDS[kind], words) for kind in kinds)


@lru_cache(maxsize=1 << 15)
def family(name: str) -> str | None:
    """What rater1 and rater2, or A and B, have in common. None for names that a program made up."""
    words = tokens(name)
    if is_made_up(name) or all(word.isdecimal() for word in words):
        return None
    # The r of r1 is a stem, and the A of Rater A is not.
    is_stem = [
        len(word) > 1 or (place == 0 and words[1:2] > () and words[1].isdecimal()) for place, word in enumerate(words)
    ]
    return " ".join(word for word, stem in zip(words, is_stem, strict=True) if stem and not word.isdecimal())


def name_only_raters(names: Sequence[str]) -> bool:
    """Whether they are rater1, rater2 and so on."""
    is_rater = (len(tokens(name)) == 2 and suggests(name, "nothing but a rater") for name in names)
    return all(is_rater) and len(set(map(family, names))) == 1


@lru_cache(maxsize=1 << 15)
def is_made_up(name: str) -> bool:
    return bool(re.fullmatch(r"(column|col|unnamed|var|field|v|x)( \d+)+|", " ".join(tokens(name))))
