"""The mark of a plugin that only Linkup's own roles and playbooks may rely on."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
notes:
  - B(This is private to Linkup.) It may change or go in any release. In a play of your own, use the roles.
"""
