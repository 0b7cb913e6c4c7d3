"""Single lights from footage whose light changes. Nothing here imports torch."""
