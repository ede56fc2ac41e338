#include "Adder.h"
#include <stdlib.h>

JNIEXPORT jint JNICALL Java_Adder_add(JNIEnv *env, jclass class, jint a, jint b) {
    return a + b;
}

JNIEXPORT void JNICALL Java_Adder_crash(JNIEnv *env, jclass class) {
    abort();
}
