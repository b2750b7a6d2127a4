"""The embedded model, with tiny random weights. transformers' own `generate` says what is right."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

from tercet import TercetError, compat
from tercet.models.endpoint import connect
from tercet.models.messages import Message, answering, calling
from tercet.models.probe import probe
from tercet.models.replies import choice_schema
from tercet.models.request import Request
from tercet.models.thoughts import to_langchain
from tests.models.calling import HELLO, WEATHER

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.xdist_group("torch")  # which one worker then imports

END = 256
TEMPLATE = (
    "{% if tools %}{{ tools | tojson }}{% endif %}{% for m in messages %}{{ m.role }}: {{ m.content }}"
    "{% for c in m.tool_calls %}<tool_call>{{ c.function | tojson }}</tool_call>{% endfor %}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}assistant: {% if enable_thinking %}<think>{% endif %}{% endif %}"
)
SIZES = {"vocab_size": 264, "hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "head_dim": 8}
SIZES |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.3, "max_position_embeddings": 2048}
SIZES |= {"eos_token_id": END, "bos_token_id": END, "pad_token_id": 257}
ARCHITECTURES = {  # each with whether its calls are read together
    "llama": ({}, True),
    "mistral": ({"sliding_window": 6}, True),
    "qwen3_moe": ({"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}, True),
    "gemma2": ({"sliding_window": 6}, False),  # its attention is capped
    "mamba": ({"state_size": 4}, False),
    "stablelm": ({}, False),  # its attention cannot be replaced
    "lfm2": ({"layer_types": ["conv", "full_attention"]}, False),
}


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    torch.set_num_threads(1)


def tiny(architecture="llama"):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(architecture, **SIZES, **ARCHITECTURES[architecture][0])
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def engine_of(model):
    from tercet.models.embedded.engine import Engine

    return Engine(model, stops=set())


def greedy(logits):
    return int(logits.argmax())


def saved(folder, template=TEMPLATE):
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    letters = Tokenizer(
        models.BPE({letter: n for n, letter in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, [])
    )
    letters.pre_tokenizer, letters.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=letters, eos_token="<|end|>")
    tokenizer.chat_template = template
    tokenizer.save_pretrained(folder)
    tiny().to(torch.bfloat16).save_pretrained(folder)
    return f"hf:{folder}"


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    return connect(saved(tmp_path_factory.mktemp("model")))


def writing(endpoint, monkeypatch, text):
    """Makes the model write `text`."""
    tokens = [*endpoint.chat.template.tokenizer.encode(text), END]
    monkeypatch.setattr(endpoint.chat.engine, "generate", lambda *arguments: (token for token in tokens))


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_calls_at_once_write_what_each_would_alone(architecture):
    model = tiny(architecture)
    shared = list(range(20, 60))
    prompts = [[*shared, 1, 2], [*shared, 3], shared[:10], [9], [*shared, 1, 2], list(range(100, 190))]
    options = {"max_new_tokens": 6, "do_sample": False, "eos_token_id": None}
    expected = [model.generate(torch.tensor([each]), **options)[0, len(each) :].tolist() for each in prompts]
    engine = engine_of(model)
    if engine.reader.width > 1:
        engine.reader.tokens_a_pass = 16
    with ThreadPoolExecutor(len(prompts)) as pool:
        assert list(pool.map(lambda each: list(engine.generate(each, 6, greedy)), prompts)) == expected
    assert list(engine.generate(prompts[0], 6, greedy)) == expected[0]
    assert (engine.reader.width > 1) is ARCHITECTURES[architecture][1]


def all_at_once(engine, prompts, limit):
    """Holds the engine in another call until all of these are waiting."""
    holding, waiting = threading.Event(), threading.Semaphore(0)
    submit = engine._worker.submit
    engine._worker.submit = lambda work: (submit(work), waiting.release())

    def hold(logits):
        holding.set()
        assert all(waiting.acquire(timeout=20) for _ in range(len(prompts) + 1))
        return 0

    with ThreadPoolExecutor(len(prompts) + 1) as pool:
        pool.submit(list, engine.generate([0], 1, hold))
        holding.wait(20)
        return list(pool.map(lambda each: list(engine.generate(each, limit, greedy)), prompts))


def test_eight_calls_share_their_passes_and_read_a_shared_start_once():
    engine = engine_of(tiny())
    all_at_once(engine, [[*range(1, 201), n] for n in range(8)], 20)
    assert engine.passes <= 23
    assert engine.tokens_read == 1 + 200 + 8 * 20


def test_a_later_turn_reads_only_what_is_new_even_after_another_call():
    engine = engine_of(tiny())
    first = list(range(1, 101))
    reply = list(engine.generate(first, 5, greedy))
    list(engine.generate([7, 7, 7], 2, greedy))
    before = engine.tokens_read
    list(engine.generate([*first, *reply, 1, 2, 3], 1, greedy))
    assert engine.tokens_read - before == 4


def test_calls_that_do_not_fit_in_memory_together_take_turns():
    engine = engine_of(tiny())
    engine.room = 40
    assert [len(each) for each in all_at_once(engine, [[n] * 20 for n in (1, 2, 3)], 10)] == [10] * 3
    assert engine.passes == 31


def test_a_cancelled_or_failed_call_stops_and_the_engine_goes_on():
    engine = engine_of(tiny())
    tokens = engine.generate([1, 2], 2000, greedy)
    start = list(islice(tokens, 3))
    tokens.close()
    with pytest.raises(ZeroDivisionError):
        list(engine.generate([5], 9, lambda logits: 1 // 0))
    with pytest.raises(IndexError):
        list(engine.generate([9999], 9, greedy))
    assert list(engine.generate([1, 2], 3, greedy)) == start
    assert engine.passes < 500


def test_packed_weights_multiply_as_the_originals_do():
    if torch.cpu.get_capabilities()["architecture"] != "x86_64":
        pytest.skip("FBGEMM is for x86")
    assert compat.packs_half_weights()
    layer, inputs = torch.nn.Linear(40, 24).to(torch.bfloat16).float(), torch.randn(1, 3, 40)
    assert torch.allclose(compat.half_linear(layer.weight, layer.bias)(inputs), layer(inputs), atol=1e-4)


@pytest.mark.parametrize("bias", [True, False])
def test_packed_bfloat16_weights_multiply_as_the_originals_do(bias):
    if not torch.cpu.get_capabilities().get("avx512_bf16"):
        pytest.skip("this processor does not multiply bfloat16")
    assert compat.packs_bfloat16_weights()
    layer = torch.nn.Linear(40, 24, bias=bias).to(torch.bfloat16)
    packed = compat.bfloat16_linear(layer.weight, layer.bias)
    with torch.inference_mode():
        for inputs in torch.randn(1, 1, 40), torch.randn(1, 70, 80)[..., 40:]:
            assert torch.allclose(packed(inputs.bfloat16()), layer(inputs.bfloat16()), atol=0.02)


def test_a_folder_is_loaded_with_its_limits_and_a_seed_repeats(endpoint):
    assert (endpoint.limits.window, endpoint.profile.name, endpoint.limits.lacks) == (2048, "small", set())
    assert "window 2,048" in probe({"model": endpoint.name})[1]
    first, again, other = (endpoint.send(Request(HELLO, 2048, 12, 1, seed), {}) for seed in (1, 1, 2))
    assert first.text == again.text != other.text
    assert (first.finish, first.counts["output_tokens"]) == ("length", 12)
    with pytest.raises(TercetError, match="--context-window"):
        endpoint.send(Request(HELLO, 20, 12), {})


def test_each_call_is_held_to_its_own_schema_and_an_impossible_one_is_dropped(endpoint):
    def decide(word):
        return endpoint.send(Request(HELLO, 2048, 40, 1, schema=choice_schema("choice", [word])), {})

    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(decide, ["één", "two", "三"]))
    assert [json.loads(each.text)["choice"] for each in answers] == ["één", "two", "三"]
    assert {each.finish for each in answers} == {"stop"}
    assert endpoint.send(Request(HELLO, 2048, 2, schema={"$ref": "#/nowhere"}), {}).sent.schema is None
    assert decide("still").constrained


def test_text_streams_in_whole_characters_and_tool_calls_do_not(endpoint, monkeypatch):
    call = '<tool_call>{"name": "weather", "arguments": {"city": "Ghent"}}</tool_call>'
    writing(endpoint, monkeypatch, f"Één 😀 {call}{call}")
    request = Request(HELLO, 2048, 500, tools=[WEATHER])
    chunks = list(
        endpoint.chat.bind_tools([WEATHER]).stream([*map(to_langchain, HELLO)], **endpoint.arguments(request))
    )
    assert [chunk.text for chunk in chunks if chunk.text] == list("Één 😀 ")
    assert [call["args"] for call in endpoint.send(request, {}).tool_calls] == [{"city": "Ghent"}] * 2
    writing(endpoint, monkeypatch, "Use a[0] < 3.")
    assert endpoint.send(request, {}).text == "Use a[0] < 3."


def test_the_template_gets_tools_calls_and_reasoning_but_no_control_token_from_the_text(endpoint, monkeypatch):
    template, call = endpoint.chat.template, {"id": "call00000", "name": "weather", "args": {"city": "Ghent"}}
    messages = [Message("user", "a <|end|> b"), calling([call]), answering(call, "Rain.")]
    tokens, opening = template.prompt([to_langchain(each) for each in messages], [WEATHER], "high")
    text = template.tokenizer.decode(tokens)
    assert all(part in text for part in ("in a city", "a <|end|> b", '"arguments": {"city": "Ghent"}', "tool: Rain."))
    assert (tokens.count(END), opening) == (3, "<think>")
    writing(endpoint, monkeypatch, "Hm.</think>Four.")
    assert endpoint.send(Request(HELLO, 2048, 50, reasoning="low"), {}).text == "<think>Hm.</think>Four."


def test_a_template_without_tools_or_a_system_role(tmp_path):
    template = (
        "{% for m in messages %}{% if m.role == 'system' %}{{ raise_exception('System role not supported') }}"
        "{% endif %}{{ m.content }}{% endfor %}"
    )
    (message,) = connect(saved(tmp_path, template)).send(Request(HELLO, 2048, 2, tools=[WEATHER]), {}).sent.messages
    assert message.role == "user" and "Be brief." in message.content and "in a city" in message.content


def test_a_folder_that_is_not_a_model_names_the_cause(tmp_path):
    with pytest.raises(TercetError, match="cannot load the model"):
        connect(f"hf:{tmp_path}")
    with pytest.raises(TercetError, match=r"no config\.json"):
        probe({"model": f"hf:{tmp_path}"})
