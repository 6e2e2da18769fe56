"""Documentation that Linkup's modules share."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
author:
  - The Linkup developers
requirements:
  - Linux with Python 3.6 or later
attributes:
  check_mode:
    description: Says what it would change, and changes nothing.
    support: full
  diff_mode:
    description: Shows what it changes, or would change.
    support: full
"""
