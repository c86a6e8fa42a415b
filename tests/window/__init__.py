"""A package, so that its conftest and test modules do not clash with those a folder up."""
