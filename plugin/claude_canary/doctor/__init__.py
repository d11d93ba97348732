"""Finding what is missing or broken in a setup, without running any of the user's hooks or servers."""
