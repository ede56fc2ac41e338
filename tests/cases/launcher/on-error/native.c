#include <jni.h>
#include <stdint.h>

JNIEXPORT void JNICALL Java_Main_write(JNIEnv *env, jclass cls, jlong address) { *(volatile int *)(intptr_t)address = 1; }
