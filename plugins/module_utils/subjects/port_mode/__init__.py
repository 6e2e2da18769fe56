"""Sets ports to InfiniBand or Ethernet: mlx5 through mstconfig, mlx4 through its driver."""
