"""The client for OpenAI-compatible servers, shared by remote models and remote judges."""
