"""The boards that can be emulated."""

from collections import namedtuple

# `planes` gives an InfiniBand port an SMI device. With `representors` the card is in switchdev mode.
Model = namedtuple(
    "Model",
    "chip device_id driver image_type psid old new protocols ports ib_rate eth_rate pcie part "
    "planes representors manages_nvswitches",
    defaults=(0, 0, False),
)

_VPI, _ETH = ("ib", "eth"), ("eth",)
_FDR, _EDR = "56 Gb/sec (4X FDR)", "100 Gb/sec (4X EDR)"
_HDR, _NDR = "200 Gb/sec (4X HDR)", "400 Gb/sec (4X NDR)"
_XDR = "800 Gb/sec (4X XDR)"
_40G, _10G = "40 Gb/sec (4X QDR)", "10 Gb/sec (1X QDR)"

# `old` is the firmware that a card starts with; `new` is a later release, for tests that want one.
# fmt: off
MODELS = {
    "ConnectX-3": Model("ConnectX3", 0x1003, "mlx4", "FS2", "MT_1090120019", "2.40.5030", "2.42.5000",
                        _VPI, 2, _FDR, _40G, ("8.0", 8), "MCX354A-FCB_A2-A5"),
    "ConnectX-3 EN": Model("ConnectX3", 0x1003, "mlx4", "FS2", "MT_1080120023", "2.40.5030", "2.42.5000",
                           _ETH, 2, None, _10G, ("8.0", 8), "MCX312A-XCB_A2-A6"),
    "ConnectX-4": Model("ConnectX4", 0x1013, "mlx5", "FS3", "MT_2180110032", "12.27.1016", "12.28.2006",
                        _VPI, 1, _EDR, _EDR, ("8.0", 16), "MCX455A-ECA_Ax"),
    "ConnectX-5": Model("ConnectX5", 0x1017, "mlx5", "FS4", "MT_0000000010", "16.31.1014", "16.35.3006",
                        _VPI, 1, _EDR, _EDR, ("8.0", 16), "MCX555A-ECA_Ax_Bx"),
    "ConnectX-6": Model("ConnectX6", 0x101B, "mlx5", "FS4", "MT_0000000223", "20.31.1014", "20.39.1002",
                        _VPI, 1, _HDR, _HDR, ("16.0", 16), "MCX653105A-HDA_Ax"),
    "ConnectX-6 Dx": Model("ConnectX6DX", 0x101D, "mlx5", "FS4", "MT_0000000359", "22.31.1014", "22.39.1002",
                           _ETH, 2, None, _EDR, ("16.0", 16), "MCX623106AN-CDA_Ax"),
    "ConnectX-7": Model("ConnectX7", 0x1021, "mlx5", "FS4", "MT_0000000838", "28.37.1014", "28.39.1002",
                        _VPI, 1, _NDR, _NDR, ("32.0", 16), "MCX75310AAS-NEA_Ax"),
    "ConnectX-8": Model("ConnectX8", 0x1023, "mlx5", "FS4", "MT_0000001167", "40.44.1036", "40.45.1020",
                        _VPI, 1, _XDR, _NDR, ("64.0", 16), "900-9X81E-00EX-ST0_Ax", planes=4),
    "BlueField-3": Model("BlueField3", 0xA2DC, "mlx5", "FS4", "MT_0000000884", "32.39.2048", "32.41.1000",
                         _VPI[::-1], 2, _HDR, _HDR, ("32.0", 16), "900-9D3B6-00CV-A_Ax"),
}
# fmt: on
MODELS["ConnectX-6 Dx switchdev"] = MODELS["ConnectX-6 Dx"]._replace(representors=9)
# It has a fabric card's PSID here, so that an image for those would fit it.
MODELS["ConnectX-7 NVSwitch"] = MODELS["ConnectX-7"]._replace(ports=4, ib_rate=_EDR, manages_nvswitches=True)

# A card whose flash does not boot shows its hardware id in place of its PCI device id.
RECOVERY_IDS = {
    0x1003: 0x01F6,
    0x1013: 0x0209,
    0x1017: 0x020D,
    0x101B: 0x020F,
    0x101D: 0x0212,
    0x1021: 0x0218,
    0x1023: 0x021E,
    0xA2DC: 0x021C,
}
