#include <jni.h>
#include <stdint.h>

JNIEXPORT jlong JNICALL Java_Main_pin(JNIEnv *env, jclass cls, jintArray array) {
    return (intptr_t)(*env)->GetPrimitiveArrayCritical(env, array, NULL);
}

JNIEXPORT void JNICALL Java_Main_unpin(JNIEnv *env, jclass cls, jintArray array, jlong elements) {
    (*env)->ReleasePrimitiveArrayCritical(env, array, (void *)(intptr_t)elements, 0);
}

JNIEXPORT void JNICALL Java_Main_fill(JNIEnv *env, jclass cls, jlong elements, jint length, jint value) {
    for (jint i = 0; i < length; i++) ((jint *)(intptr_t)elements)[i] = value;
}
