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
