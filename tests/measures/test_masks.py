"""Masks, against MedPy, MONAI and SimpleITK, and against brute force."""

import gzip
import json
import pickle
import shutil
import sys
import tracemalloc
from itertools import combinations

import nibabel
import nrrd
import numpy as np
import pytest
from classical import FROZEN
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import agreekit as ak

FOLDER = FROZEN / "mask_images"
VALUES = json.loads((FOLDER / "values.json").read_text())
NAMES = {"dice": "Dice", "iou": "IoU", "hd95": "HD95", "assd": "ASSD", "surface_dice": "surface Dice"}
KINDS = pytest.mark.parametrize("kind", ["nifti", "png"])


def disc(radius, shift=0, side=24):
    rows, columns = np.ogrid[:side, :side]
    return ((rows - side / 2) ** 2 + (columns - side / 2 - shift) ** 2 < radius**2).astype(np.uint8)


def saved(folder, write, suffix, **raters):
    for rater, masks in raters.items():
        (folder / rater).mkdir()
        for place, mask in enumerate(masks):
            write(mask, folder / rater / f"s{place}{suffix}")
    return folder


def as_png(mask, path):
    (mask if isinstance(mask, Image.Image) else Image.fromarray(mask)).save(path)


@KINDS
@pytest.mark.parametrize("label", [1, 2])
def test_the_peers(kind, label):
    fit = ak.mask_agreement(ak.read(FOLDER / kind, only=label), tolerance=2)
    expected = VALUES[kind]["summary"][str(label)]
    names = NAMES | {"pooled_dice": "pooled Dice"}
    assert fit.estimate == pytest.approx({name: expected[key] for key, name in names.items()}, abs=1e-5)
    volumes = {
        (one["subject"], one["rater"]): one["volume"] for one in VALUES[kind]["volumes"] if one["label"] == label
    }
    assert {row[:2]: row[4] for row in fit.table("volumes").rows()} == pytest.approx(volumes)
    for row in fit.table("pairs").to_dicts():
        pairs = [
            one
            for one in VALUES[kind]["pairs"]
            if (one["label"], one["raters"]) == (label, [row["first"], row["second"]])
        ]
        for key, name in NAMES.items():
            assert row[name] == pytest.approx(np.mean([one[key] for one in pairs if key in one]), abs=1e-5)


@KINDS
def test_staple_and_vote_as_simpleitk(kind):
    for expected in VALUES[kind]["staple"]:
        found = ak.consensus(ak.read(FOLDER / kind, only=expected["label"]))
        assert np.count_nonzero(found.masks[expected["subject"]] == expected["label"]) == expected["voxels"]
        rates = [row[3:] for row in found.table("raters").rows() if row[0] == expected["subject"]]
        assert np.transpose(rates) == pytest.approx(
            np.array([expected["sensitivity"], expected["specificity"]]), abs=1e-5
        )
    masks = ak.consensus(ak.read_study(FOLDER / kind), method="vote").masks
    for votes in VALUES[kind]["vote"]:
        counts = np.bincount(masks[votes["subject"]].ravel(), minlength=3).tolist()
        assert counts == [votes["0"] + votes["tied"], votes["1"], votes["2"]]


def by_brute_force(first, second, spacing, tolerance):
    if not (first.any() and second.any()):
        return [0, 0, np.nan, np.nan, 0] if first.any() or second.any() else [np.nan] * 5

    def edge(mask):
        inside, steps = set(map(tuple, np.argwhere(mask))), np.vstack([np.eye(mask.ndim), -np.eye(mask.ndim)])
        return np.array([one for one in inside if any(tuple(one + step) not in inside for step in steps)]) * spacing

    apart = np.linalg.norm(edge(first)[:, None] - edge(second), axis=2)
    directed, shared = (apart.min(axis=1), apart.min(axis=0)), (first & second).sum()
    both, far = np.concatenate(directed), max(np.percentile(one, 95) for one in directed)
    dice = 2 * shared / (first.sum() + second.sum())
    return [dice, shared / (first | second).sum(), far, both.mean(), np.mean(both <= tolerance + 1e-9)]


@pytest.mark.filterwarnings("ignore:Mean of empty slice")
@settings(max_examples=40)
@given(
    st.integers(0, 2**32), st.sampled_from([(9, 7), (4, 60), (4, 5, 6), (2, 3, 40)]), st.sampled_from([0.03, 0.3, 0.9])
)
def test_brute_force_in_any_order_of_raters(seed, shape, share):
    rng = np.random.default_rng(seed)
    spacing, masks = rng.choice([0.3, 1.0, 2.5], len(shape)), rng.random((3, 3, *shape)) < share
    masks[:, 0, *[0] * len(shape)] = True
    by_pair = [[by_brute_force(*pair, spacing, 2.5) for pair in combinations(own, 2)] for own in masks.swapaxes(0, 1)]
    expected = np.nanmean(np.nanmean(by_pair, axis=1), axis=0)
    for order in ([0, 1, 2], [2, 0, 1]):
        fit = ak.mask_agreement({f"r{at}": list(masks[at]) for at in order}, spacing=spacing, tolerance=2.5)
        assert [fit.estimate[name] for name in NAMES.values()] == pytest.approx(expected)


def test_the_standard_error_is_that_of_the_subjects_means():
    fit = ak.mask_agreement(ak.read(FOLDER / "png", only=1))
    dice = fit.table("subjects")["Dice"].to_numpy()
    assert (float(fit), fit.se["Dice"]) == pytest.approx((dice.mean(), dice.std() / len(dice) ** 0.5))
    assert fit.confint(method="bootstrap")["HD95"].lower < fit.estimate["HD95"] < fit.confint()["HD95"].upper


def test_several_labels_give_their_mean_and_a_row_each():
    fit, rows = ak.mask_agreement(FOLDER / "nifti"), ak.table(ak.read_study(FOLDER / "nifti")).rows
    assert [row.variable for row in rows] == ["1", "2"]
    assert float(fit) == pytest.approx(np.mean([row.estimate for row in rows]))
    assert sorted(fit.table("labels")["Dice_lower"]) == pytest.approx(sorted(row.lower for row in rows))
    assert pickle.loads(pickle.dumps(fit)).summary() == fit.summary()


@pytest.fixture
def turned(tmp_path):
    """The same masks, with one rater's axes in another order and direction, and another's in NRRD."""
    shutil.copytree(FOLDER / "nifti", folder := tmp_path / "in")
    for path in (folder / "ann").iterdir():
        nibabel.save(nibabel.load(path).as_reoriented([[2, -1], [0, 1], [1, -1]]), path)
    for path in list((folder / "bo").iterdir()):
        image = nibabel.load(path)
        lps = np.diag([-1, -1, 1, 1]) @ image.affine
        header = {"space": "left-posterior-superior", "space directions": lps[:3, :3].T, "space origin": lps[:3, 3]}
        nrrd.write(str(path).replace(".nii.gz", ".nrrd"), np.asarray(image.dataobj), header)
        path.unlink()
    return folder


def test_orientation_and_format_do_not_matter(turned):
    assert ak.mask_agreement(turned).estimate == pytest.approx(ak.mask_agreement(FOLDER / "nifti").estimate)


@pytest.mark.parametrize("first", ["ann", "bo"])
def test_a_consensus_is_saved_on_the_grid_of_the_input(run, turned, tmp_path, first):
    folders = sorted(turned.iterdir(), key=lambda folder: folder.name != first)
    assert run("consensus", *folders, "-o", tmp_path / "new").status == 0
    assert run("consensus", FOLDER / "nifti", "-o", tmp_path / "plain").status == 0
    assert float(ak.mask_agreement([tmp_path / "new", tmp_path / "plain"])) == 1
    assert {path.name for path in (tmp_path / "new").iterdir()} == {path.name for path in (turned / first).iterdir()}
    if first == "ann":
        old, new = (nibabel.load(folder / "s1.nii.gz") for folder in (turned / "ann", tmp_path / "new"))
        assert (new.shape, new.affine.tolist()) == (old.shape, old.affine.tolist())


def test_a_consensus_never_joins_or_replaces_its_input(run, turned):
    before = {path: path.read_bytes() for path in turned.rglob("*.*")}
    for given_as in ([turned], sorted(before)):
        assert run("consensus", *given_as, "-o", turned / "cy").status == 1
    assert "pass for a rater" in run("consensus", turned, "-o", turned / "new").err
    assert before == {path: path.read_bytes() for path in turned.rglob("*.*")}


def test_a_palette_a_grey_in_colour_and_pages_are_read_as_labels(tmp_path):
    palette = Image.fromarray(disc(6))
    palette.putpalette([0, 0, 0, 200, 30, 30])
    saved(tmp_path, as_png, ".png", a=[palette], b=[np.dstack([disc(6)] * 3)], c=[Image.fromarray(disc(6) > 0)])
    assert float(ak.mask_agreement(tmp_path)) == 1
    (folder := tmp_path / ".pages").mkdir()

    def as_tiff(mask, path):
        first, *others = map(Image.fromarray, mask)
        first.save(path, save_all=True, append_images=others)

    stacks = {"a": [np.stack([disc(4), disc(6)])], "b": [np.stack([disc(5), disc(6, 2)])]}
    assert ak.mask_agreement(saved(folder, as_tiff, ".tif", **stacks)).estimate == ak.mask_agreement(stacks).estimate


def test_1_beside_255_is_asked_about(run, tmp_path):
    saved(tmp_path, as_png, ".png", a=[disc(6)] * 2, b=[255 * disc(6)] * 2)
    assert "--recode 255=1" in run("masks", tmp_path).err
    assert float(ak.mask_agreement(ak.read(tmp_path, recode={255: 1}))) == 1


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (disc(6, side=25), "has 25 x 25 voxels"),
        (np.dstack([255 * disc(6), disc(6), disc(6)]), "colours"),
        (Image.fromarray(255 * disc(3, side=12)).resize((24, 24), Image.Resampling.BILINEAR), "smoothed"),
    ],
)
def test_pictures_that_are_refused_by_name(tmp_path, other, message):
    with pytest.raises(ak.AgreementError, match=f"s0.png.*{message}"):
        ak.mask_agreement(saved(tmp_path, as_png, ".png", a=[255 * disc(6)], b=[other]))


@pytest.mark.parametrize("name", ["cy/s1.nii.gz", "bo/s1.nrrd"])
def test_a_file_that_is_cut_short(turned, name):
    (turned / name).write_bytes((turned / name).read_bytes()[:-200])
    with pytest.raises(ak.AgreementError, match=f"{name[3:]}.*cut short"):
        ak.mask_agreement(turned)


def test_a_moved_grid_and_a_huge_image_are_refused(turned):
    image = nibabel.load(path := turned / "cy" / "s1.nii.gz")
    nibabel.save(nibabel.Nifti1Image(np.asarray(image.dataobj), image.affine + np.eye(4, k=3) / 100), path)
    with pytest.raises(ak.AgreementError, match=r"s1\.nii\.gz has another spacing, origin or tilt"):
        ak.mask_agreement(turned)
    image.header.set_data_shape((5000, 5000, 5000))
    path.write_bytes(gzip.compress(image.header.binaryblock + bytes(100)))
    with pytest.raises(ak.LimitError, match=r"s1\.nii\.gz.*voxels in one image"):
        ak.mask_agreement(turned)


def test_without_the_extra_the_error_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "nibabel", None)
    with pytest.raises(ak.AgreementError, match=r'pip install "agreekit\[images\]"'):
        ak.mask_agreement(FOLDER / "nifti")


def test_volumes_are_a_measurement(run):
    volumes = [one for one in VALUES["nifti"]["volumes"] if one["label"] == 1]
    expected = float(ak.icc(ak.read(volumes, subject="subject", rater="rater", rating="volume")))
    found = json.loads(run("icc", FOLDER / "nifti", "--only", 1, "--json").out)
    assert found["coefficients"]["ICC(A,1)"]["estimate"] == pytest.approx(expected)
    assert float(ak.icc(ak.mask_agreement(ak.read(FOLDER / "nifti", only=1)).volumes)) == pytest.approx(expected)
    assert ak.table(ak.read_study(FOLDER / "nifti"), coefficient="ICC").rows[0].estimate == pytest.approx(expected)


@pytest.mark.parametrize(
    "line",
    [
        "kappa",
        "krippendorff",
        "diagnose",
        "conflicts",
        "crosstab",
        "plan --width 0.1",
        "judge --judge ann",
        "alt-test --judge ann",
    ],
)
def test_other_analyses_point_to_it(run, line):
    assert "agreekit masks" in run(*line.split(), FOLDER / "png", "--only", 1).err


def test_a_stack_of_masks_is_not_hundreds_of_raters():
    with pytest.raises(ak.AgreementError, match="stack of masks"):
        ak.kappa(np.stack([disc(20, shift, 128) for shift in range(3)]))


def test_compare_and_report(run, tmp_path):
    for coefficient in ("Dice", "HD95"):
        options = ["--only", 1, "--set", "ann,bo", "--set", "cy,di", "--coefficient", coefficient, "--json"]
        test = json.loads(run("compare", FOLDER / "png", *options).out)
        assert test["lower"] < test["difference"] < test["upper"]
        assert test["design"] == "paired on 5 shared subjects"
    assert run("report", FOLDER / "nifti", "-o", tmp_path / "a.html").status == 0
    page = (tmp_path / "a.html").read_text("utf-8")
    assert ("outlines on s3" in page, "Dice, L. R. (1945)" in page) == (True, True)


def test_memory_does_not_grow_with_the_subjects(tmp_path):
    peaks = []
    for subjects in (2, 2, 12):
        (folder := tmp_path / str(len(peaks))).mkdir()
        saved(folder, as_png, ".png", a=[disc(200, side=600)] * subjects, b=[disc(190, 5, 600)] * subjects)
        tracemalloc.start()
        ak.mask_agreement(folder)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_a_grey_gif_goes_by_its_greys_and_an_unclear_palette_is_refused(tmp_path):
    masks = {"a": [2 * disc(6), disc(6) + disc(3)], "b": [disc(6) + disc(5), disc(6) + disc(4)]}
    assert ak.mask_agreement(saved(tmp_path, as_png, ".gif", **masks)).estimate == ak.mask_agreement(masks).estimate
    turned = Image.fromarray(1 - disc(6))
    turned.putpalette([255, 255, 255, 0, 0, 0])
    (folder := tmp_path / ".other").mkdir()
    with pytest.raises(ak.AgreementError, match="background is not clear"):
        ak.mask_agreement(saved(folder, as_png, ".png", a=[turned], b=[turned]))


def test_dark_on_light_is_noticed_and_its_remedy_works():
    masks = {"a": {1: disc(6), 2: disc(5)}, "b": {1: disc(5), 2: disc(5, 1)}}
    dark = {rater: {subject: 1 - mask for subject, mask in own.items()} for rater, own in masks.items()}
    (remedy,) = next(one for one in ak.mask_agreement(dark).notices if one.code == "fills-the-image").remedies
    assert ak.mask_agreement(ak.read(dark, **remedy.options)).estimate == ak.mask_agreement(masks).estimate


def test_spacing_gaps_and_inspect_on_the_command_line(run):
    found = run("table", FOLDER / "png", "--coefficient", "HD95", "--spacing", 0.5, "--json")
    assert json.loads(found.out)["rows"][0]["estimate"] == pytest.approx(VALUES["png"]["summary"]["1"]["hd95"] / 2)
    assert "no mask of 's2' by di" in found.err
    assert "masks of 2 labels" in run("inspect", FOLDER / "png").err


def test_a_consensus_replaces_no_file(run, turned):
    before = (turned / "di" / "s1.nii.gz").read_bytes()
    assert "exists" in run("consensus", turned / "ann", turned / "cy", "-o", turned / "di").err
    assert (turned / "di" / "s1.nii.gz").read_bytes() == before
