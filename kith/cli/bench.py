def bench() -> None:
    """Benchmarks."""
