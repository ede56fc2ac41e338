#include <jni.h>

JNIEXPORT void JNICALL Java_Main_fill(JNIEnv *env, jclass cls, jintArray array) {
    jint *elements = (*env)->GetPrimitiveArrayCritical(env, array, NULL);
    elements[0] = 4;
    (*env)->ReleasePrimitiveArrayCritical(env, array, elements, JNI_COMMIT);
    elements[1] = 5; /* BUG: no release follows */
}
