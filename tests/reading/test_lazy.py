"""Lazy tables give the in-memory numbers on every engine. Spark runs when AGREEKIT_SPARK is set."""

import gc
import json
import os

import numpy as np
import pandas as pd
import polars as pl
import pytest

import agreekit as ak
from agreekit import simulate
from agreekit._util import limits
from agreekit.reading import formats
from agreekit.reading.lazy import files as lazy_files
from agreekit.reading.lazy import shapes as lazy_shapes

X = simulate.missing_completely_at_random(simulate.guess_or_know(300, 4, 3), 0.2)
WIDE = pd.DataFrame(X, columns=["Ann", "Bo", "Cy", "Di"]).assign(id=np.arange(300))
LONG = WIDE.melt(id_vars="id", var_name="who", value_name="grade").assign(ward=lambda table: table["id"] // 5)
WORDS = LONG.assign(grade=LONG["grade"].map({1: "low", 2: "mid", 3: "high"}), id=LONG["id"].astype(str))
ROLES = {"subject": "id", "rater": "who", "rating": "grade"}


@pytest.fixture(
    scope="module", params=["polars", "duckdb", "dask", *["spark"] * bool(os.environ.get("AGREEKIT_SPARK"))]
)
def lazy(request):
    """A function that puts a pandas table on the engine."""
    if request.param == "polars":
        yield lambda table: pl.from_pandas(table).lazy()
    elif request.param == "duckdb":
        import duckdb

        with duckdb.connect() as connection:
            yield lambda table: connection.from_arrow(pl.from_pandas(table).to_arrow())
    elif request.param == "dask":
        import dask.dataframe
        from dask.distributed import Client, LocalCluster

        # By default a cluster listens on every interface.
        local = {
            "host": "127.0.0.1",
            "protocol": "tcp",
            "dashboard_address": "127.0.0.1:0",
            "worker_dashboard_address": "127.0.0.1:0",
        }
        with (
            LocalCluster(
                n_workers=2, threads_per_worker=1, processes=True, scheduler_kwargs={"dashboard": False}, **local
            ) as cluster,
            Client(cluster),
        ):
            yield lambda table: dask.dataframe.from_pandas(table.reset_index(drop=True), npartitions=3)
    else:
        from pyspark.sql import SparkSession

        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        local = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false"}
        with (
            SparkSession.builder.master("local[2]")
            .config(map=local | {"spark.sql.shuffle.partitions": "2"})
            .getOrCreate() as spark
        ):
            yield lambda table: spark.createDataFrame(
                pl.from_pandas(table).to_arrow(compat_level=pl.CompatLevel.oldest())
            )


def assert_same(found, expected):
    assert (found.estimator, found.subjects, found.raters, found.ratings) == (
        expected.estimator,
        expected.subjects,
        expected.raters,
        expected.ratings,
    )
    assert found.estimate == pytest.approx(expected.estimate, abs=1e-9)
    assert found.vcov == pytest.approx(expected.vcov, rel=1e-6)
    assert np.array(list(found.confint().values())) == pytest.approx(np.array(list(expected.confint().values())))


def assert_long_is_the_same(lazy, table, analyses=(ak.kappa,), **options):
    on_engine, in_memory = (ak.Ratings.from_long(data, **ROLES, **options) for data in (lazy(table), table))
    for analysis in analyses:
        found = analysis(on_engine)
        assert_same(found, analysis(in_memory))
    return " ".join(found.notes)


ANALYSES = [
    ak.kappa,
    lambda data: ak.kappa(data, estimator="fleiss_cuzick", weight="linear", g=3),
    lambda data: ak.kappa(data, estimator="cat_fiml"),
    lambda data: ak.krippendorff_alpha(data, level="ordinal"),
]


def test_wide(lazy):
    for analysis in ANALYSES[::3]:
        assert_same(analysis(lazy(WIDE)), analysis(X))


def test_long(lazy):
    assert_long_is_the_same(lazy, LONG, ANALYSES)


def test_text_labels_clusters_and_chosen_raters(lazy):
    ordered = {"categories": ["low", "mid", "high"], "weight": "quadratic"}
    assert_long_is_the_same(
        lazy, WORDS, [lambda data: ak.kappa(data, **ordered)], cluster="ward", raters=["Ann", "?o", "Di"]
    )


def test_repeats_and_missing_ids(lazy):
    rated = WORDS.dropna()
    table = pd.concat([WORDS, rated[:7], rated[7:9].assign(who=None), rated[9:12].assign(id=None)])
    notes = assert_long_is_the_same(lazy, table, [ak.krippendorff_alpha])
    assert [
        phrase in notes
        for phrase in ("7 repeated ratings", "2 ratings without a rater id", "3 ratings without a subject id")
    ] == [True] * 3
    conflicting = pd.concat([WORDS, rated[:1].assign(grade="other")])
    with pytest.raises(ak.AgreementError, match="rater 'Ann' rated subject"):
        ak.kappa(ak.Ratings.from_long(lazy(conflicting), **ROLES))
    assert_long_is_the_same(lazy, conflicting, duplicates="drop")


def test_rows_that_need_several_words(lazy):
    wide = pd.DataFrame(simulate.guess_or_know(60, 24, 15)).add_prefix("rater")
    table = wide.assign(id=range(60)).melt(id_vars="id", var_name="who", value_name="grade")
    assert_long_is_the_same(lazy, table, [ak.kappa, ak.krippendorff_alpha])


def test_single_precision_labels_and_labels_that_were_left_out(lazy):
    table = pd.DataFrame({"A": np.float32([0.1, 0.2, 0.3, 0.1]), "B": [0.1, 0.2, 0.2, 0.1]})
    assert ak.kappa(lazy(table), weight="nominal").estimate["Conger"] == pytest.approx(0.6)
    with_zeros = LONG.assign(grade=LONG["grade"].where(LONG["who"] != "Di", 0))
    assert_long_is_the_same(lazy, with_zeros, [ak.krippendorff_alpha], raters=["Ann", "Bo"])


def test_diagnosing_and_pairing_reduced_rows():
    table = pl.from_pandas(pd.concat([LONG.assign(id=LONG["id"] + 300 * copy) for copy in range(3)]))
    on_engine, in_memory = (ak.Ratings.from_long(data, **ROLES, cluster="ward") for data in (table.lazy(), table))
    assert ak.diagnose(on_engine).raters["lower"].to_list() == pytest.approx(
        ak.diagnose(in_memory).raters["lower"].to_list()
    )
    on_engine, in_memory = (ak.Ratings.from_long(data, **ROLES) for data in (table.lazy(), table))
    first, second = (ak.compare([ak.kappa(data), ak.kappa(data, weight="linear")]) for data in (on_engine, in_memory))
    assert first.statistic == pytest.approx(second.statistic)


def test_a_crowd(lazy):
    table = LONG.assign(who=np.random.default_rng(0).permutation(len(LONG)))
    assert "interchangeable" in assert_long_is_the_same(lazy, table)
    with pytest.raises(ak.LimitError, match="fleiss_cuzick"):
        ak.kappa(ak.Ratings.from_long(lazy(table), **ROLES), estimator="ipw")


def test_the_search_for_repeats_in_batches(monkeypatch):
    monkeypatch.setattr(lazy_shapes, "_RATINGS_AT_ONCE", 400)
    assert "repeated" in assert_long_is_the_same(
        lambda table: pl.from_pandas(table).lazy(), pd.concat([LONG, LONG[::7]])
    )


def test_a_reduced_table_past_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "REDUCED_ROWS", 50)
    frame = pl.from_pandas(WIDE).lazy()
    with pytest.raises(ak.LimitError, match=r"more than 50 distinct rows.*fleiss_cuzick"):
        ak.kappa(frame)
    assert_same(ak.kappa(frame, estimator="fleiss_cuzick"), ak.kappa(X, estimator="fleiss_cuzick"))
    assert_same(ak.kappa(ak.Ratings.from_wide(frame).to_counts()), ak.kappa(X, estimator="fleiss_cuzick"))


def test_an_enum_keeps_its_order():
    frame = pl.from_pandas(WORDS).with_columns(pl.col("grade").cast(pl.Enum(["low", "mid", "high", "unused"])))
    assert_same(*(ak.kappa(ak.Ratings.from_long(data, **ROLES), weight="linear") for data in (frame.lazy(), frame)))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.concat([WIDE, WIDE.sum().to_frame().T.assign(id=None)]), "such as totals"),
        (pd.concat([WIDE] * 40).assign(id=np.arange(12_000) % 11_000), "looks like an id but repeats"),
        (
            pd.concat([WIDE] * 40).assign(id=range(12_000), Ed=[None] * 11_000 + [1] * 1000),
            "'Di', 'Ed'",
        ),
        (pd.DataFrame(simulate.latent_normal(600, 2), columns=["A", "B"]), "distinct ratings"),
    ],
)
def test_the_guards_hold(table, message):
    with pytest.raises(ak.AgreementError, match=message):
        ak.kappa(pl.from_pandas(table).lazy())


def test_a_rater_who_is_constant_at_the_top_is_a_rater(lazy):
    x = np.array(["no", "yes"])[simulate.guess_or_know(40_000, 3, 2).astype(int) - 1]
    table = pd.DataFrame(x, columns=["Ann", "Bo", "Cy"]).sort_values("Cy")
    assert_same(ak.kappa(lazy(table)), ak.kappa(x))
    assert_same(ak.kappa(table), ak.kappa(x))


def test_the_layout_of_a_long_table_is_found_whatever_the_order_of_its_rows(lazy):
    x = simulate.guess_or_know(15_000, 3, 3)
    table = pd.DataFrame(x).reset_index(names="a").melt(id_vars="a", var_name="b", value_name="c")
    table = table.astype({"b": int})
    for rows in (table, table.sample(frac=1, random_state=0)):
        assert_same(ak.kappa(lazy(rows)), ak.kappa(x))
        assert_same(ak.kappa(rows), ak.kappa(x))


def test_variables_and_conditions(lazy):
    table = pd.concat(
        [WORDS.assign(question="size"), WORDS.assign(question="shape", grade=WORDS["grade"].to_numpy()[::-1])]
    )
    options = ROLES | {"variable": "question", "where": "who!=Di"}
    on_engine, in_memory = (ak.read_study(data, **options) for data in (lazy(table), table))
    assert sorted(on_engine.variables) == ["shape", "size"]
    for name in on_engine:
        assert "lazy" in repr(on_engine[name])
        assert_same(ak.kappa(on_engine[name]), ak.kappa(in_memory[name]))


def test_ids_are_spelled_as_in_memory(tmp_path):
    dashes = {"Ann": "P-{} a", "Bo": "P\u2013{} a", "Cy": "p-{}  a", "Di": " P-{}\u00a0A"}
    table = LONG.assign(id=[dashes[who].format(number) for who, number in zip(LONG["who"], LONG["id"], strict=True)])
    table.to_parquet(tmp_path / "ids.parquet")
    for lazily in (True, False):
        assert_same(ak.kappa(ak.read(tmp_path / "ids.parquet", lazy=lazily, **ROLES)), ak.kappa(X))
    pd.concat([table, table[:1].assign(id="p-0 a")]).fillna(1).to_parquet(tmp_path / "ids.parquet")
    for lazily in (True, False):
        with pytest.raises(ak.AgreementError, match="keep_case=True"):
            ak.kappa(ak.read(tmp_path / "ids.parquet", lazy=lazily, **ROLES))


def test_long_whole_numbers_and_uuids():
    import duckdb

    big = 10**17
    frame = pl.LazyFrame({"A": [big + 1, big + 2, None, big + 1], "B": [big + 2, big + 2, big + 1, big + 1]})
    assert ak.kappa(frame, weight="nominal").observed_agreement == pytest.approx(2 / 3)
    with duckdb.connect() as connection:
        connection.register("long", WORDS)
        relation = connection.sql("select md5(id)::uuid as id, who, grade from long")
        assert_same(ak.kappa(ak.Ratings.from_long(relation, **ROLES)), ak.kappa(X))


def test_the_command_reads_folders_and_large_files_lazily(run, write, tmp_path, monkeypatch):
    def found(path, *options):
        ran = run("kappa", path, "--subject", "id", "--rater", "who", "--rating", "grade", "--json", *options)
        return json.loads(ran.out)["coefficients"]["Conger"]

    expected = pytest.approx(ak.kappa(X).to_dict()["coefficients"]["Conger"])
    pl.from_pandas(LONG).write_parquet(tmp_path / "parts", partition_by="who")
    text = (
        WORDS.to_csv(index=False, sep=";", na_rep="NA")
        .replace("low", " LOW", 9)
        .replace("Bo", "bo ", 9)
        .replace("\n7;", "\n007;", 1)
    )
    path = write("A title\n\n" + text + text.partition("\n")[0] + "\nTotal;;\n")
    assert found(path, "--no-lazy") == expected
    assert json.loads(run("kappa", path, "--lazy", "--json").out)["coefficients"]["Conger"] == expected
    assert "cannot be reduced lazily" in run("kappa", write(WIDE.to_csv(index=False), "wide.csv"), "--lazy").err
    monkeypatch.setattr(lazy_files, "LARGE_TEXT_BYTES", 0)
    monkeypatch.setattr(limits, "FILE_BYTES", 0)
    monkeypatch.setitem(formats.BY_PATH, ".parquet", None)
    assert found(tmp_path / "parts") == expected
    assert found(path) == expected


@pytest.mark.parametrize("roles", [[], ["--subject", "id", "--rater", "variable", "--rating", "value"]])
def test_the_command_reads_a_folder_of_measurements_into_memory(run, tmp_path, roles):
    rng = np.random.default_rng(0)
    measured = rng.normal(size=(2000, 1)) + rng.normal(size=(2000, 2))
    table = pd.DataFrame(measured, columns=["Ann", "Bo"]).assign(id=np.arange(2000))
    (tmp_path / "parts").mkdir()
    pl.from_pandas(table.melt(id_vars="id") if roles else table).write_parquet(tmp_path / "parts" / "one.parquet")
    ran = run("kappa", tmp_path / "parts", "--weight", "quadratic", "--json", *roles)
    expected = ak.kappa(measured, weight="quadratic").to_dict()["coefficients"]["Conger"]
    assert json.loads(ran.out)["coefficients"]["Conger"] == pytest.approx(expected)


def test_garbage_is_collected_while_an_engine_works():
    collecting = []

    def watched(part):
        collecting.append(gc.isenabled())
        return part

    table = pl.LazyFrame({"item": [1, 1, 2, 2], "coder": ["A", "B"] * 2, "label": [1, 1, 2, 1]}).map_batches(watched)
    ak.Ratings.from_long(table, subject="item", rater="coder", rating="label")
    assert collecting
    assert all(collecting)
