"""What a submission is: its manifest, its identity and its checkpoints."""
