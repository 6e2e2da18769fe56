"""Keep a folder equal to a table of files and links, touching only what changed."""

import contextlib
import os


class Link(str):
    """A symbolic link. The target is a path within the tree, or an absolute one."""


class Tree:
    """The only writer of `root`. Readers never see half a file."""

    def __init__(self, root, absolute_links=False):
        self._root, self._absolute_links = str(root), absolute_links
        self._drawn = {}
        for folder, folders, files in os.walk(self._root):
            links = [name for name in folders if os.path.islink(f"{folder}/{name}")]
            self._drawn |= {os.path.relpath(f"{folder}/{name}", self._root): None for name in files + links}

    def draw(self, entries):
        """`entries` maps a path to its text or Link, in the order of writing. A path ending in "/" is a folder."""
        kept = {path.rstrip("/") for path in entries if path.endswith("/")}
        for path in reversed([path for path in self._drawn if path not in entries]):
            self._remove(path, kept)
        for path, content in entries.items():
            if self._drawn.get(path) != content:
                self._write(path, content)
        self._drawn = entries

    def _write(self, path, content):
        target, draft = f"{self._root}/{path}", f"{self._root}/.draft"
        folder = os.path.dirname(target)
        if not os.path.isdir(folder):
            os.makedirs(folder)
        if path.endswith("/"):
            return
        if isinstance(content, Link):
            pointed = os.path.join(self._root, content)
            os.symlink(
                pointed if self._absolute_links or content[0] == "/" else os.path.relpath(pointed, folder), draft
            )
        else:
            descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
            os.write(descriptor, f"{content}\n".encode())
            os.close(descriptor)
        os.replace(draft, target)

    def _remove(self, path, kept):
        with contextlib.suppress(OSError):  # a test removed it, or a folder on the way up is still in use
            if not path.endswith("/"):
                os.unlink(f"{self._root}/{path}")
            while (path := os.path.dirname(path)) and path not in kept:
                os.rmdir(f"{self._root}/{path}")
