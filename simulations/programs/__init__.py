"""Programs that drive the client, for the tests, the twins, the soak and the benchmarks."""
