from hypothesis import example, given
from hypothesis import strategies as st

from ringtrace.tables import decode

WORDS = ["Иванов", "王伟", "محمد", "Müller", "Łódź", "€", "™", "½", "A1", "😀", "Nguyễn", " ", "\n"]


@given(st.lists(st.sampled_from(WORDS)).map("".join))
@example("€½€Nguyễn")
@example("™½Nguyễn™\n1,A1\n2,™")
def test_valid_utf8_is_never_taken_for_another_encoding(names):
    text = f"id,name\n0,{names}\n"
    assert decode(text.encode(), "list.csv") == text
