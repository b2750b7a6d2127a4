from hypothesis import given
from hypothesis import strategies as st

from tercet.models.messages import Message
from tercet.runtime import journal


@given(
    st.lists(st.lists(st.sampled_from(["a", "b", "a\n\nb", "b\n\n\nc\n\n", ""]), max_size=8), min_size=1, max_size=5)
)
def test_packed_prompts_unpack_exactly(texts):
    prompts = [[Message("user", letter) for letter in text] for text in texts]
    earlier = [[], *prompts]
    calls = [{"id": i, "base": i - 1, "prompt": journal.pack(prompt, earlier[i])} for i, prompt in enumerate(prompts)]
    assert list(journal.prompts(calls).values()) == prompts


def test_only_an_earlier_formats_call_is_replayed_by_its_place():
    def call(id, **more):
        return {"id": id, "phase": "Coding", "agent": "Programmer", "prompt": [], "at": 0, **more}

    first, second, other, present = call("a"), call("b"), call("c", about="E2"), call("d", format=2)
    page = journal.Page("", {each["id"]: each for each in (first, second, other, present)}, [first, second, other])
    place = ("Coding", "Programmer", "")
    assert [page.claim(key, place) for key in ("a", "reworded", "again", "d")] == [first, second, None, present]


def test_a_prompt_quotes_earlier_replies_by_reference():
    said = [{"id": name, "base": "", "prompt": [], "reply": f"{name} speaks.\n\n" * 20} for name in "ab"]
    prompt = [Message("assistant", said[0]["reply"]), Message("user", f"B: {said[1]['reply']}\n\nGo on.")]
    packed = journal.pack(prompt, [], said)
    assert "speaks" not in str(packed)
    assert journal.prompts([*said, {"id": "c", "base": "", "prompt": packed}])["c"] == prompt
