"""A project's own live checks: named lanes of cases, their retries, and scrubbing what they leave."""
