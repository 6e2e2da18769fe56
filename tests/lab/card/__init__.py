"""The card emulator. It also runs in slow guests: standard library only, and few imports."""
