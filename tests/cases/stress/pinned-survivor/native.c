#include <jni.h>

static void *elements;

JNIEXPORT void JNICALL Java_Main_pin(JNIEnv *env, jclass cls, jintArray array) {
    elements = (*env)->GetPrimitiveArrayCritical(env, array, NULL);
}

JNIEXPORT void JNICALL Java_Main_unpin(JNIEnv *env, jclass cls, jintArray array) {
    (*env)->ReleasePrimitiveArrayCritical(env, array, elements, 0);
}
