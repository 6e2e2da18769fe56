"""The probe's WRITE bandwidth over ib_write_bw's, at the same size and depth, on Soft-RoCE loopback in a guest.

The probe writes from both ends of one connection, at that depth each. For ib_write_bw that is -b. It also runs with its
default of one direction, and the better of the two counts.

With -b, ib_write_bw times each direction by itself and prints the sum, which leaves out the time in which only the
slower one still runs. The probe divides all bytes by the time until the last has arrived. `ratio` times both in the
probe's way, and `ratio_to_printed` takes the sum as it is.
"""

import json
import re
import statistics

from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.queue_pair import SEND_DEPTH
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.streaming import MESSAGE

from ._soft_roce import soft_roce_guest, timed

# An emulated processor's speed varies by a fifth from run to run, so even these leave a standard error of 0.05.
ROUNDS = 31


def probe(guest):
    """Gb/s, and the number of messages that it took."""
    report = json.loads(timed(guest, "linkup-probe --level bandwidth --json")[1])
    entry = report["hosts"][guest.name]["ports"][0]["probe"]
    return entry["bandwidth_gbps"], entry["bytes_moved"] // MESSAGE


def perftest(guest, options):
    """Gb/s of each line of results, from the average in MiB/s, which has more digits than the one in Gb/s."""
    _, output = timed(guest, f"pair ib_write_bw -d rxe0 -F -s {MESSAGE} -t {SEND_DEPTH} {options}")
    return [float(rate) * 2**23 / 1e9 for rate in re.findall(rf"^ *{MESSAGE} +\d+ +\S+ +(\S+)", output, re.MULTILINE)]


def one_round(guest):
    ours, messages = probe(guest)
    [one_way] = perftest(guest, f"-n {messages}")
    printed, there, back = perftest(guest, f"-n {messages // 2} -b --report-both")
    return {
        "probe_gbps": ours,
        "ib_write_bw_gbps": one_way,
        "ib_write_bw_b_gbps": 2 * min(there, back),
        "ib_write_bw_b_printed_gbps": printed,
    }


def main():
    rounds = []
    with soft_roce_guest() as guest:
        for _ in range(ROUNDS):
            rounds.append(one_round(guest))
            print(", ".join(f"{name} {rate:.3f}" for name, rate in rounds[-1].items()), flush=True)
    figures = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
    ours, one_way, both_ways, printed = figures.values()
    figures |= {"ratio_to_printed": ours / max(one_way, printed), "ratio": ours / max(one_way, both_ways)}
    print(json.dumps({"size": MESSAGE, "depth": SEND_DEPTH, **{key: round(each, 3) for key, each in figures.items()}}))


if __name__ == "__main__":
    main()
