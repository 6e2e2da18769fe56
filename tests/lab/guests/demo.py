"""The demo: a rack as it is delivered, and one playbook run that takes it to proven ports."""

import json
import re
import time

from ..card.models import MODELS
from ..images import write_image
from .cards import fit_cards
from .host import LabError
from .rack import Rack, running_rack

EMULATED = (
    "Emulated: the cards (sysfs, firmware tools; Soft-RoCE moves their data) and the switch (ibsim). All else is real."
)
BOARD = MODELS["ConnectX-6"]
PROVISION = "linkup.rdma.provision"


def set_up_fresh_rack(rack: Rack) -> None:
    """Both cards on old firmware, node02's port in Ethernet mode, and an inventory that asks for better."""
    fit_cards(rack, node02={"mode": "eth"})
    write_demo_inventory(rack)


def set_up_current_rack(rack: Rack) -> None:
    """The same inventory, with nothing to burn or switch."""
    fit_cards(rack, **{guest.name: {"version": BOARD.new} for guest in rack.guests})
    write_demo_inventory(rack)


def write_demo_inventory(rack: Rack) -> None:
    images = write_image(rack.folder / "firmware", BOARD.new, BOARD.psid).parent
    variables = {
        "rdma_ports": [{"match": {"model": "ConnectX-6", "port": 1}, "mode": "ib", "min_rate": 200}],
        "rdma_firmware_images": [str(images)],
        "rdma_activation": "reset",
        "rdma_report_json": str(rack.folder / "report.json"),
        "rdma_default_partition": "full",
        "rdma_partitions": [
            {"name": "storage", "pkey": "0x0010", "full": ["node01"], "limited": ["node02"]},
            {"name": "compute", "pkey": "0x0020", "full": ["node01", "node02"]},
        ],
    }
    addresses = {"node01": "10.10.0.1/24", "node02": "10.10.0.2/24"}
    hosts = {name: {"rdma_ipoib": [{"address": address}]} for name, address in addresses.items()}
    rack.write_inventory(variables, hosts=hosts, groups={"subnet_managers": ["node01"]})


def changes_in(output: str) -> dict[str, int]:
    """The count of changed tasks for each host in a playbook's recap."""
    recap = output.rpartition("PLAY RECAP")[2]
    return {host: int(count) for host, count in re.findall(r"(node\d+)\S* +: .*?changed=(\d+)", recap)}


def proofs_in_report(rack: Rack) -> dict[str, list[str | None]]:
    """How the last run proved each port of each host."""
    hosts = json.loads((rack.folder / "report.json").read_text())["hosts"]
    return {name: [port["proof"] if port["proven"] else None for port in host["ports"]] for name, host in hosts.items()}


def run_demo() -> None:
    started = time.monotonic()
    print("Starting two QEMU guests: no RDMA packages, old firmware, one port in Ethernet mode, no subnet manager.")
    print(EMULATED, flush=True)
    with running_rack() as rack:
        set_up_fresh_rack(rack)
        ready = time.monotonic()

        print(f"\n$ ansible-playbook -i {rack.inventory} {PROVISION}", flush=True)
        if rack.playbook(PROVISION, capture=False).returncode:
            raise LabError("The first pass failed.")
        if (proofs := proofs_in_report(rack)) != {guest.name: ["fabric"] for guest in rack.guests}:
            raise LabError(f"The first pass did not prove every port across the fabric: {proofs}")
        provisioned = time.monotonic()

        print("The same command again, which must change nothing ...", flush=True)
        second = rack.playbook(PROVISION)
        if second.returncode or changes_in(second.stdout) != {guest.name: 0 for guest in rack.guests}:
            raise LabError(f"{second.stdout}\nThe second pass failed, or changed something.")
        print("PLAY RECAP" + second.stdout.rpartition("PLAY RECAP")[2].rstrip())
        ended = time.monotonic()
    print("\nEvery port is ACTIVE and proven across the fabric, and the second pass changed nothing.")
    passes = f"first pass {provisioned - ready:.0f} s, second pass {ended - provisioned:.0f} s"
    print(f"Starting the lab {ready - started:.0f} s, {passes}: {ended - started:.0f} s in all.")
