"""Documentation of the options with which a module interrupts a card."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  drain:
    description:
      - A shell command that takes the host out of service, and ends once it is idle. It runs on the host before a
        card goes down, has no timeout, and must be safe to run twice.
    type: str
  resume:
    description:
      - A shell command that brings the host back into service. It runs only on a host that O(drain) took out, in
        this run or an earlier one, and only if no link was lost.
    type: str
  last_manager:
    description:
      - V(refuse) or V(allow) taking down the port of the fabric's only live subnet manager.
    type: str
    default: refuse
  vfs_in_use:
    description:
      - V(refuse) or V(allow) taking virtual functions from the guests, containers and processes that use them.
    type: str
    default: refuse
  wait:
    description: The most seconds to wait for the links to come back.
    type: int
    default: 120
"""
