"""Compares the analyzer's parsing and expansion with those of the real shells.

bash, zsh and fish run only harmless commands such as `printf` and `touch`, and PowerShell only parses.
"""

import json
import random
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from sandbox import ROOT, TOOLS

PWSH = shutil.which("pwsh") or TOOLS / "pwsh/bin/pwsh"

# Prints the words of each command that PowerShell's parser finds, with null for one that is not constant.
LIST_COMMANDS_SCRIPT = r"""
using namespace System.Management.Automation.Language
function Words($e) {
  if ($e -is [CommandParameterAst]) {
    if ($e.Argument) { Words $e.Argument | % { "-$($e.ParameterName):$_" } }
    else { "-$($e.ParameterName)" }
  }
  elseif ($e -is [StringConstantExpressionAst]) { $e.Value }
  elseif ($e -is [ConstantExpressionAst]) { $e.Extent.Text }
  elseif ($e -is [ArrayLiteralAst]) { $e.Elements | % { Words $_ } }
  else { $null }
}
foreach ($text in [Console]::In.ReadToEnd() | ConvertFrom-Json) {
  $errors = $null
  $ast = [Parser]::ParseInput($text, [ref]$null, [ref]$errors)
  $found = @($ast.FindAll({ $args[0] -is [CommandAst] }, $true) |
    % { ,@($_.CommandElements | % { Words $_ }) })
  ConvertTo-Json -Compress -Depth 4 @{ valid = $errors.Count -eq 0; commands = $found }
}
"""
POWERSHELL_WORDS = r"""
a  b.txt  C:\x\y  .\z  --long=1  -Name  -Name:v  -n1  'a b'  'it''s'  "q q"  "a""b"  "t`"u"  a`,b
a` b  x,y  'x',"y"  x'y z'w  "a;b"  'a|b'  a#b  '#c'  https://example.com/a?b=c  1.5  7z  a=b  @x.y/z
é  “curly”  'a&b'  "(p)"  -k:'a b'  /s  a>b  *.log
"""
POWERSHELL_TEMPLATES = [
    "{0}; {1}",
    "{0} | {1}",
    "{0} && {1}",
    "{0} || {1}",
    "{0} # tool hidden\n{1}",
    "<# tool hidden #> {0}\r\n{1}",
    "{0} |\n  {1}",
    "if ({0}) {{ {1} }} else {{ 1 }}",
    "try {{ {0} }} catch [IO.IOException] {{ {1} }} finally {{ }}",
    "foreach ($i in ({0})) {{ {1} }}",
    "$v = {0}\n& {{ {1} }}",
    'echo "x $({0}) y"; {1} 2>&1 > $null',
    "$h = @{{ k = ({0}); j = 2 }}; @({1})",
    "$t = @'\ntool hidden\n'@\n{0}\n{1}",
    "do {{ {0} }} while (-not ({1}))",
    "switch (1) {{ 1 {{ {0} }} default {{ {1} }} }}",
    "[string]$s = ({0}).Trim() + 'x'; for ($i = 0; $i -lt 1; $i++) {{ {1} }}",
]

BASH_SETUP = "a='one two'; e=; p=/x/y.tar.gz; r=(u 'v w' ''); set -- first 'se cond'; "
BASH_WORDS = r"""
x  'a b'  "c d"  \'  \\  ''  ""  $a  "$a"  $e  "$e"  ${a}z  ${e:-d f}  "${e:-d f}"  ${a:+s}  ${e:+s}
${#a}  ${p%.*}  ${p%%.*}  ${p#*/}  ${p##*/}  ${p/./_}  ${p//./_}  ${a:4}  ${a:1:2}  ${a^^}  "${r[@]}"
${r[@]}  "${r[*]}"  ${r[1]}  ${#r[@]}  "$@"  $@  "$*"  $2  $#  {m,n}  {1..3}  {a,{b,c}d}  {,}q
{"k l",m}  {z}  $'\x41\tb'  $(printf %s 'g h')  "$(printf '%s' "i j")"  `printf k`  "\$a\q"
"""

ZSH_SETUP = "p=/x/y.tar.gz; q=a:b; n=p; e=; r=(u v w); set -- first second; "
ZSH_WORDS = r"""
x  'a b'  $p:h  $p:t  $p:r  $p:e  $p:t:r  ${p:h:h}  ${p:h2}  ${p:u}  ${p:s/y/z/}  ${p:gs/./_/}  $r  "$r"
$r[1]  $r[-1]  ${r[2,3]}  "${r[2,-1]}"  "${r[@]}"  "${(@)r}"  ${^r}  $#r  ${#r}  ${r:1}  ${r:u}  $argv[2]
${(U)q}  ${(P)n}  ${(s.:.)q}  ${(j:-:)r}  ${${p#/}%%.*}  ${${(s:/:)p}[1]}  ${e:-d}  ${:-k}  "${=r}"
${(f)"$(printf 'g\nh')"}  ${(e):-'$q'}  ${q::=a:b}  {m,n}  $2
"""
FISH_SETUP = "set a 'one two'; set e; set n a; set r u 'v w' x; "
FISH_WORDS = r"""
'a b'  "c d"  \'  \\  ''  'i\'j'  "\$a\q"  \x41-  \ -  $a-  "$a"  $e-  "$e"  {$a}  $r-  "$r"  $r[1]-  $r[-1]-
$r[2..3]-  $$n-  {m,n}  {k, l}  -`-  (printf 'g h\ni')-  "$(printf j)"  (printf 'g\nh')[2]-  a&b
"""
# Each shell's syntax check, and the scripts that its package installs.
INSTALLED_SCRIPTS = {
    "zsh": (["zsh", "-f", "-n"], "/usr/share/zsh", "functions/**/*"),
    "fish": (["fish", "--no-config", "--no-execute"], "/usr/share/fish", "**/*.fish"),
}
RUN_OPTIONS = {"zsh": ["-f", "-c"], "fish": ["--no-config", "-c"]}


def split_word_table(table):
    return [word.strip() for line in table.strip().split("\n") for word in line.split("  ")]


def list_detected_commands(sandbox, shell, texts):
    """Returns the `tool` commands that the analyzer finds in each of `texts`, through a rule that reports
    them.
    """
    rule = '[[rule]]\nid = "seen"\nwhen = { command = "tool*" }\nlevel = "risky"\nreason = "{}"\n'
    sandbox.write_file("~/.forestay/policy.toml", rule)
    lines = "".join(json.dumps({"input": text, "shell": shell}) + "\n" for text in texts)
    verdicts = sandbox.run_forestay("check", "--batch", stdin=lines).stdout.splitlines()
    return [sorted(finding["reason"] for finding in json.loads(line)["findings"]) for line in verdicts]


def parse_with_powershell(sandbox, texts):
    script = sandbox.write_file("commands.ps1", LIST_COMMANDS_SCRIPT)
    sandbox.env.update(POWERSHELL_TELEMETRY_OPTOUT="1", POWERSHELL_UPDATECHECK="Off")
    sandbox.env.update(DOTNET_ROOT=str(TOOLS / "pwsh/lib/dotnet"), DOTNET_SYSTEM_GLOBALIZATION_INVARIANT="1")
    output = sandbox.run_command(PWSH, "-NoProfile", "-File", script, stdin=json.dumps(texts)).stdout
    return [json.loads(line) for line in output.splitlines()]


def test_powershell_arguments_match_the_real_parser(sandbox):
    rng, table = random.Random(1), split_word_table(POWERSHELL_WORDS)

    def generate_command(name):
        return " ".join([name, *rng.sample(table, rng.randint(1, 4))])

    texts = [
        rng.choice(POWERSHELL_TEMPLATES).format(generate_command("tool1"), generate_command("tool2"))
        for _ in range(1500)
    ]
    pairs = zip(
        texts,
        parse_with_powershell(sandbox, texts),
        list_detected_commands(sandbox, "powershell", texts),
        strict=True,
    )
    valid_cases = [
        (text, reference_result["commands"], detected_commands)
        for text, reference_result, detected_commands in pairs
        if reference_result["valid"]
    ]
    assert len(valid_cases) > 1200
    for text, reference_result, detected_commands in valid_cases:
        assert detected_commands == sorted(
            " ".join(detected) for detected in reference_result if (detected[0] or "").startswith("tool")
        ), text


def test_powershell_syntax_errors_match_the_real_parser(sandbox):
    files = sorted((ROOT / "tests/cases").glob("*.jsonl"))
    cases = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    texts = [case["input"] for case in cases if case.get("shell") == "powershell"]
    assert texts
    pairs = zip(
        texts,
        parse_with_powershell(sandbox, texts),
        list_detected_commands(sandbox, "powershell", texts),
        strict=True,
    )
    for text, reference_result, detected_commands in pairs:
        assert reference_result["valid"] == (
            not any("syntax error" in reason for reason in detected_commands)
        ), text


def test_word_expansion_matches_bash(sandbox):
    rng, table = random.Random(1), split_word_table(BASH_WORDS)

    def generate_word():
        return "".join(rng.sample(table, rng.choice([1, 1, 2, 2, 3])))

    print_commands = [f"{BASH_SETUP}printf '<%s>' {generate_word()} {generate_word()}" for _ in range(1500)]
    # With `set -u`, a variable name formed by two concatenated fragments is an error, and the case is
    # skipped.
    script = "".join(f"(set -u; {text}) 2>/dev/null || printf UNSET; echo\n" for text in print_commands)
    reference_result = subprocess.run(
        ["bash"], input=script, cwd=sandbox.project, capture_output=True, text=True, env={}
    )
    detected_commands = list_detected_commands(
        sandbox, "bash", [f'tool "$({text})"' for text in print_commands]
    )
    compared_count = 0
    for text, expected, detected in zip(
        print_commands, reference_result.stdout.splitlines(), detected_commands, strict=True
    ):
        if not expected.endswith("UNSET") and len(expected) < 150:
            compared_count += 1
            assert detected == ["tool " + expected.replace("\t", r"\t")], text
    assert compared_count > 1200


def wrap_for_shell(shell, text):
    """Returns the command that an agent sends to run `text` in `shell`. zsh may be the user's own shell."""
    return text if shell == "zsh" else f"{shell} -c {shlex.quote(text)}"


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_analyzer_accepts_valid_installed_scripts(sandbox, shell):
    syntax_check, directory, pattern = INSTALLED_SCRIPTS[shell]
    paths = [
        path for path in sorted(Path(directory).glob(pattern)) if path.is_file() and path.suffix != ".zwc"
    ]

    def is_valid(path):
        return subprocess.run([*syntax_check, path], env=sandbox.env, capture_output=True).returncode == 0

    valid_paths = list(filter(is_valid, paths))
    assert len(valid_paths) > 1000
    commands = [wrap_for_shell(shell, path.read_text(errors="replace")) for path in valid_paths]
    # In batches, since a debug build takes seconds to analyze the largest.
    batches = [commands[start : start + 100] for start in range(0, len(commands), 100)]
    findings = [reasons for batch in batches for reasons in list_detected_commands(sandbox, "bash", batch)]
    rejected_paths = [
        str(path)
        for path, reasons in zip(valid_paths, findings, strict=True)
        if any("could not be checked" in reason or "could not be analyzed" in reason for reason in reasons)
    ]
    assert len(rejected_paths) <= len(valid_paths) // 100, rejected_paths


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_shell_executes_the_command_in_each_construct(sandbox, shell):
    """hooks/tests/all/shells.rs expects the guard to find that command."""
    constructs = (ROOT / f"tests/cases/{shell}-constructs.txt").read_text().splitlines()
    assert len(constructs) > 30
    sandbox.write_file("src/main.c", "")
    for construct in constructs:
        text = construct.replace("⏎", "\n").replace("CMD", "touch marker") + "\n"
        # The pipes stay open until a background job has ended too.
        subprocess.run(
            [shell, *RUN_OPTIONS[shell], text],
            cwd=sandbox.project,
            env=sandbox.env,
            input=b"",
            capture_output=True,
            timeout=60,
        )
        assert sandbox.get_path("marker").exists(), construct
        sandbox.get_path("marker").unlink()


@pytest.mark.parametrize(
    ("shell", "setup", "table"),
    [("zsh", ZSH_SETUP, ZSH_WORDS), ("fish", FISH_SETUP, FISH_WORDS)],
    ids=["zsh", "fish"],
)
def test_word_expansion_matches_zsh_and_fish(sandbox, shell, setup, table):
    rng, fragments = random.Random(1), split_word_table(table)
    pairs = [(fragment, "") for fragment in fragments] + [rng.sample(fragments, 2) for _ in range(600)]
    texts = [f"{setup}printf '<%s>' first {left}%{right}" for left, right in pairs]
    script = sandbox.write_file("words", "".join(f"{text}; echo\n" for text in texts))
    printed = sandbox.run_command(shell, RUN_OPTIONS[shell][0], script).stdout.splitlines()
    commands = [f'tool "$({shell} -c {shlex.quote(text)})"' for text in texts]
    for text, expected, detected in zip(
        texts, printed, list_detected_commands(sandbox, "bash", commands), strict=True
    ):
        assert len(detected) == 1, text
        # The order and the repetition of a product's words do not matter to the guard.
        assert set(detected[0][len("tool <") : -1].split("><")) == set(expected[1:-1].split("><")), text
