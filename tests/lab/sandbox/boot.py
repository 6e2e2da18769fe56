"""The first process of a sandbox, run by `unshare` as a script: builds its file system, then becomes its init."""

import ctypes
import os
import signal
import sys

READ_ONLY, REMOUNT, BIND, DETACH = 1, 32, 4096, 2
libc = ctypes.CDLL(None, use_errno=True)


def call(function, *arguments):
    if function(*(each.encode() if isinstance(each, str) else each for each in arguments)):
        raise OSError(ctypes.get_errno(), f"{os.strerror(ctypes.get_errno())}: {function.__name__}{arguments}")


def mount(kind, target, options=""):
    os.makedirs(target, exist_ok=True)
    call(libc.mount, kind, target, kind, 0, options)


def bind(source, target, read_only=False):
    if os.path.isdir(source):
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        open(target, "w").close()
    call(libc.mount, source, target, None, BIND, None)
    if read_only:
        call(libc.mount, None, target, None, BIND | REMOUNT | READ_ONLY, None)


def main(name, home, rack, fuse, checkout, venv):
    if os.getpid() != 1:
        sys.exit("This is the first process of a sandbox, and must run nowhere else.")
    layers = f"lowerdir={rack}/base:/,upperdir={home}/upper,workdir={home}/work,index=off"
    mount("overlay", f"{home}/root", layers)
    os.chdir(f"{home}/root")
    mount("proc", "proc")
    if os.path.isdir("proc/bus"):
        mount("tmpfs", "proc/bus")  # the firmware tools would find this machine's PCI devices there
    bind("proc/sys", "proc/sys", read_only=True)
    bind(f"{home}/run/boot_id", "proc/sys/kernel/random/boot_id", read_only=True)
    bind(f"{home}/run/osrelease", "proc/sys/kernel/osrelease", read_only=True)
    bind(f"{home}/sys", "sys", read_only=True)
    bind(f"{home}/dev", "dev")
    for device in ("null", "zero", "full", "random", "urandom", "tty"):
        bind(f"/dev/{device}", f"dev/{device}")
    mount("tmpfs", "dev/shm")
    mount("devpts", "dev/pts", "newinstance,ptmxmode=0666")
    mount("tmpfs", "run", "mode=755")
    bind(f"{home}/run", "run/lab")
    bind(f"{rack}/gateways", "run/lab/gateways")
    bind(f"{rack}/wire", "run/lab-verbs/wire")
    bind("/usr", "run/lab/usr", read_only=True)
    mount(
        "fuse", "run/lab/attributes", f"fd={fuse},rootmode=40000,user_id=0,group_id=0,allow_other,default_permissions"
    )
    os.close(int(fuse))
    bind("/tmp", "tmp")
    for folder, alias in ((checkout, "run/checkout"), (venv, "run/venv")):
        bind(folder, f".{folder}", read_only=True)
        bind(folder, alias, read_only=True)  # for an ordinary user, to whom a home above the folder may be closed
    os.makedirs("run/sshd")
    os.makedirs("run/systemd/system")
    call(libc.sethostname, name, len(name))
    call(libc.pivot_root, ".", ".")
    call(libc.umount2, ".", DETACH)
    os.chdir("/")
    # With SIGCHLD ignored the kernel reaps orphans, so init can be a mere `cat`. When the rack's end of its input
    # closes, for whatever reason, it exits and takes every process and mount of the sandbox with it.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    print("up", flush=True)
    os.execve("/usr/lib/systemd/systemd", ["/sbin/init"], {})


if __name__ == "__main__":
    main(*sys.argv[1:])
