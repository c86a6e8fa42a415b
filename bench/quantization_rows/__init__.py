"""The models of quantization.py, and its peer."""
