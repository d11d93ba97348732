version: 1
name: bad
prompt: Go.
script: []
expect:
  files_exist:
    - absent.txt
