"""Gets a host's evidence from a capture, a folder, an archive, a pasted text, or over SSH."""
