"""Configures the addresses and the quality of service (QoS) of RoCE ports."""
