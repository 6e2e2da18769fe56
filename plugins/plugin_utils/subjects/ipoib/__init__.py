"""Plans and judges IPoIB interfaces."""
