"""Shared by the tests of firmware, port modes and activation."""

import subprocess
import threading

from lab.card.models import MODELS
from lab.images import write_image
from lab.rack import wait_until

CX3, CX5, CX6 = (MODELS[name] for name in ("ConnectX-3", "ConnectX-5", "ConnectX-6"))
JOURNALS = "/var/lib/linkup/firmware"


def new_images(folder, *models):
    for model in models:
        write_image(folder, model.new, model.psid)
    return str(folder)


def codes(result):
    """Of a module's result, or of a host in a report."""
    return [finding["code"] for finding in result["findings"]]


def start_module(rack, host, name, arguments):
    """Starts a module in a session of its own, as sshd does, and notes its process id in /run/module.pid."""
    script = 'echo $$ > /run/module.pid; exec "$@"'
    # Under nohup or in a shell's background, the module would inherit signals that are ignored.
    command = ["env", "--default-signal", "setsid", "--wait", "sh", "-c", script, "sh", *rack.module_command(name)]
    process = host.start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    process.stdin.write(rack.module_input(arguments))
    process.stdin.close()
    return process


def kill_module_at(rack, host, step, name, arguments, signal="KILL"):
    """Signals the module's whole process group while the tool is at `step`. The tool hangs there until released."""
    card = host.cards[0]
    hangs = card.count("hang")
    card.set(faults={step: "hang"})
    process = start_module(rack, host, name, arguments)
    wait_until(lambda: card.count("hang") > hangs)
    host.run(f"kill -{signal} -$(cat /run/module.pid) && rm /run/module.pid")
    # The connection is gone. After Ctrl-C the module itself may stay until its burn has ended.
    process.stdout.close()
    threading.Thread(target=process.wait, daemon=True).start()


def flint_query(version, running, psid, guid=0x0002C90300000010):
    rows = {"Image type": "FS4", "FW Version": version, "Base GUID": f"{guid:016x}  8", "PSID": psid}
    rows |= {"FW Version(Running)": running} if running != version else {}
    return "".join(f"{label}:  {value}\n" for label, value in rows.items())
