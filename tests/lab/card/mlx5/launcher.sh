#!/bin/sh
# Each firmware tool of a sandbox, under its mstflint or its MFT name. Starts the real one, unless the card is mlx4.
[ -S /run/lab/firmware ] || { echo "The lab's firmware tools run only inside a sandbox." >&2; exit 1; }
library=/usr/lib/linkup-lab name=${0##*/} previous=
stand_in=$library/mlx4/$name
for word; do
    case $previous in -d | --dev | --device)
        pci=${word#pciconf-}
        [ -e "/run/lab/pci/0000:${pci#0000:}.mlx4" ] && [ -e "$stand_in" ] && exec "$stand_in" "$@"
    esac
    previous=$word
done
case $name in
    *flint) name=mstflint ;;
    *config) name=mstconfig ;;
    *reg) name=mstreg ;;
    *fwreset) name=mstfwreset; set -- --pci_link_downtime 0 "$@" ;; # a real link needs 1.25 s
esac
LD_PRELOAD=$library/vsec.so exec "/run/lab/usr/bin/$name" "$@"
