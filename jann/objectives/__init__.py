"""What a network is scored on."""
