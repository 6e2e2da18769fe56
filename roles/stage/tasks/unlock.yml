---
- name: Release the lock
  linkup.rdma.lock:
    name: unlock
