---
# For AWX. In a clone: ansible-galaxy collection build --force && ansible-builder build --tag linkup
version: 3
images:
  base_image:
    name: rockylinux:9
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    # For hosts whose Python is older than 3.9, as on EL 7 and 8 and SLES 15: ansible-core~=2.16.0
    package_pip: ansible-core
  ansible_runner:
    package_pip: ansible-runner
  system:
    - openssh-clients
    - mstflint
  galaxy:
    collections:
      - name: linkup/linkup-rdma-0.1.0.tar.gz
        type: file
additional_build_files:
  - src: linkup-rdma-0.1.0.tar.gz
    dest: linkup
