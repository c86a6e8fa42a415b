from pathlib import Path

import anfora as af
import pytest
from test_plugins import build

from .dumps import dump, snapshot


@pytest.fixture(scope="session")
def faulty_plugin(tmp_path_factory):
    return build(Path(__file__).with_name("faulty.c"), tmp_path_factory.mktemp("so") / "faulty.so")


@pytest.fixture
def plant(anfora, faulty_plugin, monkeypatch):
    """Dumps a model with one of the plugin's faults, and returns the options that load that."""

    def plant(fault, model, status=0):
        monkeypatch.setenv("FAULT", fault)
        dump(*model, folder="clean")
        options = ["--plugin", faulty_plugin]
        anfora("run", snapshot("parse", "clean"), *options, env={"SAVE_GRAPHS": "2"}, status=status)
        return options

    return plant


@pytest.fixture
def wrong_rule():
    """Adds the pass `mine`, with one rule."""

    def add(pattern, function, **place):
        af.passes.add("mine", **(place or {"after": "dce"})).rule(pattern, "wrong")(function)

    yield add
    if "mine" in af.passes.names():
        af.passes.remove("mine")
