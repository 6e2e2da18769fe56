---
- name: Lock the first host against other runs
  linkup.rdma.lock:
    name: lock-first

- name: Lock the other hosts
  linkup.rdma.lock:
    name: lock

- name: Plan again, so that another run's lock stops this one
  ansible.builtin.import_tasks: plan.yml
