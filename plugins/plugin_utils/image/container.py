"""Applies the layers of a container image: an OCI layout, or what docker save writes."""

import json
import re
from contextlib import ExitStack
from typing import Any

from .archive import Budget, Keep, Tree, read_members
from .errors import BadImage
from .root import Node, Root

_DOCKER = "manifest.json"
_OCI = "index.json"
_SMALL = 1 << 16
_DEEPEST_INDEX = 4


def is_container(archive: Root) -> bool:
    return not archive.find("etc") and bool(archive.find(_DOCKER) or archive.find("oci-layout"))


def is_manifest(path: str, size: int) -> bool:
    return size < _SMALL and bool(re.fullmatch(rf"(\./)?({_DOCKER}|{_OCI}|blobs/\w+/\w+)", path))


def apply_layers(archive: Root, keep: Keep, budget: Budget, files: ExitStack) -> Root:
    """The layers stay open in `files`, for what `keep` did not pick."""
    if archive.find(_DOCKER):
        images = [image["Layers"] for image in _json(archive, _DOCKER)]
    else:
        images = _images(archive, _json(archive, _OCI), _DEEPEST_INDEX)
    distinct = {tuple(image) for image in images}
    if len(distinct) != 1:
        raise BadImage(f"it holds {len(distinct)} container images. Save one image, for one platform.")
    layers = [(path, _file(archive, path)) for path in images[0]]
    # In the order in which they lie, so that a compressed archive is not unpacked again for each.
    in_file_order = sorted(layers, key=lambda layer: getattr(layer[1], "offset", 0))
    members = {path: read_members(files.enter_context(node.open()), keep, budget) for path, node in in_file_order}
    tree = Tree(budget)
    for path, _ in layers:
        tree.add_layer(members[path])
    return tree.root


def _images(archive: Root, index: Any, depth: int) -> list[list[str]]:
    if "layers" in index:
        # An attestation is stored as an image whose layers are no tars.
        layers = [_blob(layer) for layer in index["layers"] if "tar" in layer.get("mediaType", "tar")]
        return [layers] if layers else []
    # An index may name platforms that were not saved.
    saved = {path for path in map(_blob, index["manifests"]) if depth and archive.find(path)}
    return [image for path in saved for image in _images(archive, _json(archive, path), depth - 1)]


def _blob(descriptor: Any) -> str:
    return "blobs/" + str(descriptor["digest"]).replace(":", "/")


def _json(archive: Root, path: str) -> Any:
    with _file(archive, path).open() as file:
        return json.loads(file.read(1 << 22))


def _file(archive: Root, path: str) -> Node:
    node = archive.file(path)
    if node is None:
        raise BadImage(f"the container image is damaged: it lacks {path}.")
    return node
