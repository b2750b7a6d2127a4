from hypothesis import given
from hypothesis import strategies as st

from tercet.checkpoints.packing import pack, unpack
from tercet.models.messages import Message


@given(
    st.lists(st.lists(st.sampled_from(["a", "b", "a\n\nb", "b\n\n\nc\n\n", ""]), max_size=8), min_size=1, max_size=5)
)
def test_packed_prompts_unpack_exactly(texts):
    prompts = [[Message("user", letter) for letter in text] for text in texts]
    earlier = [[], *prompts]
    calls = [{"id": i, "base": i - 1, "prompt": pack(prompt, earlier[i])} for i, prompt in enumerate(prompts)]
    assert list(unpack(calls).values()) == prompts


def test_a_prompt_quotes_earlier_replies_by_reference():
    said = [{"id": name, "base": "", "prompt": [], "reply": f"{name} speaks.\n\n" * 20} for name in "ab"]
    prompt = [Message("assistant", said[0]["reply"]), Message("user", f"B: {said[1]['reply']}\n\nGo on.")]
    packed = pack(prompt, [], said)
    assert "speaks" not in str(packed)
    assert unpack([*said, {"id": "c", "base": "", "prompt": packed}])["c"] == prompt
