"""Finding secrets in a folder of artifacts before it is shared."""
