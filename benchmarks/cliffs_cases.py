"""What cliffs.py runs: for each name, a function that makes the input and a job that takes it.

A name starts with the public function or the command that it times, and a test finds those that have no case.
"""

import contextlib
import io
from functools import partial

import cliffs_inputs as given
import matplotlib.pyplot as plt
import numpy as np
import polars as pl
from cliffs_inputs import FOLDER, complete, frame, labels, saved, scores

import agreekit as ak
from agreekit.cli import main
from agreekit.estimators import ESTIMATORS
from agreekit.inference.intervals import RULES
from agreekit.kernels.label_sets import SET_LEVELS
from agreekit.kernels.weights import WEIGHTS
from agreekit.measures.krippendorff import LEVELS
from agreekit.output.formats import FORMATS

nominal = partial(ak.kappa, weight="nominal")


def printed(function, **options):
    """The work that a result puts off until it is asked is timed too."""
    return lambda data: function(data, **options).to_dict()


def interval(function, **options):
    return lambda data: function(data).confint(**options)


def by_estimator(name):
    usual = "linear" if name == "two_phase" else "nominal"
    return partial(ak.kappa, estimator=name, weight=ESTIMATORS[name].only_weight or usual)


def halves(data):
    return [nominal(part) for part in np.array_split(data, 2, axis=1)]


def drawn(plot, before=lambda data: data, **options):
    def job(data):
        figure = plot(before(data), **options).figure
        figure.savefig(io.BytesIO(), format="png")
        plt.close(figure)

    return job


def saving(function, extension):
    return lambda data: function(data).save(FOLDER / f"result.{extension}")


def command(line, path):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as said:
        if main([*line.split(), *([str(path)] if path else [])]):
            raise ak.AgreementError(said.getvalue())


def sized(function):
    return dict, lambda size: function(*size.values())


def apart(a, b):
    return abs(a - b)


FITS = {
    **{f"kappa, {name}": (labels, by_estimator(name)) for name in ESTIMATORS},
    "kappa, g = 3": (labels, partial(nominal, g=3)),
    "kappa, linear, g = 3": (labels, partial(ak.kappa, weight="linear", g=3)),
    "kappa, linear, measurements": (scores, partial(ak.kappa, weight="linear")),
    "kappa, quadratic, measurements": (scores, partial(ak.kappa, weight="quadratic")),
    "kappa, ratio, measurements": (scores, partial(ak.kappa, weight="ratio")),
    "kappa, vectors": (given.vectors, nominal),
    "kappa, crowd": (given.crowd, nominal),
    **{
        f"krippendorff_alpha, {level}": (
            given.sets if level in SET_LEVELS else labels,
            partial(ak.krippendorff_alpha, level=level),
        )
        for level in LEVELS
    },
    **{
        f"krippendorff_alpha, {level}, measurements": (scores, partial(ak.krippendorff_alpha, level=level))
        for level in ("ordinal", "interval", "ratio")
    },
    "krippendorff_alpha, large sets": (given.large_sets, ak.krippendorff_alpha),
    "cronbach_alpha": (scores, ak.cronbach_alpha),
    "icc": (complete, ak.icc),
    "icc, gaps": (scores, ak.icc),
    "bland_altman": (given.measured_pair, ak.bland_altman),
    "kendall_w": (complete, ak.kendall_w),
    "object_agreement, spans": (given.spans, ak.object_agreement),
    "object_agreement, boxes": (given.boxes, ak.object_agreement),
    "mask_agreement": (given.masks, ak.mask_agreement),
    "corrected_rate": (labels, partial(ak.corrected_rate, judge="rater1", width=0.05)),
    "time_agreement": (given.spans, partial(ak.time_agreement, tolerance=1)),
}

OTHER_FITS = {
    **{
        f"kappa, {weight}": (labels, printed(ak.kappa, weight=weight, g=3 if weight == "hubert" else 2))
        for weight in WEIGHTS
    },
    "kappa, radical, g = 3": (labels, printed(ak.kappa, weight="radical", g=3)),
    "kappa, weight function": (labels, printed(ak.kappa, weight=apart)),
    "kappa, gaps that follow the ratings": (given.selected, printed(nominal)),
    "kappa, clusters": (labels, lambda x: nominal(x, cluster=np.arange(len(x)) // 5).to_dict()),
    "krippendorff_alpha, distance function": (scores, printed(ak.krippendorff_alpha, level=apart)),
    "cronbach_alpha, nt_fiml": (scores, printed(ak.cronbach_alpha, estimator="nt_fiml")),
    "cronbach_alpha, cat_fiml": (labels, printed(ak.cronbach_alpha, estimator="cat_fiml")),
    "icc, sessions": (given.sessions, printed(ak.icc)),
    "gstudy": (given.sessions, printed(ak.gstudy, target=0.9)),
    "gstudy, a facet": (given.stations, printed(ak.gstudy)),
    "time_agreement, one recording": (given.recording, lambda x: ak.time_agreement(ak.read(x), tolerance=1).to_dict()),
    "bland_altman, by size": (given.measured_pair, printed(ak.bland_altman, regress=True, acceptable=2)),
    "icc, crowd": (partial(given.crowd, scores), printed(ak.icc)),
    "bland_altman, sessions": (given.sessions, printed(ak.bland_altman)),
}

INTERVALS = {
    **{f"confint, {rule}": (labels, interval(nominal, method=rule)) for rule in RULES},
    **{f"confint, {method}": (labels, interval(nominal, method=method)) for method in ("jackknife", "bootstrap")},
    **{f"confint, generalize, {name}": (make, interval(fit, generalize=True)) for name, (make, fit) in FITS.items()},
}
del INTERVALS["confint, generalize, bland_altman"], INTERVALS["confint, generalize, corrected_rate"]

ANALYSES = {
    "crosstab": (given.pair, printed(ak.crosstab)),
    "compare": (labels, lambda x: ak.compare(halves(x))),
    "compare, by id": (frame, lambda x: ak.compare([nominal(x.iloc[start:]) for start in (1, 2)])),
    "compare, against a value": (labels, lambda x: ak.compare(nominal(x), value=0)),
    "diagnose": (labels, printed(ak.diagnose, weight="nominal")),
    "diagnose, measurements": (scores, printed(ak.diagnose, weight="quadratic")),
    "diagnose, sets": (given.sets, printed(ak.diagnose)),
    "diagnose, crowd": (given.crowd, printed(ak.diagnose, weight="nominal")),
    "judge": (labels, printed(ak.judge, judge="rater1", weight="nominal")),
    "judge, measurements": (scores, printed(ak.judge, judge="rater1", weight="quadratic")),
    "judge, spans": (given.spans, printed(ak.judge, judge="rater1")),
    "alt_test": (labels, printed(ak.alt_test, judge="rater1")),
    "alt_test, rmse": (scores, printed(ak.alt_test, judge="rater1", score="rmse")),
    "consensus": (labels, ak.consensus),
    "consensus, gold": (frame, lambda x: ak.consensus(x.iloc[:, 1:], x["rater1"].tolist())),
    "consensus, measurements": (scores, ak.consensus),
    "consensus, sets": (given.sets, ak.consensus),
    "consensus, masks": (given.masks, printed(ak.consensus)),
    "consensus, crowd": (given.crowd, ak.consensus),
    "conflicts": (labels, printed(ak.conflicts)),
    "plan, from a pilot": (labels, printed(ak.plan, width=0.1, weight="nominal")),
    "plan, from assumptions": sized(
        lambda _, raters, categories: ak.plan(
            width=0.1, kappa=0.6, raters=raters, prevalences=[1 / categories] * categories
        )
    ),
    "plan, icc": sized(lambda _, raters, categories: ak.plan(width=0.1, icc=0.8, raters=raters)),
    "table": (frame, printed(ak.table)),
    "table, by": (given.with_sites, printed(ak.table, by="site")),
    "table, conditions": (given.conditions, lambda x: ak.table(ak.read_study(x, condition="modality")).to_dict()),
    "table, sessions": (given.sessions, printed(ak.table)),
    "table, per label": (given.sets, printed(ak.table, per_label=True)),
    "by_group": (given.with_sites, printed(partial(ak.by_group, nominal), by="site")),
    "inspect": (frame, printed(ak.inspect)),
    "simulate.guess_or_know": sized(ak.simulate.guess_or_know),
    "simulate.latent_normal": sized(ak.simulate.latent_normal),
    "simulate.missing_completely_at_random": (complete, ak.simulate.missing_completely_at_random),
    "simulate.missing_at_random": (complete, ak.simulate.missing_at_random),
}

OUTPUTS = {
    **{f"save, {extension}": (labels, saving(ak.conflicts, extension)) for extension in FORMATS},
    **{f"save, {extension}": (labels, saving(nominal, extension)) for extension in ("png", "svg", "pdf")},
    **{
        name: (labels, lambda x, name=name: getattr(ak.consensus(x), name)())
        for name in ("summary", "to_dict", "to_frame", "to_csv")
    },
    "influence": (labels, lambda x: nominal(x).influence),
    "report": (labels, partial(ak.report, path=FOLDER / "report.html", weight="nominal")),
    "report, Word, measurements": (scores, partial(ak.report, path=FOLDER / "report.docx")),
    "plot.coefficients": (labels, drawn(ak.plot.coefficients, nominal)),
    "plot.forest": (frame, drawn(ak.plot.forest)),
    "plot.fits_by_g": (labels, partial(ak.plot.fits_by_g, weight="nominal")),
    "plot.agreement_by_g": (labels, drawn(ak.plot.agreement_by_g, weight="nominal")),
    "plot.rater_pairs": (labels, drawn(ak.plot.rater_pairs, weight="nominal")),
    "plot.confusion": (labels, drawn(ak.plot.confusion, weight="nominal")),
    "plot.who_rated_what": (labels, drawn(ak.plot.who_rated_what)),
    "plot.bland_altman": (given.measured_pair, drawn(ak.plot.bland_altman)),
    "plot.scatter": (given.measured_pair, drawn(ak.plot.scatter)),
    "plot.rater_offsets": (scores, drawn(ak.plot.rater_offsets)),
}

WAYS_IN = {
    "kappa, from lists": (lambda **size: labels(**size).tolist(), nominal),
    "kappa, from a dict": (lambda **size: frame(**size).to_dict("list"), nominal),
    "kappa, from pandas": (frame, nominal),
    "kappa, from pandas, words": (given.words, nominal),
    "kappa, from Polars": (lambda **size: pl.from_pandas(frame(**size)), nominal),
    "kappa, from a lazy table": (lambda **size: pl.from_pandas(frame(**size)).lazy(), nominal),
    "Ratings.from_wide": (frame, ak.Ratings.from_wide),
    "Ratings.from_wide, raters in rows": (
        lambda **size: labels(**size).T,
        partial(ak.Ratings.from_wide, raters_in_rows=True),
    ),
    "Ratings.from_long": (given.long, partial(ak.Ratings.from_long, subject="subject", rater="rater", rating="rating")),
    "Ratings.from_counts": (given.counts, ak.Ratings.from_counts),
    "Ratings.from_crosstab": (given.cross_table, ak.Ratings.from_crosstab),
    "read, a long table": (given.long, ak.read),
    "read_study": (partial(saved, "csv", given.with_sites), ak.read_study),
    "read_study, a study file": (given.saved_study, lambda path: ak.read_study(path).single()),
    **{
        f"read, {kind}, {shape.__name__}": (partial(saved, kind, shape), lambda path: nominal(ak.read(path)))
        for kind in ("csv", "xlsx", "json", "parquet")
        for shape in (frame, given.long)
    },
}

_GRADES, _SCORES = partial(saved, "csv"), partial(saved, "csv", partial(frame, complete))
COMMANDS = {
    f"agreekit {line}": (make, partial(command, line))
    for line, make in {
        **dict.fromkeys(("table", "inspect", "kappa", "krippendorff", "diagnose", "conflicts", "consensus"), _GRADES),
        **dict.fromkeys(("icc", "gstudy", "kendall", "cronbach"), _SCORES),
        "bland-altman --raters rater1,rater2": _SCORES,
        "crosstab --raters rater1,rater2": _GRADES,
        "objects": given.saved_spans,
        "masks": given.saved_masks,
        "rate --judge rater1": _GRADES,
        "timed --tolerance 1": given.saved_spans,
        "timed": partial(saved, "csv", given.recording),
        "table --condition modality": partial(saved, "csv", given.conditions),
        "table --no-input": given.saved_study,
        "compare --by site": partial(saved, "csv", given.with_sites),
        "judge --judge rater1": _GRADES,
        "alt-test --judge rater1": _GRADES,
        "plan --width 0.1": _GRADES,
        "example": lambda **size: None,
    }.items()
} | {"agreekit report": (_GRADES, lambda path: command(f"report -o {FOLDER / 'report.html'}", path))}

CASES = (
    {name: (make, printed(fit)) for name, (make, fit) in FITS.items()}
    | OTHER_FITS
    | INTERVALS
    | ANALYSES
    | OUTPUTS
    | WAYS_IN
    | COMMANDS
)
