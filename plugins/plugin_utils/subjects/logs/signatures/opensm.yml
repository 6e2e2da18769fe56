---
program: opensm
source: linux-rdma/opensm, opensm/main.c. The rules about its log file, which a live host has too, are in opensm.py.
recognised_by: 'OpenSM \d|ERR [0-9A-F]{4}: '
errors: 'ERR 3113: '
signatures:
  - pattern: 'No local ports detected!'
    means: no-sm-port
    examples: ['No local ports detected!']
