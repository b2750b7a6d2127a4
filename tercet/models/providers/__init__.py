"""The table of providers. To add one, write an Endpoint in a file here and give it a line."""

from typing import NamedTuple


class Provider(NamedTuple):
    endpoint: str  # module.Class in this package, imported on first use
    default: str = ""  # the model that the bare provider means


PROVIDERS = {
    "watsonx": Provider("watsonx.Watsonx", "meta-llama/llama-4-maverick-17b-128e-instruct-fp8"),
    "ollama": Provider("ollama.Ollama", "llama3.1:8b"),
    "openai": Provider("openai.OpenAI"),
    "hf": Provider("hf.Embedded", "ibm-granite/granite-4.0-350m"),
    "anthropic": Provider("anthropic.Anthropic"),
    "google_genai": Provider("google.Google"),
}
OTHER = Provider("langchain.Integration")  # any other that LangChain's init_chat_model knows
# LangChain's names for two of ours. Its own set-up for watsonx.ai sends the key unverified after a certificate error.
ALIASES = {"ibm": "watsonx", "huggingface": "hf"}
