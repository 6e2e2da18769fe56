"""The real mstflint judges the lab's synthetic images."""

import subprocess

import pytest

from lab import images


def mstflint(tmp_path, data, command):
    path = tmp_path / "image.bin"
    path.write_bytes(data)
    return subprocess.run(["mstflint", "-i", path, command], capture_output=True, text=True)


@pytest.mark.parametrize("major", images.CHIPS)
def test_each_chip_has_an_image_that_verifies_until_it_is_corrupted(tmp_path, major):
    data = images.image(f"{major}.35.1012", "MT_0000000001")
    words = mstflint(tmp_path, data, "query").stdout.split()
    assert {images.CHIPS[major][0], f"{major}.35.1012", "MT_0000000001"} <= set(words)
    assert mstflint(tmp_path, data, "verify").returncode == 0
    assert mstflint(tmp_path, images.corrupted(data), "verify").returncode == 1


def test_a_wrong_crc_passes_verify(tmp_path):
    result = mstflint(tmp_path, images.with_wrong_crc(images.image("2.42.5000", "MT_1090120019")), "verify")
    assert (result.returncode, "wrong CRC" in result.stdout) == (0, True)


def test_a_secure_image_says_so(tmp_path):
    assert "secure-fw" in mstflint(tmp_path, images.image("28.39.1002", "MT_0000000838", secure=True), "query").stdout
