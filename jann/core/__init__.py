"""Networks, activations and genomes. Nothing here imports from the rest of jann."""
