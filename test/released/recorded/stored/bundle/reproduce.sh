#!/bin/sh
# Runs this bundle's scenario. CANARY names the canary command if it is not on the PATH.
canary=${CANARY:-canary}
if ! command -v "$canary" >/dev/null; then
    echo "This needs Canary: put canary on the PATH, or set CANARY to its bin/canary." >&2
    exit 3
fi
exec "$canary" repro run "$(dirname "$0")" "$@"
