"""Writes the table of evidence as one POSIX sh script. transcript.py reads what it prints.

Processes cost more than anything else here, so rows that one grep or one ls can serve are collected together.
"""

import re
import shlex
import string
from collections.abc import Collection, Iterable, Sequence

from ...module_utils.base.commands import SYSTEM_PATH
from ...module_utils.base.hardware import CONNECTX_7, MELLANOX, MODELS, VIRTUAL
from ...module_utils.evidence import scopes
from ...module_utils.evidence.rows import (
    FLASH,
    FUNCTION,
    GPU_BRIDGE,
    GPU_HOST,
    HOST,
    LINKED_IB_PORT,
    MAYBE_GPU,
    MAYBE_NVSWITCH,
    Command,
    Entries,
    Links,
    Row,
    Texts,
)

# More than 4,000 paths could overflow one command line, as with hundreds of virtual functions.
# `have` walks PATH itself, since busybox's `command -v` offers its own lesser rpm, ip and dmesg.
_FUNCTIONS = r"""
part() { printf '\n%s %s\n' "$mark" "$*"; }
present() {
  part present
  for path do
    if [ -r "$path" ]; then printf 'r%s\n' "$path"; elif [ -e "$path" ]; then printf 'e%s\n' "$path"; fi
  done
}
texts() {
  lines=$1; shift
  present "$@"
  part texts
  for path do
    [ -r "$path" ] || continue
    if [ $# -lt 4000 ]; then grep -E -e "$lines" /dev/null "$@"
    else printf '%s\0' "$@" | xargs -0 grep -E -e "$lines" /dev/null; fi
    break
  done
}
tails() {
  lines=$1 bytes=$2; shift 2
  for path do
    [ -e "$path" ] || continue
    present "$path"
    part tail
    tail -c "$bytes" "$path" | tr -d '\000' | grep -E -e "$lines"
  done
}
matches() { tr -c '[:print:]' '\n' < "$2" | grep -E -o -e "$1"; }
binaries() {
  lines=$1; shift
  for path do present "$path"; part tail; matches "$lines" "$path"; done
}
acs_of() {
  [ $# -ge 256 ] || return
  at=256 left=480
  while [ $at -ge 256 ] && [ $((at + 8)) -le $# ] && [ $((left -= 1)) -ge 0 ]; do
    eval "id=\${$((at + 2))}\${$((at + 1))} next=\${$((at + 4))}\${$((at + 3))}"
    [ $id != 000d ] || { eval "echo 0x\${$((at + 8))}\${$((at + 7))}"; return; }
    at=$((0x$next >> 4 & 0xffc))
  done
  echo 0x0000
}
acs() { for path do present "$path"; part tail; acs_of $(od -An -v -tx1 "$path"); done; }
links() { part links; ls -ldn "$@"; }
entries() { part entries; ls -ldnL "$@"; }
without() { gone=$1; shift; for word do [ "$word" = "$gone" ] || printf ' %s' "$word"; done; }
have() {
  for name do
    for directory in $directories; do program=$directory/$name; [ -f "$program" ] && [ -x "$program" ] && return; done
  done
  return 1
}
IFS=:; set -- $PATH; unset IFS; directories=$*
ask() {
  part output "$1"; seconds=$2; shift 2
  set -- ${limited:+"$limited" "$seconds"} "$program" "$@"
  { errors=$("$@" 2>&1 >&3 3>&-); status=$?; } 3>&1
  part status "$status"
  printf %s "$errors"
}
stopped=' ' printed=
ask_unless_stopped() {
  queue=$1/$subject stops=$2 needs=$3; shift 3
  case $stopped in *" $queue "*) return;; esac
  [ -z "$needs" ] || printf %s "$printed" | grep -F -e "$queue " | grep -E -q -e "$needs" || return
  answer=$(ask "$@"; echo .)
  printed=$printed$(printf '\n%s' "$answer" | sed "s|^|$queue |")
  printf %s "${answer%.}"
  [ -z "$stops" ] || ! printf %s "$answer" | grep -E -q -e "$stops" || stopped="$stopped$queue "
}
"""

# What scopes.instances does, in sh. The pattern of a mask is for bit 10, "SM disabled".
_SCOPES = string.Template(r"""
kernel='*' functions= flashes= connectx7= nvswitch= linked= limited= gpus= bridges=
[ ! -r $kernel_release ] || { read -r kernel < $kernel_release; have timeout && limited=$$program; }
for here in $pci/*; do
  [ -r "$$here/vendor" ] || continue
  vendor= device=
  read -r vendor < "$$here/vendor"
  case $$vendor in $vendors) read -r device < "$$here/device";; esac
  identity=$${vendor#0x}:$${device#0x} address=$${here##*/}
  case $$vendor in $gpu_vendors) gpus="$$gpus $$address";; esac
  case $$identity in
    $known) functions="$$functions $$address";;
    *) [ ! -d "$$here/infiniband" ] || functions="$$functions $$address";;
  esac
  case $$identity in $flashable) case $$address in *.0) flashes="$$flashes $$address";; esac;; esac
  [ "$$identity" != $connectx_7 ] || connectx7="$$connectx7 $$address"
done
for address in $$connectx7; do
  class= fourth=$${address%.*}.3
  case "$$connectx7 " in *" $$fourth "*) read -r class < "$pci/$$fourth/class";; esac
  case $$(matches '$nvswitch_mark|$vpd_end' "$pci/$$address/vpd"):$$class in
    $nvswitch_globs|:$infiniband_class) nvswitch="$$nvswitch $${address%.*}";;
  esac
done
hidden=' '
for address in $$connectx7; do
  case "$$nvswitch " in *" $${address%.*} "*)
    functions=$$(without "$$address" $$functions) flashes=$$(without "$$address" $$flashes)
    for here in $pci/$$address/infiniband/*; do hidden="$$hidden$${here##*/} "; done;;
  esac
done
for address in $$functions; do
  parent= smi=
  for here in $pci/$$address/infiniband/*/ports/1/cap_mask; do
    mask= device=$${here%/ports/*}
    read -r mask < "$$here"
    case $$mask in *[4-7c-f]??) parent=yes;; 0x*) smi=$${device##*/};; esac
  done
  [ -z "$$parent" ] || hidden="$$hidden$$smi "
done
for address in $${gpus:+$$gpus $$functions}; do
  cd -P "$pci/$$address" || continue
  here=$${PWD%/*}
  while case $${here##*/} in *:*:*.[0-7]) true;; *) false;; esac; do
    case "$$bridges " in *" $${here##*/} "*) ;; *) bridges="$$bridges $${here##*/}";; esac
    here=$${here%/*}
  done
done
for here in $devices/*/ports/*; do
  [ -r "$$here/link_layer" ] || continue
  layer= state=
  read -r layer < "$$here/link_layer"; read -r state < "$$here/state"
  device=$${here%/ports/*}
  case $$hidden in *" $${device##*/} "*) continue;; esac
  [ "$$layer" != InfiniBand ] || [ "$$state" = '1: DOWN' ] || linked="$$linked $${device##*/}/$${here##*/}"
done
""")

_LOOPS = {
    HOST: "subject=; {}",
    FUNCTION: "for subject in $functions; do pci=$subject; {}; done",
    MAYBE_NVSWITCH: "for subject in $connectx7; do pci=$subject; {}; done",
    MAYBE_GPU: "for subject in $gpus; do pci=$subject; {}; done",
    GPU_HOST: 'subject=; [ -z "$gpus" ] || {{ {}; }}',
    GPU_BRIDGE: "for subject in $bridges; do pci=$subject; {}; done",
    FLASH: "for subject in $flashes; do pci=$subject; {}; done",
    LINKED_IB_PORT: "for subject in $linked; do device=${{subject%/*}} port=${{subject#*/}}; {}; done",
}


def capture_script(table: Iterable[Row], topics: Collection[str], mark: str) -> str:
    """`mark` starts each heading in the output. It is random, so that nothing on a host can pass for one."""
    batches: dict[str, list[Texts | Links | Entries]] = {}
    commands = []
    for row in (*scopes.ROWS, *table):
        if not isinstance(row, Command):
            batches.setdefault(_collector(row), []).append(row)
        elif row.topic is None or row.topic in topics:
            commands.append(_command(row))
    steps = [_scopes(), *(_batch(collector, rows) for collector, rows in batches.items()), *commands, "part end"]
    # The shell reads the script from its standard input, which no command may then consume.
    return "\n".join(
        [
            f"mark={mark} PATH=$PATH:{SYSTEM_PATH} LC_ALL=C LANGUAGE=C",
            "export PATH LC_ALL LANGUAGE",
            "unset QUOTING_STYLE TIME_STYLE GREP_OPTIONS",
            _FUNCTIONS,
            "capture() {",
            *steps,
            "}",
            "capture </dev/null 2>/dev/null; exit 0\n",
        ]
    )


def _scopes() -> str:
    flashable = [name for name, model in MODELS.items() if name.startswith(MELLANOX) and model.kind != VIRTUAL]
    return _SCOPES.substitute(
        kernel_release=scopes.KERNEL_RELEASE,
        pci=scopes.PCI,
        devices=scopes.DEVICES,
        vendors="|".join(sorted({f"0x{name[:4]}" for name in MODELS})),
        gpu_vendors="|".join(f"0x{vendor}" for vendor in scopes.GPU_VENDORS),
        connectx_7=CONNECTX_7,
        nvswitch_mark=scopes.NVSWITCH_MARK,
        nvswitch_globs="|".join(f"*{mark}*" for mark in scopes.NVSWITCH_MARK.split("|")),
        vpd_end=scopes.VPD_END,
        infiniband_class=scopes.INFINIBAND_CLASS,
        known="|".join(MODELS),
        flashable="|".join(flashable),
    )


def _collector(row: Texts | Links | Entries) -> str:
    if not isinstance(row, Texts):
        return "links" if isinstance(row, Links) else "entries"
    if row.acs:
        return "acs"
    lines = shlex.quote(row.lines or "^")
    if row.binary:
        return f"binaries {lines}"
    return f"tails {lines} {row.tail}" if row.tail else f"texts {lines}"


def _batch(collector: str, rows: Sequence[Texts | Links | Entries]) -> str:
    globs: dict[str, list[str]] = {}
    for row in rows:
        globs.setdefault(row.each, []).extend(_word(path, glob=True) for path in row.paths)
    gather = [_LOOPS[each].format('set -- "$@" ' + " ".join(dict.fromkeys(words))) for each, words in globs.items()]
    return "\n".join(["set --", *gather, f'{collector} "$@"'])


def _command(row: Command) -> str:
    words = [f'{shlex.quote(row.name)}" $subject"', str(row.timeout), *map(_word, row.arguments)]
    conditions = [shlex.quote(pattern or "") for pattern in (row.stops, row.needs)]
    ask = ["ask_unless_stopped", row.topic, *conditions] if row.topic else ["ask"]
    return f"if have {shlex.join(row.programs)}; then {_LOOPS[row.each].format(' '.join([*ask, *words]))}; fi"


def _word(template: str, *, glob: bool = False) -> str:
    """The fields of str.format become the shell's variables."""
    word = ""
    for literal, field, _, _ in string.Formatter().parse(template):
        word += re.sub(r"[^\w/.*?!\[\]-]", r"\\\g<0>", literal) if glob else shlex.quote(literal)
        if field:
            word += f"${{{field}}}" if glob else f'"${field}"'
    return word or "''"
