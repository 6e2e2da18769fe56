---
namespace: linkup
name: rdma
version: 0.1.0
readme: README.md
authors:
  - The Linkup developers
description: Take InfiniBand and RoCE hosts from a bare OS to ports that are ACTIVE and proven to carry RDMA
license:
  - GPL-3.0-or-later
repository: https://linkup.example/rdma
tags:
  - infiniband
  - infrastructure
  - linux
  - networking
  - rdma
build_ignore:
  - .*
  - "*.tar.gz"
  - Makefile
  - ansible.cfg
  - collections
  - context
  - dist
  - execution-environment.yml
  - extensions
  - pyproject.toml
  - tests
