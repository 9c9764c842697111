"""Options for a large program that a test runs only a few times, on small inputs."""

UNOPTIMISED = {"xla_backend_optimization_level": 0}
