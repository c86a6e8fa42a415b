import pytest


@pytest.fixture
def dump(tmp_path, monkeypatch):
    """Turns dumps on. Calling it gives the text of one stage's snapshots, in order."""
    folder = tmp_path / "ir"
    monkeypatch.setenv("SAVE_GRAPHS", "2")
    monkeypatch.setenv("SAVE_GRAPHS_PATH", str(folder))
    return lambda stage: [path.read_text() for path in sorted(folder.glob(f"*{stage}_*.ir"))]
