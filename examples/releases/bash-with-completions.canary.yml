# Broken in 2.1.147 and fixed in 2.1.148: with a completion function like this one in ~/.bashrc,
# a Bash call ended with status 127 before its command ran.
version: 1
name: bash-with-completions
prompt: Mark the build as done.
files:
  ~/.bashrc: |
    shopt -s extglob
    _sources() {
      COMPREPLY=( $(echo !(*.o)) )
    }
claude:
  permission_mode: default
  args: [--allowedTools, Bash]
script:
  - tool: Bash
    input: {command: touch build.done}
  - text: Done.
expect:
  files_exist: [build.done]
