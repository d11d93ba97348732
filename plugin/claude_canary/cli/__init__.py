"""The command line: dispatch, the error boundary, and a thin module for each command family."""
