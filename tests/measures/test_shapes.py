"""Polygons, masks, spans in pieces, spans of time, and marks as records. All data here are simulated."""

import json
import random
import sys
from itertools import combinations, groupby, permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pycocotools import mask

import agreekit as ak
from agreekit._util import limits

CASES = Path(__file__).parents[1] / "cases" / "objects"
FROZEN = Path(__file__).parents[1] / "frozen" / "shapes"
TRIANGLE = [[0, 0, 8, 0, 0, 8]]
# pycocotools calls NumPy in an old way when it decodes, which only these tests ask of it.
pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")


def saved(path, content):
    path.write_text(json.dumps(content))
    return path


def said(thing):
    return " ".join(thing.notes)


def coco(folder, drawn, width=12, height=9):
    """`drawn` has, for each rater and image, a list of annotations."""
    return [
        saved(
            folder / f"{rater}.json",
            {
                "images": [
                    {"id": at, "file_name": f"{at}.png", "width": width, "height": height} for at in range(len(own))
                ],
                "categories": [{"id": 0, "name": "a"}, {"id": 1, "name": "b"}],
                "annotations": [
                    {"image_id": at, "category_id": 0} | one for at, some in enumerate(own) for one in some
                ],
            },
        )
        for rater, own in drawn.items()
    ]


def pair(folder, first, second, **size):
    return ak.read_study(coco(folder, {"ann": [first] * 2, "bo": [second] * 2}, **size))


def label_studio(folder, *answers, text="x.png"):
    annotations = [
        {"completed_by": at + 1, "result": [{"from_name": "q", "to_name": "text"} | one for one in own]}
        for at, own in enumerate(answers)
    ]
    tasks = [{"id": at, "data": {"text": text}, "annotations": annotations} for at in (1, 2)]
    return ak.read_study(saved(folder / "export.json", tasks))


def by_search(drawn, iou):
    """F1 from (set of places, label), by trying every matching."""
    agreeing = objects = 0
    for subject in zip(*drawn.values(), strict=True):
        for two in combinations(map(set, subject), 2):
            few, many = sorted(two, key=len)
            objects += len(few) + len(many)
            agreeing += 2 * max(
                sum(x == y and len(a & b) / len(a | b) >= iou for (a, x), (b, y) in zip(few, order, strict=False))
                for order in permutations(many)
            )
    return agreeing / objects


@pytest.mark.parametrize(
    ("name", "f1", "words"),
    [
        ("coco_polygons", 0, "F1 of shapes"),
        ("brat_pieces", 0.4, "match exactly"),
        ("ls_audio/export.json", 1, "The spans are times"),
        ("plainspans", 0.9, "texts with spans"),
        ("spacy", 0.9, "texts with spans"),
        ("ls_space.json", 0.65, "white space at an edge of 10 spans"),
    ],
)
def test_cases(run, name, f1, words):
    assert float(ak.object_agreement(ak.read_study(CASES / name))) == pytest.approx(f1)
    ran = run("objects", CASES / name)
    assert words in " ".join((ran.out + ran.err).split())


def test_frozen_overlaps(tmp_path):
    whole, values = (json.loads((FROZEN / name).read_text()) for name in ("coco.json", "values.json"))
    by_id = {one["id"]: one["segmentation"] for one in whole["annotations"]}
    for case in values["instance_iou"]:
        packed = [{"size": [48, 64], "counts": values["masks"][str(at)]["rle"]} for at in case["ids"]]
        for shapes in (map(by_id.get, case["ids"]), packed):
            study = pair(tmp_path, *([{"segmentation": one}] for one in shapes), width=64, height=48)
            assert ak.object_agreement(study).estimate["overlap"] == pytest.approx(case["iou"], abs=1e-11)
    sizes = [mark[-2].size for cell in ak.read(FROZEN / "coco.json").scale.labels for mark in cell]
    assert sorted(sizes) == sorted(one["area"] for one in values["masks"].values())


def random_shape(rng):
    if rng.random() < 0.5:
        outline = [rng.uniform(-2, 14, 2 * rng.integers(3, 7)).tolist() for _ in range(rng.integers(1, 3))]
        return outline, mask.decode(mask.frPyObjects(outline, 9, 12)).any(axis=2)
    pixels = np.zeros((9, 12), np.uint8, order="F")
    top, left = rng.integers(0, 6, 2)
    pixels[top : top + rng.integers(1, 10), left : left + rng.integers(1, 13)] = 1
    pixels[rng.random((9, 12)) < rng.choice([0, 0.3])] = 0
    counts = [0] * int(pixels[0, 0]) + [len(list(run)) for _, run in groupby(pixels.T.ravel())]
    return {"size": [9, 12], "counts": counts if rng.random() < 0.5 else mask.encode(pixels)["counts"].decode()}, pixels


@pytest.mark.parametrize("seed", range(12))
def test_shapes_equal_sets_of_pixels(tmp_path, seed):
    rng = np.random.default_rng(seed)
    pool = [random_shape(rng) for _ in range(8)]
    picks = {
        rater: [[(*pool[rng.integers(8)], int(rng.integers(2))) for _ in range(rng.integers(5))] for _ in range(6)]
        for rater in "xyz"
    }
    drawn = {r: [[{"segmentation": s, "category_id": c} for s, _, c in one] for one in own] for r, own in picks.items()}
    sets = {
        rater: [[(frozenset(np.flatnonzero(p)), c) for _, p, c in one if p.any()] for one in own]
        for rater, own in picks.items()
    }
    files = coco(tmp_path, drawn)
    for iou, order in ((0.05, 1), (0.2, -1), (0.5, 1), (1, -1)):
        study = ak.read_study(files[::order], where="marked=*")
        assert float(ak.object_agreement(study, iou=iou)) == pytest.approx(by_search(sets, iou))


@pytest.mark.parametrize("seed", range(12))
def test_spans_in_pieces_equal_sets_of_characters(tmp_path, seed):
    rng, sets = random.Random(seed), {}
    for rater in "xyz":
        (tmp_path / rater).mkdir()
        for document in range(6):
            spans = [
                ([sorted(rng.sample(range(12), 2)) for _ in range(rng.randint(1, 3))], rng.choice("AB"))
                for _ in range(rng.randrange(5))
            ]
            lines = (f"T1\t{label} {';'.join(f'{a} {b}' for a, b in pieces)}\tx\n" for pieces, label in spans)
            (tmp_path / rater / f"{document}.ann").write_text("".join(lines))
            covered = [(frozenset(at for a, b in pieces for at in range(a, b)), label) for pieces, label in spans]
            sets.setdefault(rater, []).append(covered)
    for iou in (0.1, 0.5, 0.8, 1):
        study = ak.read_study(tmp_path, where="marked=*")
        assert float(ak.object_agreement(study, iou=iou)) == pytest.approx(by_search(sets, iou))


@pytest.mark.parametrize("size", [{}, {"original_width": 3000, "original_height": 2000}])
def test_label_studio_polygons_keep_their_detail(tmp_path, size):
    def polygon(*points):
        return {"type": "polygonlabels", "value": {"points": points, "polygonlabels": ["a"]}}

    # A triangle and the square of which it is half, both under 3% wide. Only one rater's result has the size.
    first = polygon((10.3, 10.3), (13.1, 10.3), (10.3, 13.1)) | size
    second = polygon((10.3, 10.3), (13.1, 10.3), (13.1, 13.1), (10.3, 13.1))
    fit = ak.object_agreement(label_studio(tmp_path, [first], [second]), iou=0.3)
    assert fit.estimate["overlap"] == pytest.approx(0.5, abs=0.01)
    rows = [
        {"id": task, "annotator": rater, "annotation_id": 1, "q": json.dumps([one["value"] | size])}
        for task in (1, 2)
        for rater, one in enumerate((first, second))
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "flat.csv", index=False)
    assert ak.object_agreement(ak.read_study(tmp_path / "flat.csv"), iou=0.3).estimate == fit.estimate


@pytest.mark.parametrize(
    ("annotation", "words"),
    [
        ({"segmentation": [[1, 1, 5, 5]]}, "2 shapes covering no pixel"),
        ({"segmentation": [[1, 1, 5, 5, 3]]}, "2 broken shapes"),
        ({"segmentation": [[1, 1, 5, 5, 3, None]]}, "2 broken shapes"),
        ({"segmentation": {"size": [9, 12], "counts": [3, 4]}}, "2 broken shapes"),
        ({"segmentation": {"size": [9, 12], "counts": [110, -2]}}, "2 broken shapes"),
        ({"segmentation": {"size": [9, 12], "counts": "03]"}}, "2 broken shapes"),
        ({"segmentation": {"size": [9, 12], "counts": ""}}, "2 broken shapes"),
        ({"keypoints": [1, 1, 2]}, "2 keypoint lists"),
        ({"attributes": {"rotation": 30}}, "2 rotated boxes"),
    ],
)
def test_what_cannot_be_scored_is_counted_and_never_its_box(tmp_path, annotation, words):
    box = {"bbox": [1, 1, 4, 4]}
    study = pair(tmp_path, [box | annotation], [box])
    assert words in said(study)
    assert float(ak.object_agreement(study)) == 0


def test_boxes_among_shapes(tmp_path, monkeypatch):
    study = pair(tmp_path, [{"segmentation": [[0, 0, 8, 0, 8, 4, 4, 4, 4, 8, 0, 8]]}], [{"bbox": [0, 0, 8, 8]}])
    assert ak.object_agreement(study).estimate["overlap"] == 0.75
    assert "no segmentation in 2 annotations" in said(study)
    monkeypatch.setitem(sys.modules, "pycocotools", None)
    study = pair(tmp_path, [{"segmentation": [[0, 0, 1.5, 0, 1.5, 1, 0, 1]]}], [{"bbox": [0, 0, 2.5, 1]}])
    assert ak.object_agreement(study).estimate["overlap"] == pytest.approx(0.6)
    with pytest.raises(ak.AgreementError, match=r'pip install "agreekit\[images\]"'):
        pair(tmp_path, [{"segmentation": TRIANGLE}], [])


@pytest.mark.parametrize(
    ("outline", "size", "words"),
    [
        (TRIANGLE, {"width": None}, "image '0.png' in 'ann' is missing"),
        (TRIANGLE, {"width": 10**5, "height": 10**5}, "10,000,000,000 pixels"),
        ([[0, 0, 1e12, 0, 0, 8]], {}, "pixels of outline"),
        ({"size": [12, 9], "counts": [0, 108]}, {}, "another size than the image"),
    ],
)
def test_sizes_are_checked(tmp_path, outline, size, words):
    with pytest.raises(ak.AgreementError, match=words):
        pair(tmp_path, [{"segmentation": outline}], [], **size)


def test_raters_share_a_grid_and_memory_is_limited(tmp_path, monkeypatch):
    drawn = [[{"segmentation": TRIANGLE}]]
    with pytest.raises(ak.AgreementError, match="differs between the raters"):
        ak.read_study(coco(tmp_path, {"ann": drawn}) + coco(tmp_path, {"bo": drawn}, width=24))
    monkeypatch.setattr(limits, "REGION_BYTES", 100)
    with pytest.raises(ak.AgreementError, match="bytes for shapes"):
        pair(tmp_path, *drawn, *drawn)


def test_shapes_in_the_other_analyses(tmp_path, run):
    source = CASES / "coco_polygons"
    assert float(ak.object_agreement(ak.read_study(CASES / "brat_pieces", recode={"Time": "Sign"}))) == 0.4
    assert "shape of" in run("conflicts", source).out
    assert run("report", source, "--output", tmp_path / "r.html").status == 0
    assert "compared by the pixels that they cover" in (tmp_path / "r.html").read_text()
    for name in ("coco_polygons", "brat_pieces"):
        for backend in ("pandas", "polars", "pyarrow"):
            with pytest.raises(ak.AgreementError, match="marks of one kind"):
                ak.object_agreement(ak.read(CASES / name).to_frame(backend=backend))


def test_times_are_not_matched_exactly_unless_asked(tmp_path):
    sound = [[{"type": "labels", "value": {"start": at, "end": 9, "channel": 0, "labels": ["a"]}}] for at in (1, 2)]
    prodigy = [
        {"_input_hash": task, "_annotator_id": at, "_view_id": "audio_manual", "answer": "accept"}
        | {"audio_spans": [{"start": at, "end": 9, "label": "a"}]}
        for task in (1, 2)
        for at in (1, 2)
    ]
    seconds = {"ann": [[(1.01, 9, "a")]] * 2, "bo": [[(1, 9, "a")]] * 2}
    for data in (label_studio(tmp_path, *sound), ak.read_study(saved(tmp_path / "p.json", prodigy)), seconds):
        assert float(ak.object_agreement(data)) == ak.table(data).rows[0].estimate == 1
        assert float(ak.object_agreement(data, iou=1)) == 0
    assert float(ak.object_agreement({"ann": [[(2.0, 9.0, "a")]] * 2, "bo": seconds["bo"]})) == 0


def texts(case):
    return {rater: json.loads((CASES / case / f"{rater}.json").read_text()) for rater in ("ann", "bo")}


@pytest.mark.parametrize("case", ["plainspans", "spacy"])
def test_texts_are_joined_on_the_text(tmp_path, case):
    data = texts(case)
    data["bo"].reverse()
    files = [saved(tmp_path / f"{rater}.json", own) for rater, own in data.items()]
    for source in (data, ak.read_study(files)):
        assert float(ak.object_agreement(source)) == pytest.approx(0.9)
        with pytest.raises(ak.AgreementError, match="object_agreement"):
            ak.kappa(source)


def test_records_in_cells(tmp_path):
    given = texts("plainspans")
    wide = {rater: [one["entities"] for one in own] for rater, own in given.items()}
    long = [one | {"annotator": rater} for rater, own in given.items() for one in own]
    pd.DataFrame(wide).rename_axis("doc").to_csv(tmp_path / "wide.csv")
    batches = [saved(tmp_path / f"batch{at}.json", long[at::2]) for at in (0, 1)]
    files = (tmp_path / "wide.csv", saved(tmp_path / "long.json", long), batches)
    for data in (wide, pd.DataFrame(wide), long, *map(ak.read_study, files)):
        assert float(ak.object_agreement(data)) == pytest.approx(0.9)
    box = {"left": 0, "top": 0, "right": 4, "bottom": 2, "label": "a"}
    other = [[{"xmin": 0, "ymin": 0, "xmax": 3, "ymax": 2, "label": "a"}]] * 2
    assert ak.object_agreement({"ann": [[box]] * 2, "bo": other}).estimate["overlap"] == 0.75
    with pytest.raises(ak.AgreementError, match="marks of one kind"):
        ak.object_agreement({"ann": [[box | {"rotation": 30}]] * 2, "bo": other})


def test_white_space_is_named_wherever_the_text_is_known(tmp_path):
    files = [saved(tmp_path / f"{end}.json", [["one two", {"entities": [[0, end, "a"]]}]]) for end in (3, 4)]
    assert "white space at an edge of 1 span" in said(ak.read_study(files))
    assert "white space" not in said(ak.read_study(CASES / "spacy"))
