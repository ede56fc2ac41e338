import gc
import os
import struct
import threading
from collections.abc import Sized

import jpype
import jpype.imports
import jpype.nio

jpype.startJVM(os.environ["LIBJVM"], classpath=os.environ["CP"].split(":"), convertStrings=False)
with open("/proc/self/maps") as maps:
    loaded = {line.split(maxsplit=5)[-1].strip() for line in maps if line.endswith("/libjvm.so\n")}
print("only the chosen libjvm:", loaded == {os.path.realpath(os.environ["LIBJVM"])})

from java.lang import Integer, NumberFormatException, String, System
from java.lang import Thread as JavaThread
from java.math import BigDecimal, RoundingMode
from java.nio import ByteOrder
from java.security import MessageDigest
from java.util import ArrayList, Arrays, Collections, TreeMap
from java.util.concurrent import Executors


@jpype.JImplements("java.util.Comparator")
class ByLength:
    @jpype.JOverride
    def compare(self, a: Sized, b: Sized) -> int:
        return len(a) - len(b)

    @jpype.JOverride
    def equals(self, other: object) -> bool:
        return self is other


words = ArrayList(["kayak", "\N{CRAB}", "proa", "outrigger"])
Collections.sort(words, ByLength())
print(words, words.stream().map(lambda word: str(word).upper()).toList())
print(dict(TreeMap({"b": 2, "a": 1})), BigDecimal("10").divide(BigDecimal(3), 4, RoundingMode.HALF_UP))
print(String.format("%05d %s", Integer.valueOf(42), "varargs"))
print(bytes(MessageDigest.getInstance("SHA-256").digest(b"sunda")).hex())

numbers = jpype.JDouble[:]([3.5, -1, 2])
Arrays.sort(numbers)
print(struct.unpack("3d", bytes(memoryview(numbers))))
shared = bytearray(8)
jpype.nio.convertToDirectBuffer(shared).order(ByteOrder.BIG_ENDIAN).putLong(0x0102030405060708)
print("written by Java:", shared.hex())

try:
    Integer.parseInt("many")
except NumberFormatException as e:
    print("from Java:", e.getMessage())
try:
    words.forEach(lambda word: 1 // 0)
except ZeroDivisionError:
    print("from Python, through Java")

pool = Executors.newFixedThreadPool(2)
tasks = [jpype.JObject(lambda n=n: n * n, "java.util.concurrent.Callable") for n in range(50)]
print("on Java's threads:", sum(done.get() for done in pool.invokeAll(ArrayList(tasks))))
pool.shutdown()

seen = Collections.synchronizedList(ArrayList())


def visit() -> None:
    seen.add(JavaThread.currentThread().isDaemon())
    JavaThread.detach()


threads = [threading.Thread(target=visit) for _ in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print("on Python's threads:", seen)

for i in range(3000):
    ArrayList([String(str(i)), ByLength()])
    if i % 1000 == 0:
        gc.collect()
        System.gc()
print("after both collectors:", words.get(3))
jpype.shutdownJVM()
print("running:", jpype.isJVMStarted())
