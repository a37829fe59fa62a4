import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomfix.core.errors import InputError
from roomfix.core.names import LONGEST_NAME, check_rooms, room_name


@given(st.text() | st.text("a \x00\x1b[2J\u0308\u200b\n"))
def test_a_name_has_no_control_characters_and_stays_as_it_is(text):
    name = room_name(text)
    assert "Cc" not in set(map(unicodedata.category, name))
    assert room_name(name) == name


@pytest.mark.parametrize("name", ["=1+1", "<b>", "会議室 2", "کتاب\u200cخانه", "../hall"])
def test_what_can_be_seen_is_kept(name):
    assert room_name(f"{name}\x00") == name


def test_a_page_of_text_is_no_name():
    check_rooms(["x" * LONGEST_NAME])
    with pytest.raises(InputError, match="may have 200 characters"):
        check_rooms(["hall", "x" * (LONGEST_NAME + 1)])
