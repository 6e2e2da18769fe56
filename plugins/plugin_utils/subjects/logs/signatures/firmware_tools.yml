---
program: mstflint
source: Mellanox/mstflint, flint/err_msgs.h and mflash/mflash.c. MFT's tools print the same.
recognised_by: '\b(mstflint|mstconfig|mlxconfig|mlxfwmanager|flint)\b|FW Version'
errors: '-E- '
signatures:
  - pattern: '-E- PSID mismatch(\.[\w ]{1,30}\(\w+\) differs from[\w ]{1,40}\(\w+\))?'
    means: psid-mismatch
    examples: ['-E- PSID mismatch.']
  - pattern: 'already updated on flash, pending reset'
    means: pending-reset
    examples: ['The firmware image was already updated on flash, pending reset.']
  - pattern: '-E- (Cannot open Device: .{0,60}?)?(Unsupported device|Device is not supported|MFE_UNSUPPORTED_DEVICE)'
    means: tool-too-new-or-old
    examples: ['-E- Unsupported device']
  - pattern: '-E- Cannot open Device: .{0,80}?MFE_CR_ERROR'
    means: tool-too-new-or-old
    needs: [old-card]
    examples: ['-E- Cannot open Device: 04:00.0. Operation not supported. MFE_CR_ERROR']
  - pattern: '-E- Cannot open Device: .{0,80}?MFE_CR_ERROR'
    means: tool-cannot-open
    unless: [old-card]
    examples: ['-E- Cannot open Device: 04:00.1. Operation not supported. MFE_CR_ERROR']
  - pattern: '-E- .{0,80}?(Can not obtain Flash semaphore|MFE_SEM_LOCKED)'
    means: flash-locked
    examples: ['-E- Cannot open Device: 41:00.0. MFE_SEM_LOCKED']
  - pattern: '-E- Aborted by user'
    clue: no-fault
    examples: ['-E- Aborted by user.']
