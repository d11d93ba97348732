"""Getting, keeping and renewing the tokens that a server at a URL asks for."""
