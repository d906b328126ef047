from types import SimpleNamespace

import pytest

from beltrami.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder. It must succeed, or else fail cleanly with ``fails``."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("BELTRAMI_TRACEBACK", raising=False)

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    def run(line, *more, fails=None):
        before = files() if fails else None
        status = main([*line.split(), *map(str, more)])
        out, err = capsys.readouterr()
        if fails is None:
            assert status == 0, err
        else:
            assert status != 0
            assert err.count("Error: ") == 1, err
            assert fails in err.splitlines()[-1]
            assert "fault in Beltrami" not in err
            assert (out, files()) == ("", before)
        return SimpleNamespace(out=out, err=err)

    return run
