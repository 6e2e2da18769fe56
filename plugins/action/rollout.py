"""TRANSITION: goes, with modules/rollout.py, once the roles name linkup.rdma.stage."""

from .stage import ActionModule  # noqa: F401
