"""The coder and the pair judge that run on an OpenAI-compatible server, such as vLLM."""
