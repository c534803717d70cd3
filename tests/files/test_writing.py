import os
import stat

import pytest

from gpverify import files


def test_a_file_keeps_its_permissions_and_a_link_stays_a_link(tmp_path):
    (target := tmp_path / "target").write_text("old")
    target.chmod(0o600)
    (link := tmp_path / "link").symlink_to(target)
    files.write_whole(link, b"new")
    assert link.is_symlink()
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode)) == ("new", 0o600)


def test_the_draft_is_on_disk_before_the_rename_and_gone_after_ctrl_c(tmp_path, monkeypatch):
    def interrupted(descriptor):
        assert os.fstat(descriptor).st_size == len("newer")
        raise KeyboardInterrupt

    (target := tmp_path / "target").write_text("old")
    monkeypatch.setattr(os, "fsync", interrupted)
    with pytest.raises(KeyboardInterrupt):
        files.write_whole(target, b"newer")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_pipe_is_written_in_place(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        files.write_whole(pipe, b"through")
        assert reader.read() == b"through"
    assert pipe.is_fifo()


def test_redirected_standard_output_is_not_replaced(capfd):
    os.write(1, b"first ")
    files.write_whole("/dev/stdout", b"second")
    assert capfd.readouterr().out == "first second"


def test_a_loop_of_links_is_an_os_error(tmp_path):
    (loop := tmp_path / "loop").symlink_to(loop)
    with pytest.raises(OSError, match="loop"):
        files.write_whole(loop, b"")
