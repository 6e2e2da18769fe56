"""Gets a host's evidence from a capture, a directory, an archive, a pasted text, or over SSH."""
