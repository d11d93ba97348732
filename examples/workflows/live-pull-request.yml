# Runs a pull request's code with live secrets. A maintainer starts it, and two gates stand before the secrets:
#   1. someone with write access has approved that exact commit, and it is still the head;
#   2. the environment `canary-live` lets the job through. Give that environment required reviewers, limit it to the
#      default branch, and keep the secrets in it and not in the repository.
name: Canary live
on:
  workflow_dispatch:
    inputs:
      pull-request:
        description: The pull request's number
        required: true
      commit:
        description: The full SHA of the commit that was reviewed
        required: true
run-name: "Live lane for #${{ inputs.pull-request }} at ${{ inputs.commit }}"

permissions: {}

jobs:
  approval:
    runs-on: ubuntu-latest
    permissions:
      pull-requests: read
    steps:
      - name: Require an approval of this commit
        shell: python
        env:
          TOKEN: ${{ github.token }}
          NUMBER: ${{ inputs.pull-request }}
          COMMIT: ${{ inputs.commit }}
        run: |
          import itertools, json, os, sys
          from urllib.parse import quote
          from urllib.request import Request, urlopen

          def get(path):
              url = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/{path}"
              with urlopen(Request(url, headers={"Authorization": f"Bearer {os.environ['TOKEN']}"}), timeout=30) as reply:
                  return json.load(reply)

          def can_write(login):
              return get(f"collaborators/{quote(login)}/permission")["permission"] in ("admin", "write")

          path, commit = f"pulls/{int(os.environ['NUMBER'])}", os.environ["COMMIT"]
          pull = get(path)
          if pull["state"] != "open" or pull["head"]["sha"] != commit:
              sys.exit("That commit is not the head of an open pull request.")

          pages = (get(f"{path}/reviews?per_page=100&page={page}") for page in itertools.count(1))
          last_word = {
              review["user"]["login"]: review
              for page in itertools.takewhile(bool, pages)
              for review in page
              if review["user"] and review["state"] in ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
          }
          reviews = [review for login, review in last_word.items() if can_write(login)]
          if any(review["state"] == "CHANGES_REQUESTED" for review in reviews):
              sys.exit("A reviewer has asked for changes.")
          if not any(review["state"] == "APPROVED" and review["commit_id"] == commit for review in reviews):
              sys.exit("Nobody with write access has approved that commit.")

  live:
    needs: approval
    runs-on: ubuntu-latest
    environment: canary-live
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ inputs.commit }} # never the branch, which may have moved since
          persist-credentials: false
      - uses: OWNER/canary@main
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        with:
          mode: lane
          lane: smoke
          max-budget-usd: 2
          cache-releases: false # other workflows must not run what this code leaves in a cache
