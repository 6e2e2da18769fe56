"""Images on the controller, judged by the real mstflint."""

import functools
import hashlib
import http.server
import shutil
import threading
import zipfile

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import InvalidValue
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.firmware import images as reading
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.inventory import InventoryError
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.firmware import cache
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.firmware.checks import check_images, images_of
from lab.images import corrupted, image, with_wrong_crc, write_image
from support.firmware import CX3, CX6
from support.racks import make_inventory

pytestmark = pytest.mark.skipif(not shutil.which("mstflint"), reason="needs mstflint")

SOUND = image(CX6.new, CX6.psid)


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))


def inventory_of(source, **variables):
    return make_inventory(["node01"], {"rdma_firmware_images": source, **variables})


def problems(source, **variables):
    return "\n".join(mistake.problem for mistake in check_images(inventory_of(source, **variables)))


def found(source):
    return [(each.psid, each.version) for each in reading.catalogue(images_of(inventory_of(source).hosts["node01"]))]


def pack(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return str(path)


@pytest.fixture
def server(tmp_path):
    """Serves `tmp_path` on loopback. Gives its address and the paths that were asked for."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}", asked
        httpd.shutdown()


def test_a_folder_as_an_admin_keeps_it(tmp_path):
    write_image(tmp_path / "old cards", "2.9.1000", CX3.psid)
    (tmp_path / "FW.BIN").write_bytes(SOUND)
    (tmp_path / "._FW.BIN").write_bytes(b"left by macOS")
    (tmp_path / "notes.txt").write_text("release notes")
    pack(tmp_path / "fw.bin.zip", {"fw/a.bin": image("2.10.700", CX3.psid), "../again.bin": SOUND, "README": "x"})
    assert found(str(tmp_path)) == [(CX6.psid, CX6.new), (CX3.psid, "2.9.1000"), (CX3.psid, "2.10.0700")]
    assert not list(tmp_path.parent.glob("again.bin"))


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    ("data", "words"),
    [
        pytest.param(corrupted(SOUND), "damaged", id="corrupt"),
        pytest.param(SOUND[:-4096], "cut short", id="truncated"),
        pytest.param(with_wrong_crc(image(CX3.new, CX3.psid)), "wrong CRC", id="wrong-crc"),
        pytest.param(b"", "no firmware image", id="empty"),
        pytest.param(b"<html>Log in</html>", "no firmware image", id="page"),
        pytest.param(image(CX3.new, ""), "no PSID", id="no-psid"),
        pytest.param(image("40.1.1", "MT_1", chip=("FS4", 0x2FF, 0x1099)), "newer", id="unknown-chip"),
    ],
)
def test_a_bad_image_is_refused_with_its_name_and_the_reason(tmp_path, data, words, packed):
    if packed:
        pack(tmp_path / "fw.zip", {"bad.bin": data})
    else:
        (tmp_path / "bad.bin").write_bytes(data)
    said = problems(str(tmp_path))
    assert "bad.bin" in said
    assert words in said


def test_two_different_images_of_one_psid_and_version(tmp_path):
    first, second = (write_image(tmp_path, CX6.new, CX6.psid, build=build) for build in (0, 1))
    assert f"{first} and {second} differ" in problems(str(tmp_path))


@pytest.mark.parametrize("limit", ["MAX_ARCHIVE_MIB", "MAX_IMAGE_MIB", "MAX_ARCHIVE_IMAGES"])
def test_an_archive_past_a_limit_is_not_unpacked(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(reading, limit, 1)
    archive = pack(tmp_path / "fw.zip", {"a.bin": SOUND, "b.bin": bytes(2 * reading.MIB)})
    assert "holds more than" in problems(archive)
    assert list(cache.cache_directory().iterdir()) == []


def test_an_archive_that_is_cut_short_or_holds_no_image(tmp_path):
    path = tmp_path / "fw.zip"
    assert "holds no .bin" in problems(pack(path, {"README": "x"}))
    pack(path, {"a.bin": SOUND})
    path.write_bytes(path.read_bytes()[:-30])
    assert "cannot be unpacked" in problems(str(path))


def test_an_archive_with_any_one_byte_spoilt_is_read_or_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_inspect", lambda path, name: reading.Image("", "", True, "", path, name))
    path, refusals = tmp_path / "fw.zip", set()
    pack(path, {"fw-é.bin": b"image"})
    sound = path.read_bytes()
    for at in range(len(sound)):
        path.write_bytes(sound[:at] + b"\xff" + sound[at + 1 :])
        try:
            reading.read_file(str(path), "fw.zip", str(tmp_path))
        except (InvalidValue, OSError) as error:
            refusals.add(str(error).rpartition("; ")[2])
    assert "download it again" in refusals


def test_a_pin_or_a_psid_change_needs_its_image(tmp_path):
    source = str(write_image(tmp_path, CX6.new, CX6.psid))
    assert problems(source, rdma_firmware_versions={CX6.psid.lower(): CX6.new}) == ""
    assert f"has {CX6.new} for this PSID" in problems(source, rdma_firmware_versions={CX6.psid: CX6.old})
    assert "no image for MT_0000000001" in problems(source, rdma_firmware_psid_change={CX6.psid: "MT_0000000001"})


def test_a_file_is_verified_once_and_again_when_it_changes(tmp_path, monkeypatch):
    path = write_image(tmp_path, CX6.new, CX6.psid)
    assert problems(str(path)) == ""
    with monkeypatch.context() as patch:
        patch.setattr(cache, "read_file", None)
        assert problems(str(path)) == ""
    path.write_bytes(corrupted(SOUND))
    assert "damaged" in problems(str(path))


def test_a_url_is_fetched_once_and_held_to_its_sha256(tmp_path, server):
    address, asked = server
    pack(tmp_path / "fw.zip", {"a.bin": SOUND})
    source = {"url": f"{address}/fw.zip", "sha256": hashlib.sha256((tmp_path / "fw.zip").read_bytes()).hexdigest()}
    assert found(source) == found({**source, "sha256": source["sha256"].upper()}) == [(CX6.psid, CX6.new)]
    assert asked == ["/fw.zip"]

    said = problems({"url": f"{address}/fw.zip?token=hush", "sha256": "a" * 64})
    assert source["sha256"] in said
    assert "hush" not in said
    assert "404" in problems({"url": f"{address}/gone.zip", "sha256": "a" * 64})
    with pytest.raises(InventoryError, match="sha256"):
        inventory_of(source["url"])


def test_a_login_comes_from_the_url_or_from_netrc_and_is_not_redirected(tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine mirror.example login ann password b\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    for login, expected in ("", "YW5uOmI="), ("c:d%40@", "YzpkQA=="):
        request = cache._request(f"https://{login}mirror.example/fw.zip")
        assert request.full_url == "https://mirror.example/fw.zip"
        assert request.unredirected_hdrs == {"Authorization": f"Basic {expected}"}
    assert not cache._request("https://other.example/fw.zip").unredirected_hdrs


def test_a_url_whose_host_is_malformed_is_an_error_in_the_inventory():
    with pytest.raises(InventoryError, match="no valid host name"):
        inventory_of({"url": "https://[mirror.example/fw.zip", "sha256": "a" * 64})


def test_a_download_past_the_limit_is_refused(tmp_path, server, monkeypatch):
    monkeypatch.setattr(cache, "MAX_ARCHIVE_MIB", 1)
    (tmp_path / "fw.zip").write_bytes(bytes(2 * reading.MIB))
    assert "is over 1 MiB" in problems({"url": f"{server[0]}/fw.zip", "sha256": "a" * 64})
    assert list(cache.cache_directory().iterdir()) == []
