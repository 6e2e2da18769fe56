---
program: the mlx4 and mlx5 drivers
source: Linux 6.1 and 6.12, drivers/net/ethernet/mellanox (health.c, events.c, cmd.c, sriov.c and mlx4/catas.c).
log: kernel
recognised_by: 'mlx[45]_(core|ib|en)'
signatures:
  - pattern: 'synd 0x10: High temperature|High temperature on sensors'
    means: card-overheated
    until: 'health recovery succeeded'
    examples: ['mlx5_core 0000:41:00.0: temp_warn:170:(pid 0): High temperature on sensors with bit set 0 1']
  - pattern: 'synd 0x[0-9a-f]: \w+|Health issue observed, (firmware|irisc|unrecoverable|ICM|HW|async|Invalid|FFSER)'
    means: card-unhealthy
    until: 'health recovery succeeded'
    examples: ['mlx5_core 0000:41:00.0: print_health_info:446:(pid 0): synd 0x8: unrecoverable hardware error']
  - pattern: 'PCI reads still not working|PCI slot is unavailable|synd 0xff'
    means: card-off-bus
    until: 'health recovery succeeded'
    examples: ['mlx5_core 0000:41:00.0: health recovery flow aborted, PCI reads still not working']
  - pattern: >-
      health compromised|Fatal error \d+ detected|timeout\. Will cause a leak of a command resource|Internal error
      detected
    means: card-unhealthy
    until: 'health recovery succeeded|device was reset successfully'
    examples:
      - "mlx5_core 0000:41:00.0: poll_health:471:(pid 0): device's health compromised - reached miss count"
      - 'mlx4_core 0000:41:00.0: Internal error detected:'
  - pattern: 'Failed to enable SR-IOV|pci_enable_sriov failed : -(22|38|19)\b'
    means: sriov-off
    examples: ['mlx4_core 0000:41:00.0: Failed to enable SR-IOV, continuing without SR-IOV (err = -38)']
