"""The entry point of the firmware tools' stand-ins, and what they share.

They serve only where the real tools cannot (see mlx5/): on mlx4 cards, and in the guests.
"""

import os
import sys

from .state import cards_in

NAMES = {
    "mstflint": "flint",
    "flint": "flint",
    "mstconfig": "config",
    "mlxconfig": "config",
    "mstfwreset": "reset",
    "mlxfwreset": "reset",
}


class Refusal(Exception):
    """Ends the tool with a message, which like all their errors goes to standard output."""

    def __init__(self, message, status=None):
        super().__init__(message)
        self.status = status


class Call:
    """One run of a tool: its options (the first spelling of each), its other words and its card."""

    def __init__(self, folder, real_mstflint, argv, valued, flags):
        self.folder, self.real_mstflint = folder, real_mstflint
        self.options, self.words = {}, []
        spellings = {name: names.split()[0] for names in valued + flags for name in names.split()}
        takes_value = {names.split()[0] for names in valued}
        arguments = iter(argv)
        for argument in arguments:
            option = spellings.get(argument.lstrip("-")) if argument.startswith("-") else None
            if option:
                self.options[option] = next(arguments, "") if option in takes_value else True
            elif argument.startswith("-"):
                raise Refusal(f"-E- invalid argument: {argument}")
            else:
                self.words.append(argument)
        self.device = self.options.get("d", "")
        address = self.device.removeprefix("pciconf-")
        owners = (card for card in cards_in(folder) for port in card.ports if port.pci in (address, f"0000:{address}"))
        self.card = next(owners, None)
        if self.card:
            self.card.record_access(os.path.basename(sys.argv[0]))

    def ask(self, prompt):
        print(prompt, end="", flush=True)
        if "y" in self.options or "no" in self.options:
            print("y" if "y" in self.options else "n")
            return "y" in self.options
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    def step(self, name, failure):
        """Let a fault that a test planted at this step strike."""
        sys.stdout.flush()
        if fault := self.card.fault_at(name):
            if fault == "die":
                os.kill(os.getpid(), 9)
            raise Refusal(failure)

    def tell_kernel(self, event):
        """The seam to a guest: run `FOLDER/hook reset PCI`, if there is one, and wait for it."""
        hook = f"{self.folder}/hook"
        sys.stdout.flush()
        if os.path.exists(hook):
            os.waitpid(os.posix_spawn(hook, [hook, event, self.card.pci], os.environ), 0)


def main(folder, real_mstflint):
    """Be the tool that the program is named after, for the cards in `folder`."""
    name, argv = os.path.basename(sys.argv[0]), sys.argv[1:]
    if NAMES[name] == "flint" and not {"-d", "--device", "-device"} & set(argv):
        os.execv(real_mstflint, [name, *argv])
    if {"-v", "--version"} & set(argv):
        print(f"{name}{' 1.0.0' * (NAMES[name] == 'reset')}, mstflint 4.21.0, Git SHA Hash: N/A")
        sys.exit(0)
    tool = __import__(NAMES[name], globals(), level=1)
    try:
        tool.run(Call(folder, real_mstflint, argv, tool.VALUED, tool.FLAGS))
    except Refusal as refusal:
        print(refusal)
        sys.exit(refusal.status or tool.ERROR_STATUS)
