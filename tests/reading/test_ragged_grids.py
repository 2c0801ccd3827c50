"""Grids of headers with holes, slips and names of several words. None may lose a column or mix up its parts."""

import random
from itertools import permutations, product

import numpy as np
import pytest

import agreekit as ak
from agreekit.reading.patterns import split_headers

RATERS = [
    ["1", "2", "3", "4"],
    ["Ann", "Bo", "Cy", "Di"],
    ["coder1", "coder2", "coder3", "coder4"],
    ["Rater 1", "Rater 2", "Rater 3", "Rater 4"],
    ["expert", "novice", "resident", "student"],
]
VARIABLES = [["tone", "size", "pain", "risk"], ["tone of voice", "lesion size", "pain", "risk level"]]
SESSIONS = [[""], [""], ["t1", "t2"], ["read1", "read2"], ["test", "retest"]]
FIELDS = ("variable", "rater", "session")
HOLES = {
    "none": lambda cell, first, last: True,
    "one column": lambda cell, first, last: cell != last,
    "a rater of one variable": lambda cell, first, last: cell[1] != last[1] or cell[0] == first[0],
    "a retest by one rater": lambda cell, first, last: cell[2] == first[2] or cell[1] == first[1],
    "a retest of one variable": lambda cell, first, last: cell[2] == first[2] or cell[0] == first[0],
}


def grid(seed, hole, variables=VARIABLES):
    """The pattern, and each header with its variable, rater and session."""
    draw = random.Random(seed)
    levels = draw.choice(variables)[: draw.randint(2, 4)], draw.choice(RATERS)[: draw.randint(3, 4)]
    cells = list(product(*levels, draw.choice(SESSIONS)))
    order = [place for place in draw.choice([(0, 1, 2), (1, 0, 2), (2, 1, 0), (0, 2, 1)]) if cells[0][place]]
    mark = draw.choice("_.-")
    kept = [cell for cell in cells if HOLES[hole](cell, cells[0], cells[-1])]
    return "_".join(f"{{{FIELDS[place]}}}" for place in order), {
        mark.join(cell[place] for place in order): cell for cell in kept
    }


def table_of(headers, seed):
    generator = np.random.default_rng(seed)
    truth = {cell[0]: generator.integers(1, 5, 60) + 10 * generator.integers(3) for cell in headers.values()}
    return {name: truth[cell[0]] + (generator.random(60) < 0.2) for name, cell in headers.items()}


@pytest.mark.parametrize("hole", HOLES)
def test_a_stated_pattern_cuts_each_header_into_its_parts(hole):
    for seed in range(100):
        pattern, headers = grid(seed, hole, [*VARIABLES, ["left size", "right size", "left shape", "right shape"]])
        found = split_headers(list(headers), pattern)
        assert {name: tuple(own.get(field, "") for field in FIELDS) for name, own in found.items()} == headers


@pytest.mark.parametrize("hole", [*HOLES, "a slip"])
def test_a_grid_is_read_whole_or_asked_about(hole):
    settled = 0
    for seed in range(40):
        headers = grid(seed, "none" if hole == "a slip" else hole)[1]
        if hole == "a slip":
            name, cell = headers.popitem()
            headers[name.replace(cell[0], cell[0][:-1])] = cell
        table = table_of(headers, seed)
        if (found := ak.inspect(table)).settled:
            settled += 1
            assert {column.name for column in found.columns if column.role == "rating"} == set(headers), seed
            assert set(ak.read_study(table).variables) == {cell[0] for cell in headers.values()}, seed
    assert settled > 15 or hole != "none"


def test_one_model_may_have_the_name_of_another_at_its_start():
    models = ["gpt-4o", "gpt-4o-mini", "claude"]
    headers = {f"{what}_{who}": (what, who, "") for what in ("tone", "size", "pain") for who in models}
    study = ak.read_study(table_of(headers, 0), pattern="{variable}_{rater}")
    assert {name: study[name].raters for name in study.variables} == dict.fromkeys(("tone", "size", "pain"), (*models,))


@pytest.mark.parametrize(
    "names",
    [
        ["expert Q1", "novice Q1", "expert Q2", "novice Q2"],
        ["Q1 Rater 1", "Q1 Rater 3", "Q2 Rater 2", "Q2 Rater 3"],
        ["expert_Q1", "novice_Q1", "Q2_expert", "Q2_novice"],
    ],
)
def test_named_raters_of_two_questions_are_not_four_raters(names):
    table = table_of({name: ("Q1" in name,) for name in names}, 0)
    found = ak.inspect(table)
    assert not found.settled or len(ak.read_study(table).variables) == 2


@pytest.mark.parametrize(
    ("mark", "levels"),
    [
        (".", (["knee_left", "knee_right"], ["rater1", "rater2"], ["test", "retest"])),
        (".", (["knee_flex", "knee_ext", "hip_flex", "hip_ext"], ["Ann_Li", "Bo_Wu"], ["1", "2"])),
        (" ", (["tone_score", "style_score"], ["Ann", "Bo"], ["day_1", "day_2"])),
        ("_", (["PI-RADS", "T-stage"], ["Rater_1", "Rater_2"], ["Session_1", "Session_2"])),
        ("_", (["score"], ["gpt-4o", "gpt-4o-mini", "human"])),
    ],
)
def test_a_mark_inside_a_name_is_not_taken_for_the_one_between_the_parts(mark, levels):
    for order in permutations(range(len(levels))):
        headers = {
            mark.join(cell[at] for at in order): dict(zip(FIELDS, cell, strict=False)) for cell in product(*levels)
        }
        assert split_headers(list(headers), mark.join(f"{{{FIELDS[at]}}}" for at in order)) == headers


def test_a_column_that_describes_one_rater_makes_no_grid():
    table = table_of({"human_score": ("score",), "judge_score": ("score",)}, 0) | {"judge_model": ["a", "b"] * 30}
    assert ak.read(table).raters == ("human_score", "judge_score")


def test_variables_that_share_one_rater_are_offered():
    names = ["coder1_tone", "coder2_tone", "coder2_topic", "coder3_topic"]
    table = table_of({name: (name[7:],) for name in names}, 0)
    study = ak.read_study(table, **ak.inspect(table).readings[0].options)
    assert {name: study[name].raters for name in study} == {"tone": ("coder1", "coder2"), "topic": ("coder2", "coder3")}


def test_a_title_that_all_raters_share_is_not_the_rater():
    found = split_headers(["Dr Li Grade", "Dr Li Size", "Dr Wu Grade", "Dr Wu Size (mm)"], "{rater}_{variable}")
    assert [parts["rater"] for parts in found.values()] == ["Dr Li", "Dr Li", "Dr Wu", "Dr Wu"]


@pytest.mark.parametrize("others", [2, 3, 30])
def test_numbered_measurements_beside_numbered_raters_make_no_grid(others):
    raters = ("rater1", "rater2", "rater3")
    measured = np.random.default_rng(0).normal(500, 10, (others, 60)).round(1)
    table = table_of(dict.fromkeys(raters, ("rating",)), 0) | {f"lab{at}": own for at, own in enumerate(measured, 1)}
    assert ak.read(table).raters == raters


def test_numbered_ratings_beside_the_names_of_their_coders_are_not_left_out():
    table = {"coder1": ["Ann", "Bo"] * 30, "coder2": ["Bo", "Ann"] * 30}
    table |= table_of(dict.fromkeys(["tone1", "tone2"], ("tone",)), 0)
    with pytest.raises(ak.AgreementError, match="not clear how to read"):
        ak.read(table)


@pytest.mark.parametrize("slips", [0, 2])
def test_the_ids_of_paired_coders_are_not_taken_for_ratings_that_agree(slips):
    generator = np.random.default_rng(0)
    first, (one, other) = generator.choice([101, 103, 105, 107], 60), generator.integers(1, 6, (2, 60))
    table = {"rater1": first, "rater2": first + (np.arange(60) >= slips), "score1": one, "score2": other}
    with pytest.raises(ak.AgreementError, match="not clear how to read"):
        ak.read(table)
