"""The file formats that users write: YAML, JSON, TOML, globs, and checking their keys."""
