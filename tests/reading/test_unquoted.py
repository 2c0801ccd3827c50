"""No output quotes a rated text or an e-mail address unasked. All tables are simulated."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import agreekit as ak

TEXTS = [f"The SECRET story of patient {number}, as told at home" for number in range(40)]
RATERS = ["rater1", "rater2", "rater3"]
ADDRESSES = ["ann@example.org", "bo@example.org", "cy@example.org"]
LONG = ("--subject", "text", "--rater", "rater", "--rating", "label")


def wide(raters=RATERS, seed=1):
    codes = np.asarray(ak.simulate.guess_or_know(len(TEXTS), 3, 3, skill=0.6, seed=seed), dtype=int)
    return pd.DataFrame(np.array(["low", "mid", "top"])[codes - 1], columns=raters).assign(text=TEXTS)[
        ["text", *raters]
    ]


def long(raters=RATERS):
    return wide(raters).melt("text", var_name="rater", value_name="label")


@pytest.mark.parametrize("shape", ["wide", "long", "files"])
def test_no_command_quotes_a_text_that_is_the_id(run, write, tmp_path, shape):
    table = long()
    table.loc[0, "text"] = TEXTS[0].upper()
    if shape == "files":
        parts = (
            part.drop(columns="rater").sample(38, random_state=at)
            for at, (_, part) in enumerate(table.groupby("rater"))
        )
        given = [*(write(part.to_csv(index=False), f"{name}.csv") for name, part in zip(RATERS, parts, strict=True))]
        given += ["--subject", "text"]
    else:
        given = [write((wide() if shape == "wide" else table).to_csv(index=False))]
        given += LONG if shape == "long" else ("--subject", "text")
    page = tmp_path / "report.html"
    for command in (["table"], ["inspect"], ["diagnose"], ["consensus"], ["conflicts"], ["report", "-o", page]):
        ran = run(*command, *given)
        assert (ran.status, "SECRET" in ran.out + ran.err) == (0, False), command
    assert "SECRET" not in page.read_text(encoding="utf-8")
    assert "SECRET" in run("consensus", *given, "--texts", "--csv").out


@pytest.mark.parametrize("text", [TEXTS[0], TEXTS[0].upper()])
@pytest.mark.parametrize("lazy", [(), ("--lazy",)])
def test_a_stop_on_repeats_quotes_no_text(run, write, text, lazy):
    ran = run("kappa", write(long().to_csv(index=False) + f'"{text}",rater1,other\n'), *LONG, *lazy)
    assert (ran.status, "SECRET" in ran.err) == (1, False)


def test_the_row_leads_back_to_the_text(write):
    path = write(long().to_csv(index=False))
    hidden, shown = (
        ak.read(path, subject="text", rater="rater", rating="label", texts=asked) for asked in (False, True)
    )
    for tables in (
        *([ak.consensus(one).table(name) for one in (hidden, shown)] for name in ("labels", "queue")),
        [ak.conflicts(one).table() for one in (hidden, shown)],
        [ak.diagnose(one).subjects for one in (hidden, shown)],
    ):
        assert [TEXTS[row - 2] for row in tables[0]["row"]] == tables[1]["subject"].to_list()
        assert tables[0].drop("subject", "row").equals(tables[1].drop("subject"))
    assert ak.conflicts(ak.read_study(path, subject="text"), columns="text").table()["text"][0] in TEXTS


@pytest.mark.parametrize("as_table", [lambda table: table, lambda table: table.set_index("text")])
def test_hidden_texts_still_pair_subjects_and_take_labels_by_text(as_table):
    def found(texts):
        first, second = (as_table(table) for table in (wide(), wide(seed=2).iloc[::-1]))
        options = {"subject": "text" if "text" in first else None, "texts": texts}
        one, other = ak.read(first, **options), ak.read(second, **options)
        clustered = ak.read(first, cluster={text: at // 4 for at, text in enumerate(TEXTS)}, **options)
        labels = ak.consensus(one, gold=dict.fromkeys(TEXTS[:9], "top")).labels
        assert (TEXTS[0] in labels["subject"]) == texts
        compared = ak.compare({"one": ak.kappa(one), "other": ak.kappa(other)})
        return compared.table().select(pl.selectors.float()).rows(), labels["label"].to_list(), ak.kappa(clustered).se

    assert found(False) == found(True)


def test_a_text_has_one_name_in_every_export(write):
    def names(texts):
        rows = "\n".join(json.dumps({"id": 1, "text": text, "label": [text]}) for text in texts)
        return ak.consensus(ak.read([write(rows, f"{name}.jsonl") for name in ("ann", "bo")])).labels.sort("label")

    first, second = names("abc"), names("cba")
    assert first["subject"].equals(second["subject"])
    assert (first["row"].to_list(), second["row"].to_list()) == ([1, 2, 3], [3, 2, 1])


@pytest.mark.parametrize("form", ["P{} left knee", "Smith et al. 19{}", "scans/2024/site_north/series_{}/image.dcm"])
def test_ids_that_are_no_texts_stay(form):
    ids = [form.format(number) for number in range(len(TEXTS))]
    assert ak.consensus(ak.read(wide().assign(text=ids), subject="text")).labels["subject"].to_list() == ids


def test_addresses_of_subjects_are_hidden():
    table = wide().assign(text=[f"p{number}@example.org" for number in range(len(TEXTS))])
    for emails in (False, True):
        assert ("@" in str(ak.consensus(ak.read(table, subject="text", emails=emails)))) == emails


def lazily(engine):
    def made(table):
        return pl.from_pandas(table).lazy() if engine == "polars" else pytest.importorskip("duckdb").from_df(table)

    return made


@pytest.mark.parametrize("shape", [wide, long])
@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas, lazily("polars"), lazily("duckdb")])
def test_addresses_of_raters_are_hidden_in_frames(shape, container):
    table = container(shape(ADDRESSES[::-1]))
    roles = {"subject": "text"} | ({"rater": "rater", "rating": "label"} if shape is long else {})
    assert "@" not in str(ak.diagnose(ak.read(table, **roles)))
    assert ADDRESSES[0] in str(ak.diagnose(ak.read(table, emails=True, **roles)))
    expected = pytest.approx(float(ak.kappa(wide()[RATERS[1:]])))
    for pair in (RATERS[:2], ADDRESSES[:2]):
        assert float(ak.kappa(ak.read(table, raters=pair, **roles))) == expected


@pytest.mark.parametrize(
    "people", [("ann@x.org", "bo@x.org"), ("ann.lee@x.org", "bo@y.org"), ("ann@x.org", "ann@y.org")]
)
def test_addresses_in_the_headers_of_a_grid_are_hidden(write, people):
    header = ",".join(f"{variable}_{name}" for variable in ("size", "shape") for name in people)
    path = write(header + "\n1,1,a,a\n2,2,b,b\n3,2,a,b\n3,3,b,b\n")
    hidden, shown = (ak.read_study(path, pattern="{variable}_{rater}", emails=asked) for asked in (False, True))
    assert "@" not in str(ak.diagnose(hidden["shape"]))
    assert ak.table(hidden).table()["estimate"].equals(ak.table(shown).table()["estimate"])


def test_addresses_are_hidden_in_an_index_and_as_keys_to_spans_and_masks():
    spans = {name: [[(0, 3 + at, "A")]] * 4 for at, name in enumerate(ADDRESSES)}
    masks = {name: dict.fromkeys("abc", np.eye(4, k=at) > 0) for at, name in enumerate(ADDRESSES)}
    turned = ak.read(wide(ADDRESSES)[ADDRESSES].T, raters_in_rows=True)
    for result in (ak.object_agreement(spans), ak.mask_agreement(masks), ak.kappa(turned)):
        assert "@" not in str(result)
        assert "rater3" in str(result)
    for data in (spans, masks):
        assert ak.read(data, emails=True).raters == tuple(ADDRESSES)
