"""Faults that programs meet on a port that is up."""

from ..hosts import healthy
from ..pasted import (
    Pasted,
    ibstat,
    lsmod,
)
from .building import Case, roce

DAT_ENTRY = 'name u2.0 nonthreadsafe default libdaploscm.so.2 dapl.2.0 "{}" ""\n'.format

CASES = [
    Case(
        "uverbs-missing",
        healthy().without("/sys/class/infiniband_verbs/*", "/dev/infiniband/*", "/etc/libibverbs.d/*"),
        "modprobe ib_uverbs",
        Pasted(ibstat()),
    ),
    Case("uverbs-missing", healthy().without("/dev/infiniband/uverbs0"), "mknod", healthy()),
    Case(
        "uverbs-missing",
        Pasted(ibstat(), lsmod("mlx4_ib"), "No IB devices found"),
        "ib_uverbs is not loaded",
        Pasted(ibstat(), lsmod("mlx4_ib")),
    ),
    Case("rdma-cm-missing", healthy().without("/dev/infiniband/rdma_cm"), "modprobe rdma_ucm", healthy(), "warning"),
    Case(
        "device-permission",
        healthy().entry("/dev/infiniband/uverbs0", 0o600),
        "chmod 0666 /dev/infiniband/uverbs0",
        healthy().entry("/dev/infiniband/uverbs0", 0o660).entry("/dev/infiniband/umad0", 0o600),
    ),
    Case("provider-missing", healthy().without("/usr/lib64/libibverbs/*"), "no mlx5 provider", healthy()),
    Case(
        "provider-missing",
        Pasted("libibverbs: Warning: couldn't load driver 'mlx4': libmlx4-rdmav2.so: no file", "No IB devices found"),
        "'mlx4'",
        Pasted("libibverbs: Warning: couldn't load driver 'libvmw_pvrdma-rdmav34.so': no file", ibstat()),
    ),
    Case(
        "userspace-mismatch",
        Pasted("libibverbs: Warning: Driver mlx5 does not support the kernel ABI of 2 (supports 1 to 1)"),
        "kernel ABI of 2",
        Pasted("make: Failed status 9"),
    ),
    Case(
        "memlock-low",
        healthy().output("service-memlock", "DefaultLimitMEMLOCK=65536\n"),
        "services may lock 64 KiB",
        healthy(),
        "warning",
    ),
    Case(
        "memlock-low",
        Pasted("NCCL WARN Call to ibv_reg_mr failed with error Cannot allocate memory"),
        "LimitMEMLOCK",
        Pasted("fork: Cannot allocate memory"),
    ),
    Case(
        "roce-gid-unusable",
        Pasted("NCCL WARN Call to ibv_modify_qp failed with error No data available"),
        "RoCE v2",
        Pasted("NCCL INFO Call to ibv_modify_qp failed with error No data available"),
    ),
    Case("probe-failed", Pasted("Failed status 1: wr_id 0"), "linkup probe", Pasted("make: Failed status 1")),
    Case("peer-unreachable", Pasted("Failed status 12: wr_id 0"), "never answered", Pasted("make: Failed status 12")),
    Case(
        "dat-conf-unusable",
        healthy(device="ibp65s0").text("/etc/dat.conf", DAT_ENTRY("mlx5_0 1") + DAT_ENTRY("ib0 0")),
        '"ibp65s0 1"',
        healthy().text("/etc/dat.conf", DAT_ENTRY("mlx4_0 1") + DAT_ENTRY("mlx5_0 1").replace("\n", " # ours\r\n")),
        "warning",
    ),
    Case(
        "dat-conf-unusable",
        roce().text("/etc/rdma/dat.conf", "# " + DAT_ENTRY("mlx5_0 1") + DAT_ENTRY("mlx5_0 2") + DAT_ENTRY("eth2 0")),
        "/etc/rdma/dat.conf names eth2 0, mlx5_0 2,",
        roce().text("/etc/rdma/dat.conf", DAT_ENTRY("enp65s0 0")),
        "warning",
    ),
]
