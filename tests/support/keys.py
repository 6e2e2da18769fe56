"""One key, the shapes in which people write it, and a search for it."""

KEY = "0x5ec4e7c0ffee"
RIGHT = ("m_key", "sm_key", "sa_key", "cc_key", "key_mgr_seed")
WRONG = (
    *(
        f"rdma_sm_options: {options}"
        for options in (
            f"{{m_key: {KEY}z}}",
            f"{{m_key: {KEY[2:]}}}",
            f"{{m_key: '{KEY}00000000'}}",
            f"{{m_key: '{KEY} # old'}}",
            f"{{m_key: [{KEY}, {KEY}]}}",
            f"{{m_key: {{value: {KEY}}}}}",
            f"{{m_key: {int(KEY, 16)}.0}}",
            f"{{key_mgr_seed: '{KEY}!'}}",
            f"{{m_kye: {KEY}}}",
            f"{{m_key={KEY}}}",
            f"{{m_key {KEY}: true}}",
            f"{{m_key_{KEY}: true}}",
            f"{{{KEY}: m_key}}",
            f"{{qos: {{m_key: {KEY}}}}}",
            f"{{routing_engine: ftree m_key {KEY}}}",
            f"[{{m_key: {KEY}}}]",
            f"m_key {KEY}",
            KEY,
        )
    ),
    f"rdma_sm_option: {{m_key: {KEY}}}",
    f"rdma_sm_priority: {{sm_key: {KEY}}}",
    f"rdma_sm_adopt: 'true m_key: {KEY}'",
    f"rdma_sm_ports: ['m_key {KEY}']",
)
IN_A_FILE = (
    *(f"{name} {KEY}" for name in (*RIGHT, "M_KEY", "m_kye", "# m_key", "#m_key", "# the old one was", "qos TRUE #")),
    f"m_key={KEY} # new",
    f"\tm_key\t{KEY}\r",
)


def traces(content):
    """The spellings of the key that the text or bytes hold."""
    data = (content.encode() if isinstance(content, str) else content).lower()
    return [spelling for spelling in (KEY[2:], str(int(KEY, 16))) if spelling.encode() in data]
