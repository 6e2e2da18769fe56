"""Finds the images in files and archives, and has mstflint verify each. Controller and host share this."""

import hashlib
import os
import shutil
import tempfile
import zipfile
import zlib
from typing import Dict, Iterable, List, NamedTuple, Tuple

from ...base.commands import find_program, run
from ...base.finding import InvalidValue
from ...base.identifiers import parse_version
from ...devices import flint

# The largest flash in any card is 64 MiB.
MAX_IMAGE_MIB = 128
MAX_ARCHIVE_MIB = 1024
MAX_ARCHIVE_IMAGES = 256
MIB = 2**20


class InvalidImage(InvalidValue):
    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(f"{problem}; {fix}")
        self.problem, self.fix = problem, fix


class Image(NamedTuple):
    """`path` is the plain file, and `name` what the user knows it by, such as fw.zip:fw.bin."""

    psid: str
    version: str
    failsafe: bool
    sha256: str
    path: str
    name: str


def files_at(path: str) -> List[str]:
    """The file itself, or each .bin and .zip at any depth of the directory."""
    if os.path.isfile(path):
        return [path]
    if not os.path.isdir(path):
        raise InvalidImage(f"{path} is neither a file nor a directory", "name a .bin, a .zip, or a directory of them")

    def unreadable(error: OSError) -> None:
        raise error

    found: List[str] = []
    for directory, subdirectories, names in os.walk(path, onerror=unreadable):
        subdirectories[:] = [name for name in subdirectories if not name.startswith(".")]
        found += [os.path.join(directory, name) for name in names if _is_named(name, ".bin", ".zip")]
    return sorted(found)


def read_file(path: str, name: str, unpack_to: str) -> List[Image]:
    """The one image that the file is, or those that it holds."""
    if not os.path.isfile(path):
        raise InvalidImage(f"{name} is not a regular file, or is a broken link", "remove it")
    with open(path, "rb") as file:
        is_archive = file.read(2) == b"PK"
    if not is_archive:
        return [_inspect(path, name)]
    try:
        return _read_archive(path, name, unpack_to)
    # RuntimeError is what zipfile raises for a password or an unknown compression.
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeDecodeError) as error:
        raise InvalidImage(f"{name} cannot be unpacked ({error})", "download it again") from None


def catalogue(images: Iterable[Image]) -> List[Image]:
    """One image for each PSID and version, the newest last."""
    unique: Dict[Tuple[str, Tuple[int, int, int]], Image] = {}
    for image in images:
        first = unique.setdefault((image.psid, parse_version(image.version)), image)
        if first.sha256 != image.sha256:
            raise InvalidImage(
                f"{first.name} and {image.name} differ, yet both are {image.version} for {image.psid}", "remove one"
            )
    return [unique[key] for key in sorted(unique)]


def sha256_of(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        for block in iter(lambda: file.read(MIB), b""):
            digest.update(block)
    return digest.hexdigest()


def _is_named(path: str, *suffixes: str) -> bool:
    # macOS leaves a ._name beside each file that it copies or packs.
    return path.lower().endswith(suffixes) and not os.path.basename(path).startswith(".")


def _read_archive(path: str, name: str, unpack_to: str) -> List[Image]:
    too_large = InvalidImage(
        f"{name} holds more than {MAX_ARCHIVE_MIB} MiB or {MAX_ARCHIVE_IMAGES} images, or an image over "
        f"{MAX_IMAGE_MIB} MiB",
        "unpack the images that you need, and name those",
    )
    if os.path.getsize(path) > MAX_ARCHIVE_MIB * MIB:
        raise too_large
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if _is_named(member.filename, ".bin")]
        if not members:
            raise InvalidImage(f"{name} holds no .bin file", "name the vendor's firmware archive")
        # zipfile never gives more than the size that a member declares.
        sizes = [member.file_size for member in members]
        if len(sizes) > MAX_ARCHIVE_IMAGES or sum(sizes) > MAX_ARCHIVE_MIB * MIB or max(sizes) > MAX_IMAGE_MIB * MIB:
            raise too_large
        return [_unpack(archive, member, f"{name}:{member.filename}", unpack_to) for member in members]


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str, directory: str) -> Image:
    with tempfile.TemporaryDirectory(dir=directory) as scratch:
        draft = os.path.join(scratch, "image.bin")
        with archive.open(member) as packed, open(draft, "wb") as file:
            shutil.copyfileobj(packed, file)
        image = _inspect(draft, name)
        path = os.path.join(directory, f"{image.sha256}.bin")
        os.replace(draft, path)
    return image._replace(path=path)


def _inspect(path: str, name: str) -> Image:
    if os.path.getsize(path) > MAX_IMAGE_MIB * MIB:
        raise InvalidImage(f"{name} is over {MAX_IMAGE_MIB} MiB, so it is no firmware image", "remove it")
    program = find_program(*flint.PROGRAMS)
    if program is None:
        raise InvalidImage(
            f"{name} cannot be checked without mstflint", "install that package, or MFT, on this machine"
        )
    path = os.path.abspath(path)
    tool = os.path.basename(program)
    verification = flint.read_verify(run([program, "-i", path, "verify"], timeout=300))
    query = run([program, "-i", path, "query"], timeout=300)
    if "supported_hw_id" in query.stdout:
        raise InvalidImage(f"{name} is for a chip that this machine's {tool} does not know", "install a newer one")
    held = flint.read_query(query)
    if verification.damage or held is None:
        raise InvalidImage(
            f"{name} is damaged, cut short or no firmware image ({verification.damage or flint.last_error(query)})",
            f"download it again, or install a newer {tool} if it is for a newer card",
        )
    if not held.psid or not held.version:
        raise InvalidImage(f"{name} names no PSID or no version, so no card can be matched to it", "remove it")
    return Image(held.psid, held.version, verification.failsafe, sha256_of(path), path, name)
