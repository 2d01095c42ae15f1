import socket
import subprocess
import sys
from pathlib import Path

from dw_core.demo.scratch import isolated_environment


def test_a_task_s_shell_finds_our_python_whatever_the_user_s_bashrc_says(tmp_path, monkeypatch):
    (tmp_path / ".bashrc").write_text("PATH=/nowhere\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SHLVL", raising=False)
    ours, theirs = socket.socketpair()
    with ours, theirs:
        environment = isolated_environment(Path(sys.executable))
        found = subprocess.check_output(["bash", "-c", "command -v python"], stdin=theirs, env=environment)
    assert Path(found.decode().strip()).parent == Path(sys.executable).parent
