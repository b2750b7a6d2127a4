import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.errors import BadReply
from tercet.models.profile import CAPABLE, profile_of
from tercet.teams.small_models import own_words
from tercet.teams.speakers import read_speaker

TEAM = ["Writer", "Senior Writer", "Grammar Checker", "編輯", "C++ Dev", "R2-D2"]
FORMS = [
    "{}".format,
    "**{}**.".format,
    "The next speaker should be {}".format,
    "<think>Writer or Grammar Checker?</think>\n{}".format,
    lambda name: json.dumps({"next": name}),
    lambda name: f"```json\n{json.dumps({'speaker': name})}\n```",
]
names = st.sampled_from(TEAM)
eligible = st.lists(names, min_size=1, unique=True)


@given(names, eligible, st.sampled_from(FORMS), st.sampled_from([str, str.lower, str.upper]))
def test_a_name_is_read_in_any_form_and_only_if_it_is_eligible(name, allowed, form, case):
    if name in allowed:
        assert read_speaker(form(case(name)), TEAM, allowed) == name
    else:
        with pytest.raises(BadReply, match="name exactly one of"):
            read_speaker(form(case(name)), TEAM, allowed)


@given(st.lists(names | st.text(max_size=8) | st.sampled_from(['{"next": ', "not ", "<think>"])).map("".join), eligible)
def test_any_text_gives_an_eligible_name_or_is_sent_back(text, allowed):
    try:
        name = read_speaker(text, TEAM, allowed)
    except BadReply as error:
        assert all(each in str(error) for each in allowed)
    else:
        assert name in allowed


@given(st.lists(names, min_size=2, max_size=2, unique=True))
def test_two_names_are_no_choice(pair):
    with pytest.raises(BadReply):
        read_speaker(" or ".join(pair), TEAM, TEAM)


@given(st.lists(st.sampled_from(["A: ", "**B:** ", "User: ", "```", "\n", "word ", "says:"])).map("".join))
def test_no_word_of_a_reply_is_lost(reply):
    words = own_words(reply, "A", ["A", "B"], CAPABLE)
    assert "".join((words.own + words.cut).split()) == "".join(reply.removeprefix("A: ").split())


def test_a_model_of_three_billion_may_open_its_own_words_with_anothers_label():
    reply = "User: Here is the mail.\n\nB: It is clear now."
    assert own_words(reply, "A", ["A", "B"], profile_of("m:3b")) == ("Here is the mail.", "User:\nB: It is clear now.")
    assert own_words("B: please check.", "A", ["A", "B"], profile_of("m:3b")) == ("please check.", "B:")
    assert own_words(reply, "A", ["A", "B"], CAPABLE) == (reply, "")
