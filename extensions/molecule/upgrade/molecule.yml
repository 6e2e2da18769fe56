---
# node02 goes from Debian's 6.1 kernel to 6.12. node01 stays up as its subnet manager.
ansible:
  env:
    LAB_OPTIONS: --installed
scenario:
  test_sequence: [create, prepare, side_effect, verify refused.yml, converge, idempotence, verify, destroy]
