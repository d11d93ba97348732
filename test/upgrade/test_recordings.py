from claude_canary.system.files import MIB
from claude_canary.upgrade.recordings import Shelf


def test_a_shelf_belongs_to_the_bytes_of_an_executable(tmp_path, monkeypatch):
    monkeypatch.setenv("CANARY_CACHE", str(tmp_path / "cache"))
    for name, middle in (("first", b"a"), ("copy", b"a"), ("other", b"b")):
        (tmp_path / name).write_bytes(bytes(MIB) + middle + bytes(MIB))
    Shelf(tmp_path / "first", in_use=True).note_passed("check")
    assert Shelf(tmp_path / "copy", in_use=True).has_passed("check")
    assert not Shelf(tmp_path / "other", in_use=True).has_passed("check")
