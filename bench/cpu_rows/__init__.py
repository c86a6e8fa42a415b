"""The rows of cpu_speed.py. Each is a function from a thread count to a `Race`."""
