"""JSON whose keys are the subjects, the raters or the questions."""

import json

import numpy as np
import pandas as pd
import pytest
from test_hidden_keys import RATERS, grades, offers, truths

import agreekit as ak

GIVEN = {"fluency": grades(truths(60)).tolist(), "accuracy": grades(truths(60, 2), seed=3).tolist()}
ITEMS = {f"doc{place}": place for place in range(60)}
WHO = {name: place for place, name in enumerate(RATERS)}


def scores(item, rater):
    return {name: own[ITEMS[item]][WHO[rater]] for name, own in GIVEN.items()}


def by_rater(item, name):
    return {rater: scores(item, rater)[name] for rater in RATERS}


SHAPES = {
    "item, rater": {item: {rater: scores(item, rater) for rater in RATERS} for item in ITEMS},
    "rater, item": {rater: {item: scores(item, rater) for item in ITEMS} for rater in RATERS},
    "item, question, list": {item: {name: GIVEN[name][ITEMS[item]] for name in GIVEN} for item in ITEMS},
    "item, question, rater": {item: {name: by_rater(item, name) for name in GIVEN} for item in ITEMS},
    "item, records": {item: [{"rater": rater, **scores(item, rater)} for rater in RATERS] for item in ITEMS},
    "rater, records": {rater: [{"id": item, **scores(item, rater)} for item in ITEMS] for rater in RATERS},
    "a text beside the raters": {
        item: {"text": f"The words of {item}.", **{rater: scores(item, rater) for rater in RATERS}} for item in ITEMS
    },
    "records with raters inside": [
        {"id": item, "marks": {rater: scores(item, rater) for rater in RATERS}} for item in ITEMS
    ],
}


def saved(document, folder, name="ratings.json"):
    (path := folder / name).write_text(json.dumps(document))
    return path


def kappas(study):
    return {name: float(ak.kappa(study[name])) for name in study.variables}


EXPECTED = pytest.approx({name: float(ak.kappa(np.array(own))) for name, own in GIVEN.items()})


@pytest.mark.parametrize("shape", SHAPES)
def test_the_first_offer_reads_the_keys_as_factors(shape, tmp_path):
    path = saved(SHAPES[shape], tmp_path)
    options = offers(path)[0]
    assert kappas(ak.read_study(path, **options)) == EXPECTED
    assert kappas(ak.read_study(SHAPES[shape], **options)) == EXPECTED


def test_no_offer_takes_keys_for_ratings(tmp_path):
    for reading in ak.inspect(saved(SHAPES["rater, records"], tmp_path)).readings:
        assert "key" not in str([reading.options.get(name) for name in ("raters", "rating")])


def test_a_crowd_inside_records_is_read_as_its_long_table(tmp_path):
    generator = np.random.default_rng(0)
    workers = [[f"W{one}" for one in generator.choice(40, 3, replace=False)] for _ in ITEMS]
    records = [{"votes": dict(zip(*own, strict=True))} for own in zip(workers, GIVEN["fluency"], strict=True)]
    (path := tmp_path / "crowd.jsonl").write_text("\n".join(map(json.dumps, records)))
    long = pd.DataFrame({"item": np.arange(180) // 3, "worker": np.ravel(workers), "label": np.ravel(GIVEN["fluency"])})
    found, expected = ak.read(path, **offers(path)[0]), ak.read(long)
    assert sorted(found.raters) == sorted(expected.raters)
    assert float(ak.kappa(found)) == pytest.approx(float(ak.kappa(expected)))


def test_a_further_level_is_asked_about_and_never_pooled(tmp_path):
    path = saved(dict.fromkeys(("before", "after"), SHAPES["item, rater"]), tmp_path)
    with pytest.raises(ak.AgreementError) as stopped:
        ak.read_study(path, unnest="*.*.*")
    assert stopped.value.notice.code == "unclear-layout"
    study = ak.read_study(path, unnest="*.*.*", subject="key2", rater="key3", session="key1", rating=list(GIVEN))
    assert study.variables == tuple(GIVEN)


def test_a_table_beside_other_records_is_reached_by_the_remedy(tmp_path):
    path = saved(
        {"meta": {"version": 1}, "items": [{"id": one, **by_rater(one, "fluency")} for one in ITEMS]}, tmp_path
    )
    with pytest.raises(ak.AgreementError) as stopped:
        ak.read(path)
    ratings = ak.read(path, **stopped.value.notice.remedies[0].options)
    assert float(ak.kappa(ratings)) == pytest.approx(float(ak.kappa(np.array(GIVEN["fluency"]))))
    assert "keys-set-aside" in [notice.code for notice in ratings.notices]


def test_a_file_for_each_rater_is_unnested_alike(tmp_path):
    paths = [saved({"done": own}, tmp_path, f"{rater}.json") for rater, own in SHAPES["rater, item"].items()]
    assert kappas(ak.read_study(paths, unnest="done.*", subject="key1", rating=list(GIVEN))) == EXPECTED


def test_a_study_file_keeps_the_path(tmp_path):
    path = saved(SHAPES["item, question, rater"], tmp_path)
    ak.read_study(path, **offers(path)[0]).save(tmp_path / "study.toml")
    assert kappas(ak.read_study(tmp_path / "study.toml")) == EXPECTED


def test_a_glob_picks_keys_and_a_list_at_the_end_is_one_rating():
    document = {"a": {"r1": ["x", "y"], "r2": ["x"], "site": 1}, "b": {"r1": ["z"], "r2": ["z"], "site": 2}}
    ratings = ak.read(document, unnest="*.r*", subject="key1", rater="key2", rating="value")
    assert ratings.raters == ("r1", "r2")
    wide = ak.read({"r1": [["x", "y"], ["z"]], "r2": [["x"], ["z"]]})
    assert ratings.scale.labels.tolist() == wide.scale.labels.tolist()


@pytest.mark.parametrize(("path", "cause"), [("*.*.*.*", "before the end"), ("*.Anne", "Ann"), ("*..*", "no key")])
def test_a_path_that_does_not_fit_names_the_cause(path, cause):
    with pytest.raises(ak.AgreementError, match=cause):
        ak.read_study(SHAPES["item, rater"], unnest=path)


def test_other_formats_refuse_a_path(tmp_path):
    (path := tmp_path / "wide.csv").write_text("Ann,Bo\n1,1\n2,2\n")
    for source in (path, pd.read_csv(path)):
        with pytest.raises(ak.AgreementError, match="does not apply"):
            ak.read(source, unnest="*.*")


def shuffled(records, seed):
    return [records[place] for place in np.random.default_rng(seed).permutation(len(records))]


def fluency(item, rater):
    return scores(item, rater)["fluency"]


@pytest.mark.parametrize(
    "document",
    [
        {who: shuffled([{"id": one, "label": fluency(one, who)} for one in ITEMS], WHO[who]) for who in RATERS},
        {one: shuffled([{"name": who, "label": fluency(one, who)} for who in RATERS], ITEMS[one]) for one in ITEMS},
        [
            {"id": one, "label": 1 + ITEMS[one] % 4, "votes": {who: {"label": fluency(one, who)} for who in RATERS}}
            for one in ITEMS
        ],
    ],
)
def test_neither_the_order_of_records_nor_an_outer_label_is_taken_for_data(document, tmp_path):
    path = saved(document, tmp_path)
    assert float(ak.kappa(ak.read(path, **offers(path)[0]))) == pytest.approx(
        float(ak.kappa(np.array(GIVEN["fluency"])))
    )


def test_subjects_may_be_the_innermost_keys(tmp_path):
    document = {name: {who: {one: scores(one, who)[name] for one in ITEMS} for who in RATERS} for name in GIVEN}
    path = saved(document, tmp_path)
    assert kappas(ak.read_study(path, **offers(path)[0])) == EXPECTED


def test_lists_of_labels_without_repeats_are_offered_as_sets(tmp_path):
    document = {one: {who: [f"f{fluency(one, who)}", "x"][: 1 + ITEMS[one] % 2] for who in RATERS} for one in ITEMS}
    path = saved(document, tmp_path)
    assert ak.read(path, **offers(path)[0]).rating_count == 3 * len(ITEMS)


@pytest.mark.parametrize("entry", [lambda label: label, lambda label: {"label": label}])
def test_files_are_not_matched_by_the_places_in_their_lists_unasked(entry, tmp_path):
    labels = [own[0] for own in GIVEN["fluency"]]
    lists = {"Ann": labels, "Bo": labels[1:]}
    paths = [saved({"items": [*map(entry, own)]}, tmp_path, f"{who}.json") for who, own in lists.items()]
    with pytest.raises(ak.AgreementError):
        ak.read(paths, unnest="items.*")
    assert not any(one.options.get("subject") == "place1" for one in ak.inspect(paths, unnest="items.*").readings)


def test_an_outer_label_is_set_aside_and_a_field_that_is_called_outer_is_not():
    inner = {one: {who: {"label": fluency(one, who)} for who in RATERS} for one in ITEMS}
    document = {one: {"label": 1 + ITEMS[one] % 4, "votes": own} for one, own in inner.items()}
    assert ak.read_study(document, unnest="*.votes.*", subject="key1", rater="key2").variables == ("label",)
    sizes = {one: {who: {"outer_size": fluency(one, who)} for who in RATERS} for one in ITEMS}
    assert ak.read_study(sizes, unnest="*.*", subject="key1", rater="key2").variables == ("outer_size",)


def test_records_without_ids_are_offered_by_their_place(tmp_path):
    path = saved({who: [scores(one, who) for one in ITEMS] for who in RATERS}, tmp_path)
    assert kappas(ak.read_study(path, **offers(path)[0])) == EXPECTED
