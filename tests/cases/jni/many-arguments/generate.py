"""Write Main.java and many.c: each native method hashes its arguments, then passes them to a Java twin."""

TYPES = {"Z": "boolean", "B": "byte", "C": "char", "S": "short", "I": "int", "J": "long", "F": "float",
         "D": "double", "L": "String"}
SHAPES = ["", "IIII", "IIIII", "F" * 8, "F" * 9, "D" * 9, "L" * 7, "BSCZ" * 5, "IF" * 12, "DDDDDDDDFBDSFJ",
          "ZBCSIJFDL" * 23, "I" * 255, "J" * 127 + "B", "D" * 127 + "F", "L" * 255]


def literal(kind: str, i: int) -> str:
    n = (i + 1) * 7919 * (-1) ** i
    return {"Z": str(i % 3 == 0).lower(), "J": f"{n << 24}L", "F": f"{n}.5f", "D": f"{n}.25",
            "L": f'"{"x" * (i % 9)}"' if i % 5 else "null"}.get(kind, f"({TYPES[kind]}) {n}")


java: list[str] = []
calls: list[str] = []
c = ["#include <jni.h>"]
for n, shape in enumerate(SHAPES):
    items = list(enumerate(shape))
    parameters = ", ".join(f"{TYPES[k]} a{i}" for i, k in items)
    java.append(f"static native long down{n}({parameters});")
    java.append(f"static void up{n}({parameters}) {{ seen = java.util.Arrays.hashCode(new Object[] {{"
                + ", ".join(f"a{i}" for i, _ in items) + "}); }")
    calls.append(f'if (round % 500 == 0) System.out.println("{len(shape)} " + call{n}() + " " + seen); else call{n}();')
    java.append(f"static long call{n}() {{ return down{n}({', '.join(literal(k, i) for i, k in items)}); }}")
    c.append(f"JNIEXPORT jlong JNICALL Java_Main_down{n}(JNIEnv *env, jclass cls"
             + "".join(f", j{TYPES[k].lower()} a{i}" for i, k in items) + ") { unsigned long hash = 1;")
    for i, k in items:
        term = {"L": f"a{i} ? (*env)->GetStringLength(env, a{i}) : -1", "F": f"a{i} * 4", "D": f"a{i} * 4"}
        c.append(f"hash = hash * 31 + (jlong)({term.get(k, f'a{i}')});")
    descriptor = shape.replace("L", "Ljava/lang/String;")
    c.append(f'jmethodID up = (*env)->GetStaticMethodID(env, cls, "up{n}", "({descriptor})V");')
    c.append("if (up) (*env)->CallStaticVoidMethod(env, cls, up" + "".join(f", a{i}" for i, _ in items) + ");")
    c.append("return hash; }")

with open("Main.java", "w") as out:
    print("public class Main { static int seen;", *java, 'public static void main(String[] args) {',
          'System.loadLibrary("many"); for (int round = 0; round <= 1000; round++) {', *calls, "}}}",
          sep="\n", file=out)
with open("many.c", "w") as out:
    print(*c, sep="\n", file=out)
