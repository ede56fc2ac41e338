"""Start the VM that the arguments name, and debug it over loopback with the JDK's jdb."""

import os
import re
import select
import subprocess
import sys

AGENT = "-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,address=127.0.0.1:0"
EVENT = "bci="

program = subprocess.Popen([*sys.argv[1:], AGENT, "-cp", os.environ["CP"], "Main"], stdout=subprocess.PIPE, text=True)
output = program.stdout or sys.exit("the VM has no pipe")
port = re.search(r"address: (\d+)", output.readline()) or sys.exit("the VM does not listen")
print(output.readline(), end="")
jdb = subprocess.Popen([os.environ["JAVA_HOME"] + "/bin/jdb", "-attach", f"127.0.0.1:{port[1]}"],
                       stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, bufsize=0)
commands = jdb.stdin or sys.exit("jdb has no input pipe")
answers = jdb.stdout or sys.exit("jdb has no output pipe")


def read(until: str) -> str:
    text = ""
    while not re.search(until, text, re.DOTALL):
        ready = select.select([answers], [], [], 60)[0]
        text += (ready and answers.read(1) or sys.exit(f"jdb said no more than {text!r}")).decode()
    return text


def ask(command: str, awaited: str = "") -> None:
    """Wait for that text, since prompts come in no fixed order. Print the answer without the numbers that vary."""
    print("$", command.replace(os.environ["BUILT"], "."), flush=True)
    commands.write(command.encode() + b"\n")
    answer = read(rf"{awaited}.*\n.*main\[\d+\] $") if awaited else ""
    answer = re.sub(r"main\[\d+\] |> |Set breakpoint [\w.:]+\n", "", answer)
    for line in filter(None, map(str.strip, answer.splitlines())):
        print(re.sub(r"(id=|round = |total = (?!100 ))\d+", r"\1N", line))


try:
    read("> $")
    ask("stop at Main:8", EVENT)
    ask("locals", "variables")
    ask("print weights[2]", "=")
    ask("clear Main:8", "Main:8")
    ask("set total = 100", "=")
    ask("step", EVENT)
    ask("where", r"\[1\] \w+\.")
    ask("next", EVENT)
    ask("set doubled = 40", "=")
    ask("up")
    ask("print ratio", "=")
    ask("step up", EVENT)
    ask("next", EVENT)
    ask("print rate", "=")
    ask("print label.toUpperCase()", "=")
    ask(f"redefine Rate {os.environ['BUILT']}/swapped/Rate.class")
    ask("stop in Rate.of", "Rate.of")
    ask("cont", EVENT)
    ask("next", EVENT)
    ask("locals", "variables")
    ask("clear Rate.of", "Rate.of")
    ask("set Main.done = true", "=")
    ask("cont")
    read("exited")
    print(output.readline(), end="")
    print("status", program.wait())
finally:
    jdb.kill()
    program.kill()
