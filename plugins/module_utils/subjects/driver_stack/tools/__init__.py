"""apt, dnf and zypper behind one interface."""
