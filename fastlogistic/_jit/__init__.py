"""How code is compiled, cached, vectorised and spread over threads."""
