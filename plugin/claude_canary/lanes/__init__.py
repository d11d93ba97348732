"""A project's own live checks: named lanes of cases, and their retries."""
