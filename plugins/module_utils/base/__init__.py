"""What all host code shares: findings, commands, files, identifiers, operations and secrets."""
