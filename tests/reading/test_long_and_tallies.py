"""Long tables and tables that count, where a wrong reading would give a plausible number."""

from itertools import product

import numpy as np
import pytest

import agreekit as ak

PAIRS = ["y,y,20", "y,n,5", "n,y,10", "n,n,15"]


@pytest.fixture
def written(tmp_path):
    def write(*lines):
        path = tmp_path / "table.csv"
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path

    return write


def offers(path):
    found = ak.inspect(path)
    assert not found.settled
    return [dict(reading.options) for reading in found.readings]


def settled(path):
    found = ak.inspect(path)
    assert found.settled
    return dict(found.readings[0].options)


@pytest.mark.parametrize("seed", range(4))
def test_a_measurement_is_not_the_subject_id(written, seed):
    rng = np.random.default_rng(seed)
    cells = [(int(20 + 7 * jar + rng.normal(0, 12)), jar, judge) for judge in range(1, 10) for jar in range(1, 9)]
    rows = [f"{value},{value // 15},{jar},{judge}" for value, jar, judge in cells]
    options = settled(written("response,rating,jar,judge", *rows))
    assert options == {"subject": "jar", "rater": "judge", "rating": ["response", "rating"]}


def test_subjects_may_be_numbered_by_their_scores(written):
    rows = [f"{tea},{judge},{tea + tea * step % 2}" for step, judge in enumerate("AB") for tea in range(1, 7)]
    assert settled(written("Tea,Judge,Scores", *rows)) == {"subject": "Tea", "rater": "Judge", "rating": "Scores"}


def test_rounds_are_first_offered_as_sessions(written):
    labels = np.random.default_rng(0).choice(["yes", "no"], (40, 2))
    rows = [f"{item},{who},{turn + 1},{labels[item, turn]}" for item, who, turn in product(range(40), "ab", (0, 1))]
    assert offers(written("item,rater,round,label", *rows))[0]["session"] == "round"


def test_counts_with_a_missing_rating_are_not_raters(written):
    rows = ["1,3,0,0", "2,2,1,0", "3,0,3,0", "4,0,1,2", "5,0,0,3", "6,3,0,0", "7,1,2,0", "8,0,0,2"]
    assert offers(written("id,mild,moderate,severe", *rows))[0] == {"counts": True}


@pytest.mark.parametrize(("row", "place"), list(product(range(8), range(4))))
def test_counts_with_a_blank_cell_are_not_raters(written, row, place):
    cells = [list(text) for text in ("2000", "1100", "0200", "0101", "0020", "0011", "0002", "1010")]
    cells[row][place] = ""
    first = ak.inspect(written("A,B,C,D", *map(",".join, cells))).readings[0]
    assert first.options == {"counts": True}


def test_counts_beside_their_sum_and_other_summaries(written):
    rng = np.random.default_rng(0)
    counts = [rng.multinomial(rng.integers(9, 12), rng.dirichlet([0.3] * 4)) for _ in range(60)]
    rows = [",".join(map(str, [*row, row.sum(), round(row.max() / row.sum(), 2)])) for row in counts]
    options = offers(written("A,H,N,S,heard,agreement", *rows))[0]
    assert options == {"counts": True, "ignore": ["heard", "agreement"]}


@pytest.mark.parametrize("name", ["patients", "cases"])
def test_frequencies_named_like_subjects(written, name):
    path = written(f"rater1,rater2,{name}", *PAIRS)
    options = offers(path)[0]
    assert options == {"frequency": name, "raters": ["rater1", "rater2"]}
    assert float(ak.kappa(ak.read_study(path, **options)["rating"])) == pytest.approx(0.4)


def test_numbered_patients_are_no_frequencies(written):
    path = written("patient,rater1,rater2", "1,y,y", "2,y,n", "3,n,y", "4,n,n")
    assert settled(path) == {"raters": ["rater1", "rater2"]}


def test_frequencies_in_strata(written):
    found = offers(written("site,a,b,n", *(f"{site},{pair}" for site in "PQ" for pair in PAIRS)))
    assert found[0] == {"frequency": "n", "raters": ["a", "b"]}
    assert not any("rater" in options or "subject" in options for options in found)


def test_one_of_a_series_of_raters_is_no_frequency(written):
    found = offers(written("Arzt1,Arzt2,Fälle", "1,1,4", "1,2,1", "2,2,3", "2,1,2", "3,3,4", "3,2,1", "4,4,3"))
    assert [options["frequency"] for options in found if "frequency" in options] == ["Fälle"]


def coded(written, room="hall"):
    rows = [
        f"{study},{coder},{'yn'[study % 2]},{'yn'[(study + (coder == 'b' and study < 3)) % 2]},"
        + ("lab" if study % 3 else room if (study, coder) == (0, "a") else "hall")
        for study, coder in product(range(12), "ab")
    ]
    return written("study,coder,randomised,blinded,room", *rows)


@pytest.mark.parametrize("room", ["hall", "HALL", "hall "])
def test_full_agreement_is_kept_and_a_covariate_is_not(written, room):
    assert settled(coded(written, room))["rating"] == ["randomised", "blinded"]


def test_a_column_that_never_differs_can_be_had_back(written):
    reasons = {column.name: column.reason for column in ak.inspect(coded(written)).columns}
    assert "`rating`" in reasons["room"]


def test_a_few_numbered_raters_beside_a_word(written):
    path = written("word,mean,1,2,3", "cat,7,7,6,8", "dog,3,3,2,4", "sun,5,5,5,5", "sea,8.5,9,8,8.5", "sky,2,1,2,3")
    with pytest.raises(ak.AgreementError, match="header=True"):
        ak.read_study(path)


def test_many_numbered_raters_beside_a_word(written):
    scores = np.random.default_rng(0).integers(1, 8, (20, 6))
    rows = [",".join(map(str, [f"w{place}", row.mean().round(2), *row])) for place, row in enumerate(scores)]
    found = ak.inspect(written("word,mean,1,2,3,4,5,6", *rows))
    assert [column.name for column in found.columns] == ["word", "mean", *"123456"]


def test_a_letter_among_numbers_makes_no_header(written):
    rows = map(",".join, np.random.default_rng(0).choice(["1", "0", "-1", "o"], (60, 4)))
    found = ak.inspect(written("o,o,1,o", "o,o,1,o", *rows), missing=["x"])
    assert found.columns[0].name == "column1"


def test_numbered_questions_may_be_the_subjects(written):
    rows = (",".join(map(str, row)) for row in np.random.default_rng(0).integers(1, 5, (12, 5)))
    header = ",".join(f"{place}. The {thing} is clear" for place, thing in enumerate("abcde", 1))
    assert {"raters_in_rows": True} in offers(written(header, *rows))


def test_raters_who_each_rated_once_are_as_good_as_unnamed():
    subjects = [3, 1, 2, 1, 2, 3, 4, 4, 4, 5, 5]
    scores = [2.5, 1.1, 4.2, 1.3, 3.9, 2.2, 5.1, 5.3, 4.9, 3.3, 3.1]
    table = {"subject": subjects, "rater": list(range(1, 12)), "rating": scores}
    ratings = ak.read(table)
    assert (ratings.subject_count, ratings.rating_count) == (5, 11)


def test_counts_whose_totals_differ_by_one_are_not_raters():
    with pytest.raises(ak.AgreementError, match="counts=True"):
        ak.read({"low": [3, 1, 0, 4, 0], "mid": [0, 2, 1, 0, 2], "high": [0, 0, 3, 0, 1]})


@pytest.mark.parametrize(("subjects", "slips"), [(4, 1), (30, 0), (30, 1)])
def test_a_column_that_where_makes_constant_is_no_variable(written, subjects, slips):
    rows = [
        f"s{subject},{rater},{'AB'[subject % 2]},{subject % 3 + slips * (rater == 'bo' and subject == 0)}"
        for subject, rater in product(range(subjects), ("ann", "bo", "cy"))
    ]
    assert list(ak.read_study(written("subject,rater,site,edema", *rows), where="site=A").variables) == ["edema"]


def test_options_for_labels_do_not_hide_counts(written):
    rng = np.random.default_rng(0)
    rows = [",".join(map(str, [f"s{row}", *rng.multinomial(4, rng.dirichlet([0.3] * 3))])) for row in range(30)]
    path = written("case,0,1,2", *rows)
    assert ak.read(path, missing=[1]).raters is None
    with pytest.raises(ak.AgreementError, match="does not apply to counts"):
        ak.read(path, recode={0: 1})


def test_gap_codes_are_not_added_up_as_counts(written):
    path = written("Ann,Bo,Cy", *["0,0,99", "1,99,1", "99,0,0", "1,1,99", "0,99,1"] * 4)
    assert ak.read(path, missing=[99]).raters == ("Ann", "Bo", "Cy")


def long_table(**columns):
    """Each column is subjects x raters, or one value for each subject."""
    subject, coder = np.indices((60, 3))
    cells = {"id": subject, "coder": coder, **columns}
    return {name: np.broadcast_to(np.reshape(own, (60, -1)), (60, 3)).ravel() for name, own in cells.items()}


def test_a_score_that_has_nothing_to_do_with_the_subject_is_asked_about():
    grades = ak.simulate.guess_or_know(60, 3, 3, skill=0.8, seed=1)
    table = long_table(zq=np.random.default_rng(2).uniform(size=(60, 3)).round(3), value=grades)
    without, both = offers(table)[:2]
    assert float(ak.kappa(ak.read(table, **without))) == pytest.approx(float(ak.kappa(grades)))
    assert ak.read_study(table, **both).variables == ("zq", "value")
    assert settled(long_table(zq=ak.simulate.latent_normal(60, 3, seed=1), value=grades))["rating"] == ["zq", "value"]


def test_a_variable_on_which_raters_always_agree_is_asked_about():
    first, last = (ak.simulate.guess_or_know(60, 3, 3, skill=0.8, seed=seed) for seed in (1, 2))
    table = long_table(build=first, hair=["dark", "fair"] * 30, height=last)
    every, without = offers(table)[:2]
    assert float(ak.kappa(ak.read_study(table, **every)["hair"])) == 1
    assert ak.read_study(table, **without).variables == ("build", "height")
