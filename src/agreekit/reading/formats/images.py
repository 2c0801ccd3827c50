"""Label images in PNG, GIF, TIFF, NIfTI and NRRD: reading one, and writing another on its grid."""

import gzip
import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Array, Floats
from agreekit.data.masks import Image
from agreekit.messages.errors import AgreementError
from agreekit.reading.formats.paths import NIFTI, NRRD, image_suffix, naming, opening

_IN_MM = {"meter": 1e3, "micron": 1e-3}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    with naming(path), opening("an image"), warnings.catch_warnings():
        # Pillow warns of large images, and the limit here is checked in its place.
        warnings.simplefilter("ignore")
        try:
            yield
        except ImportError:
            raise AgreementError('It needs more packages: pip install "agreekit[images]"', code="needs-extra") from None


def read_image(path: Path) -> Image:
    suffix = image_suffix(path)
    with _reading(path):
        return _nifti(path) if suffix in NIFTI else _nrrd(path) if suffix in NRRD else Image(_picture(path))


def require_size(shape: Any) -> None:
    limits.require(math.prod(map(int, shape)), limits.VOXELS, "voxels in one image")
    if sum(side > 1 for side in shape) > 3:
        raise AgreementError(
            "It has more than three axes. Save a mask with one label for each voxel.", code="not-a-mask"
        )


def _nifti(path: Path) -> Image:
    import nibabel

    image: Any = nibabel.load(path)
    require_size(image.shape)
    affine = image.affine * np.array([*[_IN_MM.get(image.header.get_xyzt_units()[0], 1.0)] * 3, 1.0])[:, None]
    return _canonical(np.asanyarray(image.dataobj), affine)


def _nrrd(path: Path) -> Image:
    import nrrd

    with path.open("rb") as file:
        header: Any = nrrd.read_header(file)
        require_size(header["sizes"])
        if header.keys() & {"data file", "datafile"}:
            raise AgreementError("Its voxels are in another file. Save it as one .nrrd file.")
        if header["encoding"] in ("gzip", "gz"):
            # The library would unpack whatever is there, however much more that is than the header says.
            unpacked = gzip.GzipFile(fileobj=file).read(8 * math.prod(map(int, header["sizes"])) + 1)
            voxels = nrrd.read_data({**header, "encoding": "gzip"}, io.BytesIO(gzip.compress(unpacked, 0)))
        elif header["encoding"] in ("bzip2", "bz2"):
            raise AgreementError("It is packed with bzip2. Save it with gzip, or unpacked.")
        else:
            voxels = nrrd.read_data(header, file, str(path))
    if "space directions" not in header and "spacings" not in header:
        return Image(voxels)
    steps = np.array(header.get("space directions", np.diag(header.get("spacings", []))), dtype=float)
    if np.isnan(steps).any():
        raise AgreementError("It has layers or channels. Save a mask with one label for each voxel.", code="not-a-mask")
    affine = np.eye(4)
    affine[: steps.shape[1], : len(steps)] = steps.T
    affine[: steps.shape[1], 3] = header.get("space origin", 0)
    # NIfTI's axes point right, forwards and up.
    space = header.get("space", "").lower()
    affine[0] *= -1 if space.startswith("l") else 1
    affine[1] *= -1 if "posterior" in space or space == "lps" else 1
    return _canonical(voxels, affine)


def _canonical(voxels: Array, affine: Floats) -> Image:
    from nibabel import orientations

    turn: Any = orientations
    voxels = voxels.reshape((*voxels.shape, 1, 1)[:3], order="A")
    orientation = turn.io_orientation(affine)
    placed = affine @ turn.inv_ornt_aff(orientation, voxels.shape)
    return Image(turn.apply_orientation(voxels, orientation), placed, orientation)


def _picture(path: Path) -> Array:
    """A palette's indices are the labels, except in a grey GIF. The pages of a TIFF file are the first axis."""
    from PIL import Image as Pillow
    from PIL import ImageSequence

    with Pillow.open(path) as picture:
        if picture.format not in ("PNG", "GIF", "TIFF") or "jpeg" in str(picture.info.get("compression")):
            raise AgreementError("It is a JPEG or the like, which blurs labels. Save masks as PNG.", code="not-a-mask")
        require_size((getattr(picture, "n_frames", 1), *picture.size))
        pages = [_one_channel(_pixels(page), page.mode) for page in ImageSequence.Iterator(picture)]
    return pages[0] if len(pages) == 1 else np.stack(pages)


def _pixels(page: Any) -> Array:
    pixels = np.asarray(page)
    if page.mode != "P":
        return pixels
    colours = np.reshape(page.getpalette(), (-1, 3))[: int(pixels.max()) + 1]
    used = np.flatnonzero(np.bincount(pixels.ravel())[: len(colours)])
    if page.format == "GIF" and not np.ptp(colours[used], axis=1).any():
        # GIF has no plain grey, and programs number its palette anew for each picture.
        return np.asarray(colours[pixels, 0].astype(np.uint8))
    if colours[0].any() and not colours[used].any(axis=1).all():
        raise AgreementError(
            "Its palette has black at another number than 0, so the background is not clear. Save it in grey.",
            code="not-a-mask",
        )
    return pixels


def _one_channel(pixels: Array, mode: str) -> Array:
    """Grey that was saved as colour will do."""
    if pixels.ndim == 2:
        # Pillow's truth values are bytes of 255.
        return (pixels.view(np.uint8) > 0) if mode == "1" else pixels
    colours, alpha = (pixels[..., :-1], pixels[..., -1]) if mode.endswith("A") else (pixels, pixels[:1, :1, 0])
    if (colours != colours[..., :1]).any() or np.ptp(alpha):
        raise AgreementError(
            "It has colours or transparency, and a mask has one number for each pixel. Save it in grey or with a "
            "palette.",
            code="not-a-mask",
        )
    return colours[..., 0]


def as_stored(voxels: Array, grid: Image) -> Array:
    """Canonical voxels, turned back to the orientation of the file that gave the `grid`."""
    voxels = voxels.reshape(grid.voxels.shape)
    if grid.orientation is None:
        return voxels
    axes, directions = grid.orientation.astype(int).T
    return np.flip(voxels.transpose(axes), tuple(np.flatnonzero(directions < 0)))


def image_like(path: Path, voxels: Array) -> bytes:
    """A file of the same format and grid. It takes no other field of the header, since those may name a patient."""
    content, suffix = io.BytesIO(), image_suffix(path)
    with _reading(path):
        if suffix in NIFTI:
            import nibabel

            old: Any = nibabel.load(path)
            new = type(old)(voxels.reshape(old.shape), old.affine)
            new.header.set_xyzt_units(*old.header.get_xyzt_units())
            new.set_qform(*old.get_qform(coded=True))
            new.set_sform(*old.get_sform(coded=True))
            return gzip.compress(new.to_bytes(), 3, mtime=0) if suffix.endswith(".gz") else bytes(new.to_bytes())
        if suffix in NRRD:
            import nrrd

            header = nrrd.read_header(str(path))
            kept = {key: value for key, value in header.items() if key.startswith("spac") or key == "kinds"}
            nrrd.write(content, voxels.reshape(header["sizes"]), kept, compression_level=3)
            return content.getvalue()
        from PIL import Image as Pillow

        first, *others = map(Pillow.fromarray, voxels.reshape(-1, *voxels.shape[-2:]))
        with Pillow.open(path) as picture:
            if picture.mode == "P" and np.array_equal(_pixels(picture), np.asarray(picture)):
                first.putpalette(picture.getpalette() or [])
            first.save(content, picture.format, save_all=bool(others), append_images=others, optimize=False)
    return content.getvalue()
