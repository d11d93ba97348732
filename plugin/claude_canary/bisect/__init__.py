"""Finding the release that changed an outcome, once or on a schedule."""
