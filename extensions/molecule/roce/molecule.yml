---
# Two Soft-RoCE rails in each guest: first in one subnet, then routed, then after a reboot.
ansible:
  env:
    LAB_OPTIONS: --rails
scenario:
  test_sequence:
    - create
    - converge
    - verify
    - idempotence
    - side_effect
    - converge
    - verify
    - side_effect reboot.yml
    - verify
    - destroy
