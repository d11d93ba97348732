# 2.1.120 crashes on any resume in a terminal; a headless one works.
#   canary bisect resume.canary.yml --from 2.1.113 --to 2.1.120 --errors-are-bad
version: 1
name: resume
terminal: true
prompts:
  - Remember the word wombat.
  - resume: true
  - What was the word?
script: []
expect:
  last_request_contains: [wombat]
