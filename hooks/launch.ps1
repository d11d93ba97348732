# What launch.sh does, for Windows without Git Bash, where Claude Code runs hooks in PowerShell.
$ErrorActionPreference = 'SilentlyContinue'

$folder = $env:CANARY_HOME
if (-not $folder) {
    $claude = $env:CLAUDE_CONFIG_DIR
    if (-not $claude) { $claude = Join-Path $HOME '.claude' }
    $folder = Join-Path $claude 'canary'
}
$note = Join-Path $folder 'python'

function Find-Python {
    foreach ($name in 'python3', 'python', 'py') {
        $found = $null
        $found = '' | & $name -I -S -c 'import sys; sys.version_info >= (3, 9) and print(sys.executable)' 2>$null
        if ($found -and (Test-Path -LiteralPath $found -PathType Leaf)) { return $found }
    }
}

$python = Get-Content -LiteralPath $note -TotalCount 1 -Encoding UTF8
if (-not ($python -and (Test-Path -LiteralPath $python -PathType Leaf))) {
    $python = Find-Python
    $null = New-Item -ItemType Directory -Force -Path $folder
    if ($python) { [IO.File]::WriteAllText($note, "$python`n") }
}

if (-not $python) {
    $problem = 'Python 3.9 or newer is not on the PATH, so this conversation is not watched.'
    [IO.File]::WriteAllText((Join-Path $folder 'failures.log'), "$problem`n")
    if ([Console]::In.ReadToEnd().Contains('"startup"')) { "{`"systemMessage`": `"Canary: $problem`"}" }
    return
}

$env:CANARY_PLUGIN_DATA = $env:CLAUDE_PLUGIN_DATA
$env:CANARY_SHELL = 'powershell'
$env:CANARY_CODE = Join-Path $env:CLAUDE_PLUGIN_ROOT 'plugin'
# Started this way, Python inherits the input and output as bytes. PowerShell would recode them.
$code = "import os, sys; sys.path.append(os.environ['CANARY_CODE']); from claude_canary.context.entry import main; main('hook')"
$start = New-Object Diagnostics.ProcessStartInfo "$python", "-I -S -c `"$code`""
$start.UseShellExecute = $false
[Diagnostics.Process]::Start($start).WaitForExit()
