import pytest

from claude_canary.system.screen import Screen


@pytest.mark.parametrize(
    ("output", "lines"),
    [
        ("one\x1b[2Ctwo\x1b[1;2HX", ["oXe  two", "", ""]),
        ("\x1b[31mred\x1b[0m\x1b(B\x1b[?25l\x1b[>1u", ["red", "", ""]),
        ("a\r\nb\r\nc\r\nd", ["b", "c", "d"]),
        ("0123456789ab", ["0123456789", "ab", ""]),
        ("日本\x1b[5Gx e\u0301!", ["日本x e\u0301!", "", ""]),
        ("abc\r\ndef\x1b[A\x1b[2G\x1b[K", ["a", "def", ""]),
        ("abc\r\ndef\r\nghi\x1b[2;2H\x1b[J", ["abc", "d", ""]),
        ("a\r\nb\r\nc\x1b[1;2r\x1b[S", ["b", "", "c"]),
        ("a\x1b7\r\nb\x1b8c\x1b]0;title\x07", ["ac", "b", ""]),
        ("old\x1b[?1049hnew", ["new", "", ""]),
    ],
)
def test_output_leaves_its_text_however_it_is_cut(output, lines):
    whole = Screen(10, 3)
    whole.draw(output.encode())
    by_bytes = Screen(10, 3)
    for byte in output.encode():
        by_bytes.draw(bytes([byte]))
    assert whole.lines == by_bytes.lines == lines


def test_the_title_and_what_scrolls_off_are_kept():
    screen = Screen(10, 1)
    screen.draw("\x1b]0;✳ Idle\x1b\\a\r\nb".encode())
    assert (screen.title, list(screen.scrolled_off)) == ("✳ Idle", ["a"])
