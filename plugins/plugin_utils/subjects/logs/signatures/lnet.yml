---
program: Lustre's LNet
source: Lustre, lnet/klnds/o2iblnd/o2iblnd.c and o2iblnd_cb.c.
log: kernel
recognised_by: 'LNet(Error)?: |ko2iblnd'
signatures:
  - pattern: 'Timed out (RDMA with|tx for) (?P<peer>[\d.]+)@o2ib'
    means: no-answer
    until: 'Connection restored to'
    examples: ['LNetError: 7:0:(o2iblnd_cb.c:3450:kiblnd_check_conns()) Timed out RDMA with 192.0.2.2@o2ib (8): c: 8']
  - pattern: '(?P<peer>[\d.]+)@o2ib\d*: (ADDR ERROR|ROUTE ERROR|UNREACHABLE)'
    means: no-cm-route
    until: 'Connection restored to'
    examples: ['LNet: 7:0:(o2iblnd_cb.c:3100:kiblnd_cm_callback()) 192.0.2.2@o2ib: ADDR ERROR -110']
  - pattern: '(?P<peer>[\d.]+)@o2ib\d* rejected: '
    means: refused
    until: 'Connection restored to'
    examples: ['LNetError: 7:0:(o2iblnd_cb.c:2800:kiblnd_rejected()) 192.0.2.2@o2ib rejected: no listener at 987']
  - pattern: "Can't (query|find) IPoIB interface (?P<netdev>[\\w.]+)"
    means: ipoib-down
    until: 'Added LNI \S+@o2ib'
    examples: ["LNetError: 7:0:(o2iblnd.c:2620:kiblnd_create_dev()) Can't query IPoIB interface ib0: it's down"]
