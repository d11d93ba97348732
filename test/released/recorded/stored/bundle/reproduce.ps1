# Runs this bundle's scenario. CANARY names the canary command if it is not on the PATH.
$ErrorActionPreference = 'Stop'
$canary = if ($env:CANARY) { $env:CANARY } else { 'canary' }
& $canary repro run $PSScriptRoot @args
exit $LASTEXITCODE
