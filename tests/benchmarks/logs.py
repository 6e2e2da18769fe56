"""linkup doctor on a 1 GB log of 1,000 ranks, against grep -E for the same programs' prefixes."""

import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from support.command import LINKUP

SIZE = 10**9
HOSTS, GPUS = 125, 8
ROUNDS = 3
PREFIXES = "NCCL (WARN|INFO)|UCX +(ERROR|WARN)|NVSHMEM|libfabric:|rdma_context|Open MPI|mlx5_core|LNet|rpcrdma|nvme"
BROKEN = "gpu077"


def nccl(rank, message):
    return f"{rank:3}: gpu{rank // GPUS:03}:{4100 + rank % GPUS}:4200 [{rank % GPUS}] {message}\n"


def write_log(path):
    """As under srun --label with NCCL_DEBUG=INFO: half NCCL's lines, half the trainer's. One port fails at the end."""
    draw, ranks = random.Random(1), range(HOSTS * GPUS)
    with path.open("w") as log:
        for rank in ranks:
            log.write(nccl(rank, f"NCCL INFO NET/IB : Using [0]mlx5_0:1/IB [RO]; OOB eno1:192.0.2.{rank // GPUS}<0>"))
        while log.tell() < SIZE:
            channel, step, loss = draw.randrange(32), draw.randrange(10**6), draw.random()
            for rank in ranks:
                route = f"{rank}[{rank % GPUS}] -> {(rank + GPUS) % len(ranks)}[{rank % GPUS}]"
                log.write(nccl(rank, f"NCCL INFO Channel {channel:02}/0 : {route} [send] via NET/IB/0/GDRDMA"))
                log.write(f"{rank:3}: [2026-03-04 09:21:07,114] [INFO] step {step} | loss {loss:.6f} | lr 3.0e-04\n")
        log.write(nccl(77 * GPUS, "transport/net_ib.cc:101 NCCL WARN NET/IB : mlx5_4:1 Got async event : port error"))
        for rank in ranks:
            fields = "status=12 opcode=0 len=0 vendor err 129 (Recv)"
            log.write(nccl(rank, f"NCCL WARN NET/IB : Got completion from peer 192.0.2.77<41276> with {fields}"))


def timed(*argv, output):
    """Seconds and peak MiB."""
    started = time.perf_counter()
    with output.open("wb") as file:
        _, _, usage = os.wait4(subprocess.Popen(argv, stdout=file, env={**os.environ, "LC_ALL": "C"}).pid, 0)
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main():
    with tempfile.TemporaryDirectory() as directory:
        log, output = Path(directory, "job.log"), Path(directory, "output")
        write_log(log)
        grep, doctor = [], []
        for _ in range(ROUNDS):
            # With -c, grep reads all and writes nothing. Towards /dev/null it would stop at the first match.
            grep.append(timed("grep", "-c", "-E", PREFIXES, log, output=output)[0])
            doctor.append(timed(*LINKUP, "doctor", "--json", log, output=output))
        hosts = json.loads(output.read_text())["hosts"]
    failed = [name for name, host in hosts.items() if host["verdict"] == "failed"]
    if (len(hosts), failed) != (HOSTS, [BROKEN]):
        raise SystemExit(f"doctor saw {len(hosts)} hosts, and blamed {failed}")
    seconds, peer = statistics.median(each for each, _ in doctor), statistics.median(grep)
    figures = {
        "doctor_seconds": seconds,
        "grep_seconds": peer,
        "ratio": seconds / peer,
        "mebibytes": max(each for _, each in doctor),
    }
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
