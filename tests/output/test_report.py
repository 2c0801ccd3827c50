"""The plots, and the report as a file and in a browser."""

import base64
import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

import agreekit as ak
from agreekit import simulate

LABELS = ["<script>document.title='owned'</script>", '"><img src=x onerror=alert(1)>', r"$\frac{1$ {{ 7*7 }}"]
RATERS = ["<b>bold</b>", "$x^2$", "評価者 & co"]
X = simulate.missing_completely_at_random(simulate.guess_or_know(60, 3, 3), 0.1)
HOSTILE = {"id": [f"</td><i>{row}" for row in range(60)]} | {
    name: [None if np.isnan(code) else LABELS[int(code) - 1] for code in column]
    for name, column in zip(RATERS, X.T, strict=True)
}


def axes():
    return Figure().subplots()


def test_plots_show_the_results():
    fit, diagnosis = ak.kappa(X), ak.diagnose(X)
    ax = axes()
    assert ak.plot.coefficients(fit, ax=ax) is ax
    assert list(ax.lines[0].get_xdata()) == list(fit.estimate.values())
    assert tuple(ax.collections[0].get_segments()[1][:, 0]) == fit.confint()["Fleiss"]
    by_g = ak.plot.agreement_by_g(X, weight="hubert", ax=axes()).lines[0].get_xydata()
    assert by_g.tolist() == [[2, fit.estimate["Conger"]], [3, ak.kappa(X, weight="hubert", g=3).estimate["Conger"]]]
    assert np.nanmin(ak.plot.rater_pairs(diagnosis, ax=axes()).images[0].get_array()) == diagnosis.pairs["kappa"].min()
    assert np.nanmax(ak.plot.confusion(X, ax=axes()).images[0].get_array()) == diagnosis.confusions["ratio"].max()
    assert np.array_equal(ak.plot.who_rated_what(X, ax=axes()).images[0].get_array(), np.isfinite(X).T)


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("draw", [ak.plot.rater_pairs, ak.plot.confusion, ak.plot.who_rated_what])
def test_names_are_not_mathematics(draw):
    ax = draw(HOSTILE, ax=axes())
    ax.figure.savefig(io.BytesIO())
    assert any("$" in label.get_text() and not label.get_parse_math() for label in ax.get_yticklabels())


@pytest.mark.parametrize(
    ("data", "options", "phrases"),
    [
        (
            X,
            {"weight": "linear", "g": 3},
            ["Fréchet variance (Moss, 2024)", "ordinal distance", "inverse probability weighting", "Exact agreement"],
        ),
        (
            X,
            {"estimator": "latent_class", "cluster": np.arange(60) // 2},
            ["latent class model", "30 clusters", "as given"],
        ),
        (X, {"weight": 1 - np.eye(3)}, ["custom weights"]),
        (X, {"weight": "quadratic", "values": [0, 1, 5]}, ["interval distance", "3 = 5"]),
        (X, {"weight": "hubert", "g": 3}, ["Kappa revisited"]),
        (simulate.latent_normal(50, 2), {"weight": "quadratic"}, ["Cohen, J. (1960)", "intraclass transform"]),
        (ak.Ratings.from_wide(X).to_counts(), {}, ["Fleiss &amp; Cuzick, 1979"]),
        (ak.Ratings.from_crosstab([[18, 1], [1, 0]]), {}, ["Observed agreement is high (90%)"]),
        (X.reshape(30, 3, 2), {}, ["2 features"]),
        ([["x", "x"]] * 4, {}, ["kappa is undefined"]),
    ],
)
def test_every_kind_of_analysis_has_a_report(tmp_path, data, options, phrases):
    fit = ak.report(data, tmp_path / "report.html", **options)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert [phrase for phrase in phrases if phrase not in page] == []
    said = tuple(notice for notice in fit._first_notices if notice.code != "scale-open")
    assert replace(fit, _first_notices=said).to_dict() == ak.kappa(data, **options).to_dict()


def test_the_report_does_not_overwrite_what_was_read(write):
    path = write(ak.EXAMPLE.read_bytes())
    with pytest.raises(ak.AgreementError, match="is an input"):
        ak.report(ak.read(path), path)


def test_a_crowds_report_stays_small(data, tmp_path):
    ak.report(
        ak.read(data / "trec_votes.tsv", subject="1", rater="2", rating="3", duplicates="first"),
        tmp_path / "report.html",
    )
    assert 50_000 < (tmp_path / "report.html").stat().st_size < 2_000_000


def test_in_a_browser(browser, tmp_path):
    path = tmp_path / "report.html"
    ak.report(HOSTILE, path, title="<u>Title</u>")
    page, requests, trouble = browser.new_page(viewport={"width": 375, "height": 700}), [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(what))
    page.goto(path.as_uri())
    assert (trouble, [url for url in requests if not url.startswith("data:")]) == ([], [path.as_uri()])
    assert page.title() == "<u>Title</u>"
    assert page.locator("script, b, i, u").count() == 0
    text = page.inner_text("body")
    assert [name for name in [*LABELS, *RATERS, "</td><i>"] if name not in text] == []
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 5
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    drawn = [
        ElementTree.fromstring(base64.b64decode(image))
        for image in re.findall(r'base64,([^"]+)', path.read_text(encoding="utf-8"))
    ]
    assert "$x^2$" in [words for image in drawn for words in image.itertext()]


def test_the_page_names_its_figures(tmp_path):
    x, path = simulate.guess_or_know(300, 2, 2), tmp_path / "page.html"
    x[30:, 1] = np.nan
    assert "300 subjects (30 rated twice)" in ak.report(x, path).summary()
    assert "rests on 30 subjects rated twice or more, of 300" in path.read_text(encoding="utf-8")
    assert "300 subjects by 2 raters. Of these, 30 subjects had two or more" in path.read_text(encoding="utf-8")
    fit = ak.report(simulate.guess_or_know(80, 4, 4), path, weight="linear")
    page, wider = path.read_text(encoding="utf-8"), fit.confint(generalize=True)["Conger"]
    assert f"other raters like these was {wider.lower:.2f} to {wider.upper:.2f}" in page
    assert f"Exact agreement is {fit.exact_agreement:.1%}" in page
    assert f"Weighted agreement is {fit.observed_agreement:.1%}" in page
    assert "Alpha differs from the kappas in its weights" in page
