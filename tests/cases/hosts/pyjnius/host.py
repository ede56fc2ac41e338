import os
import threading

import jnius
from jnius import JavaException, PythonJavaClass, autoclass, java_method

Survey = autoclass("Survey")
with open("/proc/self/maps") as maps:
    loaded = {line.split(maxsplit=5)[-1].strip() for line in maps if line.endswith("/libjvm.so\n")}
print("only the chosen libjvm:", loaded == {os.path.realpath(os.environ["LIBJVM"])})


class Bowl(PythonJavaClass):
    __javainterfaces__ = ["Survey$Probe"]
    __javacontext__ = "app"
    callers: set[str] = set()

    @java_method("(II)D")
    def depth(self, x: int, y: int) -> float:
        self.callers.add(autoclass("java.lang.Thread").currentThread().getName())
        return -(x * x + y * y) / 2


survey, probe = Survey("strait"), Bowl()
survey.name += " \N{WATER WAVE}"
print(survey.name, survey.chart(probe, 3), Survey.runs, Bowl.callers)
print(Survey.label(1 << 40), "|", Survey.label("x"), "|", Survey.label("many", "a", "b"))
text = bytearray(b"Java")
Survey.invert(text)
print(text.decode())

counts = autoclass("java.util.TreeMap")()
for word in "ebb flood ebb slack flood ebb".split():
    counts.put(word, counts.getOrDefault(word, 0) + 1)
print([(entry.getKey(), entry.getValue()) for entry in counts.entrySet()])

try:
    autoclass("java.time.LocalDate").of(2023, 2, 29)
except JavaException as e:
    print(e.classname, e.innermessage)


def visit() -> None:
    print("from a Python thread:", autoclass("java.math.BigInteger")("2").pow(100).toString())
    jnius.detach()


thread = threading.Thread(target=visit)
thread.start()
thread.join()
