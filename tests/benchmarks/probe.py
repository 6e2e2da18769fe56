"""The probe's WRITE bandwidth over ib_write_bw's, at the same size and depth, on Soft-RoCE loopback in a guest.

The probe writes from both ends of one connection, at that depth each, and adds the two up. For ib_write_bw that is -b.
It also runs with its default of one queue pair and with -q 2, and the best of the three counts.

Soft-RoCE does the card's work on the guest's two processors. ib_write_bw spins on one while it waits, as it cannot wait
for events, and the probe sleeps. So a ratio above 1 does not mean that the probe would be faster on a card.
"""

import json
import re
import statistics

from ansible_collections.linkup.rdma.plugins.module_utils.probe.queue_pair import SEND_DEPTH
from ansible_collections.linkup.rdma.plugins.module_utils.probe.streaming import MESSAGE

from ._soft_roce import soft_roce_guest, timed

# An emulated processor's speed varies by a tenth and more from run to run.
ROUNDS = 11
# The options of each figure, and how many queue pairs then write.
RIVALS = {"ib_write_bw_gbps": ("", 1), "ib_write_bw_q2_gbps": ("-q 2", 2), "ib_write_bw_b_gbps": ("-b", 2)}


def probe(guest):
    """Gb/s, and the number of messages that it took."""
    report = json.loads(timed(guest, "linkup-probe --level bandwidth --json")[1])
    entry = report["hosts"][guest.name]["ports"][0]["probe"]
    return entry["bandwidth_gbps"], entry["bytes_moved"] // MESSAGE


def perftest(guest, messages, mode, queue_pairs):
    options = f"-s {MESSAGE} -t {SEND_DEPTH} {mode} -n {messages // queue_pairs}"
    _, output = timed(guest, f"pair ib_write_bw -d rxe0 -F {options}")
    # The average in MiB/s, which has more digits than the one in Gb/s.
    return float(re.search(rf"^ *{MESSAGE} +\d+ +\S+ +(\S+)", output, re.MULTILINE).group(1)) * 2**23 / 1e9


def main():
    rounds = []
    with soft_roce_guest() as guest:
        for _ in range(ROUNDS):
            ours, messages = probe(guest)
            rounds.append((ours, *(perftest(guest, messages, *rival) for rival in RIVALS.values())))
            print("probe {:.3f} Gb/s, ib_write_bw {:.3f}, -q 2 {:.3f}, -b {:.3f}".format(*rounds[-1]), flush=True)
    ours, *theirs = map(statistics.median, zip(*rounds, strict=True))
    figures = {"probe_gbps": ours, **dict(zip(RIVALS, theirs, strict=True)), "ratio": ours / max(theirs)}
    print(json.dumps({"size": MESSAGE, "depth": SEND_DEPTH, **{key: round(each, 3) for key, each in figures.items()}}))


if __name__ == "__main__":
    main()
