"""An initramfs that was built before the mlx4 port modes were written would lose them at the next boot."""

import os
import subprocess

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.subjects.kernel import facts as next_boot
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.planning import make_plan
from support.hosts import KERNEL
from support.kernels import NEXT, upgraded
from support.racks import codes_of, make_rack

ROW = "before-mlx4-modes"


@pytest.mark.parametrize(("older", "is_stale"), [(NEXT, True), (KERNEL, False)])
def test_the_next_kernels_is_rebuilt(older, is_stale):
    host = upgraded().output(ROW, f"/boot/initrd.img-{older}\n")
    steps = make_plan(make_rack({"node01": host})).steps.get("kernel", {}).get("node01", [])
    assert codes_of(host) == ["port-mode-not-persistent"] * is_stale
    assert [list(map(str, step.changes)) for step in steps] == [[f"rebuild the initramfs of kernel {NEXT}"]] * is_stale


@pytest.mark.parametrize(("text", "listed"), [("# as shipped\n\n", []), ("0000:41:00.0 eth\n", ["initrd.img-old"])])
def test_the_script_lists_the_older_images_only_if_a_mode_is_set(tmp_path, text, listed):
    for time, name in enumerate(("initrd.img-old", "mlx4.conf", "initramfs-new.img"), 1):
        (tmp_path / name).write_text(text)
        os.utime(tmp_path / name, (time, time))
    (row,) = (row for row in next_boot.ROWS if getattr(row, "name", None) == ROW)
    argv = ["sh", "-c", row.arguments[1].replace("/boot/", ""), "sh", "absent.conf", "mlx4.conf"]
    assert subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=True).stdout.split() == listed
