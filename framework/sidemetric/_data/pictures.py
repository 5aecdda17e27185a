"""Pictures as cells: telling their paths, finding their files, and reading those."""

import os
import re
import warnings
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

import numpy as np

from sidemetric._support.errors import InputError
from sidemetric._support.wording import abridged

if TYPE_CHECKING:
    from PIL.Image import Image

# HEIC cannot be read, but is still a picture, and is named as one that must be converted.
_NAME = re.compile(r".+\.(jpe?g|jfif|png|gif|bmp|tiff?|webp|avif|p[bgp]m|hei[cf])(\?\S*)?", re.I)
_REMOTE = re.compile(r"[a-z][a-z0-9+.-]+://|data:|[\\/]{2}", re.I)
# Pillow hands some other formats, such as EPS, to outside programs.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "PPM")
_SAMPLE = 200


def are_pictures(cells: Sequence[str]) -> bool:
    """Whether most of these cells, which are filled, end as the name of a picture's file does."""
    sample = cells[:: len(cells) // _SAMPLE + 1]
    return 2 * sum(bool(_NAME.fullmatch(cell)) for cell in sample) > len(sample)


def pictures_in(folder: str) -> list[str]:
    """The pictures in a folder and below it, as sorted paths from there. Hidden files and folders are passed over."""
    found = []
    for place, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        if any(name.endswith(".parquet") for name in files):
            return []
        below = Path(place).relative_to(folder)
        found += [(below / name).as_posix() for name in files if _NAME.fullmatch(name) and not name.startswith(".")]
    return sorted(found)


def folder_of(table: str | os.PathLike[str]) -> str:
    """Where the paths in a table's file start from; "" for the working directory."""
    return os.path.dirname(os.path.normpath(table))


def located(frame: Any, folder: str, as_written: Collection[str] = ()) -> Any:
    """A table from a file in `folder`, with that folder before the relative paths of its pictures."""
    for name, kind in frame.dtypes.items() if folder else ():
        if kind.kind in "OU" and name not in as_written:
            cells = frame[name].dropna()
            if are_pictures([str(cell).strip() for cell in cells.iloc[:: len(cells) // _SAMPLE + 1] if len(str(cell))]):
                frame[name] = frame[name].map(lambda cell: _joined(folder, cell), na_action="ignore")
    return frame


def _joined(folder: str, cell: object) -> object:
    is_path = isinstance(cell, str) and _NAME.fullmatch(cell.strip()) and not _REMOTE.match(cell.strip())
    return os.path.join(folder, str(cell).strip()) if is_path else cell


def picture_file(cell: str) -> Path:
    """The file that a cell names. Its slashes may lean either way, and its accents be composed or not."""
    if _REMOTE.match(cell):
        raise InputError(f"{abridged(cell)!r} is no local file, and nothing is fetched; download it, and give its path")
    for spelling in (cell, cell.replace("\\", "/"), normalize("NFD", cell)):
        if os.path.isfile(spelling):
            return Path(spelling)
    raise InputError(f"there is no picture {cell[-200:]!r}; correct the path, or empty the cell")


def read_picture(cell: str, side: int) -> "Image":
    """A picture upright and in RGB, on white where it is transparent. It may be reduced, but not below `side`."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    path = picture_file(cell)
    Image.init()
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # of its size, which is tested here, and of odd metadata
            Image.open(path, formats=[name for name in _FORMATS if name in Image.OPEN]) as stored,
        ):
            if stored.width * stored.height > (Image.MAX_IMAGE_PIXELS or np.inf):
                raise Image.DecompressionBombError
            stored.draft(None, (2 * side, 2 * side))
            picture = ImageOps.exif_transpose(stored)
    except Image.DecompressionBombError:
        raise InputError(f"{cell!r} is too large, at over {Image.MAX_IMAGE_PIXELS:,} pixels; scale it down") from None
    except Exception as error:  # each of Pillow's decoders has its own ways to fail
        cause = "it is no JPEG, PNG or the like" if isinstance(error, UnidentifiedImageError) else error
        raise InputError(f"cannot read the picture {cell!r} ({cause}); save it again, or empty the cell") from None
    if picture.mode[0] in "IF":  # greys of 16 or 32 bits, which Pillow would cut off at 255
        greys = np.nan_to_num(np.asarray(picture, dtype=np.float32))
        white = 65_535 if picture.mode.startswith("I;16") else greys.max() or 1
        picture = Image.fromarray(np.rint(np.clip(greys / white, 0, 1) * 255).astype(np.uint8))
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture.convert("RGB")


def thumbnail(cell: str, side: int) -> "Image":
    """A picture within a white square, without its file's metadata."""
    from PIL import Image, ImageOps

    return Image.fromarray(np.asarray(ImageOps.pad(read_picture(cell, side), (side, side), color="white")))
