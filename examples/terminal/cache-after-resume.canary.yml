# After a headless resume, 2.1.250 sends one tool with another description, and so reads nothing from the cache.
version: 1
name: cache-after-resume
prompts:
  - One.
  - resume: true
  - Two.
script: []
limits:
  min_cache_read_share: 0.4
