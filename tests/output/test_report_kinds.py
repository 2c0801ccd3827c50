"""The plots and the report for measurements, for two raters and for a whole study."""

import html

import docx
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import agreekit as ak
from agreekit import simulate
from agreekit.output.report.methods import methods_paragraph, references_in

X = 50 + 5 * simulate.latent_normal(40, 3, bias=[0, 0.5, 0])
SIZES = dict(zip(("Ann", "$B$", "Cy"), X.T, strict=True))
STUDY = ak.EXAMPLE.with_name("simulated_reader_study.csv")


def axes():
    return Figure().subplots()


def page_of(data, tmp_path, **options):
    found = ak.report(data, tmp_path / "page.html", **options)
    return found, html.unescape((tmp_path / "page.html").read_text(encoding="utf-8"))


@pytest.mark.parametrize("log", [False, True])
def test_bland_altman_plot_in_either_order(log):
    ax = ak.plot.bland_altman(ak.bland_altman(SIZES, log=log), pair=("Cy", "Ann"), ax=axes())
    fit = ak.bland_altman({"Cy": X[:, 2], "Ann": X[:, 0]}, log=log)
    assert ax.lines[0].get_ydata() == pytest.approx(X[:, 2] / X[:, 0] if log else X[:, 2] - X[:, 0])
    for name, line, band in zip(fit.coefficients[:3], ax.lines[1:4], ax.patches, strict=True):
        assert line.get_ydata()[0] == pytest.approx(fit.estimate[name])
        assert (band.get_y(), band.get_y() + band.get_height()) == pytest.approx(fit.confint()[name])
    ax.figure.canvas.draw()


def test_scatter_and_offsets():
    ax = ak.plot.scatter(SIZES, pair=("Cy", "$B$"), ax=axes())
    assert np.array_equal(ax.lines[0].get_xydata(), X[:, [2, 1]])
    assert ax.get_xlim() == ax.get_ylim()
    with pytest.raises(ak.AgreementError, match="compares two raters"):
        ak.plot.scatter(SIZES, ax=axes())
    apart = X[:, 1] - X[:, [0, 2]].mean(axis=1)
    expected = (apart.mean(), *stats.ttest_1samp(apart, 0).confidence_interval())
    found = ak.diagnose(SIZES)
    assert found.raters.filter(rater="$B$").select("offset", "lower", "upper").row(0) == pytest.approx(expected)
    assert found.subjects["sd"][0] == pytest.approx(X.std(axis=1, ddof=1).max())
    assert ak.plot.rater_offsets(found, ax=axes()).lines[0].get_xdata()[0] == pytest.approx(apart.mean())
    # A second copy of each subject in its own cluster says nothing new.
    twice = ak.diagnose({name: np.tile(values, 2) for name, values in SIZES.items()}, cluster=list(range(40)) * 2)
    assert twice.raters["lower"].to_list() == pytest.approx(found.raters["lower"].to_list())


@pytest.mark.parametrize(
    ("data", "options", "phrases"),
    [
        (X[:, :2], {}, ["two-way model, absolute agreement, single rater", "(ANOVA)", "McGraw, K. O."]),
        (simulate.missing_completely_at_random(X[:, :2], 0.1), {}, ["(REML)", "Bland, J. M."]),
        (X[:, :2], {"cluster": np.arange(40) // 2}, ["fell into 20 clusters", "allowing for clusters"]),
        (ak.Ratings.from_wide(X).to_counts(), {}, ["one-way model"]),
    ],
)
def test_measurements_lead_with_the_icc(tmp_path, data, options, phrases):
    fit, page = page_of(data, tmp_path, **options)
    assert float(fit) == float(ak.icc(data, **options))
    assert [phrase for phrase in [*phrases, f"<strong>{fit.headline} {float(fit):.2f}"] if phrase not in page] == []


def test_two_raters_and_lights_kappa(tmp_path):
    x = simulate.guess_or_know(60, 3, 2)
    assert "McNemar" in page_of(x[:, :2], tmp_path)[1]
    light = np.mean([float(ak.kappa(x[:, pair])) for pair in ([0, 1], [0, 2], [1, 2])])
    assert ak.diagnose(x).lights_kappa == pytest.approx(light)
    assert f"is {light:.4f}" in ak.diagnose(x).summary()


def test_a_study_in_both_formats(tmp_path):
    study = ak.read_study(STUDY, scale={"grade": "ordinal"})
    found, page = page_of(study, tmp_path, by="site")
    assert found.to_dict() == ak.table(study, by="site").to_dict()
    phrases = ["60 subjects by 3 raters", "2 sessions", "linear weights", "Raw agreement", "by site", "Variable: grade"]
    assert [phrase for phrase in phrases if phrase not in page] == []
    assert ak.plot.forest(found, ax=axes()).lines[0].get_xdata().tolist() == [row.estimate for row in found.rows]
    ak.report(study, tmp_path / "study.docx", title="<w:p>&")
    document = docx.Document(str(tmp_path / "study.docx"))
    assert document.paragraphs[0].text == "<w:p>&"
    assert len(document.tables[0].rows) == len(ak.table(study).rows) + 1
    assert len(document.inline_shapes) > 1
    with pytest.raises(ak.AgreementError, match="does not take"):
        ak.report(study, tmp_path / "page.html", g=3)


def test_a_variable_without_an_estimate_does_not_stop_the_report(tmp_path):
    sheet = {"cyst_rater1": [0, 1, 1, 0], "cyst_rater2": [0, 1, 0, 0], "mass_rater1": [1] * 4, "mass_rater2": [1] * 4}
    assert "For mass, one or more coefficients could not be estimated" in page_of(sheet, tmp_path)[1]


def test_sessions_are_not_called_raters(tmp_path):
    ratings = ak.read(STUDY, only="size_mm", raters="A")
    assert "60 subjects by 1 rater in 2 sessions" in page_of(ratings, tmp_path)[1]


@pytest.mark.parametrize(
    ("options", "said", "not_said"),
    [
        ({"coefficient": "ICC(C,1)"}, ["ICC(3,1) (Shrout", "consistency, single rater"], "ICC(A,1) (McGraw"),
        ({"coefficient": "ICC(A,k)"}, ["ICC(2,k) (Shrout", "agreement, mean of the raters"], "ICC(A,1) (McGraw"),
        (
            {"coefficient": "ICC(1,k)", "method": "published"},
            ["correlation ICC(1,k) (Shrout", "the F distribution"],
            "single rater",
        ),
        ({"coefficient": "Kendall"}, ["Kendall's W (Kendall", "The problem of m rankings", "logit"], "Krippendorff"),
        ({"generalize": True}, ["Fisher's intraclass transform", "a generalized pivot"], "random"),
        ({"generalize": True, "method": "normal"}, ["generalized pivotal quantities"], "the F distribution"),
        ({"generalize": True, "coefficient": "ICC(C,1)", "method": "normal"}, ["the F distribution"], "pivotal"),
        ({"generalize": True, "coefficient": "Conger"}, ["delete-one-rater jackknife"], "pivotal"),
    ],
)
def test_the_methods_paragraph_names_what_the_table_holds(options, said, not_said):
    paragraph = methods_paragraph(ak.table(SIZES, **options))
    text = " ".join([paragraph, *references_in(paragraph)])
    assert [phrase for phrase in said if phrase not in text] == []
    assert not_said not in text


def test_labels_of_a_set_are_not_counted_as_variables(tmp_path):
    tags = {"Ann": [{"x"}, {"x", "y"}, {"z"}, {"y"}], "Bo": [{"x"}, {"x"}, {"y", "z"}, {"y"}]}
    found, page = page_of(tags, tmp_path, per_label=True)
    assert len(found.rows) == 4
    assert "Agreement on 1 variable was" in page


def test_the_icc_within_raters_borrows_no_published_name():
    # Sessions have no one-way form between raters, so the row within raters leads.
    paragraph = methods_paragraph(ak.table(ak.read_study(STUDY, only="size_mm"), coefficient="ICC(1,k)"))
    assert "using the intraclass correlation within raters, from a model of all sessions." in paragraph
    assert "also called" not in paragraph
