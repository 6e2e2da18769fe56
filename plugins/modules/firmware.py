# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: firmware
short_description: Burn each Mellanox card with the image of its PSID
description:
  - Gives each card the newest image of its PSID, or the version pinned for it, with mstflint or NVIDIA's MFT.
    The cards of a host are burned side by side, and each flash is read back.
  - Verifies every image first, and burns nothing if one is damaged or if two differ for one PSID and version.
  - Before a burn it notes the card's GUIDs, MACs, PSID and version in C(/var/lib/linkup/firmware), with a backup of
    the flash where the card allows one.
  - A burn has no timeout and outlives a lost connection. The next run waits for it.
  - The new firmware runs only after M(linkup.rdma.activate) or a reboot. Until then it is pending, and is not
    burned again.
extends_documentation_fragment:
  - linkup.rdma.common
options:
  images:
    description:
      - Paths on the host, each a C(.bin), the vendor's C(.zip), or a directory of them.
      - An image may have 128 MiB. An archive may hold 256 images and 1024 MiB.
    type: list
    elements: path
    required: true
  versions:
    description: The version to burn for a PSID, in place of the newest.
    type: dict
    default: {}
  downgrade:
    description: V(refuse) or V(allow) an image that is older than the card's firmware.
    type: str
    default: refuse
  non_failsafe:
    description: V(refuse) or V(allow) a burn that leaves the card unable to boot if the power fails during it.
    type: str
    default: refuse
  without_backup:
    description: V(refuse) or V(allow) a burn after the backup of the flash has failed. Secure firmware allows no
      backup, and is burned without.
    type: str
    default: refuse
  psid_change:
    description: Maps a card's PSID to the PSID whose image it is to get. No other card is ever cross-flashed.
    type: dict
    default: {}
  cards:
    description: The PCI addresses of the cards to work on. Without it, all cards.
    type: list
    elements: str
notes:
  - A card with no image of its PSID, or with newer firmware than an image that is not pinned, gets a warning.
  - Virtual functions, bridges and switches are never touched.
seealso:
  - module: linkup.rdma.activate
"""

EXAMPLES = r"""
- name: Burn the newest image that the host holds for each card
  linkup.rdma.firmware:
    images: /srv/firmware
  become: true

- name: Go back to a version that is known to work
  linkup.rdma.firmware:
    images: /srv/firmware
    versions:
      MT_0000000223: "20.31.1014"
    downgrade: allow
  become: true
"""

RETURN = r"""
cards:
  description: Each card as the module left it.
  returned: when the images are sound
  type: list
  elements: dict
  contains:
    pci:
      description: The card's PCI address.
      type: str
    psid:
      description: The PSID on its flash.
      type: str
    version:
      description: The version on its flash.
      type: str
    running:
      description: The version that runs.
      type: str
    pending:
      description: Whether the two differ.
      type: bool
changes:
  description: What was changed, or in check mode would be.
  returned: always
  type: list
  elements: str
  sample: ["burn 0000:41:00.0 (MT_0000000223): 20.31.1014 -> 20.39.1002"]
findings:
  description: What went wrong, each with C(code), C(severity), C(subject), C(seen), C(wanted) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils.base.module import Options, run_module
from ..module_utils.base.outcome import Outcome
from ..module_utils.maintenance.policies import parse_permission, parse_psid_change, parse_versions, read_option
from ..module_utils.subjects.firmware.apply import converge
from ..module_utils.subjects.firmware.compare import Policy

ARGUMENT_SPEC: Options = {
    "images": {"type": "list", "elements": "path", "required": True},
    "versions": {"type": "dict", "default": {}},
    "downgrade": {"type": "str", "default": "refuse"},
    "non_failsafe": {"type": "str", "default": "refuse"},
    "without_backup": {"type": "str", "default": "refuse"},
    "psid_change": {"type": "dict", "default": {}},
    "cards": {"type": "list", "elements": "str"},
}


def burn(options: Options, outcome: Outcome) -> None:
    policy = Policy(
        versions=read_option(options, "versions", parse_versions),
        psid_change=read_option(options, "psid_change", parse_psid_change),
        downgrade=read_option(options, "downgrade", parse_permission) == "allow",
        non_failsafe=read_option(options, "non_failsafe", parse_permission) == "allow",
        without_backup=read_option(options, "without_backup", parse_permission) == "allow",
    )
    converge(options["images"], policy, options["cards"], outcome)


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, burn)
