"""Plans the one reset or reboot that loads what the other subjects have staged on a host."""
