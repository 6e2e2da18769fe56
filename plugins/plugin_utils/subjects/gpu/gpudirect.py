"""Checks that GPU memory can be registered, and that the way between each GPU and its rail is free."""

import re
from collections.abc import Iterator, Sequence

from ....module_utils.base.finding import ERROR, INFO, WARNING, WHOLE_HOST, Finding
from ....module_utils.devices.pcie import PcieLink
from ....module_utils.devices.ports import Port
from ....module_utils.devices.survey import Survey
from ....module_utils.evidence.scopes import NVIDIA
from ....module_utils.subjects.gpu import acs
from ....module_utils.subjects.gpu.facts import GPU_FACTS, NCCL_FILE, Facts, Software
from ....module_utils.subjects.gpu.files import NCCL, effective
from ....module_utils.subjects.gpu.topology import PIX, PXB, Route, nearest, routes_of, switches_above, working_routes
from ...core.text import name_some

_DIRECT = "traffic goes straight between the GPU and the card"
_FIRST_KERNEL_WITH_DMA_BUF = (5, 12)


def check_rails(survey: Survey, rails: Sequence[Port]) -> Iterator[Finding]:
    facts = GPU_FACTS.of(survey)
    if facts.gpus == []:
        fix = "look for the GPUs with lspci; on a host without any, set gpu: false"
        yield Finding("gpu-not-found", WHOLE_HOST, "there are rails, but no GPU on the PCI bus", "a GPU", fix, WARNING)
    gpus = [gpu for gpu in facts.gpus or () if gpu not in facts.passed_through]
    if not gpus:
        return
    yield from _no_registration(survey, facts, gpus)
    if facts.data_direct:
        seen = "the cards reach the GPUs by Data Direct, so Linkup does not check ACS, the IOMMU or distances"
        yield Finding("gpudirect-not-checked", WHOLE_HOST, seen, _DIRECT, "run rdma_topo check", INFO)
    elif facts.is_guest:
        yield from _guest(facts, gpus, rails)
    else:
        routes = working_routes(facts, rails)
        for port in rails:
            own = [route for route in routes if route.port.name == port.name]
            yield from _redirected(facts, own, "set rdma_gpu_acs: clear, and run linkup.rdma.provision", ERROR)
            yield from _narrow(facts, port, own)
        yield from _translated(facts, routes)
        yield from _far(facts, gpus, rails)


def check_possible_rails(survey: Survey, ports: Sequence[Port]) -> Iterator[Finding]:
    """Where nobody has named the rails, any card on a GPU's switch may be one."""
    facts = GPU_FACTS.of(survey)
    fix = "give the port gpu: true and set rdma_gpu_acs: clear; if it carries no GPU traffic, give it gpu: false"
    for port in ports:
        routes = [route for route in working_routes(facts, [port]) if route.path in (PIX, PXB)]
        if not acs.why_needed(facts, routes):
            yield from _redirected(facts, routes, fix, WARNING)


def _redirected(facts: Facts, routes: Sequence[Route], fix: str, severity: str) -> Iterator[Finding]:
    blocked = [route for route in routes if acs.redirecting(facts, [route])]
    if not blocked:
        return
    bridges, gpus = acs.redirecting(facts, blocked), [route.gpu for route in blocked]
    seen = f"ACS on {name_some(bridges)} redirects the traffic with GPU {name_some(gpus)} to the processor"
    if reason := acs.why_needed(facts, routes):
        fix, severity = f"turn on ATS for the card, or accept the lower speed: {reason}", WARNING
    elif not any(route.path in (PIX, PXB) for route in blocked):
        # With no switch in common, as on Grace, the traffic goes through the processor in any case.
        severity = WARNING
    yield Finding("gpudirect-blocked", blocked[0].port.name, seen, _DIRECT, fix, severity)


def _narrow(facts: Facts, port: Port, routes: Sequence[Route]) -> Iterator[Finding]:
    links = {pci: link for route in routes for pci, link in _links_on(facts, route)}
    rate = (port.has_link and port.rate_gbps) or 0
    if narrow := [pci for pci, link in links.items() if 0 < link.gbps < rate]:
        pci = min(narrow, key=lambda each: links[each].gbps)
        link = links[pci]
        seen = f"the PCIe link above {pci} carries {link.gbps:.0f} Gb/s ({link.speed_gts:g} GT/s x{link.width})"
        fix = "reseat the device, its riser or its cable" if link.is_below_maximum else "use a wider or faster slot"
        yield Finding(
            "gpu-link-narrow", port.name, seen, f"the port's {rate:g} Gb/s all the way to the GPU", fix, WARNING
        )


def _links_on(facts: Facts, route: Route) -> Iterator[tuple[str, PcieLink]]:
    """Each link by its lower end. The links between the parts of one switch are not real."""
    for end, side in ((route.port.pci or "", route.card_side), (route.gpu, route.gpu_side)):
        function = facts.functions[end]
        for pci in (*(switch for switch in switches_above(facts, function) if switch in side), end):
            lower = facts.functions.get(pci)
            if lower is None:
                continue
            link = lower.link
            if end == route.gpu:
                # An idle GPU slows its link down to save power, so what counts is the speed that both ends allow.
                upper = facts.functions.get(lower.bridges[-1]) if lower.bridges else None
                limits = (link.max_speed_gts, upper and upper.link.max_speed_gts)
                fastest = min(filter(None, limits), default=None)
                link = link._replace(speed_gts=fastest, max_speed_gts=fastest)
            yield pci, link


def _translated(facts: Facts, routes: Sequence[Route]) -> Iterator[Finding]:
    """Arm servers are built to run with translation."""
    ends = {pci for route in routes for pci in (route.gpu, route.port.pci or "")}
    if facts.is_x86 and (translated := sorted(pci for pci in ends if facts.functions[pci].translated)):
        seen = f"the IOMMU translates the addresses of {name_some(translated)}"
        fix = "add iommu=pt to the kernel's command line, and reboot"
        yield Finding("gpudirect-translated", WHOLE_HOST, seen, _DIRECT, fix, WARNING)


def _far(facts: Facts, gpus: Sequence[str], rails: Sequence[Port]) -> Iterator[Finding]:
    for gpu, best in _without_near_rail(facts, gpus, rails).items():
        seen = f"its nearest rail is {best.path}, so NCCL does not use GPUDirect for it"
        fix = "put a card on the GPU's PCIe switch and give it gpu: true; with no switch, try NCCL_NET_GDR_LEVEL=PHB"
        yield Finding("gpu-without-rail", gpu, seen, "a rail at PIX or PXB", fix, WARNING)


def _without_near_rail(facts: Facts, gpus: Sequence[str], rails: Sequence[Port]) -> dict[str, Route]:
    routes = [route for port in rails for route in routes_of(facts, port)]
    by_gpu = {gpu: [route for route in routes if route.gpu == gpu] for gpu in gpus}
    return {gpu: nearest(own)[0] for gpu, own in by_gpu.items() if own and not any(each.is_near for each in own)}


def _guest(facts: Facts, gpus: Sequence[str], rails: Sequence[Port]) -> Iterator[Finding]:
    if _without_near_rail(facts, gpus, rails) and "NCCL_TOPO_FILE" not in effective(NCCL, facts.files.get(NCCL_FILE)):
        seen = "this virtual machine does not show which rail is near which GPU, so NCCL does not use GPUDirect"
        fix = f"set NCCL_TOPO_FILE in {NCCL_FILE} to the provider's description of the machine"
        yield Finding("gpu-without-rail", WHOLE_HOST, seen, "a rail at PIX or PXB for each GPU", fix, WARNING)


def _no_registration(survey: Survey, facts: Facts, gpus: Sequence[str]) -> Iterator[Finding]:
    software = facts.software
    identities = [facts.functions[gpu].pci_id or "" for gpu in gpus if gpu in facts.functions]
    if software is None or software.peer_memory or not identities:
        return
    wanted = "dma-buf or a peer memory module, so that the cards can register GPU memory"
    is_nvidia = any(identity.startswith(NVIDIA) for identity in identities)
    if not (software.nvidia if is_nvidia else software.amd):
        # Linkup does not install it, and it is built after the vendor's RDMA stack.
        seen, fix = "the GPUs' driver is not loaded", "install it" + " with the open kernel modules" * is_nvidia
        yield Finding("gpudirect-unavailable", WHOLE_HOST, seen, wanted, fix, WARNING)
    elif lack := (_nvidia_lacks if is_nvidia else _amd_lacks)(survey, software):
        seen = f"no peer memory module is loaded, and {lack[0]}"
        fix = lack[1] + ", or modprobe nvidia_peermem" * (is_nvidia and survey.system.vendor_stack)
        yield Finding("gpudirect-unavailable", WHOLE_HOST, seen, wanted, fix)


def _nvidia_lacks(survey: Survey, software: Software) -> tuple[str, str] | None:
    """Why dma-buf cannot work, and the fix. Red Hat and SUSE add it to older kernels, so their versions say nothing."""
    if software.nvidia != "open":
        return "NVIDIA's proprietary kernel modules have no dma-buf", "install NVIDIA's open kernel modules"
    version = tuple(map(int, re.findall("[0-9]{1,9}", survey.system.kernel or "")[:2]))
    if survey.system.family == "debian" and () < version < _FIRST_KERNEL_WITH_DMA_BUF:
        return f"kernel {survey.system.kernel} is too old for dma-buf", "boot Linux 5.12 or later"
    return _kernel_lacks(survey, software, "INFINIBAND_ON_DEMAND_PAGING")


def _amd_lacks(survey: Survey, software: Software) -> tuple[str, str] | None:
    """amdgpu offers peer memory by itself where ib_core takes it, as NVIDIA's and Ubuntu's do."""
    if survey.system.distribution == "ubuntu":
        return None
    return _kernel_lacks(survey, software, "INFINIBAND_ON_DEMAND_PAGING", "PCI_P2PDMA", "DMABUF_MOVE_NOTIFY")


def _kernel_lacks(survey: Survey, software: Software, *options: str) -> tuple[str, str] | None:
    if software.kernel_options is None or survey.system.vendor_stack:
        return None
    missing = ", ".join(f"CONFIG_{name}" for name in options if name not in software.kernel_options)
    return (f"dma-buf needs {missing}, which the kernel lacks", "boot a kernel that has it") if missing else None
