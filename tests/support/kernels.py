"""Builds hosts with a kernel that is installed and not yet booted."""

from .hosts import KERNEL, healthy

NEXT = "6.12.9-amd64"
FILES = {
    "mlx5_core": "drivers/net/ethernet/mellanox/mlx5/core",
    "mlx5_ib": "drivers/infiniband/hw/mlx5",
    "ib_ipoib": "drivers/infiniband/ulp/ipoib",
    **dict.fromkeys(("ib_core", "ib_uverbs", "ib_umad", "rdma_ucm"), "drivers/infiniband/core"),
}


def install_kernel(host, release, vendor=False):
    paths = [f"updates/dkms/{name}.ko" if vendor else f"kernel/{folder}/{name}.ko" for name, folder in FILES.items()]
    core = next(path for path in paths if path.endswith("/ib_core.ko"))
    host.text(f"/lib/modules/{release}/modules.dep", "".join(f"{path}: {core}\n" for path in paths))
    for path in paths:
        host.entry(f"/lib/modules/{release}/{path}")
    return host.entry(f"/boot/vmlinuz-{release}").entry(f"/boot/initrd.img-{release}")


def upgraded(distribution="debian", vendor=False, next_vendor=None):
    host = install_kernel(healthy(distribution), KERNEL, vendor)
    return install_kernel(host, NEXT, vendor if next_vendor is None else next_vendor)
