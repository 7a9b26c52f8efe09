"""Real services and stand-ins, for tests and benchmarks. Nothing here depends on pytest."""
