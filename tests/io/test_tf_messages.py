import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomfix.io.messages.tf import TF_TYPE, TfMessage, TfParser
from roomfix.io.messages.transforms import Transforms
from roomfix.sim import messages

NAMES = st.text("abé/_", max_size=9)
LINKS = st.lists(st.tuples(NAMES, NAMES, st.tuples(*[st.floats(-3, 3)] * 6)), max_size=4)


def serialized(message, little_endian=True):
    return bytes(messages.TYPES.serialize_cdr(message, TF_TYPE, little_endian=little_endian))


def content(message):
    return list(message.frames), [message.decode(index) for index in range(len(message.frames))]


@given(st.lists(st.tuples(LINKS, st.booleans()), max_size=6))
def test_the_parser_agrees_with_the_general_decoder(make, sent):
    parse = TfParser()
    for time, (links, little_endian) in enumerate(sent * 2):
        message = make.tf(time / 3, *links)
        assert content(parse(serialized(message, little_endian))) == content(TfMessage.of(message))


def test_other_frames_of_the_same_length_are_not_mistaken_and_damage_is_refused(make):
    parse = TfParser()
    for child in ("left", "lens", "left"):
        data = serialized(make.tf(0, ("base", child, (0,) * 6)))
        assert parse(data).frames == [("base", child)]
    assert all(parse(data[:length]) is None for length in range(len(data)))
    assert parse(data[:4] + b"\xff" * 4 + data[8:]) is None


def test_only_the_links_that_are_looked_up_are_decoded_and_they_have_their_history(make):
    tree, decoded = Transforms(), []
    for time in np.arange(0, 5, 0.02).tolist():
        sent = TfMessage.of(make.tf(time, *(("base", child, (time, 0, 0, 0, 0, 0)) for child in "abc")))
        tree.add(sent._replace(decode=lambda at, sent=sent: decoded.append(at) or sent.decode(at)), False)
    assert tree.lookup("base", "b", make.START + 4.01)[0, 3] == pytest.approx(4.01, abs=1e-5)
    assert decoded.count(0) == decoded.count(2) == 1
