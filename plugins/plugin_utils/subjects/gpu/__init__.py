"""Checks rails for GPUDirect, and plans the settings of NCCL and UCX."""
